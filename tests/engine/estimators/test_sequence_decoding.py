import numpy as np
import pytest

from softmargin.engine.analysis import Analysis
from softmargin.engine.analysis.window_classifier import WindowModel
from softmargin.engine.analysis.window_features import WindowFeatureExtractor, WindowVocabulary
from softmargin.engine.estimators.sequence.decoding import decode_spans, find_candidate_tokens, group_contiguous_tokens

TEMPLATES = ["word@0", "last_2@0", "word@-2", "shape@1", "place@0", "word@-1 word@0"]


def compute_max_gain_exhaustively(gains):
    """Return the maximum total gain over all span sets. `gains` has the shape (tokens, BILU prefixes, labels)."""
    if not len(gains):
        return 0
    remaining_gain = compute_max_gain_exhaustively(gains[1:])
    totals = [remaining_gain, gains[0, 3].max() + remaining_gain]
    for last_token in range(1, len(gains)):
        span_gains = gains[0, 0] + gains[1:last_token, 1].sum(axis=0) + gains[last_token, 2]
        totals.append(span_gains.max() + compute_max_gain_exhaustively(gains[last_token + 1 :]))
    return max(totals)


@pytest.mark.parametrize("seed", range(20))
def test_decoding_the_candidate_tokens_matches_exhaustive_search(seed):
    rng, indptr = np.random.default_rng(seed), np.array([0, 7, 7, 8, 14])
    gains = rng.normal(size=(14, 8)) - rng.choice([0, 1, 4], (14, 1))
    candidates = find_candidate_tokens(gains.max(axis=1))
    spans = decode_spans(gains[candidates], group_contiguous_tokens(candidates, indptr)).remap_tokens(candidates)
    token_indices, tags = spans.encode_tags(2)
    assert len(set(token_indices)) == len(token_indices)
    assert (np.searchsorted(indptr, spans.starts, "right") == np.searchsorted(indptr, spans.ends - 1, "right")).all()
    gains_by_text = np.split(gains, indptr[1:-1])
    expected = sum(compute_max_gain_exhaustively(text_gains.reshape(-1, 4, 2)) for text_gains in gains_by_text)
    assert gains[token_indices, tags - 1].sum() == pytest.approx(expected)


def test_window_features_have_readable_names_and_stop_at_text_boundaries():
    analysis = Analysis(["Go", "to Rome"])
    vocabulary = WindowVocabulary.fit(analysis, TEMPLATES, np.arange(3), hash_singletons=False)
    feature_indices = WindowFeatureExtractor(vocabulary, analysis).build_feature_table(np.array([1]))[:, 0]
    assert np.array(vocabulary.get_feature_names())[feature_indices].tolist() == [
        'word "to"',
        'last 2 "to"',
        "word 2 before (none)",
        'shape after "Xxx"',
        'place "first in its sentence"',
        'word before (none) + word "to"',
    ]


def test_pruned_model_scores_unseen_text_with_the_weights_of_its_named_features():
    rng, token_indices = np.random.default_rng(0), np.arange(600)
    train_analysis, test_analysis = (
        Analysis([" ".join(f"w{word_id}" for word_id in rng.integers(0, word_count, 300)) for _ in range(2)])
        for word_count in (40, 50)
    )
    vocabulary = WindowVocabulary.fit(train_analysis, TEMPLATES, token_indices, hash_singletons=False)
    weights = rng.choice([0, 0, 0, 0.001, 0.5, -2], (len(vocabulary), 2))
    model = WindowModel.from_dense_weights(vocabulary, ["a", "b"], weights, np.array([1, 0]), min_weight=0.01)
    weights_by_name = dict(zip(vocabulary.get_feature_names(), weights.round(1), strict=True))
    test_vocabulary = WindowVocabulary.fit(test_analysis, TEMPLATES, token_indices, hash_singletons=False)
    test_weights = np.array([weights_by_name.get(name, (0, 0)) for name in test_vocabulary.get_feature_names()])
    assert len(model.vocabulary) < len(vocabulary)
    feature_table = WindowFeatureExtractor(test_vocabulary, test_analysis).build_feature_table(token_indices)
    expected = test_weights[feature_table].sum(axis=0) + np.array([1, 0])
    np.testing.assert_allclose(model.compute_scores(test_analysis), expected)
