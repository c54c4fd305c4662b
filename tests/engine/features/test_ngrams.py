import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from softmargin.engine.features import FEATURE_TYPES, AnalyzedBatch
from softmargin.engine.features.ngrams import NgramTable
from softmargin.engine.utils.ragged import SymbolSequences

TYPE_NAME_BY_N = {1: "token_unigrams", 2: "token_bigrams", 3: "token_trigrams"}


def generate_texts(seed, text_count=80):
    rng = random.Random(seed)
    words = ["a", "b", "Not", "not", "clean", "café", "ROOM", "room", "x1", "bad", f"only{seed}"]
    return [" ".join(rng.choices(words, k=rng.choice([0, 1, 2, 3, 9, 40]))) for _ in range(text_count)]


def assert_matches_vectorizer(extractor, vectorizer, seed):
    train_texts, test_texts = generate_texts(seed), generate_texts(seed + 100)
    np.testing.assert_allclose(
        extractor.fit_transform(train_texts).toarray(), vectorizer.fit_transform(train_texts).toarray()
    )
    np.testing.assert_allclose(extractor.transform(test_texts).toarray(), vectorizer.transform(test_texts).toarray())
    expected_names = [f'{extractor.column_prefix} "{ngram}"' for ngram in vectorizer.get_feature_names_out()]
    assert list(extractor.get_feature_names_out()) == expected_names


@pytest.mark.parametrize("n", TYPE_NAME_BY_N)
@pytest.mark.parametrize("seed", range(3))
def test_counts_match_sklearn(n, seed):
    extractor = FEATURE_TYPES[TYPE_NAME_BY_N[n]](min_texts=1, min_share=0.05, weighting="count")
    assert_matches_vectorizer(extractor, CountVectorizer(ngram_range=(n, n), token_pattern=r"\S+", min_df=0.05), seed)


@pytest.mark.parametrize("n", TYPE_NAME_BY_N)
def test_tf_idf_matches_sklearn(n):
    vectorizer = TfidfVectorizer(ngram_range=(n, n), token_pattern=r"\S+", min_df=2, sublinear_tf=True)
    assert_matches_vectorizer(FEATURE_TYPES[TYPE_NAME_BY_N[n]](), vectorizer, 0)


def test_distribution_weighting_divides_by_the_ngram_count_of_the_text():
    extractor = FEATURE_TYPES["token_bigrams"](weighting="distribution").fit(["not clean", "Not clean"])
    assert extractor.transform(["not clean , not clean", "not"]).toarray().tolist() == [[0.5], [0]]


def test_fit_is_independent_of_other_texts_in_the_analysis():
    texts = generate_texts(1)
    subset = AnalyzedBatch.from_texts(generate_texts(2) + texts).take(range(80, 160))
    expected, actual = (FEATURE_TYPES["token_bigrams"](max_features=30).fit(inputs) for inputs in (texts, subset))
    assert actual.names() == expected.names()
    np.testing.assert_array_equal(actual.transform(subset).toarray(), expected.transform(texts).toarray())


def test_counts_are_correct_when_code_and_row_exceed_64_bits():
    class LargeVocabularyStub:
        __len__ = staticmethod(lambda: 2_000_000)
        __iter__ = staticmethod(lambda: iter(()))

    max_id = 1_999_999
    ids = np.array([max_id, max_id, max_id, max_id, 5, max_id, max_id])
    table = NgramTable(SymbolSequences(LargeVocabularyStub(), ids, np.array([0, 4, 7])), 3)
    ngrams = np.array([[max_id, max_id, max_id], [5, max_id, max_id], [max_id, max_id, 5]])
    assert table.get_counts(ngrams, np.arange(2)).toarray().tolist() == [[2, 0, 0], [0, 1, 0]]


def test_character_trigrams_match_sklearn():
    extractor = FEATURE_TYPES["character_trigrams"](weighting="count")
    assert_matches_vectorizer(extractor, CountVectorizer(analyzer="char", ngram_range=(3, 3), min_df=2), 0)
