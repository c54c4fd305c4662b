"""Collecting the content of the report, and rendering `report.html` with it."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from msgspec.structs import replace

from ...agreement.votes import get_label
from ...domain import NULL_PROGRESS, Layer, Origin, Progress, Status
from ...formats.core.outputs import REPORT, check_outputs
from ...inspection.charts import Chart
from ...inspection.plotting import export_image
from ...inspection.results import MetricValue, Table, ViewResult, format_cell
from ...storage.query.statistics import Statistics
from ...utils.atomic_write import atomic_write
from ..inspection import Inspection
from ..stores import PathName, ProjectStores
from ..team import TeamService

_VIEW_NAMES = ("summary", "recipe", "classes", "scores", "confusion", "scatter", "error-kinds", "tuning", "weights")
_CHART_ONLY_VIEW_NAMES = ("scatter",)  # Its table quotes documents, and reports are shared with third parties.
_MAX_ROW_COUNT = 30


def write_report(
    project: ProjectStores, target: PathName, models: Sequence[int] | None = None, progress: Progress = NULL_PROGRESS
) -> None:
    """Write a self-contained HTML report on a project.

    Args:
        project: The open project.
        target: The output path, ending in `.html`. An existing file is replaced atomically.
        models: The ids of the models to include; by default, the latest model of each task.
        progress: Receives progress reports, and can cancel the call.
    """
    check_outputs([(Path(target), REPORT)])
    model_ids = project.models.list_latest_ids() if models is None else models
    entries = {entry.id: entry for entry in project.models.list_comparable(model_ids)}
    team = TeamService(project)
    annotators = team.list_annotators()
    statistics = project.corpus.statistics(progress)
    context = {
        "project_name": project.path.stem,
        "date": date.today().isoformat(),
        "version": version("softmargin"),
        "text_count": statistics.texts,
        "has_scores": any(score_count.texts for score_count in statistics.scores),
        "settings": project.settings.get(),
        "codebook_table": _build_codebook_table(project),
        "corpus_tables": build_corpus_tables(statistics),
        "origin_table": _build_origin_table(project, progress.create_subrange(0, 0.1)),
        "annotators": annotators,
        "finished_table": Table("Finished texts", *team.build_finished_table()),
        "agreement": team.agreement(progress.create_subrange(0.1, 0.2)) if len(annotators) > 1 else {},
        "models": [
            (_compute_views(project, model_id, entries[model_id].metric, progress), entries[model_id].name)
            for model_id in progress.create_subrange(0.2, 1).track_items("Drawing the models' results", model_ids)
        ],
    }
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"format_cell": format_cell, "to_data_uri": _to_data_uri}
    environment.tests["numeric"] = lambda cell: isinstance(cell, int | float | MetricValue)
    html = environment.get_template("report.html").render(context, Table=Table)
    with atomic_write(Path(target)) as temporary_path:
        temporary_path.write_text(html, "utf-8", errors="replace")


def build_corpus_tables(statistics: Statistics) -> list[Table]:
    """Return the tables of splits, statuses, scores and labels in `statistics`, omitting unused entries."""
    statuses = (Status.FINISHED, Status.STARTED, Status.UNSEEN)
    tables = [
        Table("Splits", ("Split", "Texts"), [(split, count) for split, count in statistics.splits.items() if count]),
        Table(
            "Texts by layer",
            ("Layer", *(status.title() for status in statuses)),
            [
                (layer, *(counts[status] for status in statuses))
                for layer, counts in statistics.statuses.items()
                if counts[Status.UNSEEN] < statistics.texts
            ],
        ),
        Table(
            "Scores",
            ("Score", "Texts"),
            [(f"{score_count.point:g}", score_count.texts) for score_count in statistics.scores if score_count.texts],
        ),
        Table(
            "Labels",
            ("Layer", "Label", "Annotations", "Texts"),
            [
                (layer, name, *usage)
                for layer, labels in statistics.labels.items()
                for name, usage in labels.items()
                if usage.annotations
            ],
        ),
    ]
    return [table for table in tables if table.rows]


def _build_codebook_table(project: ProjectStores) -> Table:
    rows = [
        (layer, label.name, label.description, ", ".join(label.keywords))
        for layer in Layer
        for label in project.labels.of(layer)
        if label.description or label.keywords
    ]
    return Table("Codebook", ("Layer", "Label", "Description", "Keywords"), rows)


def _build_origin_table(project: ProjectStores, progress: Progress) -> Table:
    """Count the annotations by layer and origin, because accepted suggestions are biased toward their model."""
    counts = Counter(
        (annotation_set.layer, annotation.origin)
        for document in project.stream_documents("Counting labels", progress)
        for annotation_set in document.annotation_sets
        for annotation in annotation_set.annotations
        if get_label(annotation) or not annotation_set.layer.spec.has_labels
    )
    rows: list[list[str | int | MetricValue]] = [
        [layer, *origin_counts, MetricValue(counts[layer, Origin.SUGGESTED] / sum(origin_counts), is_percentage=True)]
        for layer in Layer
        if sum(origin_counts := [counts[layer, origin] for origin in Origin])
    ]
    headers = ("Layer", "Made here", "Imported", "Accepted suggestions", "Share from suggestions")
    return Table("Where the labels came from, over all annotators and gold", headers, rows)


def _compute_views(project: ProjectStores, model_id: int, common_metric: str, progress: Progress) -> list[ViewResult]:
    inspection = Inspection(project.models.load(model_id), project, model_id, common_metric=common_metric)
    available_names = {view.name for view in inspection.list_views()}
    results = []
    for name in _VIEW_NAMES:
        progress.raise_if_cancelled()
        if name in available_names:
            result = inspection.view(name, limit=_MAX_ROW_COUNT)
            results.append(replace(result, tables=()) if name in _CHART_ONLY_VIEW_NAMES else result)
    return results


def _to_data_uri(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{b64encode(export_image(chart)).decode()}"
