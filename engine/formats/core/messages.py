"""Messages that refer to read options, which the Python API, the command line and the window each name differently."""

from collections.abc import Callable, Iterator
from enum import Enum
from string.templatelib import Interpolation, Template
from typing import Self

from ...domain import SoftmarginError


class ReadOption(Enum):
    """An option that a message can refer to. The value is its spelling in `ReadOptions`."""

    FORMAT = "format"
    ENCODING = "encoding"
    DELIMITER = "delimiter"
    WORKSHEET = "worksheet"
    NO_HEADER = "header=False"
    TEXT_COLUMN = "text_columns"
    ID_COLUMN = "id_column"
    SCORE_COLUMN = "score_column"
    CATEGORY_COLUMN = "category_column"
    GROUP_COLUMN = "group_column"
    SPLIT_COLUMN = "split_column"
    TAG_COLUMN = "tag_column"
    OFFSETS = "offsets"
    SCALE = "scale"
    ANNOTATOR = "annotator"
    ID_PREFIX = "id_prefix"
    EMPTY_IS_FINISHED = "empty_is_finished"
    REPLACE_LABELS = "replace_labels"
    CONVERT_SCORES = "convert_scores"
    AS_SUGGESTIONS = "as_suggestions"


SCALE_REMEDY = (
    t"set {ReadOption.SCALE} to the file's scale (and {ReadOption.CONVERT_SCORES}, to import into a project that has "
    t"scores)"
)


class OptionMessage(str):
    """The concatenation of `items`: strings, options, template strings and other messages.

    The string value names each option as the Python API does. `segments` keeps the options for `render_message`.
    """

    segments: tuple[str | ReadOption, ...]

    def __new__(cls, *items: object) -> Self:
        segments = tuple(segment for item in items for segment in _iter_segments(item))
        text = "".join(segment if isinstance(segment, str) else f"`{segment.value}`" for segment in segments)
        message = super().__new__(cls, text)
        message.segments = segments
        return message

    def __str__(self) -> Self:
        """Return `self`, so that `str(error)` keeps the options."""
        return self


class ReadOptionError(SoftmarginError):
    """An error whose remedy is a read option. The argument is a template string that interpolates the options."""

    def __init__(self, message: Template | OptionMessage) -> None:
        self.message = OptionMessage(message)
        super().__init__(self.message)

    @property
    def options(self) -> list[ReadOption]:
        return [segment for segment in self.message.segments if isinstance(segment, ReadOption)]


def render_message(message: object, format_option: Callable[[ReadOption], str]) -> str:
    """Return `str(message)` with each option named by `format_option`."""
    segments = _iter_segments(message)
    return "".join(segment if isinstance(segment, str) else format_option(segment) for segment in segments)


def prefix_error(prefix: str, error: SoftmarginError) -> SoftmarginError:
    """Return an error with `prefix`, such as a file and line, before the message of `error`, keeping its options."""
    if isinstance(error, ReadOptionError):
        return ReadOptionError(t"{prefix}: {error}")
    return SoftmarginError(f"{prefix}: {error}")


def _iter_segments(item: object) -> Iterator[str | ReadOption]:
    if isinstance(item, ReadOption):
        yield item
    elif isinstance(item, Template):
        for element in item:
            yield from _iter_segments(element)
    elif isinstance(item, Interpolation):
        yield from _iter_segments(format(item.value, item.format_spec) if item.format_spec else item.value)
    elif isinstance(text := str(item), OptionMessage):
        yield from text.segments
    else:
        yield text
