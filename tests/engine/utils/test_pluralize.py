import pytest

from softmargin.engine.utils.pluralize import format_count


@pytest.mark.parametrize(
    ("count", "noun", "expected"),
    [
        (1, "text", "1 text"),
        (0, "text", "0 texts"),
        (1200, "entity", "1,200 entities"),
        (2, "key", "2 keys"),
        (2, "class", "2 classes"),
        (2, "match", "2 matches"),
    ],
)
def test_format_count_uses_the_matching_grammatical_number(count, noun, expected):
    assert format_count(count, noun) == expected
