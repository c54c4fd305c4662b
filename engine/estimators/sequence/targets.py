"""Converting span annotations to token tags, with masks for partially annotated texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ...analysis.tokenizer import Tokens
from ...domain import AnnotationSet, Span
from ...utils.ragged import concatenate_ranges
from .decoding import TokenSpans


@dataclass(frozen=True)
class TokenTargets:
    """BILOU training targets. Spans are expanded to whole tokens. Of overlapping spans, the longest is tagged."""

    labels: list[str]
    tags: np.ndarray
    supervised_mask: np.ndarray
    """False for tokens excluded from the loss: unannotated in an unfinished text, disputed, or in a dropped span."""
    exhaustive_mask: np.ndarray
    """An array of shape (texts, labels): whether the text's unannotated tokens are negatives for the label."""
    gold_spans: TokenSpans
    """All spans, including the overlapping ones."""
    overlap_count: int
    """The number of spans that were dropped because they overlap a longer one."""
    misaligned_count: int
    """The number of spans that do not start and end at token boundaries."""

    @classmethod
    def from_annotations(
        cls, tokens: Tokens, annotation_sets: Sequence[AnnotationSet], extra_labels: Sequence[str] = ()
    ) -> TokenTargets:
        """Align `annotation_sets`, one per text, with `tokens`. `extra_labels` get tags even if they have no spans."""
        spans = [
            (text_index, cast(Span, span))
            for text_index, annotation_set in enumerate(annotation_sets)
            for span in annotation_set.annotations
        ]
        labels = sorted({str(span.label) for _, span in spans}.union(extra_labels))
        index_by_label = {label: index for index, label in enumerate(labels)}
        rows = [(text_index, span.start, span.end, index_by_label[str(span.label)]) for text_index, span in spans]
        text_indices, starts, ends, label_indices = np.array(rows, np.int64).reshape(-1, 4).T
        token_starts, token_ends = tokens.find_token_ranges(text_indices, starts, ends)
        has_tokens = token_ends > token_starts  # False for a whitespace-only span.
        gold_spans = TokenSpans(token_starts[has_tokens], token_ends[has_tokens], label_indices[has_tokens])
        is_aligned = tokens.starts[gold_spans.starts] == starts[has_tokens]
        is_aligned &= tokens.ends[gold_spans.ends - 1] == ends[has_tokens]

        keep_mask = _resolve_overlaps(gold_spans, len(tokens))
        tags = np.zeros(len(tokens), np.int64)
        tags.put(*TokenSpans(*(column[keep_mask] for column in gold_spans)).encode_tags(len(labels)))
        is_finished = np.array([annotation_set.is_finished for annotation_set in annotation_sets], bool)
        supervised_mask = is_finished[tokens.text_indices]
        supervised_mask[concatenate_ranges(gold_spans.starts, gold_spans.ends - gold_spans.starts)] = False
        supervised_mask[tags > 0] = True
        supervised_mask[_find_disputed_tokens(tokens, annotation_sets)] = False
        label_existed = np.array(
            [
                [label not in annotation_set.labels_added_later for label in labels]
                for annotation_set in annotation_sets
            ],
            bool,
        )
        exhaustive_mask = label_existed.reshape(len(annotation_sets), len(labels)) & is_finished[:, None]
        overlap_count, misaligned_count = int((~keep_mask).sum()), len(spans) - int(is_aligned.sum())
        return cls(labels, tags, supervised_mask, exhaustive_mask, gold_spans, overlap_count, misaligned_count)


def _resolve_overlaps(spans: TokenSpans, token_count: int) -> np.ndarray:
    """Return a mask of non-overlapping `spans`, selected greedily by descending length and then by position."""
    keep_mask, is_covered = np.zeros(len(spans.starts), bool), bytearray(token_count)
    starts, ends = spans.starts.tolist(), spans.ends.tolist()
    for index in np.lexsort((spans.starts, spans.starts - spans.ends)).tolist():
        start, end = starts[index], ends[index]
        # The spans selected so far are at least as long, so any overlap includes the first or the last token.
        if not (is_covered[start] or is_covered[end - 1]):
            keep_mask[index], is_covered[start:end] = True, b"\1" * (end - start)
    return keep_mask


def _find_disputed_tokens(tokens: Tokens, annotation_sets: Sequence[AnnotationSet]) -> np.ndarray:
    rows = [
        (text_index, *offsets)
        for text_index, annotation_set in enumerate(annotation_sets)
        for offsets in annotation_set.disputed_ranges
    ]
    starts, ends = tokens.find_token_ranges(*np.array(rows, np.int64).reshape(-1, 3).T)
    return concatenate_ranges(starts, ends - starts)
