"""The input of feature types: texts, spans or span pairs, as rows of one shared `Analysis`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from typing import Any, Self, cast

import numpy as np

from ..analysis import Analysis, AnalysisComponents
from ..domain import NULL_PROGRESS, Progress, Scale, SoftmarginError, Span, SpanOffsets
from ..utils.ragged import factorize

type _TextRange = tuple[int, SpanOffsets]
"""A text index, and a character range in that text."""


class AnalyzedBatch:
    """A batch in which instance `i` is the text `rows[i]` of `analysis`. Subsets and parts share one cache."""

    def __init__(self, analysis: Analysis, scale: Scale | None = None) -> None:
        self.analysis = analysis
        self.scale = scale
        """The scale of the targets, if they are scores."""
        self.rows = np.arange(len(analysis))
        self.categorical_attributes: dict[str, np.ndarray] = {}
        """Per-instance attributes that are not derived from the text, such as a pair's direction."""
        self.progress = NULL_PROGRESS
        """Progress reporting and cancellation for slow feature types."""
        self.text_ids = factorize(analysis.texts)[1]
        """For each row of `analysis`, the id of its source text. Exact duplicates share an id."""
        self.hash_singletons = False
        """Whether the fitted feature type will be saved, and so must hash the strings that occur in only one text."""
        self._rows_by_part = {"text": self.rows}
        self._row_offsets = np.zeros_like(self.rows)
        self._context: tuple[Analysis, np.ndarray] | None = None
        self._cache: dict[Hashable, Any] = {}

    @classmethod
    def from_texts(cls, texts: AnalyzedBatch | Iterable[str]) -> AnalyzedBatch:
        """Return a batch with one instance per entry of `texts`. An existing batch is returned unchanged."""
        if isinstance(texts, str):
            raise SoftmarginError("texts must be an iterable of strings, got one string; put it in a list.")
        return texts if isinstance(texts, AnalyzedBatch) else cls(Analysis(list(texts)))

    @classmethod
    def from_spans(
        cls,
        texts: Sequence[str],
        spans_by_text: Sequence[Sequence[SpanOffsets]],
        components: AnalysisComponents | None = None,
    ) -> Self:
        """Return a batch with one instance per span. Its parts `previous` and `next` are its neighbors in the list."""
        text_ranges = [(text_index, offsets) for text_index, spans in enumerate(spans_by_text) for offsets in spans]
        batch = cls._from_text_ranges(texts, text_ranges, components)
        rows, empty_row = np.arange(len(text_ranges)), len(text_ranges)
        padded_text_indices = np.array([-1, *(text_index for text_index, _ in text_ranges), -1])
        batch._set_parts(
            text=rows,
            previous=np.where(padded_text_indices[:-2] == padded_text_indices[1:-1], rows - 1, empty_row),
            next=np.where(padded_text_indices[2:] == padded_text_indices[1:-1], rows + 1, empty_row),
        )
        clauses = [[Span(*offsets) for offsets in spans] for spans in spans_by_text]
        batch._context = Analysis(texts, batch.analysis.components, clauses), np.append(rows, [empty_row, empty_row])
        return batch

    @classmethod
    def from_pairs(
        cls,
        texts: Sequence[str],
        pairs_by_text: Sequence[Sequence[tuple[Span, Span]]],
        components: AnalysisComponents | None = None,
    ) -> Self:
        """Return a batch with one instance per (source, target) pair. Span labels become `categorical_attributes`."""
        pairs = [(text_index, *pair) for text_index, text_pairs in enumerate(pairs_by_text) for pair in text_pairs]
        row_by_range: dict[_TextRange, int] = {}  # A range that occurs in several pairs is analyzed once.
        part_rows = [
            [row_by_range.setdefault((text_index, offsets), len(row_by_range)) for offsets in _get_part_offsets(*pair)]
            for text_index, *pair in pairs
        ]
        batch = cls._from_text_ranges(texts, list(row_by_range), components)
        text_rows, source_rows, target_rows, gap_rows = np.array(part_rows, int).reshape(-1, 4).T
        batch._set_parts(text=text_rows, source=source_rows, target=target_rows, between=gap_rows)
        source_positions = ["first" if source.start <= target.start else "second" for _, source, target in pairs]
        batch.categorical_attributes = {
            "source comes": np.array(source_positions, str),
            "source is": np.array([source.label or "" for _, source, _ in pairs], str),
            "target is": np.array([target.label or "" for _, _, target in pairs], str),
        }
        return batch

    @classmethod
    def _from_text_ranges(
        cls, texts: Sequence[str], text_ranges: list[_TextRange], components: AnalysisComponents | None
    ) -> Self:
        """Return a batch with one single-clause row per entry of `text_ranges`, followed by an empty row."""
        substrings = [*(texts[text_index][start:end] for text_index, (start, end) in text_ranges), ""]
        clauses = [[Span(0, len(substring))] if substring else [] for substring in substrings]
        batch = cls(Analysis(substrings, components, clauses))
        batch._row_offsets = np.array([*(start for _, (start, _) in text_ranges), 0])
        batch.text_ids = np.append(factorize(texts)[1].take([text_index for text_index, _ in text_ranges]), [0])
        return batch

    def _set_parts(self, **rows_by_part: np.ndarray) -> None:
        self.rows, self._rows_by_part = rows_by_part["text"], rows_by_part

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        """The string of each instance."""
        texts = self.analysis.texts
        return [texts[row] for row in self.rows.tolist()]

    @property
    def offsets(self) -> np.ndarray:
        """The start offset of each instance in its document."""
        return self._row_offsets[self.rows]

    @property
    def clauses_in_context(self) -> tuple[Analysis, np.ndarray]:
        """The analysis of the full documents, and an indptr that groups its clauses by the rows of `analysis`."""
        return self._context or (self.analysis, self.analysis.clauses.indptr)

    def take(self, indices: Sequence[int] | np.ndarray) -> Self:
        """Return the instances at `indices`."""
        index_array = np.asarray(indices) if len(indices) else np.zeros(0, int)
        subset = copy(self)
        subset.rows = self.rows[index_array]
        subset._rows_by_part = {part: rows[index_array] for part, rows in self._rows_by_part.items()}
        subset.categorical_attributes = {
            name: values[index_array] for name, values in self.categorical_attributes.items()
        }
        return subset

    def select_part(self, part: str, progress: Progress = NULL_PROGRESS) -> Self:
        """Return a batch of `part` of each instance, which reports to `progress`.

        Every instance has `text`. A span also has `previous` and `next`, and a pair `source`, `target` and `between`.
        """
        if part not in self._rows_by_part:
            raise SoftmarginError(
                f"These instances have no part “{part}”; choose from {', '.join(self._rows_by_part)}."
            )
        batch = copy(self)
        batch.rows, batch.progress = self._rows_by_part[part], progress
        return batch

    def compute_cached[T](self, compute: Callable[..., T], *args: Hashable) -> T:
        """Return `compute(self, *args)`, cached for all subsets and parts. It must cover every row of `analysis`."""
        key = compute, args
        if key not in self._cache:
            self._cache[key] = compute(self, *args)
        return cast(T, self._cache[key])


def _get_part_offsets(source: Span, target: Span) -> tuple[SpanOffsets, ...]:
    """Return the enclosing range, `source`, `target`, and the gap between them, which is empty if they overlap."""
    enclosing_range = min(source.start, target.start), max(source.end, target.end)
    gap = min(source.end, target.end), max(source.start, target.start)
    return enclosing_range, source.offsets, target.offsets, gap
