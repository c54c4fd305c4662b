"""Template features of an item and its neighbors.

A template is a conjunction of terms `attribute@offset`: `word@-1 tag@0` is the previous word and the item's tag.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count, repeat
from typing import NamedTuple, Protocol

import numpy as np

from ..serialization.registry import serializable
from ..utils.ragged import factorize, get_group_indices, sizes_to_indptr
from .hashing import assign_buckets, build_bucket_table, choose_bucket_bits, format_bucket, hash_strings

_MAX_OFFSET = 4
"""The maximum absolute offset in a template."""
_PADDING_CODE, _UNKNOWN_CODE, _RESERVED_CODE_COUNT = 0, 1, 2
"""The codes of a position outside the text and of an out-of-vocabulary value. The vocabulary's codes follow."""
_HASH_CODE_COUNT = 1 << 20
"""With hashing, an out-of-vocabulary value gets one of this many codes, which follow the vocabulary's codes."""
_FIRST_BUCKET_KEY = 1 << 62
"""The key of bucket 0, which is greater than the key of any unhashed feature."""


class ItemAttribute(NamedTuple):
    """A categorical attribute of each item, such as its tag."""

    names: Sequence[str]
    """The values that `ids` index. They may contain duplicates."""
    ids: np.ndarray
    type_ids: np.ndarray | None = None
    """Each item's type, if `ids` has one entry per type. All attributes of a source share this array."""

    def get_item_ids(self) -> np.ndarray:
        """Return one index into `names` per item."""
        return self.ids if self.type_ids is None else self.ids.take(self.type_ids)


class AttributeSource(Protocol):
    """One sequence of items, usually tokens, per text. Text `i` has the items `indptr[i]:indptr[i + 1]`."""

    @property
    def indptr(self) -> np.ndarray: ...

    @property
    def texts(self) -> Sequence[str]: ...

    def get_attribute(self, name: str) -> ItemAttribute: ...


def _parse_template(template: str) -> list[tuple[str, int]]:
    """Return the attribute name and the offset of each term of `template`."""
    terms = (term.split("@") for term in template.split())
    return [(name.replace("_", " "), int(offset)) for name, offset in terms]


def _format_term(name: str, offset: int) -> str:
    if not offset:
        return name
    return f"{name} {f'{abs(offset)} ' if abs(offset) > 1 else ''}{'before' if offset < 0 else 'after'}"


class _KeyIndex:
    """Maps the sorted `keys` to consecutive indices from `first_index`, and any other key to `missing_index`.

    A hash table resolves most keys, several times faster than binary search, which resolves the collisions.
    """

    def __init__(self, keys: np.ndarray, first_index: int, missing_index: int, bucket_bits: int = 0) -> None:
        keys, buckets = _split_keys(keys)
        self._keys, self._first_index, self._missing_index = np.append(keys, [-1]), first_index, missing_index
        self._bucket_bits = bucket_bits if len(buckets) else 0
        self._bucket_table = build_bucket_table(buckets, self._bucket_bits, first_index + len(keys), missing_index)
        self._slot_bits = len(keys).bit_length() + 3
        slots = assign_buckets(keys, self._slot_bits)
        self._slot_table = np.full(1 << self._slot_bits, len(keys), np.int32)
        self._slot_table[slots] = np.arange(len(keys))
        self._slot_table[slots[self._slot_table[slots] != np.arange(len(keys))]] = -1

    def get_indices(self, keys: np.ndarray) -> np.ndarray:
        indices = self._slot_table.take(assign_buckets(keys, self._slot_bits))
        collisions = np.flatnonzero(indices < 0)
        indices[collisions] = np.searchsorted(self._keys[:-1], keys[collisions])
        fallback = (
            self._bucket_table.take(assign_buckets(keys, self._bucket_bits))
            if self._bucket_bits
            else self._missing_index
        )
        return np.asarray(np.where(self._keys.take(indices) == keys, indices + self._first_index, fallback))


def _split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split a template's `keys` into its unhashed keys and its occupied buckets."""
    unhashed_count = np.searchsorted(keys, _FIRST_BUCKET_KEY)
    return keys[:unhashed_count], keys[unhashed_count:] - _FIRST_BUCKET_KEY


def _get_multi_text_mask(ids: np.ndarray, id_count: int, text_ids: np.ndarray) -> np.ndarray:
    """Return, for each id in `range(id_count)`, whether its occurrences in `ids` have more than one of `text_ids`."""
    any_text_id, mask = np.zeros(id_count, text_ids.dtype), np.zeros(id_count, bool)
    any_text_id[ids] = text_ids
    mask[ids[any_text_id.take(ids) != text_ids]] = True
    return mask


def _list_frequent_keys(keys: np.ndarray, min_count: int) -> np.ndarray:
    distinct_keys, counts = np.unique(keys, return_counts=True)
    return np.asarray(distinct_keys[counts >= min_count])


def _list_multi_text_values(attribute: ItemAttribute, item_indices: np.ndarray, text_ids: np.ndarray) -> list[str]:
    """Return the sorted values of `attribute` that occur at `item_indices` in more than one text."""
    names, name_ids = factorize(attribute.names)
    ids = attribute._replace(ids=name_ids.take(attribute.ids)).get_item_ids().take(item_indices)
    return sorted(compress(names, _get_multi_text_mask(ids, len(names), text_ids).tolist()))


@serializable("windows")
@dataclass(frozen=True, eq=False)
class WindowVocabulary:
    """The indexed features of `templates`. The index `len(vocabulary)` denotes an out-of-vocabulary feature."""

    templates: Sequence[str]
    values: dict[str, list[str]]
    """For each attribute name, the values that occur in features."""
    keys: list[np.ndarray]
    """For each template, the sorted keys of its features. A key is a mixed-radix number with one code per term.

    The template's occupied buckets follow, offset by `_FIRST_BUCKET_KEY`.
    """
    bucket_bits: list[int] = field(default_factory=list)
    """For each template, the base-2 logarithm of its bucket count. Empty if singletons are not hashed."""

    @classmethod
    def fit(
        cls,
        source: AttributeSource,
        templates: Sequence[str],
        item_indices: np.ndarray,
        min_count: int = 1,
        hash_singletons: bool = True,
    ) -> WindowVocabulary:
        """Return the features of `templates` that occur at least `min_count` times at `item_indices` of `source`.

        With `hash_singletons`, a value or a conjunction of values that occurs in only one text is stored as a bucket.
        """
        attributes = {
            name: source.get_attribute(name) for template in templates for name, _ in _parse_template(template)
        }
        if not hash_singletons:
            values = {name: list(dict.fromkeys(attribute.names)) for name, attribute in attributes.items()}
            extractor = WindowFeatureExtractor(cls(templates, values, []), source)
            item_keys = (extractor.compute_keys(template, item_indices) for template in templates)
            return cls(templates, values, [_list_frequent_keys(keys, min_count) for keys in item_keys])
        # Exact duplicates share a text id.
        text_ids = factorize(source.texts)[1].take(get_group_indices(source.indptr).take(item_indices))
        values = {
            name: _list_multi_text_values(attribute, item_indices, text_ids) for name, attribute in attributes.items()
        }
        vocabulary = cls(templates, values, [], [0] * len(templates))
        extractor = WindowFeatureExtractor(vocabulary, source)
        entries = [
            vocabulary._hash_singletons(template, extractor.compute_keys(template, item_indices), text_ids, min_count)
            for template in templates
        ]
        return cls(templates, values, [keys for keys, _ in entries], [bits for _, bits in entries])

    def _hash_singletons(
        self, template: str, item_keys: np.ndarray, text_ids: np.ndarray, min_count: int
    ) -> tuple[np.ndarray, int]:
        """Return the entries of `keys` and `bucket_bits` for `template`."""
        keys, terms = _list_frequent_keys(item_keys, min_count), _parse_template(template)
        is_unhashed = np.ones(len(keys), bool)
        if len(terms) > 1:
            key_indices = _KeyIndex(keys, 0, len(keys)).get_indices(item_keys)
            is_unhashed = _get_multi_text_mask(key_indices, len(keys) + 1, text_ids)[:-1]
        for (name, _), codes in zip(terms, self._decode_keys(template, keys), strict=True):
            is_unhashed &= codes < _RESERVED_CODE_COUNT + len(self.values[name])
        singleton_keys = keys[~is_unhashed]
        bits = choose_bucket_bits(len(singleton_keys))
        buckets = _list_frequent_keys(assign_buckets(singleton_keys, bits), 1)
        return np.append(keys[is_unhashed], buckets + _FIRST_BUCKET_KEY), bits

    def __len__(self) -> int:
        return sum(map(len, self.keys))

    def select_features(self, feature_mask: np.ndarray) -> WindowVocabulary:
        """Return the vocabulary of the features in `feature_mask`, in the same order and without unused values."""
        template_masks = np.split(feature_mask, self._template_indptr[1:-1])
        selected_keys = [keys[mask] for keys, mask in zip(self.keys, template_masks, strict=True)]
        if self.bucket_bits:  # Buckets depend on the codes, so no value can be removed.
            return replace(self, keys=selected_keys)
        codes_by_template = list(map(self._decode_keys, self.templates, selected_keys, strict=True))
        code_masks = {name: np.arange(self.get_radix(name)) < _RESERVED_CODE_COUNT for name in self.values}
        for template, term_codes in zip(self.templates, codes_by_template, strict=True):
            for (name, _), codes in zip(_parse_template(template), term_codes, strict=True):
                code_masks[name][codes] = True
        new_values = {
            name: [values[index] for index in np.flatnonzero(code_masks[name][_RESERVED_CODE_COUNT:])]
            for name, values in self.values.items()
        }
        new_keys = []
        for template, term_codes in zip(self.templates, codes_by_template, strict=True):
            term_masks = [code_masks[name] for name, _ in _parse_template(template)]
            new_codes = [np.cumsum(mask)[codes] - 1 for mask, codes in zip(term_masks, term_codes, strict=True)]
            new_keys.append(np.ravel_multi_index(new_codes, [mask.sum() for mask in term_masks]))
        return WindowVocabulary(self.templates, new_values, new_keys)

    def get_feature_names(self) -> list[str]:
        """Return the name of each feature, such as `word before "in" + shape "Xxx"`."""
        code_names = {
            name: ["(none)", "(other)", *(f'"{value}"' for value in values)] for name, values in self.values.items()
        }
        feature_names: list[str] = []
        for template, (keys, buckets) in zip(self.templates, map(_split_keys, self.keys), strict=True):
            terms = _parse_template(template)
            term_names = (
                [f"{_format_term(name, offset)} {code_names[name][code]}" for code in codes.tolist()]
                for (name, offset), codes in zip(terms, self._decode_keys(template, keys), strict=True)
            )
            feature_names += map(" + ".join, zip(*term_names, strict=True))
            template_name = " + ".join(_format_term(name, offset) for name, offset in terms)
            feature_names += (f"{template_name} {format_bucket(bucket)}" for bucket in buckets.tolist())
        return feature_names

    def find_singletons(self, source: AttributeSource, item_indices: np.ndarray) -> Iterator[tuple[int, str]]:
        """Yield the index and the unhashed name of each feature at `item_indices` that maps to an occupied bucket."""
        if not self.bucket_bits:
            return
        is_bucket = np.append(np.concatenate(self.keys) >= _FIRST_BUCKET_KEY, [False])
        feature_table = WindowFeatureExtractor(self, source).build_feature_table(item_indices)
        for template, feature_indices in zip(self.templates, feature_table, strict=True):
            if len(matches := np.flatnonzero(is_bucket[feature_indices])):
                unhashed = WindowVocabulary.fit(source, [template], item_indices[matches], hash_singletons=False)
                keys = WindowFeatureExtractor(unhashed, source).compute_keys(template, item_indices[matches])
                first_matches = matches[np.unique(keys, return_index=True)[1]]
                yield from zip(feature_indices[first_matches].tolist(), unhashed.get_feature_names(), strict=True)

    def get_radix(self, name: str) -> int:
        """Return the number of codes of the attribute `name`."""
        return len(self.values[name]) + _RESERVED_CODE_COUNT + (_HASH_CODE_COUNT if self.bucket_bits else 0)

    def _decode_keys(self, template: str, keys: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the codes of `keys`, as one array per term of `template`."""
        return np.unravel_index(keys, [self.get_radix(name) for name, _ in _parse_template(template)])

    @cached_property
    def _template_indptr(self) -> list[int]:
        return [int(start) for start in sizes_to_indptr([len(keys) for keys in self.keys])]

    @cached_property
    def codes(self) -> dict[str, dict[str, int]]:
        """For each attribute name, the code of each value."""
        return {name: dict(zip(values, count(_RESERVED_CODE_COUNT))) for name, values in self.values.items()}

    @cached_property
    def key_indexes(self) -> dict[str, _KeyIndex]:
        """For each template, the mapping from keys to feature indices."""
        entries = zip(self.templates, self.keys, self._template_indptr, self.bucket_bits or repeat(0), strict=False)
        return {template: _KeyIndex(keys, start, len(self), bits) for template, keys, start, bits in entries}


class WindowFeatureExtractor:
    """Maps the items of `source` to the feature indices of `vocabulary`."""

    def __init__(self, vocabulary: WindowVocabulary, source: AttributeSource) -> None:
        self._vocabulary = vocabulary
        self._padded_indices = np.arange(source.indptr[-1]) + _MAX_OFFSET * get_group_indices(source.indptr)
        self._padded_length = int(source.indptr[-1]) + _MAX_OFFSET * len(source.indptr)
        self._attributes = {
            name: self._encode_attribute(source.get_attribute(name), codes) for name, codes in vocabulary.codes.items()
        }
        self._padded_codes: dict[str, np.ndarray] = {}

    def compute_keys(self, template: str, item_indices: np.ndarray) -> np.ndarray:
        padded_indices, keys = self._padded_indices.take(item_indices), np.zeros(len(item_indices), np.int64)
        for name, offset in _parse_template(template):
            if name not in self._padded_codes:
                self._padded_codes[name] = self._pad_sequences(self._attributes[name].get_item_ids(), _PADDING_CODE)
            keys *= self._vocabulary.get_radix(name)
            keys += self._padded_codes[name][_MAX_OFFSET + offset :].take(padded_indices)
        return keys

    def get_feature_indices(self, template: str, item_indices: np.ndarray) -> np.ndarray:
        return self._vocabulary.key_indexes[template].get_indices(self.compute_keys(template, item_indices))

    def build_feature_table(self, item_indices: np.ndarray) -> np.ndarray:
        """Return the feature indices at `item_indices`, as an array of shape (templates, items)."""
        # This is the largest allocation in training, so it is filled in place.
        table = np.empty((len(self._vocabulary.templates), len(item_indices)), np.int32)
        for row, template in zip(table, self._vocabulary.templates, strict=True):
            row[:] = self.get_feature_indices(template, item_indices)
        return table

    def get_type_features(self, template: str) -> tuple[int, np.ndarray] | None:
        """Return the offset of `template` and the feature index of each type, followed by that of the padding.

        Return `None` unless `template` is a single term that depends only on the type.
        """
        (name, offset), *other_terms = _parse_template(template)
        if other_terms or self._attributes[name].type_ids is None:
            return None
        keys = np.append(self._attributes[name].ids, [_PADDING_CODE]).astype(np.int64)
        return offset, self._vocabulary.key_indexes[template].get_indices(keys)

    def get_type_ids(self, offset: int, item_indices: np.ndarray) -> np.ndarray:
        """Return the types at `item_indices + offset`, as indices into the result of `get_type_features`."""
        return np.asarray(self._padded_type_ids[_MAX_OFFSET + offset :].take(self._padded_indices.take(item_indices)))

    @cached_property
    def _padded_type_ids(self) -> np.ndarray:
        attribute = next(attribute for attribute in self._attributes.values() if attribute.type_ids is not None)
        return self._pad_sequences(np.asarray(attribute.type_ids), len(attribute.ids))

    def _pad_sequences(self, values: np.ndarray, fill_value: int) -> np.ndarray:
        """Surround each sequence in `values` with `fill_value`, so that no window crosses a text boundary."""
        padded_values = np.full(self._padded_length, fill_value, np.int32)
        padded_values[_MAX_OFFSET:][self._padded_indices] = values
        return padded_values

    def _encode_attribute(self, attribute: ItemAttribute, code_by_value: dict[str, int]) -> ItemAttribute:
        """Return `attribute` with vocabulary codes as its `ids`."""
        names = attribute.names
        codes = np.fromiter(map(code_by_value.get, names, repeat(_UNKNOWN_CODE)), np.int32, len(names))
        if self._vocabulary.bucket_bits:
            is_unknown = codes == _UNKNOWN_CODE
            hashes = hash_strings(compress(names, is_unknown.tolist()))
            codes[is_unknown] = _RESERVED_CODE_COUNT + len(code_by_value) + hashes % _HASH_CODE_COUNT
        return attribute._replace(ids=codes.take(attribute.ids))
