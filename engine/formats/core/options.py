"""The options for reading corpus files."""

from dataclasses import dataclass
from enum import StrEnum

from ...domain import Scale, SoftmarginError
from .messages import ReadOption, ReadOptionError


class OffsetUnit(StrEnum):
    CODE_POINTS = "code-points"
    UTF16 = "utf-16"
    GRAPHEMES = "graphemes"


class ScoreConversion(StrEnum):
    """Which scores an import converts if the file's scale differs from the project's."""

    IMPORTED = "imported"
    PROJECT = "project"


@dataclass(frozen=True)
class ReadOptions:
    """Options for `read` and for imports.

    The format, encoding, delimiter, worksheet, columns and offset unit are detected from the file unless they are
    set. The empty string as a column name means that the file has no such column.

    Args:
        format: The name of the file format, such as "csv", "jsonl" or "conll".
        encoding: The name of the text encoding, such as "utf-8" or "cp1252".
        delimiter: The cell delimiter of a table: one character, or "tab".
        worksheet: The title of the worksheet to read from a workbook.
        header: Whether a table has a header row. If False, its columns are named "1", "2", "3" and so on.
        text_columns: The columns or JSON keys that contain the text. Several are joined by line breaks.
        id_column: The column of document ids. Without one, each id is a hash of the text.
        score_column: The column of scores.
        category_column: The column of categories.
        group_column: The column of group ids. Training keeps the documents of a group in the same split.
        split_column: The column that assigns each document to the train, validation or test split.
        tag_column: The 1-based index of the tag column of a CoNLL file.
        offsets: The unit of the span offsets in another annotation tool's file.
        scale: The scale of the file's scores. A score outside it is an error.
        annotator: The annotator to whom the file's annotations are assigned. By default they are gold.
        id_prefix: A prefix for every document id, to distinguish files that use the same ids.
        empty_is_finished: Whether a text without annotations counts as finished, in formats that store no status.
        keep_empty_texts: Whether to keep the records whose text is empty or only whitespace.
        replace_labels: Whether an import replaces the project's annotations of a text with the file's.
        language: If set, an import stores it as the project's `language` setting.
        convert_scores: "imported" converts the file's scores to the project's scale, and "project" converts the
            project's scores to the file's. Required to import into a project that has scores on another scale.
        as_suggestions: Whether an import stores the file's annotations as suggestions to review, not as labels.
    """

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    worksheet: str | None = None
    header: bool = True
    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    score_column: str | None = None
    category_column: str | None = None
    group_column: str | None = None
    split_column: str | None = None
    tag_column: int | None = None
    offsets: OffsetUnit | None = None
    scale: Scale | None = None
    annotator: str | None = None
    id_prefix: str = ""
    empty_is_finished: bool = False
    keep_empty_texts: bool = False
    replace_labels: bool = False
    language: str | None = None
    convert_scores: ScoreConversion | None = None
    as_suggestions: bool = False

    def __post_init__(self) -> None:
        if self.convert_scores not in (None, *ScoreConversion):
            raise SoftmarginError(f"convert_scores is {self.convert_scores!r}; expected “imported” or “project”.")
        if self.as_suggestions and (self.annotator or self.replace_labels):
            raise ReadOptionError(
                t"{ReadOption.AS_SUGGESTIONS} imports no labels; omit {ReadOption.ANNOTATOR} and "
                t"{ReadOption.REPLACE_LABELS}."
            )
