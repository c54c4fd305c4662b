"""The predictions of pretrained sentiment models, which serve as the prior for scores and polarities."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..analysis import POLARITIES
from ..analysis.embeddings.pretrained_models import ModelRole
from ..analysis.sentiment import pool_segments
from ..domain import SoftmarginError
from ..utils.ragged import Segments, average_groups
from .base import FeatureType, feature_type
from .batch import AnalyzedBatch
from .embedding import TransformerFeatureType

SENTIMENT_COLUMN_MEANS = np.array([1 / 2, 1 / 3, 1 / 3, 1 / 3])
"""The offsets subtracted from the columns: the rating from 0 to 1, then the probability of each of `POLARITIES`."""

_VALENCE_SLOPE = 0.42  # the least-squares fit of the rating on the validation split of CEBaB
_POLARITY_PATTERN = re.compile(r"(very[ _-])?(neg|neu|pos)(ative|tral|itive)?")
_STAR_PATTERN = re.compile(r"(\d+)([ _-]stars?)?")
_POLARITY_SIGNS = {"neg": -1, "neu": 0, "pos": 1}


@feature_type("lexicon_sentiment")
class LexiconSentiment(FeatureType):
    title, family, english_only, prescaled = "Lexicon sentiment", "Content", True, True
    description = "The rating and polarity that the word valences and the clause sentiment model predict."

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        return np.take(instances.compute_cached(_compute_lexicon_sentiment), instances.rows, axis=0)

    def names(self) -> list[str]:
        return _list_column_names("lexicon")


@feature_type("model_sentiment")
class ModelSentiment(TransformerFeatureType):
    title, family, relative_cost, prescaled = "Pretrained sentiment", "Content", 300, True
    description = "The rating and polarity that a pretrained sentiment model predicts."
    model_role = ModelRole.SENTIMENT

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        config = self.load_model(instances.progress.create_subrange(0, 0)).config
        parse_class_ratings(config.class_names if config.classifies_texts else ())

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        from scipy.special import softmax

        transformer = self.find_model()
        ratings = parse_class_ratings(transformer.config.class_names)
        class_values = np.column_stack([ratings, compute_polarity_memberships(ratings)])
        logits = transformer.encode_texts(instances.texts, instances.progress).logits
        probabilities = softmax(logits.astype(float), axis=1)
        return np.asarray(probabilities @ class_values - SENTIMENT_COLUMN_MEANS)

    def names(self) -> list[str]:
        return _list_column_names("pretrained")


SENTIMENT_TYPE_NAMES = (LexiconSentiment.name, ModelSentiment.name)
"""The feature types whose columns are those of `SENTIMENT_COLUMN_MEANS`."""


def compute_polarity_memberships(ratings: np.ndarray) -> np.ndarray:
    """Return one row per rating from 0 to 1, which divides a total of 1 between the two nearest of `POLARITIES`."""
    distances = np.subtract.outer(ratings, np.linspace(0, 1, len(POLARITIES)))
    return np.asarray(np.maximum(1 - 2 * abs(distances), 0))


def parse_class_ratings(class_names: Sequence[str]) -> np.ndarray:
    """Return the rating from 0 to 1 of each of `class_names`, which are star counts or polarities."""
    ranks = [_parse_class_rank(name.strip().lower()) for name in class_names]
    if None in ranks or len(set(ranks)) < 2:
        raise SoftmarginError(
            "A sentiment model must classify texts into classes such as “1 star” to “5 stars”, or negative and "
            f"positive; this model has {', '.join(class_names) or 'no classes'}."
        )
    values = np.array(ranks, float)
    return np.asarray((values - values.min()) / np.ptp(values))


def _parse_class_rank(name: str) -> int | None:
    if match := _STAR_PATTERN.fullmatch(name):
        return int(match[1])
    if match := _POLARITY_PATTERN.fullmatch(name):
        return _POLARITY_SIGNS[match[2]] * (2 if match[1] else 1)
    return None


def _list_column_names(source: str) -> list[str]:
    return [f"{source} rating", *(f"{source} probability of {polarity}" for polarity in POLARITIES)]


def _compute_lexicon_sentiment(instances: AnalyzedBatch) -> np.ndarray:
    analysis = instances.analysis
    texts = Segments.from_start_mask(np.zeros(len(analysis.tokens), bool), analysis.tokens.indptr)
    valences = pool_segments(texts, analysis.components["valence"].compute_scores(analysis))
    text_valences = average_groups(np.tanh(valences), texts.indptr)
    context, indptr = instances.clauses_in_context
    centered_probabilities = context.sentiment_probabilities - SENTIMENT_COLUMN_MEANS[1:]
    return np.column_stack([_VALENCE_SLOPE * text_valences, average_groups(centered_probabilities, indptr)])
