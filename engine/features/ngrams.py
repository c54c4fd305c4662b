"""The base class of n-gram feature types, and vectorized n-gram counting.

Each n-gram is encoded as one integer, so that a single sort counts all of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, repeat
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from ..analysis.hashing import (
    HASH_MULTIPLIER,
    assign_buckets,
    build_bucket_table,
    choose_bucket_bits,
    format_bucket,
    hash_strings,
)
from ..domain import SoftmarginError
from ..utils.ragged import SymbolSequences, concatenate_ranges, get_group_indices, sum_groups
from .base import FeatureType, Occurrences, setting
from .batch import AnalyzedBatch

type SymbolExtractor = Callable[[AnalyzedBatch], SymbolSequences]
"""Returns the symbols, such as words or tags, of every row of the batch's analysis."""

_WEIGHTINGS = ("tf-idf", "distribution", "count")
_MAX_SYMBOL_NAME_LENGTH = 100


class NgramTable:
    """The count of each n-gram in each row of `symbols`. An `ngrams` array has one row of `n` symbol ids per n-gram."""

    def __init__(self, symbols: SymbolSequences, n: int) -> None:
        self.symbols, self.n = symbols, n
        self._radix = max(len(symbols.names), 1)
        if self._radix**n >= 2**63:
            raise SoftmarginError(
                f"The vocabulary of {self._radix:,} words is too large to count {n}-grams; use fewer texts."
            )
        self.row_totals = np.maximum(np.diff(symbols.indptr) - n + 1, 0)
        """The number of n-grams in each row."""
        self._id_by_symbol = dict(zip(symbols.names, count()))
        self._codes, self._counts = self._count_ngrams()

    def get_symbol_ids(self, names: Sequence[str]) -> np.ndarray:
        """Return the symbol id of each of `names`, or -1 if it does not occur."""
        return np.fromiter(map(self._id_by_symbol.get, names, repeat(-1)), np.int32, len(names))

    def find_frequent(self, rows: np.ndarray, min_df: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the n-grams that occur in at least `min_df` of `rows`, their document frequencies and total counts."""
        multiplicities = np.bincount(rows, minlength=len(self.row_totals)).astype(np.int32)
        counts = self._counts
        document_frequencies = sum_groups(multiplicities[counts.indices], counts.indptr)
        columns = np.flatnonzero(document_frequencies >= max(min_df, 1))
        ngrams = self._decode_ngrams(self._codes[columns])
        return ngrams, document_frequencies[columns], counts[:, columns].T @ multiplicities

    def get_singleton_mask(self, ngrams: np.ndarray, rows: np.ndarray, text_ids: np.ndarray) -> np.ndarray:
        """Return whether each of `ngrams`, which occur in `rows`, does so in only one text.

        `text_ids` has one id per row of the table.
        """
        counts = self._counts[:, self._get_columns(ngrams)]
        row_mask = np.bincount(rows, minlength=len(text_ids)) > 0
        max_text_ids, min_text_ids = (
            ufunc.reduceat(np.where(row_mask, text_ids, identity).take(counts.indices), counts.indptr[:-1])
            for ufunc, identity in ((np.maximum, -1), (np.minimum, text_ids.max(initial=0)))
        )
        return np.asarray(max_text_ids == min_text_ids)

    def assign_buckets(self, ngrams: np.ndarray, bits: int) -> np.ndarray:
        return assign_buckets(self._hashes[self._get_columns(ngrams)], bits)

    def find_hashed(self, bucket_table: np.ndarray, unhashed_ngrams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the n-grams other than `unhashed_ngrams` whose entry in `bucket_table` is not -1, and the entries."""
        entries = np.append(bucket_table.take(assign_buckets(self._hashes, len(bucket_table).bit_length() - 1)), [-1])
        entries[self._get_columns(unhashed_ngrams)] = -1
        matches = np.flatnonzero(entries >= 0)
        return self._decode_ngrams(self._codes[matches]), entries[matches]

    def get_counts(self, ngrams: np.ndarray, rows: np.ndarray) -> csr_matrix:
        """Return the count matrix of shape (`rows`, `ngrams`)."""
        counts = self._counts[:, self._get_columns(ngrams)].tocsr()
        return counts if np.array_equal(rows, np.arange(counts.shape[0])) else counts[rows]

    def find_occurrences(self, ngrams: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each occurrence's index in `rows`, its index in `ngrams`, and the position of its first symbol."""
        row_indices = np.repeat(np.arange(len(rows)), self.row_totals[rows])
        positions = concatenate_ranges(self.symbols.indptr[rows], self.row_totals[rows])
        index_by_column = np.full(len(self._codes) + 1, -1)
        index_by_column[self._get_columns(ngrams)] = np.arange(len(ngrams))
        ngram_indices = index_by_column[self._get_columns(self.symbols.ids[positions[:, None] + np.arange(self.n)])]
        is_match = ngram_indices >= 0
        return row_indices[is_match], ngram_indices[is_match], positions[is_match]

    @cached_property
    def _hashes(self) -> np.ndarray:
        """A hash of the strings of each distinct n-gram, which is independent of the symbol ids."""
        symbol_hashes, hashes = hash_strings(self.symbols.names), np.zeros(len(self._codes), np.uint64)
        for symbol_ids in self._decode_ngrams(self._codes).T:
            hashes = hashes * HASH_MULTIPLIER + symbol_hashes.take(symbol_ids)
        return hashes

    def _get_columns(self, ngrams: np.ndarray) -> np.ndarray:
        """Return the column of each of `ngrams`. One that does not occur gets the last column, which is empty."""
        codes = self._encode_ngrams(list(ngrams.T))
        columns = np.searchsorted(self._codes, codes)
        is_present = np.append(self._codes, [-1])[columns] == codes
        for symbol_ids in ngrams.T:
            is_present &= symbol_ids >= 0
        return np.where(is_present, columns, len(self._codes))

    def _encode_ngrams(self, ids_by_position: list[np.ndarray]) -> np.ndarray:
        codes = ids_by_position[0].astype(np.int64)
        for symbol_ids in ids_by_position[1:]:
            codes *= self._radix
            codes += symbol_ids
        return codes

    def _decode_ngrams(self, codes: np.ndarray) -> np.ndarray:
        return np.column_stack(np.unravel_index(codes, (self._radix,) * self.n))

    def _count_ngrams(self) -> tuple[np.ndarray, csc_matrix]:
        """Return the sorted codes of the distinct n-grams, and their counts per row plus one empty column."""
        ids, indptr, row_count = self.symbols.ids, self.symbols.indptr, len(self.row_totals)
        window_count = max(len(ids) - self.n + 1, 0)
        keys = self._encode_ngrams([ids[shift : shift + window_count] for shift in range(self.n)])
        row_bits, distinct_codes = row_count.bit_length(), None
        if self._radix**self.n << row_bits >= 2**63:  # The code and the row do not fit in one int64, so use ranks.
            distinct_codes, keys = np.unique(keys, return_inverse=True)
        keys <<= row_bits
        keys |= get_group_indices(indptr)[:window_count]
        cross_row_windows = np.unique(indptr[:, None] - np.arange(1, self.n))
        cross_row_windows = cross_row_windows[(cross_row_windows >= 0) & (cross_row_windows < window_count)]
        keys[cross_row_windows] = -1
        if self._radix**self.n << row_bits < 2**31:
            keys = keys.astype(np.int32)  # Sorts twice as fast as int64.
        keys.sort()
        keys, key_indptr = _encode_runs(keys[len(cross_row_windows) :])
        codes, column_indptr = _encode_runs(keys >> row_bits)
        counts, rows = np.diff(key_indptr).astype(np.int32), keys & ((1 << row_bits) - 1)
        matrix = csc_matrix((counts, rows, np.append(column_indptr, [len(keys)])), shape=(row_count, len(codes) + 1))
        return codes.astype(np.int64) if distinct_codes is None else distinct_codes[codes], matrix


def _encode_runs(sorted_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `sorted_values`, and the indptr of their runs."""
    is_boundary = np.ones(len(sorted_values) + 1, bool)
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=is_boundary[1:-1])
    indptr = np.flatnonzero(is_boundary)
    return sorted_values[indptr[:-1]], indptr


def _extract_words(instances: AnalyzedBatch) -> SymbolSequences:
    return instances.analysis.tokens.words


def _build_table(instances: AnalyzedBatch, extract_symbols: SymbolExtractor, n: int) -> NgramTable:
    return NgramTable(instances.compute_cached(extract_symbols), n)


@dataclass(eq=False, repr=False, kw_only=True)
class Ngrams(FeatureType):
    """A feature type with one column per n-gram. A subclass sets `n` and `column_prefix`."""

    sparse = True
    n: ClassVar[int] = 1
    column_prefix: ClassVar[str]
    """The start of each feature name."""
    separator: ClassVar[str] = " "

    min_texts: int = setting(default=2, title="Least number of training texts", low=1, high=10_000)
    min_share: float = setting(default=0.0, title="Least share of training texts", low=0.0, high=1.0)
    max_features: int = setting(default=500_000, title="Most features", low=1, high=5_000_000)
    weighting: str = setting(default="tf-idf", title="Weighting", choices=_WEIGHTINGS)

    symbols_: list[str] = field(default_factory=list)
    grams_: np.ndarray = field(default_factory=lambda: np.zeros((0, 1), np.int32))
    """The n-gram of each column, as a row of indices into `symbols_`, in lexicographic order."""
    idf_: np.ndarray = field(default_factory=lambda: np.zeros(0))
    buckets_: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """The occupied buckets of the n-grams that occur in only one training text. Their columns follow `grams_`."""
    bucket_bits_: int = 0

    def get_symbol_extractor(self) -> SymbolExtractor:
        """Return a module-level function, so that feature types with the same symbols share its cached result."""
        return _extract_words

    def select_ngrams(self, ngrams: np.ndarray, instances: AnalyzedBatch, targets: Any) -> np.ndarray:
        """Return a mask of the frequent `ngrams` that may become columns."""
        return np.ones(len(ngrams), bool)

    @staticmethod
    def get_word_mask(unigrams: np.ndarray, table: NgramTable) -> np.ndarray:
        """Return a mask of the `unigrams` that contain a letter."""
        names = table.symbols.names
        return np.array([any(map(str.isalpha, names[symbol_id])) for symbol_id in unigrams[:, 0].tolist()], bool)

    def get_table(self, instances: AnalyzedBatch) -> NgramTable:
        return instances.compute_cached(_build_table, self.get_symbol_extractor(), self.n)

    def validate(self) -> None:
        """Also reject duplicate columns: an untrusted model file could exhaust the memory by repeating an n-gram."""
        super().validate()
        if len(self.grams_):
            codes = np.ravel_multi_index(self.grams_.T, (len(self.symbols_),) * self.n)
            if len(set(self.symbols_)) < len(self.symbols_) or (np.diff(codes) <= 0).any():
                raise ValueError("symbols_ must be distinct, and the rows of grams_ must be strictly increasing.")

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        table = self.get_table(instances)
        min_df = max(self.min_texts, round(self.min_share * len(instances), 9))
        ngrams, document_frequencies, total_counts = table.find_frequent(instances.rows, min_df)
        indices = np.flatnonzero(self.select_ngrams(ngrams, instances, targets))
        # Symbol ids depend on the other texts in the analysis, so lexicographic order sorts columns and breaks ties.
        symbol_ids, ranks = _rank_symbols(ngrams[indices], table)
        indices = indices[np.lexsort(ranks[ngrams[indices]].T[::-1])]
        if len(indices) > self.max_features:
            indices = indices[np.sort(np.argsort(-total_counts[indices], kind="stable")[: self.max_features])]
        ngrams, document_frequencies = ngrams[indices], document_frequencies[indices]
        is_hashed = _get_hashing_mask(ngrams, document_frequencies, table, instances)
        self.buckets_, self.bucket_bits_ = np.zeros(0, np.int64), 0
        if is_hashed.any():
            self.bucket_bits_ = choose_bucket_bits(int(is_hashed.sum()))
            buckets = table.assign_buckets(ngrams[is_hashed], self.bucket_bits_)
            self.buckets_, bucket_indices = np.unique(buckets, return_inverse=True)
            bucket_frequencies = np.bincount(bucket_indices, document_frequencies[is_hashed]).clip(max=len(instances))
            ngrams = ngrams[~is_hashed]
            document_frequencies = np.append(document_frequencies[~is_hashed], bucket_frequencies)
            symbol_ids, ranks = _rank_symbols(ngrams, table)
        self.symbols_ = [table.symbols.names[symbol_id] for symbol_id in symbol_ids]
        self.grams_ = ranks[ngrams]
        self.idf_ = 1 + np.log((1 + len(instances)) / (1 + document_frequencies))

    def values(self, instances: AnalyzedBatch) -> csr_matrix:
        table = self.get_table(instances)
        ngrams, columns = self._map_columns(table)
        matrix = table.get_counts(ngrams, instances.rows)
        if len(self.buckets_):
            matrix = csr_matrix((matrix.data, columns[matrix.indices], matrix.indptr), (len(instances), len(self.idf_)))
            matrix.sum_duplicates()
        values, nonzero_counts = matrix.data.astype(float), np.diff(matrix.indptr)
        if self.weighting == "distribution":
            values /= np.repeat(table.row_totals[instances.rows], nonzero_counts)
        elif self.weighting == "tf-idf":
            np.log(values, out=values)
            values += 1
            values *= self.idf_[matrix.indices]
            values /= np.repeat(np.sqrt(sum_groups(values**2, matrix.indptr)), nonzero_counts)
        matrix.data = values
        return matrix

    def names(self) -> list[str]:
        bucket_names = [f"{self.column_prefix} {format_bucket(bucket)}" for bucket in self.buckets_.tolist()]
        return self.format_names(self.symbols_, self.grams_) + bucket_names

    def format_names(self, symbols: Sequence[str], ngrams: np.ndarray) -> list[str]:
        """Return the feature name of each row of `ngrams`, whose entries index `symbols`."""
        truncated_symbols = np.array([symbol[:_MAX_SYMBOL_NAME_LENGTH] for symbol in symbols], object)
        return [f'{self.column_prefix} "{self.separator.join(ngram)}"' for ngram in truncated_symbols[ngrams].tolist()]

    def find_singletons(self, instances: AnalyzedBatch) -> Iterator[tuple[int, str]]:
        if len(self.buckets_):
            table = self.get_table(instances)
            ngrams, columns = (array[len(self.grams_) :] for array in self._map_columns(table))
            present_indices = np.unique(table.get_counts(ngrams, instances.rows).indices)
            names = self.format_names(table.symbols.names, ngrams[present_indices])
            yield from zip(columns[present_indices].tolist(), names, strict=True)

    def find_occurrences(self, instances: AnalyzedBatch) -> Occurrences:
        if self.get_symbol_extractor() is not _extract_words:
            return super().find_occurrences(instances)
        table, tokens = self.get_table(instances), instances.analysis.tokens
        ngrams, columns = self._map_columns(table)
        instance_indices, ngram_indices, first_tokens = table.find_occurrences(ngrams, instances.rows)
        offsets = instances.offsets[instance_indices]
        starts, ends = offsets + tokens.starts[first_tokens], offsets + tokens.ends[first_tokens + self.n - 1]
        return Occurrences(instance_indices, columns[ngram_indices], starts, ends)

    @property
    def columns_comparable(self) -> bool:
        return self.weighting == "tf-idf"

    def _map_columns(self, table: NgramTable) -> tuple[np.ndarray, np.ndarray]:
        """Return the n-grams that have a column, as symbol ids of `table`, and their columns. `grams_` come first."""
        ngrams, columns = np.take(table.get_symbol_ids(self.symbols_), self.grams_), np.arange(len(self.grams_))
        if not len(self.buckets_):
            return ngrams, columns
        bucket_table = build_bucket_table(self.buckets_, self.bucket_bits_, len(ngrams), -1)
        hashed_ngrams, hashed_columns = table.find_hashed(bucket_table, ngrams)
        return np.vstack([ngrams, hashed_ngrams]), np.append(columns, hashed_columns)


def _rank_symbols(ngrams: np.ndarray, table: NgramTable) -> tuple[list[int], np.ndarray]:
    """Return the symbol ids in `ngrams` in lexicographic order, and each symbol id's index in that list."""
    symbol_ids = sorted(np.flatnonzero(np.bincount(ngrams.ravel())).tolist(), key=table.symbols.names.__getitem__)
    ranks = np.zeros(len(table.symbols.names), np.int32)
    ranks[symbol_ids] = np.arange(len(symbol_ids))
    return symbol_ids, ranks


def _get_hashing_mask(
    ngrams: np.ndarray, document_frequencies: np.ndarray, table: NgramTable, instances: AnalyzedBatch
) -> np.ndarray:
    """Return a mask of the `ngrams` that must be hashed.

    `document_frequencies` count instances, and one text can yield several instances.
    """
    if not instances.hash_singletons:
        return np.zeros(len(ngrams), bool)
    mask = document_frequencies <= np.bincount(instances.text_ids[instances.rows]).max(initial=0)
    mask[mask] = table.get_singleton_mask(ngrams[mask], instances.rows, instances.text_ids)
    return mask
