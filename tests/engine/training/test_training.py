import dataclasses
import random

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import (
    UNIGRAM_FEATURES,
    annotate_document,
    make_categorized_document,
    make_entity_document,
    make_entity_documents,
    make_reviews,
    make_scored_document,
    make_topic_documents,
    train_quick_model,
)
from files import serialize_to_buffer
from softmargin.engine.datasets.options import Balancing, DatasetOptions
from softmargin.engine.domain import (
    STARTER_LABELS,
    Cancelled,
    Layer,
    Progress,
    Scale,
    Score,
    SoftmarginError,
    Span,
    Split,
)
from softmargin.engine.estimators.registry import LEARNERS, list_learners
from softmargin.engine.features import Feature
from softmargin.engine.metrics import compute_metric
from softmargin.engine.models.fingerprint import compute_fingerprint
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Metric, Recipe, Tuning
from softmargin.engine.training.train import ANNOTATED_SENTIMENT_NOTE, preview_training, train_model

SCORES = [1, 2, 3, 4, 5]
TRAIN, TEST = make_reviews(SCORES * 16), make_reviews(SCORES * 8, Split.TEST)
TWO_FOLDS = DatasetOptions(folds=2)


def serialize_to_bytes(value):
    return serialize_to_buffer(value).getvalue()


def make_fixed_tuning(learner):
    """Return a grid with one value per hyperparameter of `learner`: its median, unless that is slow or inaccurate."""
    overrides = {"trees": (10,), "regularisation": (1e-4,), "gamma": (1.0,), "C": (1.0,)}
    return Tuning({name: overrides.get(name, (values[len(values) // 2],)) for name, values in learner.grid.items()})


@pytest.fixture(scope="module")
def noisy_reviews():
    return make_reviews(SCORES * 80, noise=0.5) + make_reviews(SCORES * 200, Split.TEST, noise=0.5)


@pytest.mark.parametrize(
    ("task", "learner"),
    [(task, learner.name) for task in ("polarity", "score", "categories") for learner in list_learners(task)],
)
def test_every_learner_fits_and_predicts_identically_after_loading(task, learner, tmp_path):
    documents = (
        make_topic_documents(80) + make_topic_documents(30, Split.TEST) if task == "categories" else TRAIN + TEST
    )
    tuning = Tuning({"k": (5,)}) if learner == "nearest_neighbours" else make_fixed_tuning(LEARNERS[learner])
    model = train_quick_model(documents, task, learner=learner, tuning=tuning, dataset=TWO_FOLDS)
    assert model.primary_metric[1] < 0.8 if task == "score" else model.primary_metric[1] > 0.7
    model.save(tmp_path / "model.smodel")
    assert list(Model.load(tmp_path / "model.smodel").predict_labeled(documents[80:])) == list(model.test)


@pytest.mark.parametrize("task", ["polarity", "score", "categories", "entities"])
def test_test_labels_do_not_affect_the_model(task):
    train = {"categories": make_topic_documents(30), "entities": make_entity_documents(20)}.get(task, TRAIN)
    texts = [document.text for document in (make_entity_documents(25, Split.TEST) if task == "entities" else TEST)]

    def make_test_document(text, is_relabeled):
        if task == "categories":
            return make_categorized_document(text, ["new", "pool"] if is_relabeled else ["food"], Split.TEST)
        if task == "entities":
            return make_entity_document(text, {"Day": "NEW" if is_relabeled else "LOC"}, Split.TEST)
        return make_scored_document(text, 5 if is_relabeled else 1, Split.TEST)

    models = [
        train_quick_model(train + [make_test_document(text, is_relabeled) for text in texts], task, dataset=TWO_FOLDS)
        for is_relabeled in (False, True)
    ]
    assert list(models[0].test) != list(models[1].test)
    assert len({serialize_to_bytes(dataclasses.replace(model, test=None, notes=[])) for model in models}) == 1


@pytest.mark.parametrize("balancing", Balancing)
def test_shuffled_labels_give_chance_recall(balancing):
    """Each text has a unique set of words, so a leaked copy of a held-out text would raise the recall."""
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(400)}" for _ in range(12)) for _ in range(600)]
    scores = rng.sample([5] * 450 + [1] * 150, 600)
    documents = list(map(make_scored_document, texts, scores, [Split.TRAIN] * 300 + [Split.TEST] * 300, strict=True))
    features = (*UNIGRAM_FEATURES, Feature("core_vocabulary", {"min_texts": 2, "min_share": 0.0}))
    model = train_quick_model(documents, features=features, dataset=DatasetOptions(balancing=balancing, folds=3))
    for predictions in (model.test, model.out_of_fold):
        assert len(predictions) == 300
        assert compute_metric("macro-recall", predictions.gold, predictions.predicted) == pytest.approx(0.5, abs=0.08)


def test_minority_class_is_predicted():
    scores = [5] * 285 + [1] * 15
    model = train_quick_model(make_reviews(scores, noise=0.4) + make_reviews(scores * 2, Split.TEST, noise=0.4))
    assert model.metric is Metric.MACRO_F1
    assert (model.test.predicted[model.test.gold == 0] == 0).mean() > 0.55


def test_saved_recipe_reproduces_the_model_on_one_core(tmp_path, monkeypatch):
    options = DatasetOptions(balancing=Balancing.OVERSAMPLE, folds=2)
    model = train_quick_model(TRAIN + TEST, "score", seed=7, dataset=options)
    model.recipe.save(tmp_path / "recipe.json")
    monkeypatch.setenv("SOFTMARGIN_CORES", "1")
    retrained_model = train_model(TRAIN + TEST, STARTER_LABELS, Scale(), Recipe.load(tmp_path / "recipe.json"))
    assert serialize_to_bytes(retrained_model) == serialize_to_bytes(model)
    reseeded_model = train_model(TRAIN, (), Scale(), replace(model.recipe, seed=8))
    assert serialize_to_bytes(reseeded_model.pipeline) != serialize_to_bytes(model.pipeline)


def test_validation_texts_are_used_for_tuning_but_not_for_fitting():
    validation = [
        make_scored_document(f"zebra {document.text}", document.score, Split.VALIDATION)
        for document in make_reviews(SCORES * 5, seed=1)
    ]
    model = train_quick_model(TRAIN + validation, learner="linear_svm")
    assert not any("zebra" in name for name in model.get_weights().feature_names)
    best_score = max(trial.score for trial in model.trials)
    assert best_score == pytest.approx(compute_metric("accuracy", model.validation.gold, model.validation.predicted))


def test_c_is_refined_after_the_coarse_search():
    model = train_quick_model(TRAIN, learner="linear_svm", tuning=Tuning({"C": (1e-4, 1.0)}), dataset=TWO_FOLDS)
    assert sorted(trial.parameters["C"] for trial in model.trials) == [1e-4, 0.3, 1.0, 3.0]


def test_c_and_gamma_are_searched_jointly():
    grid = {"C": (1.0, 10.0), "gamma": (0.1, 1.0)}
    model = train_quick_model(TRAIN, learner="rbf_svm", tuning=Tuning(grid), dataset=TWO_FOLDS)
    assert {tuple(trial.parameters.values()) for trial in model.trials} == {(1, 0.1), (1, 1), (10, 0.1), (10, 1)}


def test_tie_selects_the_grid_center():
    model = train_quick_model(make_reviews([1, 5] * 15, noise=0), learner="rbf_svm", dataset=TWO_FOLDS)
    assert sum(trial.score == 1 for trial in model.trials) > 6
    assert model.parameters == {"C": 10, "gamma": 0.1}


def test_sgd_tunes_epochs_rate_and_regularization():
    trials = train_quick_model(TRAIN, "score", tuning=Tuning(), dataset=TWO_FOLDS).trials
    assert all(len({trial.parameters[name] for trial in trials}) > 2 for name in ("epochs", "rate", "regularisation"))


@pytest.mark.parametrize("learner", ["linear_svm", "ordinal_svm", "naive_bayes"])
def test_confidences_are_calibrated(noisy_reviews, learner):
    test_predictions = train_quick_model(
        noisy_reviews, learner=learner, tuning=make_fixed_tuning(LEARNERS[learner])
    ).test
    for rows in np.array_split(np.argsort(test_predictions.confidence), 2):
        assert test_predictions.confidence[rows].mean() == pytest.approx(
            (test_predictions.gold == test_predictions.predicted)[rows].mean(), abs=0.07
        )


def test_score_intervals_have_90_percent_coverage_and_stay_within_the_scale(noisy_reviews):
    test_predictions = train_quick_model(noisy_reviews, "score", learner="ridge").test
    low, high = test_predictions.intervals.T
    assert ((low <= test_predictions.gold) & (test_predictions.gold <= high)).mean() == pytest.approx(0.9, abs=0.04)
    assert 1 <= low.min() <= test_predictions.predicted.min() < test_predictions.predicted.max() <= high.max() <= 5


def test_weights_have_names_and_support_vectors_lie_within_the_margin():
    model = train_quick_model(TRAIN, learner="linear_svm", tuning=Tuning({"C": (10.0,)}))
    weights, support = model.get_weights(), model.support
    top_feature = weights.feature_names[weights.values[weights.output_names.index("neutral")].argmax()]
    assert any(word in top_feature for word in ("okay", "average", "decent"))
    predictions = model.predict_labeled(TRAIN)
    margins = (predictions.outputs * np.where(predictions.gold[:, None] == np.arange(3), 1, -1)).min(axis=1)
    assert support.margins == pytest.approx(margins)
    assert set(support.rows) == set(np.flatnonzero(margins < 1.001)) != set(range(len(TRAIN)))


@pytest.mark.parametrize("task", ["polarity", "stars", "score"])
def test_12_labels_give_a_cross_validated_model_of_unknown_quality(task):
    model = train_quick_model(make_reviews([1, 5] * 5 + [2, 3]) + TEST[:3], task)
    assert model.results is model.out_of_fold
    assert model.cross_validated and model.summary.startswith("Quality unknown")
    assert "cross-validated" not in " ".join(model.notes)
    positive, negative = model.predict(["superb perfect kind", "awful filthy rude"]).predicted
    assert positive > negative


@pytest.mark.parametrize(
    ("documents", "recipe_fields", "expected_message"),
    [
        ([], {}, "No text has labels for polarity"),
        (TEST, {}, "outside the test"),
        (make_reviews([5] * 9), {}, "All training instances are “positive”"),
        (make_reviews([1, 5, 5]), {}, "two classes with two instances"),
        (make_reviews([1, 5]), {"task": "score"}, "needs 4 texts"),
        ([make_entity_document("Tim ran.", {"Tim": "PER"}, finished=False)], {"task": "entities"}, "finish some"),
        (TRAIN, {"learner": "ridge"}, "no learner for polarity"),
        (TRAIN, {"tuning": Tuning({"gamma": (1.0,)})}, "no parameter “gamma”"),
        (TRAIN, {"tuning": Tuning({"C": (0.0,)})}, "greater than 0"),
        (TRAIN, {"task": "score", "tuning": Tuning(metric=Metric.ACCURACY)}, "cannot be tuned by accuracy"),
        (make_reviews(SCORES * 2001), {"learner": "rbf_svm"}, "at most 10,000"),
    ],
)
def test_training_and_preview_report_the_same_error(documents, recipe_fields, expected_message):
    recipe = Recipe(**{"task": "polarity", "preset": "quick"} | recipe_fields)
    with pytest.raises(SoftmarginError, match=expected_message):
        train_model(documents, (), Scale(), recipe)
    assert expected_message in preview_training(documents, (), Scale(), recipe).validation_error


def test_progress_is_monotonic_and_can_cancel_training():
    fractions, recipe = [], Recipe("polarity", "quick", TWO_FOLDS)

    def record_progress(stage, fraction):
        fractions.append(round(fraction, 9))

    train_model(TRAIN, (), Scale(), recipe, Progress(record_progress))
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 8
    report_count = len(fractions)
    fractions.clear()
    with pytest.raises(Cancelled):
        train_model(TRAIN, (), Scale(), recipe, Progress(record_progress, lambda: len(fractions) > report_count / 2))


def test_fingerprint_depends_only_on_the_training_data():
    original_fingerprint = compute_fingerprint(TRAIN + TEST, "polarity")
    relabeled_documents = [annotate_document(TRAIN[0], Layer.SCORE, [Score(2)]), *TRAIN[1:]]
    assert compute_fingerprint(TRAIN[::-1], "polarity") == original_fingerprint
    assert compute_fingerprint(relabeled_documents, "polarity") != original_fingerprint
    assert compute_fingerprint(TRAIN[1:], "polarity") != original_fingerprint


def test_annotated_sentiment_adds_a_note_and_is_compared_on_the_same_texts():
    def make_review(index, score, label):
        text = f"We had room {index}."
        return annotate_document(make_scored_document(text, score), Layer.CLAUSES, [Span(0, len(text), label)])

    documents = [make_review(index, *((1, "negative"), (5, "positive"))[index % 2]) for index in range(12)]
    documents.append(make_scored_document("No clauses here.", 3))
    recipe_fields = {"features": (Feature("local_sentiment"),), "learner": "ridge", "dataset": TWO_FOLDS}
    annotated_model = train_quick_model(documents, "score", local_sentiment="annotated", **recipe_fields)
    predicted_model = train_quick_model(documents, "score", annotated_only=True, **recipe_fields)
    assert annotated_model.out_of_fold.document_ids == predicted_model.out_of_fold.document_ids
    assert "No clauses here." not in annotated_model.out_of_fold.document_ids
    assert annotated_model.primary_metric[1] < 1 < predicted_model.primary_metric[1]
    assert ANNOTATED_SENTIMENT_NOTE in set(annotated_model.notes) - set(predicted_model.notes)
