"""Writing the tables and charts of a view to the paths given with `--output`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..domain import SoftmarginError
from ..formats.core.outputs import CHART, TABLE, check_outputs, find_free_path
from ..inspection.charts import Chart
from ..inspection.plotting import save_chart
from ..inspection.results import Table, ViewResult

OUTPUT_HELP = "also write the tables (.csv) or the figures (.png, .svg, .pdf)"

_FILE_TYPE_BY_SUFFIX = {suffix: file_type for file_type in (TABLE, CHART) for suffix in file_type.suffixes}


def check_output_paths(output_paths: Sequence[Path], input_paths: Sequence[Path]) -> None:
    """Raise `SoftmarginError` unless each of `output_paths` has a supported suffix and may be written."""
    for path in output_paths:
        if path.suffix.lower() not in _FILE_TYPE_BY_SUFFIX:
            raise SoftmarginError(
                f"The suffix of {path} is not supported; use one of {', '.join(_FILE_TYPE_BY_SUFFIX)}."
            )
    check_outputs([(path, _FILE_TYPE_BY_SUFFIX[path.suffix.lower()]) for path in output_paths], input_paths)


def write_result(result: ViewResult, output_paths: Sequence[Path], input_paths: Sequence[Path]) -> None:
    """Write tables to the CSV `output_paths` and charts to the others. Further items get numbered names."""
    check_output_paths(output_paths, input_paths)
    items_by_path: dict[Path, Sequence[Table | Chart]] = {}
    for path in output_paths:
        is_table = _FILE_TYPE_BY_SUFFIX[path.suffix.lower()] is TABLE
        items_by_path[path] = result.tables if is_table else result.charts
        if not items_by_path[path]:
            raise SoftmarginError(f"This view has no {'table' if is_table else 'figure'}; omit {path}.")
    for path, items in items_by_path.items():
        for index, item in enumerate(items):
            item_path = find_free_path(path, output_paths) if index else path
            if isinstance(item, Table):
                item.save(item_path)
            else:
                save_chart(item, item_path)
            print(f"Wrote {item_path}: {item.title}", file=sys.stderr)
