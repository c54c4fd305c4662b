"""Keyboard input of a score on any scale."""

from contextlib import suppress

from ..domain import Scale


def parse_score_key(input_buffer: str, key: str, scale: Scale) -> tuple[str, float | None]:
    """Return `input_buffer` after pressing `key`, and its score on `scale` (None if it is not a valid score yet).

    Keys accumulate while they form the prefix of a score: "7" then "5" is 75 on a scale to 100, but 5 on a scale to 10.
    """
    extended_buffer = input_buffer + key
    if key == "." or input_buffer == "-" or _is_score_prefix(extended_buffer, scale):
        return extended_buffer, _parse_score(extended_buffer, scale)
    if key == "0" and 0 not in scale and scale.high == 10:
        return "", 10.0
    return key, _parse_score(key, scale)


def _is_score_prefix(text: str, scale: Scale) -> bool:
    with suppress(ValueError):
        return len(text) > 1 and min(scale.low, 0) <= float(text) <= max(scale.high, 0)
    return False


def _parse_score(text: str, scale: Scale) -> float | None:
    with suppress(ValueError):
        if float(text) in scale:
            return float(text) + 0.0  # Normalize -0.0 to 0.0.
    return None
