import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from files import round_trip_archive
from softmargin.engine.analysis import Analysis
from softmargin.engine.analysis.hashing import resolve_names
from softmargin.engine.domain import SoftmarginError
from softmargin.engine.features import FEATURE_TYPES, AnalyzedBatch, Feature, FeatureUnion
from softmargin.engine.serialization.archive import write_archive

TEXTS = [
    "The room was not clean, and the staff were rude.",
    "The bed was awful. The room was not clean at all!",
    "We hated the noise because the walls were thin. Awful.",
    "The room was lovely, and the staff were kind.",
    "The bed was great. We loved the view, so we will come back!",
    "Lovely staff, a great breakfast and a quiet room.",
]
LABELS = ["negative"] * 3 + ["positive"] * 3
EDGE_CASE_TEXTS = ["", " \r\n", "x", "房间很干净。", "👩‍👩‍👧 \x00 e\u0301 \ud800", "so " * 400]


def to_dense(matrix):
    return sparse.csr_matrix(matrix).toarray()


@pytest.mark.parametrize("name", list(FEATURE_TYPES))
def test_feature_type_depends_only_on_its_training_texts_and_is_serializable(name):
    reference = clone(FEATURE_TYPES[name]()).fit(TEXTS, LABELS)
    subset = AnalyzedBatch.from_texts([*EDGE_CASE_TEXTS, "not clean, awful zebra", *TEXTS]).take(range(-len(TEXTS), 0))
    deserialized = round_trip_archive(FEATURE_TYPES[name]().fit(subset, LABELS))
    assert reference.title and reference.description
    assert reference.names() == deserialized.names() and len(set(reference.names())) == len(reference.names())
    expected = to_dense(reference.transform(EDGE_CASE_TEXTS + TEXTS))
    assert expected.shape == (12, len(reference.names())) and np.isfinite(expected).all()
    actual = np.vstack([to_dense(deserialized.transform([text])) for text in EDGE_CASE_TEXTS + TEXTS])
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert deserialized.transform([]).shape == (0, expected.shape[1])


def test_feature_types_work_in_sklearn_pipelines_and_grid_search():
    union = make_union(FEATURE_TYPES["token_unigrams"](), FEATURE_TYPES["core_vocabulary"](min_texts=1))
    grid = {"featureunion__tokenunigrams__min_texts": [1, 2]}
    search = GridSearchCV(make_pipeline(union, LinearSVC()), grid, cv=3, error_score="raise").fit(TEXTS, LABELS)
    assert list(search.predict(["awful, not clean", "lovely, great"])) == ["negative", "positive"]
    assert 'tokenunigrams__token unigram "awful"' in search.best_estimator_[:-1].get_feature_names_out()


def test_transform_imports_no_slow_library(tmp_path):
    features = [Feature(name) for name, cls in FEATURE_TYPES.items() if "model" not in cls().get_params()]
    archive_path = tmp_path / "union.zip"
    write_archive(archive_path, FeatureUnion.fit(features, AnalyzedBatch.from_texts(TEXTS), LABELS)[0])
    script = """
import pathlib, sys
from softmargin.engine.features import Feature
assert "numpy" not in sys.modules
from softmargin.engine.features import AnalyzedBatch, FeatureUnion
from softmargin.engine.serialization.archive import read_archive
assert read_archive(pathlib.Path(sys.argv[1])).transform(AnalyzedBatch.from_texts(["The room."])).nnz
assert not {"sklearn", "nltk", "pandas", "onnxruntime", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, archive_path], check=True)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([], "choose at least one"),
        ([Feature("words")], "no feature type “words”"),
        ([Feature("token_unigrams", {"min_df": 1})], "no parameter “min_df”"),
        ([Feature("token_unigrams", {"min_share": 5})], "min_share must be a number from 0.0 to 1.0"),
        ([Feature("token_unigrams", {"min_texts": 1.5})], "min_texts must be an integer"),
        ([Feature("token_unigrams", {"weighting": "bm25"})], "one of tf-idf"),
        ([Feature("token_unigrams", weight=0)], "above 0"),
        ([Feature("token_unigrams", part="source")], "no part “source”"),
        ([Feature("token_unigrams", {"min_texts": 7})], "lower the thresholds"),
        ([Feature("core_vocabulary")], "learned from labels"),
    ],
)
def test_invalid_configuration_raises_a_descriptive_error(features, message):
    with pytest.raises(SoftmarginError, match=message):
        FeatureUnion.fit(features, AnalyzedBatch.from_texts(TEXTS))


def test_norms_are_proportional_to_weights_and_dense_columns_are_centered():
    features = [Feature("token_bigrams", {"weighting": "count"}, weight=3), Feature("lexical_statistics", weight=4)]
    instances = AnalyzedBatch(Analysis(TEXTS))
    union, matrix = FeatureUnion.fit(features, instances)
    bigrams, statistics = (matrix[:, columns].toarray() for columns in union.slices)
    assert [(block**2).sum(axis=1).mean() ** 0.5 for block in (bigrams, statistics)] == pytest.approx([0.6, 0.8])
    np.testing.assert_allclose(statistics.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_array_equal(round_trip_archive(union).transform(instances).toarray(), matrix.toarray())
    assert abs(union.transform(AnalyzedBatch.from_texts(["It rained. " * 500]))[:, union.slices[1]]).max() < 2


def test_occurrences_have_document_offsets():
    text = "😀 Not  clean, really not clean."
    instances = AnalyzedBatch.from_spans([text], [[(2, 13), (14, 31)]])
    features = [
        Feature("lexical_statistics"),
        Feature("token_bigrams"),
        Feature("token_unigrams", {"min_texts": 1}, 1, "next"),
    ]
    union, _ = FeatureUnion.fit(features, instances)
    names = resolve_names(union.names, union.find_singletons(instances))
    columns = [names.index(name) for name in ('token bigram "not clean"', 'next: token unigram "really"')]
    occurrences = zip(*union.find_occurrences(instances), strict=True)
    assert [(index, text[start:end]) for index, column, start, end in occurrences if column in columns] == [
        (0, "Not  clean"),
        (1, "not clean"),
        (0, "really"),
    ]


def test_deserialization_rejects_an_out_of_range_parameter():
    union, _ = FeatureUnion.fit([Feature("local_sentiment")], AnalyzedBatch.from_texts(TEXTS))
    union.extractors[0].extractor.length = 10**9
    with pytest.raises(SoftmarginError):
        round_trip_archive(union)
