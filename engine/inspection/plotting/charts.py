"""One draw function per chart type. Each draws on `axes` and returns the hit regions in data coordinates."""

from collections.abc import Callable, Sequence
from itertools import cycle, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...domain import PALETTE
from ..charts import BarChart, Chart, Heatmap, Histogram, LineChart, Link, ScatterPlot
from ..results import sanitize_line
from .hit_regions import HitRegion
from .style import PlotStyle

_MARKERS = "osD^vPX"
_MAX_LABEL_LENGTH = 44


def _draw_bar_chart(axes: Axes, chart: BarChart, style: PlotStyle) -> list[HitRegion]:
    values, positions = np.nan_to_num(chart.values), np.arange(len(chart.values))
    colors = [style.orange if value < 0 else style.blue for value in values]
    # Translucent bars keep the error bars visible.
    axes.barh(positions, values, 0.64, color=colors, alpha=0.55 if chart.intervals else 1)
    if chart.intervals:
        lows, highs = _clip_intervals(chart.intervals, values).T
        axes.hlines(positions, lows, highs, style.foreground, linewidth=1.1)
        axes.plot([lows, highs], [positions, positions], "|", color=style.foreground, markersize=5)
    value_labels = [_format_value(value, chart.is_percentage) for value in chart.values]
    value_axis = axes.secondary_yaxis("right")  # Outside the plot area, no line overlaps the value labels.
    value_axis.set_ticks(positions, value_labels)
    value_axis.tick_params(length=0)
    value_axis.spines["right"].set_visible(False)
    axes.set_yticks(positions, [_elide_label(name, int(axes.figure.bbox.width / 15)) for name in chart.names])
    axes.set_ylim(len(positions) - 0.4, -0.6)
    axes.margins(x=0.03)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=style.muted, linewidth=0.8)
    axes.grid(axis="x")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=isinstance(chart.values[0], int)))
    if chart.is_percentage:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    if chart.baseline:
        axes.axvline(chart.baseline[1], color=style.orange, linestyle="--", linewidth=1.4, label=chart.baseline[0])
        _add_top_legend(axes)
    left, right = axes.get_xlim()
    return [
        HitRegion((left, index - 0.5, right, index + 0.5), f"{name}: {value_label}", _get_link(chart, index))
        for index, (name, value_label) in enumerate(zip(chart.names, value_labels, strict=True))
    ]


def _draw_heatmap(axes: Axes, chart: Heatmap, style: PlotStyle) -> list[HitRegion]:
    intensities = np.array(chart.intensities, float)
    colormap = LinearSegmentedColormap.from_list("", [style.background, style.blue])
    edges = [np.arange(count + 1) - 0.5 for count in intensities.shape[::-1]]
    axes.pcolormesh(*edges, intensities, cmap=colormap, vmin=-0.06, vmax=1, edgecolors=style.background, linewidth=2)
    tick_labels, column_count = [_elide_label(label, 18) for label in chart.column_labels], len(chart.column_labels)
    is_rotated = column_count * max(map(len, tick_labels)) * 11 > axes.figure.bbox.width
    axes.set_xticks(range(column_count), tick_labels, rotation=45 * is_rotated, ha="right" if is_rotated else "center")
    axes.set_yticks(range(len(chart.row_labels)), [_elide_label(label, 18) for label in chart.row_labels])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if chart.selected_cell:
        corner = chart.selected_cell[1] - 0.5, chart.selected_cell[0] - 0.5
        axes.add_patch(
            Rectangle(corner, 1, 1, fill=False, color=style.orange, linewidth=3, clip_on=False, label="chosen")
        )
        _add_top_legend(axes)
    hit_regions, font_size = [], 12 if column_count <= 6 else 8
    for row, column in np.argwhere(~np.isnan(intensities)).tolist():
        value = chart.values[row][column]
        text = _format_value(value, chart.is_percentage)
        color = style.background if intensities[row, column] > 0.6 else style.foreground
        if value or column_count <= 10:
            axes.text(column, row, text, ha="center", va="center", color=color, fontsize=font_size, in_layout=False)
        tooltip = f"{chart.y_title} {chart.row_labels[row]}, {chart.x_title} {chart.column_labels[column]}: {text}"
        box = column - 0.5, row - 0.5, column + 0.5, row + 0.5
        hit_regions.append(HitRegion(box, tooltip, _get_link(chart, row * column_count + column)))
    return hit_regions


def _draw_scatter_plot(axes: Axes, chart: ScatterPlot, style: PlotStyle) -> list[HitRegion]:
    gold, predicted, (low, high) = np.array(chart.gold), np.array(chart.predicted), chart.scale
    scale_range, unique_scores = high - low, np.unique(gold)
    # Discrete scores are jittered to reduce overplotting.
    jitter = float(np.diff(unique_scores).min(initial=scale_range)) * 0.18 if len(unique_scores) <= 21 else 0.0
    jittered_gold = gold + np.random.default_rng(0).uniform(-jitter, jitter, len(gold))
    marker_sizes = (3.5 + 26 * np.abs(predicted - gold) / scale_range) ** 2
    axes.plot(chart.scale, chart.scale, "--", color=style.muted, linewidth=1, label="no error")
    opacity = float(np.clip(14 / np.sqrt(len(gold)), 0.3, 0.9))
    axes.scatter(jittered_gold, predicted, marker_sizes, style.blue, marker="x", linewidths=1, alpha=opacity)
    axes.plot([], [], "x", color=style.blue, label="size: error")
    if jitter:
        means = [predicted[gold == score].mean() for score in unique_scores]
        axes.plot(unique_scores, means, "o-", color=style.orange, linewidth=1.6, label="mean")
        axes.set_xticks(unique_scores, [f"{score:g}" for score in unique_scores])
    axes.grid()
    _add_top_legend(axes)
    radius = scale_range / 70
    points = zip(jittered_gold.tolist(), chart.predicted, chart.gold, strict=True)
    return [
        HitRegion(
            (x - radius, y - radius, x + radius, y + radius),
            f"True {gold_score:g}, predicted {y:.2f}",
            _get_link(chart, index),
        )
        for index, (x, y, gold_score) in enumerate(points)
    ]


def _draw_line_chart(axes: Axes, chart: LineChart, style: PlotStyle) -> list[HitRegion]:
    is_single_curve = len(chart.curves) == 1
    for curve, color, marker in zip(chart.curves, cycle([style.blue] if is_single_curve else PALETTE), cycle(_MARKERS)):
        axes.plot(curve.x, curve.y, color=color, marker=marker, markersize=5, label=_elide_label(curve.name))
        if curve.intervals:
            lows, highs = _clip_intervals(curve.intervals, np.array(curve.y)).T
            axes.fill_between(curve.x, lows, highs, color=color, alpha=0.15, linewidth=0)
        if curve.selected_x is not None:
            selected_y = curve.y[list(curve.x).index(curve.selected_x)]
            axes.plot(curve.selected_x, selected_y, "o", color=style.foreground, markersize=12, fillstyle="none")
    if any(curve.selected_x is not None for curve in chart.curves):
        axes.plot([], [], "o", color=style.foreground, markersize=9, fillstyle="none", label="chosen")
    if chart.baseline:
        axes.axhline(chart.baseline[1], color=style.orange, linestyle="--", linewidth=1.4, label=chart.baseline[0])
    if chart.log_scale:
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = sorted({x for curve in chart.curves for x in curve.x})
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks], rotation=45 * (len(ticks) > 9))
    if chart.is_percentage:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    if is_single_curve:
        _add_top_legend(axes)
    else:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    bottom, top = axes.get_ylim()
    half_height = (top - bottom) / 30
    return [
        HitRegion(
            (x * 0.93, y - half_height, x * 1.07, y + half_height),
            f"{curve.name} at {x:,g}: {_format_value(y, chart.is_percentage)}",
        )
        for curve in chart.curves
        for x, y in zip(curve.x, curve.y, strict=True)
    ]


def _draw_histogram(axes: Axes, chart: Histogram, style: PlotStyle) -> list[HitRegion]:
    heights, widths = np.zeros(len(chart.bin_edges) - 1, int), np.diff(chart.bin_edges) * 0.92
    for (label, counts), color in zip(chart.stacked_counts.items(), (style.blue, style.muted), strict=False):
        axes.bar(chart.bin_edges[:-1], counts, widths, heights, align="edge", color=color, label=label)
        heights = heights + counts
    for (label, positions), line_style in zip(chart.reference_lines.items(), ("--", "-"), strict=False):
        axes.vlines(positions, 0, heights.max() * 1.05, style.orange, label=label, linestyle=line_style)
    axes.grid(axis="y")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _add_top_legend(axes)
    return [
        HitRegion((left, 0, right, height), f"{left:.2f} to {right:.2f}: {height:,}")
        for (left, right), height in zip(pairwise(chart.bin_edges), heights.tolist(), strict=True)
    ]


DRAW_FUNCTIONS: dict[type[Chart], Callable[[Axes, Any, PlotStyle], list[HitRegion]]] = {
    BarChart: _draw_bar_chart,
    Heatmap: _draw_heatmap,
    ScatterPlot: _draw_scatter_plot,
    LineChart: _draw_line_chart,
    Histogram: _draw_histogram,
}


def _clip_intervals(intervals: Sequence[tuple[float, float]], values: np.ndarray) -> np.ndarray:
    """Replace infinite bounds by limits beyond all finite bounds and `values`."""
    all_values = np.append(intervals, values)
    limit = 1.5 * abs(all_values[np.isfinite(all_values)]).max()
    return np.asarray(np.nan_to_num(intervals, posinf=limit, neginf=-limit))


def _add_top_legend(axes: Axes) -> None:
    column_count = min(4, int(axes.figure.bbox.width / 150))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=column_count, borderaxespad=0)


def _get_link(chart: Chart, index: int) -> Link | None:
    return chart.links[index] if chart.links else None


def _format_value(value: float, is_percentage: bool) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "–" if np.isnan(value) else f"{value:.1%}" if is_percentage else f"{value:.3f}"


def _elide_label(label: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Shorten `label` to `max_length` in the middle, because feature names often differ only in their suffix."""
    line = sanitize_line(label)
    return line if len(line) <= max_length else f"{line[: max_length // 2]}…{line[1 - max_length // 2 :]}"
