import pytest

from softmargin.engine.datasets.options import DatasetOptions
from softmargin.engine.domain import Layer, Score, Split
from softmargin.engine.features import Feature
from softmargin.engine.inspection.views.ablation import COMBINED_FEATURES_TITLE
from softmargin.engine.models.recipe import Recipe, Tuning
from softmargin.engine.services.inspection import Inspection

FEATURES = (Feature("token_unigrams"), Feature("token_trigrams"))


@pytest.fixture
def ridge_inspection(sample_project):
    recipe = Recipe(
        "score",
        "quick",
        DatasetOptions(folds=2),
        features=FEATURES,
        learner="ridge",
        tuning=Tuning({"regularisation": (1.0,)}),
    )
    return Inspection.of(sample_project, sample_project.train(recipe))


def test_model_selection_is_independent_of_test_labels(ridge_inspection):
    def compute_selection_results():
        inspection = Inspection.of(ridge_inspection.project)
        tables = [inspection.view(name).tables[0].rows for name in ("learning-curve", "importance")]
        feature_type_result = inspection.view("feature-types")
        return tables, feature_type_result.notes, [row[:4] for row in feature_type_result.tables[0].rows]

    expected = compute_selection_results()
    test_ids = [
        document.id
        for document in ridge_inspection.project.load_gold_documents(Layer.SCORE)
        if document.split is Split.TEST
    ]
    ridge_inspection.project.documents.edit(
        "Flip", test_ids, lambda document: document.with_annotations(Layer.SCORE, [Score(6 - document.score)])
    )
    assert compute_selection_results() == expected
    curve_rows, importance_rows = expected[0]
    assert curve_rows[0][0] < curve_rows[-1][0]
    assert curve_rows[0][1].value > curve_rows[-1][1].value
    assert importance_rows[0][0] == "Token unigrams"
    assert importance_rows[0][2].value > 0


def test_combined_feature_types_reproduce_the_model(ridge_inspection):
    unigram_row, trigram_row, combined_row, baseline_row, _ = ridge_inspection.view("feature-types").tables[0].rows
    assert (combined_row[0], baseline_row[0]) == (COMBINED_FEATURES_TITLE, "Mean baseline")
    assert combined_row[2] == unigram_row[2] + trigram_row[2] == ridge_inspection.model.pipeline.features.column_count
    assert combined_row[4].value == pytest.approx(ridge_inspection.model.primary_metric[1])


def test_annotated_sentiment_has_lower_error_than_predicted_on_the_same_texts(ridge_inspection):
    predicted_rows, annotated_rows = (table.rows for table in ridge_inspection.view("annotated-sentiment").tables)
    assert annotated_rows[0][0] == "Local sentiment distribution, annotated"
    assert annotated_rows[0][3].value < predicted_rows[0][3].value
    assert annotated_rows[-2:] == predicted_rows[-2:]


def test_learners_are_compared_on_the_same_data(ridge_inspection):
    rows = {row[0]: row for row in ridge_inspection.view("learners").tables[0].rows}
    assert "SGD linear regression" in rows
    assert rows["Ridge"][3].value == pytest.approx(ridge_inspection.model.primary_metric[1])
