"""Creation and encoding of the matplotlib figure for a chart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from textwrap import fill

import matplotlib
from matplotlib.figure import Figure
from msgspec.structs import replace

from ..charts import Chart
from .charts import DRAW_FUNCTIONS
from .hit_regions import HitRegion
from .style import DARK, LIGHT

DPI = 96


@contextmanager
def draw_figure(
    chart: Chart, size: tuple[int, int], dark: bool, show_title: bool
) -> Iterator[tuple[Figure, list[HitRegion]]]:
    """Yield the figure and its hit regions in data coordinates. Encode it inside the block, where the style applies."""
    style = DARK if dark else LIGHT
    with matplotlib.rc_context(style.rc_params), warnings.catch_warnings():
        # The image remains usable if a glyph is in no font, or if `size` is too narrow for the labels.
        warnings.filterwarnings("ignore", "Glyph|constrained_layout|Matplotlib currently does not support")
        figure = Figure((size[0] / DPI, size[1] / DPI), DPI, layout="constrained")
        axes = figure.add_subplot(xlabel=chart.x_title, ylabel=chart.y_title)
        if show_title:
            figure.suptitle(fill(chart.title, 90), x=0.01, ha="left", fontsize=11, fontweight="bold")
        yield figure, DRAW_FUNCTIONS[type(chart)](axes, chart, style)


def encode_figure(figure: Figure, image_format: str, dpi: float) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format=image_format, dpi=dpi)
    return buffer.getvalue()


def normalize_hit_regions(figure: Figure, hit_regions: list[HitRegion]) -> list[HitRegion]:
    """Convert `hit_regions` from data coordinates to fractions of the figure size, with the origin at the top left.

    `figure` must be laid out already, which encoding it does.
    """
    data_to_figure = figure.axes[0].transData + figure.transFigure.inverted()
    corners = [corner for region in hit_regions for corner in (region.box[:2], region.box[2:])]
    corner_pairs = data_to_figure.transform(corners or [(1, 1)] * 2).reshape(-1, 2, 2)
    return [
        replace(region, box=(left, 1 - top, right, 1 - bottom))
        for region, (left, bottom), (right, top) in zip(
            hit_regions, corner_pairs.min(1).tolist(), corner_pairs.max(1).tolist(), strict=False
        )
    ]
