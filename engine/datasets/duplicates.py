"""Near-duplicate detection by MinHash, and the rule that joins near-duplicates and groups into clusters.

Models store signatures, so a change to the normalization or the hashing needs a new model format.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import count

import numpy as np
import regex

from ..domain import Document

BIN_COUNT = 64
"""The length of a signature. A bin holds 0 if no shingle falls into it, else a value from 1 to `_MAX_VALUE`."""

_MAX_VALUE = 15  # Four bits are too few to recover a shingle from a stored signature.
_MIN_FILLED_BINS = 4
_MIN_JACCARD = 0.65
# A short text with an added prefix or suffix has a lower Jaccard similarity, but is contained in its copy.
_MIN_CONTAINMENT, _MIN_JACCARD_IF_CONTAINED = 0.85, 0.45
_BATCH_BYTES = 250_000

_MENTION_OR_URL = re.compile(rb"(?:\b(?:rt|via)\s+)?(?<!\w)@\w+|(?:https?://|\bwww\.)[!-~]+", re.IGNORECASE)
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f][^\x00-\x1f!-\x7f]*")
_IGNORED_CHARACTER = regex.compile(r"[\p{Cf}\p{Variation_Selector}‘’]")
# Scripts without spaces are cut after each ideograph or kana, and elsewhere after each run of combining marks.
_SEPARATOR = regex.compile(
    r"[^\p{L}\p{M}\p{N} ]|(?<=[\p{Han}\p{Hiragana}\p{Katakana}])|(?<=[\p{Line_Break=SA}&&\p{M}])", regex.V1
)
_ASCII_TABLE = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256)).lower()
_WORD_MASKS = np.array([256**length - 1 for length in range(9)], np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def compute_signatures(texts: Iterable[str]) -> np.ndarray:
    """Return a row of `BIN_COUNT` bytes per text: the one-permutation MinHash of its normalized word bigrams."""
    return np.concatenate([np.zeros((0, BIN_COUNT), np.uint8), *map(_hash_batch, _normalize_in_batches(texts))])


def find_duplicate_clusters(signatures: np.ndarray) -> np.ndarray:
    """Return a cluster id per row of `signatures`. Clusters are the connected components of near-duplicate pairs.

    Only rows that are adjacent in one of `BIN_COUNT` sort orders are compared, so the time is O(n log n) for any
    cluster size. The ids do not depend on the order of the rows.
    """
    unique_rows, inverse = deduplicate_signatures(signatures)
    filled_masks = _pack_rows(unique_rows != 0)
    filled_counts = np.bitwise_count(filled_masks)
    roots = indices = np.arange(len(unique_rows))
    index_bits = len(indices).bit_length()
    for keys in _generate_sort_keys(unique_rows):
        # Sorting values is faster than a stable argsort, and the row index breaks ties equally on every platform.
        order = np.sort(keys >> index_bits << index_bits | indices) & ((1 << index_bits) - 1)
        rows, masks, counts = unique_rows.take(order, axis=0), filled_masks[order], filled_counts[order]
        intersection = np.bitwise_count(_pack_rows(rows[1:] == rows[:-1]) & masks[1:])
        jaccard = intersection / np.bitwise_count(masks[1:] | masks[:-1])
        is_contained = intersection >= _MIN_CONTAINMENT * np.minimum(counts[1:], counts[:-1])
        is_similar = jaccard >= np.where(is_contained, _MIN_JACCARD_IF_CONTAINED, _MIN_JACCARD)
        roots = _merge_components(roots, order[1:][is_similar], order[:-1][is_similar])
    return np.asarray(roots.take(inverse))


def find_near_duplicates(signatures: np.ndarray, reference_signatures: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `signatures` that share a cluster with a row of `reference_signatures`."""
    if not len(signatures) or not len(reference_signatures):
        return np.zeros(len(signatures), bool)
    cluster_ids = find_duplicate_clusters(np.concatenate([signatures, reference_signatures]))
    return np.isin(cluster_ids[: len(signatures)], cluster_ids[len(signatures) :])


def deduplicate_signatures(signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows in lexicographic order, and the index of each input row among them."""
    unique_rows, inverse = np.unique(signatures.view(f"V{BIN_COUNT}").ravel(), return_inverse=True)
    return unique_rows.view(np.uint8).reshape(-1, BIN_COUNT), inverse


def join_groups(cluster_ids: np.ndarray, groups: Sequence[str | None]) -> np.ndarray:
    """Return consecutive ids, from 0, that are equal for texts connected by `cluster_ids` or by `groups`."""
    _, first_indices, inverse = np.unique(cluster_ids, return_index=True, return_inverse=True)
    group_starts: dict[str, int] = {}
    targets = [group_starts.setdefault(group, index) if group else index for index, group in enumerate(groups)]
    roots = _merge_components(first_indices[inverse], np.arange(len(groups)), np.array(targets, int))
    return np.unique(roots, return_inverse=True)[1]


class SignatureCache:
    """Hashes each distinct text once, however many splits and instances it occurs in."""

    def __init__(self) -> None:
        self._row_indices: dict[str, int] = {}
        self._signatures = compute_signatures([])

    def get_signatures(self, documents: Sequence[Document]) -> np.ndarray:
        """Return a row per element of `documents`."""
        if missing := dict.fromkeys(document.text for document in documents if document.text not in self._row_indices):
            self._signatures = np.concatenate([self._signatures, compute_signatures(missing)])
            self._row_indices.update(zip(missing, count(len(self._row_indices))))
        return self._signatures[[self._row_indices[document.text] for document in documents]]

    def compute_cluster_ids(self, documents: Sequence[Document]) -> np.ndarray:
        """Return consecutive ids that are equal for near-duplicates and for documents of one group."""
        cluster_ids = find_duplicate_clusters(self.get_signatures(documents))
        return join_groups(cluster_ids, [document.group for document in documents])

    def map_cluster_ids(self, documents: Sequence[Document]) -> dict[str, int]:
        """Return the result of `compute_cluster_ids`, keyed by document id."""
        cluster_ids = self.compute_cluster_ids(documents).tolist()
        return dict(zip((document.id for document in documents), cluster_ids, strict=True))


def _normalize_text(text: str) -> bytes:
    """Return the case-folded words of `text` in UTF-8, without punctuation, mentions, URLs or a leading "RT"."""
    folded = text
    if not text.isascii():
        folded = _NON_ASCII_RUN.sub(_normalize_run, unicodedata.normalize("NFKC", text))
    encoded = folded.encode()
    if b"@" in encoded or b"://" in encoded or b"www." in encoded:
        encoded = _MENTION_OR_URL.sub(b" ", encoded)
    words = encoded.translate(_ASCII_TABLE, b"'").lstrip().removeprefix(b"rt ")
    # Texts without words, such as emoji or bare URLs, must not all become equal.
    return words or "".join(text.split()).encode(errors="surrogatepass")


def _normalize_run(match: re.Match[str]) -> str:
    return str(_SEPARATOR.sub(" ", _IGNORED_CHARACTER.sub("", match[0].casefold())))


def _normalize_in_batches(texts: Iterable[str]) -> Iterator[list[bytes]]:
    batch, byte_count = [], 0
    for text in texts:
        batch.append(_normalize_text(text))
        byte_count += len(batch[-1]) + BIN_COUNT
        if byte_count >= _BATCH_BYTES:
            yield batch
            batch, byte_count = [], 0
    if batch:
        yield batch


def _hash_batch(texts: list[bytes]) -> np.ndarray:
    word_offsets, word_hashes = _hash_words(b" ".join([b"", *texts, b" " * 8]))
    text_ends = np.cumsum([len(text) + 1 for text in texts])
    text_indices = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(word_offsets, text_ends), prepend=0))
    shingle_hashes = _mix_bits(word_hashes[:-1] * _MULTIPLIER + word_hashes[1:]).view(np.uint32)
    shingle_hashes, bins = shingle_hashes[::2], shingle_hashes[1::2] >> 26
    empty = np.iinfo(np.uint32).max
    shingle_hashes[text_indices[1:] != text_indices[:-1]] = empty  # These bigrams span two texts.
    minima = np.full(len(texts) * BIN_COUNT, empty, np.uint32)
    np.minimum.at(minima, text_indices[1:] * BIN_COUNT + bins, shingle_hashes)
    signatures = np.where(minima == empty, 0, minima % _MAX_VALUE + 1).astype(np.uint8).reshape(-1, BIN_COUNT)
    # With too few shingles to estimate a similarity, only an equal normalized text matches.
    is_short = np.count_nonzero(signatures, axis=1) < _MIN_FILLED_BINS
    digests = b"".join(blake2b(b" ".join(texts[index].split())).digest() for index in np.flatnonzero(is_short).tolist())
    signatures[is_short] = np.frombuffer(digests, np.uint8).reshape(-1, BIN_COUNT) % _MAX_VALUE + 1
    return signatures


def _hash_words(buffer: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's offset and a hash of its first and last 8 bytes. `buffer` must be padded with spaces."""
    is_space = np.frombuffer(buffer, np.uint8) == ord(" ")
    starts, ends = (np.flatnonzero(is_space[1:] != is_space[:-1]) + 1).reshape(-1, 2).T
    windows = np.ndarray(len(buffer) - 7, "<u8", buffer, strides=(1,))
    lengths = ends - starts
    hashes = windows[starts] & _WORD_MASKS.take(lengths, mode="clip")
    long_words = np.flatnonzero(lengths > 8)
    hashes[long_words] = _mix_bits(hashes[long_words]) + windows[ends[long_words] - 8]
    return starts, _mix_bits(hashes)


def _mix_bits(values: np.ndarray) -> np.ndarray:
    mixed = (values ^ (values >> 32)) * _MULTIPLIER
    mixed ^= mixed >> 29
    return mixed


def _generate_sort_keys(signatures: np.ndarray) -> Iterator[np.ndarray]:
    """For each start bin, yield a key per row that encodes the values of the filled bins before it, in cyclic order."""
    columns = np.ascontiguousarray(signatures.T)
    keys = np.zeros(len(signatures), np.int64)
    for step in range(2 * BIN_COUNT):  # The first cycle only initializes `keys`.
        column = columns[step % BIN_COUNT]
        codes = column.astype(np.int64) | (step % 4) << 4
        keys = np.where(column, codes << 56 | keys >> 6, keys)
        if step >= BIN_COUNT:
            yield keys


def _pack_rows(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags).view(np.uint64)


def _merge_components(roots: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Add edges to a union-find forest in which `roots` holds the lowest index of each node's component."""
    roots = roots.copy()
    while (is_separate := roots[sources] != roots[targets]).any():
        sources, targets = roots[sources[is_separate]], roots[targets[is_separate]]
        np.minimum.at(roots, np.maximum(sources, targets), np.minimum(sources, targets))
        while (roots != (ancestors := roots[roots])).any():
            roots = ancestors
    return roots
