"""Training of the models for clause sentiment and for the relations between adjacent clauses."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ...analysis import POLARITIES, Analysis
from ...analysis.relations import ClausePairs
from ...analysis.sentiment import SentimentModel
from ...analysis.window_classifier import WindowModel
from ...analysis.window_features import WindowVocabulary
from ...utils.ragged import concatenate_ranges
from .window_svm import MIN_WEIGHT, build_pooled_matrix, extract_class_weights, fit_window_model

_WORD_TEMPLATES = ("word@0 negation@0",)
_LEXICON_FEATURE_SCALE = 3.0  # Lexicon features generalize across domains, so they are regularized less than words.
_RELATION_ATTRIBUTES = [
    *(f"{side}_{token}_word" for side in ("left", "right") for token in ("first", "second", "penultimate", "last")),
    *(f"{side}_{name}" for side in ("left", "right") for name in ("first_tag", "verb_word", "verb_tag", "length")),
    *("left_penultimate_tag", "left_last_tag", "left_endverb_word", "right_second_tag", "right_third_word"),
    *("left_first_opening", "right_first_opening"),
]
_RELATION_ATTRIBUTE_PAIRS = [
    *(f"{side}_first_word {side}_second_tag" for side in ("left", "right")),
    *(f"{side}_first_tag {side}_second_tag" for side in ("left", "right")),
    *(f"{name} right_first_opening" for name in ("left_first_opening", "left_first_word", "right_first_word")),
    *(f"{name} right_first_word" for name in ("left_last_tag", "left_last_word", "right_second_word")),
    *(f"{name} right_first_tag" for name in ("left_last_tag", "right_verb_tag", "right_last_word")),
    *("left_verb_tag right_verb_tag", "left_length left_last_tag", "right_first_shape right_second_shape"),
]
RELATION_TEMPLATES = [
    " ".join(f"{name}@0" for name in names.split()) for names in _RELATION_ATTRIBUTES + _RELATION_ATTRIBUTE_PAIRS
]


def fit_sentiment(analysis: Analysis, polarities: Sequence[str | None], hash_singletons: bool = True) -> SentimentModel:
    """Fit on `polarities`: one of `POLARITIES` or None per clause of `analysis`, with at least two distinct classes."""
    clauses, labeled_indices = analysis.clauses, np.flatnonzero([polarity is not None for polarity in polarities])
    token_indices = concatenate_ranges(clauses.starts[labeled_indices], clauses.sizes[labeled_indices])
    vocabulary = WindowVocabulary.fit(
        analysis, _WORD_TEMPLATES, token_indices, min_count=2, hash_singletons=hash_singletons
    )
    lexicon_matrix = sparse.csr_matrix(analysis.sentiment_features * _LEXICON_FEATURE_SCALE)
    matrix = sparse.hstack([lexicon_matrix, build_pooled_matrix(vocabulary, analysis, clauses)], "csr")
    model = LogisticRegression(class_weight="balanced", solver="newton-cg")  # four times as fast as the default solver
    model.fit(matrix[labeled_indices], [polarities[index] for index in labeled_indices.tolist()])
    weights, bias = extract_class_weights(model, POLARITIES)
    lexicon_weights, word_weights = np.split(weights, [lexicon_matrix.shape[1]])
    word_bias = np.zeros(len(POLARITIES))
    word_model = WindowModel.from_dense_weights(vocabulary, POLARITIES, word_weights, word_bias, MIN_WEIGHT)
    return SentimentModel(lexicon_weights * _LEXICON_FEATURE_SCALE, bias, word_model)


def fit_relations(pairs: ClausePairs, labels: Sequence[str | None], relation_types: Sequence[str]) -> WindowModel:
    """Fit on `labels`: one of `relation_types` or None per pair. The pretrained model's prediction is a feature."""
    templates = [*RELATION_TEMPLATES, "shipped_relation@0"]
    return fit_window_model(
        pairs, templates, labels, cost=0.02, min_count=1, classes=relation_types, hash_singletons=True
    )
