"""Pairs of adjacent clauses as the items of a window model."""

from functools import cached_property

import numpy as np

from .protocols import ClauseAnalysis
from .token_attributes import bin_counts, gather_attribute, match_tag_prefixes
from .window_features import ItemAttribute


class ClausePairs:
    """An `AttributeSource` with one item per pair of adjacent clauses.

    An attribute name consists of a side, a token position in that clause and a token attribute: `right first word`.
    The names are stored in model files.
    """

    def __init__(self, analysis: ClauseAnalysis) -> None:
        self._analysis = analysis
        self._clause_indices_by_side = {"left": analysis.pair_left_clauses, "right": analysis.pair_left_clauses + 1}
        self.indptr, self.texts = analysis.pair_indptr, analysis.texts

    def get_attribute(self, name: str) -> ItemAttribute:
        if name == "shipped relation":
            return self._pretrained_prediction
        side, position, *attribute_words = name.split()
        clauses, clause_indices = self._analysis.clauses, self._clause_indices_by_side[side]
        if position == "length":
            return bin_counts(clauses.sizes[clause_indices])
        token_indices = self._token_indices_by_position[position][clause_indices]
        is_in_clause = (clauses.starts[clause_indices] <= token_indices) & (
            token_indices < clauses.ends[clause_indices]
        )
        token_attribute = self._analysis.get_attribute(" ".join(attribute_words))
        return gather_attribute(token_attribute, np.where(is_in_clause, token_indices, -1))

    @cached_property
    def _pretrained_prediction(self) -> ItemAttribute:
        model = self._analysis.components["relations"]
        return ItemAttribute(model.classes, model.predict(self))

    @cached_property
    def _token_indices_by_position(self) -> dict[str, np.ndarray]:
        """One token index per clause for each position. An index can lie outside its clause."""
        analysis = self._analysis
        starts, ends = analysis.clauses.starts, analysis.clauses.ends
        is_verb = match_tag_prefixes(analysis, "VB", "MD")
        verb_indices = np.concatenate([[-1], np.flatnonzero(is_verb), [len(analysis.tokens)]])
        return {
            "first": starts,
            "second": starts + 1,
            "third": starts + 2,
            "penultimate": ends - 2,
            "last": ends - 1,
            "verb": verb_indices[np.searchsorted(verb_indices, starts)],
            "endverb": verb_indices[np.searchsorted(verb_indices, ends) - 1],
        }
