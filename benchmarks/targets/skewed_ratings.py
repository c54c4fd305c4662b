"""Compare the default preset with a scikit-learn baseline on a corpus in which 5% of the reviews are negative."""

import random
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from softmargin.engine import formats
from softmargin.engine.domain import Document, Scale, Split
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.training.train import train_model

from ..context import BenchmarkContext

NEGATIVE_FRACTION = 0.05
SAMPLE_COUNT = 3


def measure_minority_class(context: BenchmarkContext) -> None:
    reviews = [review for review in formats.read(context.corpora_directory / "hotel-reviews.csv") if review.score != 3]
    split = Split.VALIDATION if context.use_validation else Split.TEST
    held_out = [review for review in reviews if review.split is split]
    test = [replace(review, annotation_sets=()) for review in held_out]
    gold = np.array(list(map(_is_negative, held_out)))
    train = [review for review in reviews if review.split is Split.TRAIN]
    samples = [_undersample_negatives(train, context.seed + index) for index in range(SAMPLE_COUNT)]
    scores, baseline_scores = (
        100 * np.mean([_compute_metrics(gold, fit_predict(sample, test)) for sample in samples], axis=0)
        for fit_predict in (_fit_predict_softmargin, _fit_predict_baseline)
    )
    minimums = {"recall": 70, "precision": None, "F1": baseline_scores[2]}
    for (metric, minimum), score, baseline in zip(minimums.items(), scores, baseline_scores, strict=True):
        context.report_measurement(f"{metric} of the negative class", score, {"baseline": baseline}, minimum=minimum)


def _is_negative(review: Document) -> bool:
    return Scale().get_polarity(review.score or 0) == "negative"


def _undersample_negatives(reviews: Sequence[Document], seed: int) -> list[Document]:
    positives = [review for review in reviews if not _is_negative(review)]
    negative_count = round(len(positives) * NEGATIVE_FRACTION / (1 - NEGATIVE_FRACTION))
    return positives + random.Random(seed).sample(list(filter(_is_negative, reviews)), negative_count)


def _fit_predict_baseline(train: Sequence[Document], test: Sequence[Document]) -> np.ndarray:
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    model = make_pipeline(vectorizer, GridSearchCV(LinearSVC(), {"C": [0.1, 0.3, 1, 3]}))
    model.fit([review.text for review in train], list(map(_is_negative, train)))
    return np.asarray(model.predict([review.text for review in test]))


def _fit_predict_softmargin(train: Sequence[Document], test: Sequence[Document]) -> np.ndarray:
    model = train_model(train, (), Scale(), Recipe("polarity"))
    return np.asarray(model.predict(test).predicted == model.classes.index("negative"))


def _compute_metrics(gold: np.ndarray, predicted: np.ndarray) -> tuple[float, float, float]:
    """Return recall, precision and F1 over all held-out reviews, reweighted to a prior of `NEGATIVE_FRACTION`."""
    recall, false_positive_rate = predicted[gold].mean(), predicted[~gold].mean()
    true_positives, false_positives = NEGATIVE_FRACTION * recall, (1 - NEGATIVE_FRACTION) * false_positive_rate
    precision = true_positives / max(true_positives + false_positives, 1e-9)
    return recall, precision, 2 * true_positives / (true_positives + false_positives + NEGATIVE_FRACTION)
