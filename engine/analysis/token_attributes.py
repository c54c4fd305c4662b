"""The token attributes that window templates refer to. Their names and values are stored in model files."""

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from ..utils.ragged import Segments
from .protocols import TokenAnalysis
from .token_patterns import compute_word_shapes
from .window_features import ItemAttribute

type _AttributeGetter = Callable[[TokenAnalysis], ItemAttribute]

_BIN_EDGES = (1, 2, 3, 4, 6, 9, 14)
_BIN_NAMES = ("0", "1", "2", "3", "4-5", "6-8", "9-13", "14+")
_NEGATION_CUES = {
    *("not", "n't", "no", "never", "nothing", "none", "nor", "neither", "nobody", "nowhere", "cannot"),
    *("without", "hardly", "barely", "lack", "lacked", "lacks", "lacking"),
    *("dont", "didnt", "doesnt", "wasnt", "isnt", "wont", "cant", "couldnt", "wouldnt", "werent", "arent"),
}
_SCOPE_TERMINATORS = {*",.;:()", "--", "but", "though", "although", "because", "however", "except", "so", "only"}
_MAX_NEGATION_DISTANCE = 5


def compute_token_attribute(analysis: TokenAnalysis, name: str) -> ItemAttribute:
    return _ATTRIBUTE_GETTERS[name](analysis)


def bin_counts(counts: np.ndarray) -> ItemAttribute:
    """Discretize `counts` into bins of increasing width."""
    return ItemAttribute(_BIN_NAMES, np.digitize(np.arange(15), _BIN_EDGES).take(counts, mode="clip"))


def gather_attribute(attribute: ItemAttribute, item_indices: np.ndarray) -> ItemAttribute:
    """Return the values of `attribute` at `item_indices`. The index -1 gives the value "(none)"."""
    padded_ids = np.append(attribute.get_item_ids(), [len(attribute.names)])
    return ItemAttribute([*attribute.names, "(none)"], padded_ids.take(item_indices))


def match_tag_prefixes(analysis: TokenAnalysis, *prefixes: str) -> np.ndarray:
    """Return a mask of the tokens whose part-of-speech tag starts with one of `prefixes`."""
    tags = analysis.tags
    return np.asarray(np.array([tag.startswith(prefixes) for tag in tags.names]).take(tags.ids))


def _find_previous_match(mask: np.ndarray, segments: Segments) -> np.ndarray:
    """Return, for each token, the index of the last earlier token in `mask` and in the same segment, or -1.

    `segments` must cover all tokens.
    """
    indices = np.full(len(mask), -1)
    indices[1:] = np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -1))[:-1]
    return np.where(indices >= np.repeat(segments.starts, segments.sizes), indices, -1)


def _find_next_match(mask: np.ndarray, segments: Segments) -> np.ndarray:
    """Return, for each token, the index of the first token at or after it in `mask` and in the same segment, or -1."""
    indices = np.minimum.accumulate(np.where(mask, np.arange(len(mask)), len(mask))[::-1])[::-1]
    return np.where(indices < np.repeat(segments.ends, segments.sizes), indices, -1)


def _match_verbs(analysis: TokenAnalysis) -> np.ndarray:
    return match_tag_prefixes(analysis, "VB", "MD")


def _match_clause_cues(analysis: TokenAnalysis) -> np.ndarray:
    """Return a mask of the verbs, and of the punctuation and function words that delimit a verb's clause."""
    return match_tag_prefixes(analysis, "VB", "MD", ",", ":", "-", "W", "CC", "TO")


def _compute_spacing(analysis: TokenAnalysis) -> ItemAttribute:
    ids = analysis.tokens.has_no_leading_space.astype(np.int8)
    ids[analysis.sentences.starts] = 2
    return ItemAttribute(("after a space", "after no space", "first in its sentence"), ids)


def _compute_sentence_start(analysis: TokenAnalysis) -> ItemAttribute:
    ids = np.zeros(len(analysis.tokens), np.int8)
    ids[analysis.sentences.starts] = 1
    return ItemAttribute(("no", "yes"), ids)


def _compute_next_verb_distance(analysis: TokenAnalysis) -> ItemAttribute:
    verb_indices = _find_next_match(_match_verbs(analysis), analysis.sentences)
    return bin_counts(np.where(verb_indices < 0, 99, verb_indices - np.arange(len(verb_indices))))


def _compute_previous_verb_distance(analysis: TokenAnalysis) -> ItemAttribute:
    verb_indices = _find_previous_match(_match_verbs(analysis), analysis.sentences)
    return bin_counts(np.where(verb_indices < 0, 0, np.arange(len(verb_indices)) - verb_indices))


def _compute_previous_verb(analysis: TokenAnalysis) -> ItemAttribute:
    verb_indices = _find_previous_match(_match_verbs(analysis), analysis.sentences)
    return gather_attribute(analysis.get_attribute("word"), verb_indices)


def _compute_previous_cue_tag(analysis: TokenAnalysis) -> ItemAttribute:
    cue_indices = _find_previous_match(_match_clause_cues(analysis), analysis.sentences)
    return gather_attribute(analysis.get_attribute("tag"), cue_indices)


def _compute_next_cue_tag(analysis: TokenAnalysis) -> ItemAttribute:
    cue_indices = np.roll(_find_next_match(_match_clause_cues(analysis), analysis.sentences), -1)
    cue_indices[analysis.sentences.ends - 1] = -1
    return gather_attribute(analysis.get_attribute("tag"), cue_indices)


def _compute_negation(analysis: TokenAnalysis) -> ItemAttribute:
    """Flag the tokens in a negation scope, which ends after `_MAX_NEGATION_DISTANCE` tokens or at a terminator."""
    words = analysis.tokens.words
    word_signs = [(word in _NEGATION_CUES) - (word in _SCOPE_TERMINATORS) for word in words.names]
    token_signs = np.array([*word_signs, 0], np.int8).take(words.ids)
    previous_indices = _find_previous_match(token_signs != 0, analysis.sentences)
    distances = np.arange(len(previous_indices)) - previous_indices
    follows_cue = (previous_indices >= 0) & (token_signs.take(previous_indices) > 0)
    return ItemAttribute(("no", "yes"), (follows_cue & (distances <= _MAX_NEGATION_DISTANCE)).astype(np.int8))


def _compute_word_classes(analysis: TokenAnalysis) -> ItemAttribute:
    names, ids = analysis.components["senses"].get_word_classes(analysis.tokens.words.names)
    return _create_word_attribute(analysis, names, ids)


def _create_word_attribute(analysis: TokenAnalysis, names: Sequence[str], ids: np.ndarray) -> ItemAttribute:
    """Return an attribute with the value `names[ids[i]]` for the lowercase word `i`."""
    return ItemAttribute(names, ids.astype(np.int32).take(analysis.tokens.lowercase_types[1]), analysis.tokens.ids)


def _create_type_attribute(analysis: TokenAnalysis, names: Sequence[str]) -> ItemAttribute:
    """Return an attribute with the value `names[i]` for the token type `i`."""
    return ItemAttribute(names, np.arange(len(names), dtype=np.int32), analysis.tokens.ids)


def _create_substring_getter(character_slice: slice) -> _AttributeGetter:
    def compute_substrings(analysis: TokenAnalysis) -> ItemAttribute:
        words, ids = analysis.tokens.lowercase_types
        return ItemAttribute(list(map(itemgetter(character_slice), words)), ids, analysis.tokens.ids)

    return compute_substrings


def _create_opinion_getter(column: int) -> _AttributeGetter:
    def compute_opinion_scores(analysis: TokenAnalysis) -> ItemAttribute:
        scores = analysis.components["opinions"].get_rows(analysis.tokens.words.names)[:, column]
        return _create_word_attribute(analysis, [str(score) for score in range(-4, 5)], scores.round() + 4)

    return compute_opinion_scores


_ATTRIBUTE_GETTERS: dict[str, _AttributeGetter] = {
    "spelling": lambda analysis: _create_type_attribute(analysis, analysis.tokens.types),
    "shape": lambda analysis: _create_type_attribute(analysis, compute_word_shapes(analysis.tokens.types)),
    "word": _create_substring_getter(slice(None)),
    **{f"first {length}": _create_substring_getter(slice(length)) for length in range(1, 7)},
    **{f"last {length}": _create_substring_getter(slice(-length, None)) for length in range(1, 6)},
    "tag": lambda analysis: ItemAttribute(analysis.tags.names, analysis.tags.ids),
    "place": _compute_spacing,
    "opening": _compute_sentence_start,
    "dictionary entry": _compute_word_classes,
    "negation": _compute_negation,
    "valence": _create_opinion_getter(0),
    "opinion": _create_opinion_getter(1),
    "last verb": _compute_previous_verb,
    "last stop": _compute_previous_cue_tag,
    "next stop": _compute_next_cue_tag,
    "steps to verb": _compute_next_verb_distance,
    "steps from verb": _compute_previous_verb_distance,
}
