"""Chart rendering for the GUI, the command line and the report. matplotlib is imported on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...domain import NULL_PROGRESS, Progress, SoftmarginError
from ...utils.atomic_write import atomic_write
from ..charts import Chart
from .hit_regions import HitRegion, RenderedChart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["IMAGE_FORMATS", "HitRegion", "RenderedChart", "export_image", "figure", "render_chart", "save_chart"]

IMAGE_FORMATS = ("png", "svg", "pdf")

_EXPORT_WIDTH = 820
_EXPORT_DPI = 200
_TITLE_HEIGHT = 30


def figure(chart: Chart, dark: bool = False) -> Figure:
    """Draw a chart on a new matplotlib figure.

    Args:
        chart: An element of the `charts` of a view's result.
        dark: Whether to use the dark color scheme.

    Returns:
        The figure, which the caller may modify or save. It is not registered with pyplot.
    """
    from .render import draw_figure

    with draw_figure(chart, _get_export_size(chart), dark, show_title=True) as (chart_figure, _):
        return chart_figure


def save_chart(chart: Chart, path: str | Path, dark: bool = False) -> None:
    """Write a chart to an image file.

    Args:
        chart: An element of the `charts` of a view's result.
        path: The output file, whose suffix selects the format: `.png`, `.svg` or `.pdf`. An existing file is replaced
            atomically.
        dark: Whether to use the dark color scheme.

    Raises:
        SoftmarginError: If `path` has another suffix.
    """
    path = Path(path)
    image_format = path.suffix.lower().lstrip(".")
    if image_format not in IMAGE_FORMATS:
        raise SoftmarginError(f"A figure cannot be saved as {path.name}; the suffix must be .png, .svg or .pdf.")
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(export_image(chart, image_format, dark))


def export_image(chart: Chart, image_format: str = "svg", dark: bool = False) -> bytes:
    """Return `chart` encoded in one of `IMAGE_FORMATS`. SVG stores text as paths, so it needs no installed fonts."""
    from .render import draw_figure, encode_figure

    with draw_figure(chart, _get_export_size(chart), dark, show_title=True) as (chart_figure, _):
        return encode_figure(chart_figure, image_format, _EXPORT_DPI)


def render_chart(
    chart: Chart, size: tuple[int, int], pixel_ratio: float, dark: bool, progress: Progress = NULL_PROGRESS
) -> RenderedChart:
    """Render `chart` for a widget of `size` logical pixels. The title is omitted, because the GUI displays it."""
    from .render import DPI, draw_figure, encode_figure, normalize_hit_regions

    progress("Drawing", 0)
    with draw_figure(chart, size, dark, show_title=False) as (chart_figure, hit_regions):
        png = encode_figure(chart_figure, "png", DPI * pixel_ratio)
        return RenderedChart(png, normalize_hit_regions(chart_figure, hit_regions))


def _get_export_size(chart: Chart) -> tuple[int, int]:
    return _EXPORT_WIDTH, chart.height + _TITLE_HEIGHT
