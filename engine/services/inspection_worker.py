"""The functions that the Inspect page runs in worker processes, so that the GUI process never loads a model.

This module imports `Inspection` lazily, because the GUI process imports it and must not import scipy.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..domain import Progress
from ..formats import ReadOptions
from ..inspection.charts import BarChart, Chart, Link
from ..inspection.plotting import render_chart, save_chart
from ..inspection.results import Table, ViewDescriptor, ViewResult
from .prediction import PredictionJob
from .stores import ProjectStores

if TYPE_CHECKING:
    from .inspection import Inspection


@dataclass(frozen=True)
class InspectionKey:
    """Identifies a model and the corpus that it is evaluated on."""

    project_path: Path
    model_id: int
    revision: int
    """Incremented when the project changes, which invalidates the worker's cached inspection."""
    corpus: tuple[Path, ReadOptions] | None = None
    """An external corpus that replaces the model's held-out data."""


# Each holds one entry, so that a worker does not reload the model and re-evaluate the corpus for every view.
_inspection_cache: dict[InspectionKey, Inspection] = {}
_open_project = lru_cache(1)(ProjectStores.open)


def list_views(key: InspectionKey, progress: Progress) -> list[ViewDescriptor]:
    return _get_inspection(key, progress).list_views()


def build_view(key: InspectionKey, link: Link, progress: Progress) -> ViewResult:
    inspection = _get_inspection(key, progress)
    progress("", 0)
    return inspection.view(link.view, link.options, progress=progress)


def preload_matplotlib(progress: Progress) -> None:
    """Render a minimal chart, which imports matplotlib while the user reads the first view."""
    render_chart(BarChart(["a"], [1], title=""), (200, 100), 1, dark=False)


def save_full_table(key: InspectionKey, link: Link, table_index: int, output_path: Path, progress: Progress) -> None:
    """Rebuild the view of `link` without a row limit, and save its table at `table_index`."""
    result = _get_inspection(key, progress).view(link.view, link.options, limit=None, progress=progress)
    result.tables[table_index].save(output_path)


def save_table(table: Table, output_path: Path, progress: Progress) -> None:
    table.save(output_path)


def save_figure(chart: Chart, output_path: Path, progress: Progress) -> None:
    save_chart(chart, output_path)


def save_model(project_path: Path, model_id: int, output_path: Path, progress: Progress) -> None:
    _open_project(project_path).models.export(model_id, output_path)


def _get_inspection(key: InspectionKey, progress: Progress) -> Inspection:
    from .inspection import Inspection

    if key not in _inspection_cache:
        _inspection_cache.clear()
        inspection = Inspection.of(_open_project(key.project_path), key.model_id)
        if key.corpus:
            corpus_path, options = key.corpus
            job = PredictionJob(key.project_path, [corpus_path], key.model_id, options=options)
            inspection = inspection.evaluate_on_input(job, progress)
        _inspection_cache[key] = inspection
    return _inspection_cache[key]
