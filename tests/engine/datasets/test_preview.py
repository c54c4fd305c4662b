import pytest

from corpora import make_entity_documents, make_reviews
from softmargin.engine.datasets.instances import NEGATIVE_CLASS
from softmargin.engine.datasets.options import Balancing, DatasetOptions, Mapping, Negatives
from softmargin.engine.datasets.preview import NO_NEGATIVES_WARNING
from softmargin.engine.domain import Scale, Split
from softmargin.engine.features import Feature
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.training import train

IMBALANCED_REVIEWS = make_reviews([5] * 10 + [4] * 10 + [3] * 6 + [1] * 4) + make_reviews([5, 5, 1], Split.TEST)


def create_preview(documents, task, learner=None, **options):
    return train.preview_training(
        documents, (), Scale(), Recipe(task, "quick", DatasetOptions(**options), learner=learner)
    )


def test_every_step_has_counts_and_balancing_does_not_change_the_test_set():
    preview = create_preview(
        IMBALANCED_REVIEWS, "polarity", mapping=Mapping(names={"neutral": None}), balancing=Balancing.UNDERSAMPLE
    )
    assert [step.counts[Split.TRAIN] for step in preview.steps] == [
        {"1": 4, "3": 6, "4": 10, "5": 10},
        {"negative": 4, "positive": 20},
        {"negative": 4, "positive": 4},
    ]
    assert preview.steps[-1].counts[Split.TEST] == {"negative": 1, "positive": 2}
    assert preview.source_classes == ["negative", "neutral", "positive"]
    assert preview.excluded_counts == {"labels that the mapping ignores": 6}
    assert any("keeps 33%" in warning for warning in preview.warnings)
    assert {example.labels[0] for example in preview.examples[:2]} == {"negative", "positive"}


def test_scores_are_balanced_by_scale_point():
    preview = create_preview(IMBALANCED_REVIEWS, "score", balancing=Balancing.OVERSAMPLE)
    assert preview.steps[-1].counts[Split.TRAIN] == dict.fromkeys("1345", 10)


def test_examples_include_negatives_with_their_context():
    documents = {document.id: document for document in make_entity_documents(5)}
    preview = create_preview(list(documents.values()), "entities", negatives=Negatives.NOUN_PHRASES, negative_ratio=0.5)
    assert preview.steps[-1].counts[Split.TRAIN] == {"LOC": 5, "PER": 5, NEGATIVE_CLASS: 5}
    assert {example.labels[0] for example in preview.examples} == {"LOC", "PER", NEGATIVE_CLASS}
    assert all(
        example.left_context + example.text + example.right_context in documents[example.document_id].text
        for example in preview.examples
    )


def test_preview_warns_if_there_are_no_negatives():
    assert (
        NO_NEGATIVES_WARNING
        in create_preview(make_entity_documents(5), "entities", negatives=Negatives.ENTITIES).warnings
    )


def test_preview_warns_about_a_slow_learner():
    documents = make_reviews([1, 5] * 1000)
    assert "will be slow" in create_preview(documents, "polarity", "rbf_svm").slow_training_warning
    assert create_preview(documents, "polarity").slow_training_warning is None


@pytest.mark.parametrize(("min_texts", "expects_error"), [(150, False), (5000, True)])
def test_preview_reports_a_min_texts_that_excludes_every_feature(min_texts, expects_error):
    recipe = Recipe("polarity", features=(Feature("token_unigrams", {"min_texts": min_texts}),))
    preview = train.preview_training(make_reviews([1, 5] * 200), (), Scale(), recipe)
    assert ("No feature is frequent enough" in (preview.validation_error or "")) == expects_error
