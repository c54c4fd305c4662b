"""Counted warnings about the assumptions and losses of reading or writing."""

import re
from collections import Counter
from string.templatelib import Template

from ...utils.pluralize import format_count
from .messages import OptionMessage

_NOUN_PLACEHOLDER = re.compile(r"\{([\w -]+)\}")


class WarningCollector:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add_warning(self, message: str | Template, count: int = 1) -> None:
        """Add `count` occurrences of `message`, which is a template string if it refers to read options.

        The first noun in braces receives the total count: "Left out {span}." becomes "Left out 3 spans."
        """
        if count:
            self._counts[message if isinstance(message, str) else OptionMessage(message)] += count

    def get_messages(self) -> list[str]:
        return [_insert_count(message, count) for message, count in self._counts.items()]


def _insert_count(message: str, count: int) -> OptionMessage:
    segments = list(OptionMessage(message).segments)
    for index, segment in enumerate(segments):
        if isinstance(segment, str) and (match := _NOUN_PLACEHOLDER.search(segment)):
            segments[index] = segment.replace(match[0], format_count(count, match[1]), 1)
            break
    return OptionMessage(*segments)
