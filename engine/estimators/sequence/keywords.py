"""Matching the keywords of entity labels as phrases of whole tokens."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...analysis.tokenizer import Tokens, tokenize
from ...serialization.registry import serializable
from .decoding import TokenSpans

_Phrase = tuple[str, ...]


@serializable("keyword matcher")
@dataclass(frozen=True)
class KeywordMatcher:
    """Matches the leftmost, longest keyword. Case is ignored, except for an uppercase keyword such as "US"."""

    labels: list[str]
    keywords: list[list[str]]
    """The keywords of each of `labels`. A keyword of several labels matches the first."""

    def compute_tags(self, tokens: Tokens) -> np.ndarray:
        """Return each token's index in `list_tag_names(labels)`."""
        words, lengths_by_word = tokens.words, self._lengths_by_first_word
        is_first_word = np.array([word in lengths_by_word for word in words.names], bool)
        matches, previous_end = [], 0
        for start in np.flatnonzero(is_first_word[words.ids]).tolist():
            text_end = tokens.indptr[tokens.text_indices[start] + 1]
            for length in lengths_by_word[words.names[words.ids[start]]]:
                if start < previous_end or (end := start + length) > text_end:
                    continue
                cased_phrase = tuple(tokens.types[type_id] for type_id in tokens.ids[start:end])
                phrase = tuple(words.names[word_id] for word_id in words.ids[start:end])
                label_index = self._label_by_phrase.get(cased_phrase, self._label_by_phrase.get(phrase))
                if label_index is not None:
                    matches.append((start, end, label_index))
                    previous_end = end
        tags = np.zeros(len(tokens), np.int64)
        tags.put(*TokenSpans(*np.array(matches, np.int64).reshape(-1, 3).T).encode_tags(len(self.labels)))
        return tags

    @cached_property
    def _keyword_tokens(self) -> Tokens:
        return tokenize([keyword for keywords in self.keywords for keyword in keywords])

    @cached_property
    def _label_by_phrase(self) -> dict[_Phrase, int]:
        tokens, label_by_phrase = self._keyword_tokens, dict[_Phrase, int]()
        label_indices = (index for index, keywords in enumerate(self.keywords) for _ in keywords)
        for index, label_index in enumerate(label_indices):
            phrase = tokens.get_tokens(index) if tokens.texts[index].isupper() else tokens.words.of(index)
            label_by_phrase.setdefault(tuple(phrase), label_index)
        return label_by_phrase

    @cached_property
    def _lengths_by_first_word(self) -> dict[str, list[int]]:
        """The token counts of the keywords that start with each lowercase word, in descending order."""
        lengths_by_word = defaultdict(set)
        for phrase in filter(None, map(self._keyword_tokens.words.of, range(len(self._keyword_tokens.texts)))):
            lengths_by_word[phrase[0]].add(len(phrase))
        return {word: sorted(lengths, reverse=True) for word, lengths in lengths_by_word.items()}
