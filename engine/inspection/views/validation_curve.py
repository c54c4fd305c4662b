"""Views of how a model was trained: the grid search with its validation curves, and the recipe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...datasets.options import Mapping
from ...metrics import REGRESSION_METRICS
from ...models.model import Model
from ..charts import Chart, Curve, Heatmap, LineChart
from ..context import InspectionContext, ViewRequest
from ..metric_tables import capitalize_first, create_metric_value, get_direction_suffix
from ..results import Cell, Note, Table, ViewResult


def build_tuning_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    model = context.model
    tuned_parameters, metric = get_tuned_parameter_names(model), model.metric.value
    charts: list[Chart] = [
        create_validation_chart(
            model, parameter, [compute_validation_curve(model, parameter, capitalize_first(metric))]
        )
        for parameter in tuned_parameters
    ]
    if len(tuned_parameters) == 2:
        charts.insert(0, _create_grid_heatmap(model, *tuned_parameters))
    rows: list[list[Cell]] = [
        [
            *(f"{trial.parameters[parameter]:g}" for parameter in model.parameters),
            create_metric_value(metric, trial.score),
            "chosen" * (trial.parameters == model.parameters),
        ]
        for trial in sorted(model.trials, key=lambda trial: list(trial.parameters.values()))
    ]
    headers = [*model.parameters, capitalize_first(metric), "Choice"]
    note = f"Tuning chose {format_parameters(model)}." if tuned_parameters else "There was nothing to choose between."
    table = Table("Every setting that was tried", headers, rows, main_column=len(headers) - 1)
    return ViewResult(title="Tuning", notes=[Note(note)], charts=charts, tables=[table])


def build_recipe_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    model, recipe = context.model, context.model.recipe
    options, is_tuned = recipe.dataset, bool(model.parameters and model.trials)
    settings = [
        ["Task", f"{model.task.title}: {model.task.description}"],
        ["Preset", recipe.preset],
        ["Learner", context.learner.title],
        ["Prior", "yes" if recipe.prior else "no"],
        ["Parameters", (format_parameters(model) or "none") + f", tuned by {model.metric.value}" * is_tuned],
        ["Classes", ", ".join(model.classes)] if model.classes else ["Scale", str(model.scale)],
        ["Balancing", options.balancing.value],
        *[["Negative instances", options.negatives.value]] * (model.task.unit == "entity"),
        *[["Negatives for each positive", f"{options.negative_ratio or 0:g}"]] * bool(options.negative_ratio),
        *(["Target mapping", step] for step in _describe_mapping(options.mapping)),
        *[["Local sentiment", recipe.local_sentiment]] * (not model.task.has_spans),
        *([f"{context.unit_plural.title()}: {split}", f"{size:,}"] for split, size in model.split_sizes.items()),
        *([f"Left out: {reason}", f"{count:,}"] for reason, count in model.excluded_counts.items()),
        ["Seed", str(recipe.seed)],
        ["Versions", ", ".join(f"{package} {version}" for package, version in model.versions.items())],
    ]
    tables = [Table("How it was trained", ["Setting", "Value"], settings, main_column=1)]
    if classifier := model.pipeline.feature_classifier:
        rows: list[list[Cell]] = [
            [
                extractor.title,
                columns.stop - columns.start,
                f"{extractor.weight:g}",
                _format_feature_settings(extractor.feature.parameters),
            ]
            for extractor, columns in zip(classifier.features.extractors, classifier.features.slices, strict=True)
        ]
        tables.append(Table("Feature types", ["Feature type", "Features", "Weight", "Settings"], rows, main_column=3))
    return ViewResult(title="Recipe", tables=tables)


def get_tuned_parameter_names(model: Model) -> list[str]:
    """Return the parameters for which the grid search evaluated more than one value."""
    return [name for name in model.parameters if len({trial.parameters[name] for trial in model.trials}) > 1]


def format_parameters(model: Model) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in model.parameters.items())


def compute_validation_curve(model: Model, parameter: str, title: str) -> Curve:
    """Return the largest group of trials that differ only in `parameter`. Ties prefer that of the selected trial."""
    trial_groups = defaultdict(list)
    for trial in model.trials:
        trial_groups[tuple(value for name, value in trial.parameters.items() if name != parameter)].append(trial)
    trials = max(
        trial_groups.values(),
        key=lambda group: (len(group), any(trial.parameters == model.parameters for trial in group)),
    )
    scores = dict(sorted((trial.parameters[parameter], trial.score) for trial in trials))
    selected_value = model.parameters[parameter]
    return Curve(
        title, list(scores), list(scores.values()), selected_x=selected_value if selected_value in scores else None
    )


def create_validation_chart(model: Model, parameter: str, curves: Sequence[Curve]) -> LineChart:
    values, metric = [x for curve in curves for x in curve.x], model.metric.value
    return LineChart(
        curves,
        log_scale=0 < min(values) * 10 <= max(values),
        title=f"Validation curve over {parameter}",
        x_title=parameter,
        y_title=f"Validation {metric}{get_direction_suffix(metric)}",
        is_percentage=metric not in REGRESSION_METRICS,
    )


def _create_grid_heatmap(model: Model, x_parameter: str, y_parameter: str) -> Heatmap:
    metric = model.metric.value
    scores = {(trial.parameters[y_parameter], trial.parameters[x_parameter]): trial.score for trial in model.trials}
    y_values, x_values = (sorted(set(values)) for values in zip(*scores, strict=True))
    matrix = np.array([[scores.get((y, x), np.nan) for x in x_values] for y in y_values])
    intensities = (matrix - np.nanmin(matrix)) / (np.nanmax(matrix) - np.nanmin(matrix) or 1)
    return Heatmap(
        [f"{y:g}" for y in y_values],
        [f"{x:g}" for x in x_values],
        matrix.tolist(),
        (1 - intensities if metric in REGRESSION_METRICS else intensities).tolist(),
        (y_values.index(model.parameters[y_parameter]), x_values.index(model.parameters[x_parameter])),
        title=f"Validation {metric} over {x_parameter} and {y_parameter}",
        x_title=x_parameter,
        y_title=y_parameter,
        is_percentage=metric not in REGRESSION_METRICS,
    )


def _describe_mapping(mapping: Mapping) -> Iterator[str]:
    for rule in mapping.rescale:
        yield f"rated on {rule.scale}" + f" where {rule.column} is “{rule.value}”" * bool(rule.column)
    if mapping.scale:
        yield f"scores brought to {mapping.scale}"
    for score_range in mapping.ranges:
        yield f"{score_range.low:g} to {score_range.high:g} → {score_range.label or 'ignored'}"
    for old_name, new_name in mapping.names.items():
        yield f"{old_name} → {new_name or 'ignored'}"


def _format_feature_settings(parameters: dict[str, object]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in parameters.items())
