import pytest

from softmargin.engine.domain import Scale, SoftmarginError


@pytest.mark.parametrize(
    ("text", "expected_points"), [("1-3", [1, 2, 3]), ("-1-1", [-1, 0, 1]), ("0-0.3/0.1", [0, 0.1, 0.2, 0.3])]
)
def test_parse_and_str_round_trip(text, expected_points):
    assert Scale.parse(text).points == expected_points
    assert str(Scale.parse(text)) == text


@pytest.mark.parametrize("text", ["five", "5-1", "1-5/0"])
def test_invalid_scale_error_includes_an_example(text):
    with pytest.raises(SoftmarginError, match=r"(such|write it) as 1-\d"):
        Scale.parse(text)


@pytest.mark.parametrize(("scale", "scores"), [(Scale(), (2.4, 2.5, 3.5, 3.6)), (Scale(1, 10), (4, 5, 6, 7))])
def test_polarity_thresholds_are_proportional_to_the_scale(scale, scores):
    assert [scale.get_polarity(score) for score in scores] == ["negative", "neutral", "neutral", "positive"]
