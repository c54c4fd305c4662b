"""Training of a `SequenceRecognizer`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, pairwise

import numpy as np

from ..analysis import Analysis
from ..datasets.balancing import balance_classes
from ..datasets.dataset import Dataset
from ..datasets.instances import Instance
from ..datasets.negative_sampling import sample_training_candidates
from ..datasets.options import Balancing
from ..domain import NULL_PROGRESS, Label, Layer, Progress, Split
from ..estimators.sequence.prior import TagPrior, build_prior
from ..estimators.sequence.tagger import PredictedSpans
from ..estimators.sequence.trainer import QUICK_TOKEN_BUDGET, TOKEN_BUDGET, TaggerFitResult, fit_tagger
from ..estimators.sequence.vectorizer import TokenVectorizer, TokenVectors
from ..features.encoder import EncoderVectors
from ..features.tagger import PretrainedTagger
from ..models.model import ParameterValues, Trial
from ..models.pipelines.sequence_recognizer import SequenceRecognizer
from ..models.recipe import Metric, Recipe, Tuning
from ..models.span_predictions import build_span_predictions, filter_evaluable_predictions, reindex_labels
from .base import FitResult
from .entity_trainer import EntityTrainer, fit_out_of_domain_detector, get_fold_masks, select_held_out_instances
from .training_data import TrainingData

_PRETRAINED_COST = 0.05
_PRETRAINED_TOKEN_BUDGET, _PRETRAINED_EPOCH_COUNT = 400_000, 15  # Hidden states need fewer epochs than words do.
_MIN_TUNING_SPAN_COUNT = 200


class SequenceTrainer(EntityTrainer[SequenceRecognizer]):
    def fit_uncalibrated(
        self, training_data: TrainingData, recipe: Recipe, progress: Progress
    ) -> FitResult[SequenceRecognizer]:
        dataset, analyzers = training_data.dataset, training_data.preprocessor.analyzers
        instances = dataset.train + (dataset.validation if dataset.tunes_on_validation else [])
        analysis = Analysis([instance.document.text for instance in instances], analyzers)
        vectorizer, prior = build_vectorizer(dataset, recipe, progress.create_subrange(0, 0))
        dataset = replace(dataset, prior_classes=dict.fromkeys(prior.labels))
        validation_mask = np.arange(len(instances)) >= len(dataset.train)
        fold_masks = [np.append(mask, np.zeros(validation_mask.sum(), bool)) for mask in get_fold_masks(dataset)]
        # Without validation texts, the first fold selects the hyperparameters. The other folds reuse them.
        tuning_mask, *other_masks = [validation_mask, *fold_masks] if validation_mask.any() else fold_masks
        # On a small validation set, tuning would add noise to an accurate prior.
        tuning_count = dataset.count_targets(list(compress(instances, tuning_mask)))
        is_tunable = not vectorizer.pretrained_tagger or tuning_count >= _MIN_TUNING_SPAN_COUNT
        default_costs = (_PRETRAINED_COST,) if vectorizer.pretrained_tagger else None
        encoding_fraction = 0.6 if vectorizer.encoder or vectorizer.pretrained_tagger else 0
        fractions = np.linspace(encoding_fraction, 1, len(other_masks) + 4)
        with vectorizer.store_vectors(analysis.tokens, progress.create_subrange(0, encoding_fraction)) as vectors:
            fit_with_holdout = _bind_training_data(dataset, instances, analysis, vectorizer, vectors, prior, recipe)
            tuned = fit_with_holdout(
                tuning_mask,
                costs=(recipe.tuning or Tuning()).grid.get("C", default_costs),
                biases=None if is_tunable else (0.0,),
                refit=not validation_mask.any(),
                progress=progress.create_subrange(fractions[0], fractions[3]),
            )
            fit_fold = partial(fit_with_holdout, costs=[tuned.cost], biases=[tuned.bias], refit=False)
            fold_spans = [tuned.held_out_spans] + [
                fit_fold(mask | validation_mask, progress=progress.create_subrange(*subrange)).held_out_spans
                for mask, subrange in zip(other_masks, pairwise(fractions[3:]), strict=True)
            ]
        spans = PredictedSpans(*map(np.concatenate, zip(*fold_spans, strict=True)))
        spans = reindex_labels(spans, tuned.tagger.labels, dataset.classes)
        predictions = build_span_predictions(dataset.classes, instances, spans, np.zeros(len(instances), bool))
        held_out = select_held_out_instances(instances, fold_masks)
        detector = fit_out_of_domain_detector(analysis, len(dataset.train))
        return FitResult(
            SequenceRecognizer(dataset.classes, analyzers, detector, tuned.tagger, *vectorizer),
            {"C": tuned.cost, "bias": tuned.bias},
            Metric.MICRO_F1,
            [Trial({"C": cost, "bias": bias}, score) for cost, bias, score in tuned.trials],
            filter_evaluable_predictions(predictions, held_out),
            held_out,
            notes=_list_span_notes(tuned),
        )

    def refit(
        self, pipeline: SequenceRecognizer, parameters: ParameterValues, training_data: TrainingData, recipe: Recipe
    ) -> SequenceRecognizer:
        dataset, analysis = training_data.dataset, training_data.analyze_split(Split.TRAIN).analysis
        vectorizer, prior = build_vectorizer(dataset, recipe, NULL_PROGRESS)
        with vectorizer.store_vectors(analysis.tokens, NULL_PROGRESS) as vectors:
            fit = _bind_training_data(dataset, dataset.train, analysis, vectorizer, vectors, prior, recipe)
            tagger = fit(costs=[parameters["C"]], biases=[parameters["bias"]]).tagger
        tagger = replace(tagger, calibration=pipeline.tagger.calibration)
        classes = replace(dataset, prior_classes=dict.fromkeys(prior.labels)).classes
        return SequenceRecognizer(classes, pipeline.analyzers, pipeline.out_of_domain_detector, tagger, *vectorizer)


def build_vectorizer(dataset: Dataset, recipe: Recipe, progress: Progress) -> tuple[TokenVectorizer, TagPrior]:
    """Load the pretrained models of `recipe`, and match the labels of `dataset` to its types if it uses a prior."""
    encoder = tagger = None
    for extractor in (feature.build() for feature in recipe.features or ()):
        if isinstance(extractor, EncoderVectors):
            encoder = extractor.fit([])
        elif isinstance(extractor, PretrainedTagger):
            extractor.load_model(progress)
            tagger = extractor.fit([])
    if not recipe.prior:
        return TokenVectorizer(encoder, tagger), TagPrior()
    annotated_labels = [Label(Layer.ENTITIES, name) for name in dataset.classes]
    entity_types = tagger.entity_types_ if tagger else []
    prior, matcher = build_prior([*dataset.labels, *annotated_labels], entity_types, dataset.class_counts)
    return TokenVectorizer(encoder, tagger, matcher), prior


def _bind_training_data(
    dataset: Dataset,
    instances: Sequence[Instance],
    analysis: Analysis,
    vectorizer: TokenVectorizer,
    vectors: TokenVectors | None,
    prior: TagPrior,
    recipe: Recipe,
) -> partial[TaggerFitResult]:
    """Return `fit_tagger` with the arguments that all fits on `instances` share."""
    return partial(
        fit_tagger,
        analysis,
        [instance.entity_annotation_set for instance in instances],
        vectors=vectors,
        centered_column_count=vectorizer.centered_column_count,
        prior=prior,
        weights=_compute_token_weights(dataset, instances, analysis),
        token_budget=_get_token_budget(recipe, vectorizer, len(analysis.tokens)),
        seed=recipe.seed,
    )


def _get_token_budget(recipe: Recipe, vectorizer: TokenVectorizer, token_count: int) -> int:
    if vectorizer.pretrained_tagger:
        return min(_PRETRAINED_TOKEN_BUDGET, _PRETRAINED_EPOCH_COUNT * token_count)
    return QUICK_TOKEN_BUDGET if recipe.preset == "quick" else TOKEN_BUDGET


def _compute_token_weights(dataset: Dataset, instances: Sequence[Instance], analysis: Analysis) -> np.ndarray | None:
    """Return the sample weight of each token after negative sampling and balancing, or None if neither applies."""
    negative_ratio = dataset.options.negative_ratio
    if negative_ratio is None and dataset.balancing is Balancing.NONE:
        return None
    candidates = sample_training_candidates(dataset, instances, analysis, negative_ratio)
    rows, weights = balance_classes(candidates.class_indices, dataset.balancing, dataset.seed)
    return np.bincount(candidates.token_indices[rows], weights, len(analysis.tokens))


def _list_span_notes(result: TaggerFitResult) -> list[str]:
    counts_by_note = {
        "Entities inside or across a longer one were not learned from": result.overlap_count,
        "Entities that start or end inside a word were widened to whole words": result.misaligned_count,
    }
    return [f"{note} ({count:,})." for note, count in counts_by_note.items() if count]
