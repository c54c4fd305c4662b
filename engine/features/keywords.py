"""Occurrences of given keywords, such as those of a codebook."""

import numpy as np

from ..analysis.tokenizer import Tokens, tokenize
from .base import FeatureType, feature_type, setting
from .batch import AnalyzedBatch


@feature_type("keywords")
class Keywords(FeatureType):
    title, family, prescaled = "Keywords", "Content", True
    description = "Whether each given word or phrase occurs in any letter case, outside an English negation."

    keywords: str = setting(default="", title="Keywords, separated by commas")

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        return np.take(instances.compute_cached(_find_keywords, self.keywords), instances.rows, axis=0)

    def names(self) -> list[str]:
        return [f"keyword {keyword}" for keyword in split_keywords(self.keywords)]


def split_keywords(text: str) -> list[str]:
    """Return the distinct comma-separated entries of `text`, in lowercase."""
    return list(dict.fromkeys(filter(None, (keyword.strip().lower() for keyword in text.split(",")))))


def _find_keywords(instances: AnalyzedBatch, keywords: str) -> np.ndarray:
    tokens, keyword_tokens = instances.analysis.tokens, tokenize(split_keywords(keywords))
    is_negated = instances.analysis.get_attribute("negation").ids > 0
    values = np.zeros((len(tokens.texts), len(keyword_tokens.texts)))
    for column in range(values.shape[1]):
        starts = _find_phrase_starts(tokens, keyword_tokens.words.of(column))
        values[tokens.text_indices[starts[~is_negated[starts]]], column] = 1
    return values


def _find_phrase_starts(tokens: Tokens, phrase: list[str]) -> np.ndarray:
    """Return the index of the first token of each occurrence of the lowercase words `phrase` within one text."""
    words = tokens.words
    if not phrase or not all(word in words.names for word in phrase):
        return np.zeros(0, int)
    first_id, *other_ids = map(words.names.index, phrase)
    starts = np.flatnonzero(words.ids == first_id)
    starts = starts[starts + len(phrase) <= tokens.indptr[tokens.text_indices[starts] + 1]]
    for offset, word_id in enumerate(other_ids, 1):
        starts = starts[words.ids[starts + offset] == word_id]
    return np.asarray(starts)
