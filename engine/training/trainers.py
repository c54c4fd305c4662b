"""The table that selects the trainer for a recipe."""

from collections.abc import Callable
from typing import Any

from ..datasets.options import Negatives
from ..datasets.tasks import TASKS, TargetType
from ..models.presets import apply_preset_defaults
from ..models.recipe import Recipe
from .base import Trainer
from .candidate_trainer import CandidateTrainer
from .category_priors import EmbeddingPrior, KeywordPrior
from .category_trainer import CategoryTrainer
from .feature_trainer import FeatureTrainer
from .sentiment_trainer import SentimentTrainer, has_sentiment_prior
from .sequence_prior_trainer import SequencePriorTrainer
from .sequence_trainer import SequenceTrainer


def _predicts_spans(recipe: Recipe) -> bool:
    return TASKS[recipe.task].target_type is TargetType.SPANS


def _tags_tokens(recipe: Recipe) -> bool:
    return _predicts_spans(recipe) and recipe.dataset.negatives is Negatives.TOKENS and recipe.learner == "linear_svm"


def _uses_category_prior(recipe: Recipe) -> bool:
    return bool(recipe.prior) and recipe.task == "categories" and recipe.learner in ("linear_svm", "relevance_svm")


def _embeds_categories(recipe: Recipe) -> bool:
    return _uses_category_prior(recipe) and any(feature.type == "embedding" for feature in recipe.features or ())


def _tags_tokens_with_prior(recipe: Recipe) -> bool:
    return _tags_tokens(recipe) and bool(recipe.prior)


def _uses_tagger(recipe: Recipe) -> bool:
    return any(feature.type == "tagger" for feature in recipe.features or ())


TRAINERS: list[tuple[Callable[[Recipe], bool], Trainer[Any]]] = [
    (lambda recipe: _tags_tokens_with_prior(recipe) and _uses_tagger(recipe), SequencePriorTrainer(uses_tagger=True)),
    (_tags_tokens_with_prior, SequencePriorTrainer(uses_tagger=False)),
    (_tags_tokens, SequenceTrainer()),
    (_predicts_spans, CandidateTrainer()),
    (has_sentiment_prior, SentimentTrainer()),
    (_embeds_categories, CategoryTrainer(EmbeddingPrior())),
    (_uses_category_prior, CategoryTrainer(KeywordPrior())),
    (lambda recipe: True, FeatureTrainer()),
]
"""Pairs of a predicate on the recipe and a trainer. The first match is selected."""


def select_trainer(recipe: Recipe) -> Trainer[Any]:
    """Return the trainer for `recipe`, which may leave fields to its preset."""
    recipe = apply_preset_defaults(recipe)
    return next(trainer for matches_recipe, trainer in TRAINERS if matches_recipe(recipe))
