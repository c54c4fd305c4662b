"""Feature hashing for singletons: words and n-grams that occur in only one training text.

A model stores a singleton's bucket and never its string. The bucket count is proportional to the number of singletons,
so a constant fraction of all other strings maps to an occupied bucket too.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from zlib import crc32

import numpy as np

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
"""2**64 divided by the golden ratio, for multiplicative hashing. Stored buckets depend on it."""

_MIN_BITS, _MAX_BITS = 10, 20
_EXTRA_BITS = 4  # Gives a load factor between 1/32 and 1/16.
_MAX_NAMES_PER_BUCKET = 3
_BUCKET_PREFIX = "(rare, hash "


def hash_strings(strings: Iterable[str]) -> np.ndarray:
    """Return the CRC-32 of each of `strings`."""
    encoded_strings = map(str.encode, strings, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(crc32, encoded_strings), np.uint32)


def choose_bucket_bits(singleton_count: int) -> int:
    """Return the base-2 logarithm of the bucket count for `singleton_count` singletons."""
    return min(max(singleton_count.bit_length() + _EXTRA_BITS, _MIN_BITS), _MAX_BITS)


def assign_buckets(keys: np.ndarray, bits: int) -> np.ndarray:
    """Map 64-bit integer `keys` to `range(2**bits)`."""
    return (keys.view(np.uint64) * HASH_MULTIPLIER >> np.uint64(64 - bits)).view(np.int64)


def build_bucket_table(buckets: np.ndarray, bits: int, first_column: int, missing_column: int) -> np.ndarray:
    """Return the column of each of the `2**bits` buckets.

    The occupied `buckets` get consecutive columns from `first_column`, and all others get `missing_column`.
    """
    if bits > _MAX_BITS:
        raise ValueError(f"bits must be at most {_MAX_BITS}, got {bits}.")
    table = np.full(1 << bits, missing_column, np.int32)
    table[buckets] = np.arange(first_column, first_column + len(buckets))
    return table


def format_bucket(bucket: int) -> str:
    return f"{_BUCKET_PREFIX}{bucket})"


def is_bucket_name(name: str) -> bool:
    return _BUCKET_PREFIX in name


def resolve_names(names: Sequence[str], singletons: Iterable[tuple[int, str]]) -> list[str]:
    """Return `names` with each hashed column renamed after its `singletons`, which are pairs of column and name."""
    names_by_column: dict[int, set[str]] = {}
    for column, name in singletons:
        names_by_column.setdefault(column, set()).add(name)
    resolved_names = list(names)
    for column, column_names in names_by_column.items():
        resolved_names[column] = " or ".join(sorted(column_names)[:_MAX_NAMES_PER_BUCKET])
    return resolved_names
