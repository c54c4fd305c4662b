import pytest

from softmargin.engine.domain import SoftmarginError
from softmargin.engine.inspection.charts import BarChart, Curve, Heatmap, Histogram, LineChart, Link, ScatterPlot
from softmargin.engine.inspection.plotting import figure, render_chart, save_chart

SPECIAL_LABELS = ["$\\nonsense{$", "_x <b>&", "中文 😀"]
HEATMAP = Heatmap(
    SPECIAL_LABELS[:2],
    SPECIAL_LABELS[1:],
    [[3, 0], [1, 2]],
    [[1, 0], [0.3, 0.7]],
    title=SPECIAL_LABELS[0],
    links=[*map(Link, "abcd")],
)
CHARTS = [
    HEATMAP,
    BarChart(
        SPECIAL_LABELS,
        [0.5, -0.2, float("nan")],
        baseline=(SPECIAL_LABELS[0], 0.1),
        title=SPECIAL_LABELS[0],
        x_title=SPECIAL_LABELS[0],
    ),
    ScatterPlot([1.0, 1.0, 5.0], [1.0, 3.0, 4.5], (1, 5), title="Scores"),
    LineChart(
        [Curve(name, [0.1, 1], [0.5, 0.6], selected_x=1) for name in SPECIAL_LABELS], log_scale=True, title="Curves"
    ),
    Histogram([0, 1, 2], {"some": [1, 2], "others": [0, 4]}, {"margin": [1]}, title="Margins"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chart", CHARTS, ids=lambda chart: type(chart).__name__)
def test_labels_render_literally_and_hit_regions_are_within_the_image(chart):
    rendered = render_chart(chart, (500, 300), 1, dark=True)
    assert rendered.png.startswith(b"\x89PNG")
    assert rendered.hit_regions
    assert all(
        0 <= left <= right <= 1 and 0 <= top <= bottom <= 1
        for left, top, right, bottom in (region.box for region in rendered.hit_regions)
    )


def test_heatmap_hit_regions_are_adjacent():
    top_left, top_right, bottom_left, _ = (
        region.box for region in render_chart(HEATMAP, (500, 300), 2, dark=False).hit_regions
    )
    assert (top_left[2], top_left[3]) == pytest.approx((top_right[0], bottom_left[1]))


def test_marker_size_increases_with_error():
    zero_error_size, large_error_size, small_error_size = figure(CHARTS[2]).axes[0].collections[0].get_sizes()
    assert zero_error_size < small_error_size < large_error_size


def test_suffix_selects_the_image_format(tmp_path):
    save_chart(HEATMAP, tmp_path / "grid.PDF")
    assert (tmp_path / "grid.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(SoftmarginError, match="svg"):
        save_chart(HEATMAP, tmp_path / "grid.jpg")
