"""Splitting tokens into chunks of whole sentences, to bound the memory of per-token vectors."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..domain import NULL_PROGRESS, Progress
from ..utils.ragged import compact_ids
from .tokenizer import Tokens

TOKENS_PER_CHUNK = 4096


def iter_sentence_chunks(
    tokens: Tokens, progress: Progress = NULL_PROGRESS
) -> Iterator[tuple[slice, Tokens, Progress]]:
    """Yield each chunk's range in `tokens`, its tokens, and its subrange of `progress`."""
    sentence_starts = tokens.sentences.starts
    _, first_sentences = np.unique(sentence_starts // TOKENS_PER_CHUNK, return_index=True)
    for start, end in pairwise([*sentence_starts[first_sentences].tolist(), len(tokens)]):
        subrange = progress.create_subrange(start / len(tokens), end / len(tokens))
        yield slice(start, end), _slice_tokens(tokens, start, end), subrange


def _slice_tokens(tokens: Tokens, start: int, end: int) -> Tokens:
    """Return the tokens `start:end`, with the substrings that they cover as texts."""
    indptr = np.unique(tokens.indptr.clip(start, end))
    first_tokens, last_tokens = indptr[:-1], indptr[1:] - 1
    ranges = zip(tokens.text_indices[first_tokens], tokens.starts[first_tokens], tokens.ends[last_tokens], strict=True)
    texts = [tokens.texts[text_index][first_offset:end_offset] for text_index, first_offset, end_offset in ranges]
    type_ids, ids = compact_ids(tokens.ids[start:end])
    return Tokens(texts, [tokens.types[type_id] for type_id in type_ids], ids, indptr - start)
