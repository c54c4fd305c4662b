"""Lenient parsers for manually entered strings, scores, categories and splits."""

import math
import re
from functools import lru_cache

from ...domain import Scale, SoftmarginError, Split
from ..core.messages import SCALE_REMEDY, ReadOption, ReadOptionError
from . import json_io

_MISSING_VALUES = frozenset(["", "-", "–", "?", "na", "n/a", "#n/a", "nan", "none", "null"])
_MISSING_CATEGORY_VALUES = ("", "n/a", "#n/a", "nan", "null")  # "NA" and "none" are plausible category labels.
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_SCORE = re.compile(
    rf"({_NUMBER})(?:\s*(?:/|of|out of|von|sur|de|su)\s*({_NUMBER}))?"
    r"[\s-]*(?:stars?|sterne?|étoiles?|estrellas?|stell[ae]|bubbles?|points?|punkte?|[*★⭐]\ufe0f?)?"
)
_STAR_RATING = re.compile(r"(?:[★⭐*]\ufe0f?)+☆*")
_PYTHON_STRING = r"'([^'\\]*)'"
_PYTHON_LIST = re.compile(rf"\[{_PYTHON_STRING}(?:, ?{_PYTHON_STRING})*\]")
SPLITS_BY_NAME = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development"], Split.VALIDATION),
    **dict.fromkeys(["test", "testing"], Split.TEST),
}


def parse_string(value: object, field_name: str) -> str:
    """Return the scalar `value` as a string; files may store an id, group or label as a number."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise ReadOptionError(
            t"The {field_name} must be a string or a number; correct it or set another {ReadOption.FORMAT}."
        )
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def parse_score(value: object, scale: Scale | None) -> float | None:
    """Parse a number or a string such as "3,5", "4/5" or "★★☆". Return None if `value` denotes a missing score."""
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300:
        return float(value)
    return None if value is None else _parse_score_text(str(value)[:100], scale)


@lru_cache(maxsize=1024)
def _parse_score_text(text: str, scale: Scale | None) -> float | None:
    normalized_text = text.strip().lower().replace("−", "-")
    if normalized_text in _MISSING_VALUES:
        return None
    if _STAR_RATING.fullmatch(normalized_text):
        return float(sum(map(normalized_text.count, "★⭐*")))
    match = _SCORE.fullmatch(normalized_text)
    if not match or not math.isfinite(score := float(match[1].replace(",", "."))):
        raise ReadOptionError(t"“{text}” is not a valid score; correct it or set another {ReadOption.SCORE_COLUMN}.")
    if scale and match[2] and float(match[2].replace(",", ".")) != scale.high:
        raise ReadOptionError(t"The score “{text}” is not on the scale {scale}; {SCALE_REMEDY}.")
    if scale and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", match[1]) and score * 1000 in scale:
        raise SoftmarginError(
            f"The comma in “{text}” may be a decimal or a thousands separator; write the score without it."
        )
    return score


def parse_categories(value: object) -> tuple[str, ...] | None:
    """Parse a list, or labels joined by `|`. Return None for a missing `value`, and () for an empty list."""
    if isinstance(value, str):
        value = value.strip()
        if value == "[]" or (value.startswith('["') and value.endswith('"]')):
            value = json_io.parse_json(value)
        elif _PYTHON_LIST.fullmatch(value):
            value = re.findall(_PYTHON_STRING, value)
        elif value.lower() in _MISSING_CATEGORY_VALUES:
            value = None
        else:
            value = [label.strip() for label in value.split("|")]
    if value is None:
        return None
    labels = (parse_string(item, "category") for item in (value if isinstance(value, list | tuple) else [value]))
    return tuple(dict.fromkeys(filter(None, labels)))


def parse_split(value: object) -> Split | None:
    name = parse_string(value, "split").strip().lower()
    if name not in SPLITS_BY_NAME and name not in _MISSING_VALUES:
        raise ReadOptionError(
            t"The split must be train, validation or test, got “{name[:40]}”; correct it or set another "
            t"{ReadOption.SPLIT_COLUMN}."
        )
    return SPLITS_BY_NAME.get(name)
