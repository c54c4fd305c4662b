import random

import numpy as np
import pytest

from corpora import FILLER_WORDS, make_entity_document
from files import round_trip_archive
from softmargin.engine.domain import Scale
from softmargin.engine.estimators.base import MISSING_INDEX
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.models.span_calibration import apply_calibration, fit_span_calibration
from softmargin.engine.training.train import train_model


def make_documents(count, seed):
    """Return texts with one name each, whose type is random, so about one predicted span in five is correct."""
    rng, documents = random.Random(seed), []
    for _ in range(count):
        name = "".join(rng.choices("aeioubdklmnrst", k=6)).title()
        text = " ".join([*rng.choices(FILLER_WORDS, k=4), name, *rng.choices(FILLER_WORDS, k=4)])
        documents.append(make_entity_document(text, {name: rng.choice("ABCDE")}))
    return documents


@pytest.mark.parametrize("learner", ["linear_svm", "naive_bayes"])
def test_mean_confidence_matches_precision_on_new_texts(learner):
    """The tolerance covers the sampling error of 5 x 60 held-out spans, and the optimism of so small a corpus.

    Without calibration, the sequence tagger's mean confidence is about 0.5.
    """
    confidences, precisions = [], []
    for seed in range(5):
        recipe = Recipe("entities", "quick", learner=learner, seed=seed)
        model = round_trip_archive(train_model(make_documents(60, seed), [], Scale(), recipe))
        predictions = model.predict(make_documents(300, 100 + seed))
        predictions = predictions.take(predictions.predicted != MISSING_INDEX)
        assert len(predictions) > 30
        confidences.append(predictions.confidence.mean())
        precisions.append((predictions.predicted == predictions.gold).mean())
    assert 0.1 < np.mean(precisions) < 0.3
    assert np.mean(confidences) == pytest.approx(np.mean(precisions), abs=0.1)


def test_calibration_fits_errors_only_and_is_the_identity_without_data():
    confidences = np.linspace(0.4, 0.6, 10)
    assert apply_calibration(fit_span_calibration(confidences, np.zeros(10, bool)), confidences).max() < 0.15
    assert fit_span_calibration(np.zeros(0), np.zeros(0, bool)) == (1, 0)
