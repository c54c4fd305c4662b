"""Chart specifications as plain data. Creating or passing one does not import matplotlib; `plotting` draws them."""

from collections.abc import Sequence

from msgspec import Struct


class Link(Struct, frozen=True):
    """The name and options of the view that a click opens."""

    view: str
    options: dict[str, str] = {}


class Chart(Struct, frozen=True, kw_only=True):
    title: str
    x_title: str = ""
    y_title: str = ""
    is_percentage: bool = False
    """Whether the values are fractions that are displayed as percentages."""
    links: Sequence[Link | None] = ()
    """One per bar, cell (in row-major order) or point."""

    @property
    def height(self) -> int:
        """The minimum height in pixels at which the chart is readable."""
        return 380


class BarChart(Chart, frozen=True):
    names: Sequence[str]
    values: Sequence[float]
    intervals: Sequence[tuple[float, float]] = ()
    baseline: tuple[str, float] | None = None
    """The legend label and value of a reference line."""

    @property
    def height(self) -> int:
        return 22 * len(self.names) + (84 if self.baseline else 64)


class Heatmap(Chart, frozen=True):
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    values: Sequence[Sequence[float]]
    intensities: Sequence[Sequence[float]]
    """The color intensity of each cell from 0 to 1, or NaN for an empty cell."""
    selected_cell: tuple[int, int] | None = None
    """The row and column index of the cell to outline."""

    @property
    def height(self) -> int:
        return max(380, 22 * len(self.row_labels) + 130)


class ScatterPlot(Chart, frozen=True):
    gold: Sequence[float]
    predicted: Sequence[float]
    scale: tuple[float, float]

    @property
    def height(self) -> int:
        return 440


class Curve(Struct, frozen=True):
    name: str
    x: Sequence[float]
    y: Sequence[float]
    intervals: Sequence[tuple[float, float]] = ()
    selected_x: float | None = None
    """The x value of the point to circle."""


class LineChart(Chart, frozen=True):
    curves: Sequence[Curve]
    log_scale: bool = False
    """Whether the x axis is logarithmic."""
    baseline: tuple[str, float] | None = None
    """The legend label and value of a reference line."""


class Histogram(Chart, frozen=True):
    bin_edges: Sequence[float]
    stacked_counts: dict[str, Sequence[int]]
    """The bin counts of each series, by legend label."""
    reference_lines: dict[str, Sequence[float]]
    """The x values of vertical lines, by legend label."""

    @property
    def height(self) -> int:
        return 280
