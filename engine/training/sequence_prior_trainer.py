"""Training of a `SequenceRecognizer` that starts from a pretrained tagger and from keywords, and may have no labels."""

import random
from dataclasses import dataclass, replace

from ..analysis import Analysis
from ..analysis.embeddings.pretrained_models import is_downloaded
from ..datasets.dataset import Dataset
from ..datasets.preview import DatasetPreview
from ..datasets.validation import get_validation_error
from ..domain import NULL_PROGRESS, Progress, SoftmarginError
from ..estimators.sequence.prior import TagPrior
from ..estimators.sequence.trainer import fit_tagger
from ..features.tagger import PretrainedTagger
from ..models.out_of_domain import OutOfDomainDetector
from ..models.pipelines.sequence_recognizer import SequenceRecognizer
from ..models.recipe import Metric, Recipe
from ..utils.batching import limit_total_characters
from .base import FitResult
from .sequence_trainer import SequenceTrainer, build_vectorizer
from .training_data import TrainingData

MAX_CHARACTER_COUNT = 5_000_000
"""The total length of the training texts that a pretrained tagger reads. It bounds memory and disk use."""


@dataclass(frozen=True)
class SequencePriorTrainer(SequenceTrainer):
    uses_tagger: bool
    """Whether the recipe has a `PretrainedTagger`. Its entity types are unknown until its model is loaded."""

    def fit(self, training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[SequenceRecognizer]:
        dataset = training_data.dataset
        sample = _sample_training_texts(dataset) if self.uses_tagger else dataset
        if get_validation_error(sample):
            return _fit_prior(training_data, recipe, progress)
        if len(sample.train) == len(dataset.train):
            return super().fit(training_data, recipe, progress)
        result = super().fit(TrainingData(sample, training_data.preprocessor), recipe, progress)
        note = f"To limit memory use, a random {len(sample.train):,} of {len(dataset.train):,} texts were learned from."
        return replace(result, notes=[*result.notes, note])

    def get_validation_error(self, dataset: Dataset) -> str | None:
        has_prior = any(self.uses_tagger or label.keywords for label in dataset.labels)
        return None if has_prior else _get_missing_prior_error(dataset)

    def run_preflight_checks(self, recipe: Recipe, dataset: Dataset, preview: DatasetPreview) -> str | None:
        if not get_validation_error(dataset):
            return super().run_preflight_checks(recipe, dataset, preview)
        taggers = (feature.build() for feature in recipe.features or ())
        if all(is_downloaded(tagger.get_model_name()) for tagger in taggers if isinstance(tagger, PretrainedTagger)):
            _require_prior(dataset, build_vectorizer(dataset, recipe, NULL_PROGRESS)[1])
        return None


def _fit_prior(training_data: TrainingData, recipe: Recipe, progress: Progress) -> FitResult[SequenceRecognizer]:
    """Return the prior as a recognizer, for a dataset with too few annotations to hold any out."""
    dataset, analyzers = training_data.dataset, training_data.preprocessor.analyzers
    vectorizer, prior = build_vectorizer(dataset, recipe, progress)
    _require_prior(dataset, prior)
    analysis = Analysis([], analyzers)
    with vectorizer.store_vectors(analysis.tokens, progress) as vectors:
        result = fit_tagger(analysis, [], vectors=vectors, prior=prior)
    detector = OutOfDomainDetector(common_words=[], expected_coverage=0.0)
    recognizer = SequenceRecognizer(prior.labels, analyzers, detector, result.tagger, *vectorizer)
    unpredicted_labels = sorted({label.name for label in dataset.labels} - set(prior.labels))
    names = ", ".join(f"“{name}”" for name in unpredicted_labels)
    notes = [f"These labels are not predicted until they have keywords or annotations: {names}."] if names else []
    parameters = {"C": result.cost, "bias": result.bias}
    return FitResult(recognizer, parameters, Metric.MICRO_F1, [], recognizer.predict([]), [], notes=notes)


def _sample_training_texts(dataset: Dataset) -> Dataset:
    """Return `dataset` with random training texts of at most `MAX_CHARACTER_COUNT` characters in total."""
    documents = [instance.document for instance in dataset.train]
    random.Random(dataset.seed).shuffle(documents)
    sample_ids = {document.id for document in limit_total_characters(documents, MAX_CHARACTER_COUNT)}
    return replace(dataset, train=[instance for instance in dataset.train if instance.document.id in sample_ids])


def _require_prior(dataset: Dataset, prior: TagPrior) -> None:
    if not prior.labels:
        raise SoftmarginError(_get_missing_prior_error(dataset) or "The training texts are too long; split them.")


def _get_missing_prior_error(dataset: Dataset) -> str | None:
    error_message = get_validation_error(dataset)
    return error_message and f"{error_message} To train without annotations, give the entity labels keywords."
