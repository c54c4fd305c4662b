"""A trained model: its pipeline, its recipe and its evaluation results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec import Struct, structs

from ..datasets.dataset import MIN_HELD_OUT_COUNT
from ..datasets.duplicates import SignatureCache
from ..datasets.instances import Instance
from ..datasets.prediction_instances import build_prediction_instances
from ..datasets.targets import TargetExtractor
from ..datasets.tasks import TASKS, TargetType, Task
from ..domain import Document, Layer, Scale, SoftmarginError
from ..estimators.registry import get_learner
from ..features import registry  # noqa: F401  (registers the feature types that model files refer to)
from ..formats.core.outputs import MODEL, check_outputs
from ..metrics.baselines import predict_constant_baseline
from ..metrics.scores import compute_metric
from ..serialization.archive import read_archive, write_archive
from ..serialization.registry import serializable
from ..utils.atomic_write import atomic_write
from ..utils.batching import iter_batches
from ..utils.plugins import import_submodules
from .anonymization import anonymize_predictions
from .pipelines.base import FeatureWeights, Pipeline
from .predictions import Predictions
from .presets import apply_preset_defaults
from .recipe import Metric, Recipe
from .support_vectors import SupportVectors
from .training_index import TrainingTextIndex

import_submodules(f"{__package__}.pipelines")

ParameterValues = dict[str, float]
"""The value of each hyperparameter, by name."""

SMOKE_TEST_TEXT = "Tim was kind, but it rained."
"""An unannotated text that exercises every stage of prediction."""


@serializable("trial")
class Trial(Struct, frozen=True):
    """One evaluated point of the hyperparameter search."""

    parameters: ParameterValues
    score: float
    """The value of the model's `metric` on held-out instances."""


@serializable(
    "model",
    training_index="memory",
    split_sizes="sizes",
    excluded_counts="left_out",
    reversed_relation_labels="backward",
)
@dataclass(frozen=True, eq=False)
class Model:
    """An immutable trained model, which contains no training texts. `Project.fit` and `Model.load` return one."""

    recipe: Recipe
    """The recipe with all preset defaults applied, which reproduces this model."""
    targets: TargetExtractor
    """Extracts the gold values from annotated documents."""
    pipeline: Pipeline
    """Maps instances to predictions."""
    parameters: ParameterValues
    """The selected hyperparameters."""
    metric: Metric
    """The metric of `trials`."""
    trials: list[Trial]
    """The results of the hyperparameter search."""
    support: SupportVectors | None
    """The margins of the training instances; None for entities and for learners without a margin."""
    out_of_fold: Predictions
    """The cross-validation predictions for the training instances; for a large entity corpus, of some folds only.
    It is empty if the model has too few labels for cross-validation."""
    validation: Predictions
    """The predictions for the validation split."""
    test: Predictions
    """The predictions for the test split."""
    cross_validated: bool
    """Whether `results` is `out_of_fold`, because the test split was too small."""
    training_index: TrainingTextIndex
    """Identifies the training texts by their digests."""
    split_sizes: dict[str, int]
    """The instance count of each split."""
    excluded_counts: dict[str, int]
    """The number of texts or annotations excluded from the dataset, by reason."""
    notes: list[str]
    """Warnings about the dataset and the results."""
    fingerprint: str
    """The digest of the training data, which shows whether it has changed since training."""
    versions: dict[str, str]
    """The versions of Python and of the libraries at training time."""
    reversed_relation_labels: list[str] = field(default_factory=list)
    """The labels of the clause relations whose source follows the target in most training instances."""
    text_columns: tuple[str, ...] = ()
    """The table columns that were concatenated to form the training texts."""
    label_uids: dict[str, dict[str, str]] = field(default_factory=dict)
    """The uid of each label of the training project, by layer and name, to follow later renames and merges."""
    is_distilled: bool = False
    """Whether the model was also trained on another model's predictions, so that `recipe` does not reproduce it."""

    @classmethod
    def load(cls, path: str | PathLike[str] | BytesIO) -> Model:
        """Read a model file, without executing any code from it.

        Args:
            path: The path of a `.smodel` file, or a buffer with its contents.

        Returns:
            The stored model.

        Raises:
            SoftmarginError: The file is unreadable, damaged, or from a newer release.
        """
        model = read_archive(path if isinstance(path, BytesIO) else Path(path))
        try:
            assert isinstance(model, cls)
            model._run_smoke_test()
        except Exception as error:
            raise SoftmarginError("The model is damaged; choose another .smodel file, or train it again.") from error
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model atomically, without the document ids and the corpus order.

        Args:
            path: The output file, conventionally with the suffix `.smodel`. An existing model file is replaced.

        Raises:
            SoftmarginError: `path` is not writable or is a file of another type, or the model is too large.
        """
        check_outputs([(Path(path), MODEL)])
        with atomic_write(Path(path)) as temporary_path:
            write_archive(temporary_path, self._anonymize_model())

    def predict(self, documents: Sequence[Document | str]) -> Predictions:
        """Predict the targets of the model's task.

        Args:
            documents: Documents or plain texts. The document id of a plain text is its index in `documents`.

        Returns:
            An iterable with one `Prediction` per text, clause, relation or entity, including the gold values of
            annotated documents.
        """
        inputs = [Document(item, str(index)) if isinstance(item, str) else item for index, item in enumerate(documents)]
        batches = list(iter_batches(inputs, self.max_batch_characters)) or [[]]
        return Predictions.concatenate([self.predict_instances(self.build_instances(batch)) for batch in batches])

    def predict_instances(self, instances: Sequence[Instance]) -> Predictions:
        """Return the predictions for `instances`, which come from `build_instances`."""
        predictions = self.pipeline.predict(instances)
        if self.reversed_relation_labels:  # An unannotated clause pair gets the majority direction of its label.
            reversed_classes = list(map(predictions.classes.index, self.reversed_relation_labels))
            is_reversed = np.isin(predictions.predicted, reversed_classes)
            is_reversed &= np.array([instance.target is None for instance in instances], bool)
            predictions.spans[is_reversed] = np.roll(predictions.spans[is_reversed], 2, axis=1)
        return predictions

    def predict_labeled(self, documents: Iterable[Document]) -> Predictions:
        """Return the predictions for the labeled instances of `documents`, selected as for `test`."""
        documents = list(documents)
        instance_batches = map(self.get_labeled_instances, iter_batches(documents, self.max_batch_characters))
        batches = [self.pipeline.predict_evaluable(instances) for instances in instance_batches if instances]
        predictions = Predictions.concatenate(batches) if batches else self.pipeline.predict_evaluable([])
        return predictions.assign_clusters(SignatureCache().map_cluster_ids(documents))

    def get_labeled_instances(self, documents: Sequence[Document]) -> list[Instance]:
        """Return the instances of `documents` that have a gold value, including the negative ones."""
        return self.targets.extract_with_negatives(documents)

    def build_instances(self, documents: Sequence[Document]) -> list[Instance]:
        """Return the labeled and unlabeled instances of `documents` that `predict` passes to the pipeline."""
        return build_prediction_instances(self.targets, documents, self.pipeline.analyzers)

    def get_weights(self) -> FeatureWeights | None:
        """Return the named feature weights, or None if the model is not linear."""
        return self.pipeline.get_weights()

    def with_source_scale(self, scale: Scale) -> Model:
        """Return a copy that converts gold scores from `scale`, that of another corpus, to the model's scale."""
        if scale == self.targets.source_scale:
            return self
        mapping = structs.replace(self.targets.mapping, rescale=(), scale=self.scale)
        return replace(self, targets=structs.replace(self.targets, mapping=mapping, source_scale=scale))

    def get_baseline_gold(self, results: Predictions) -> np.ndarray:
        """Return the training targets on which a baseline for `results` is fitted, in the encoding of `results`.

        If they are too few to represent the corpus, return those of `results`, which can only favor the baseline.
        """
        has_enough = len(self.out_of_fold) >= (MIN_HELD_OUT_COUNT if self.has_prior else 1)
        return self.out_of_fold.reindex_classes(results.classes).gold if has_enough else results.gold

    def summarize_metric(self, metric: Metric) -> tuple[float | None, str]:
        """Return the value of `metric` on `results`, and a sentence that compares it with the constant baseline.

        Unless `is_evaluated`, the value is None and the sentence says that the quality is unknown.
        """
        if not self.is_evaluated:
            return None, (
                f"Quality unknown. To measure it, label a random sample of at least {MIN_HELD_OUT_COUNT} "
                f"{self.task.unit_plural} of the test set, and train again."
            )
        gold = self.results.gold
        value = compute_metric(metric, gold, self.results.predicted)
        format_value = "{:.3f}".format if metric.is_error else "{:.1%}".format
        result = f"{format_value(value)} on {self.evaluation_description}"
        if self.target_type is TargetType.SPANS:
            return value, f"Span F1 {result}."
        training_gold = self.get_baseline_gold(self.results)
        baseline_value = compute_metric(metric, gold, predict_constant_baseline(training_gold, len(gold)))
        baseline_name = "the mean" if metric.is_error else "the commonest class"
        title = metric[0].upper() + metric[1:]
        return value, f"{title} {result}; always guessing {baseline_name} gives {format_value(baseline_value)}."

    @property
    def summary(self) -> str:
        """A sentence that compares the primary metric with that of the constant baseline, if `is_evaluated`."""
        return self.summarize_metric(self.primary_metric[0])[1]

    @property
    def task(self) -> Task:
        """The task that `recipe` names."""
        return TASKS[self.recipe.task]

    @property
    def title(self) -> str:
        """The task, the preset, and the features and learner where they differ from the preset's."""
        recipe = self.recipe
        preset_recipes = [
            apply_preset_defaults(Recipe(recipe.task, recipe.preset, language=recipe.language), is_ordered)
            for is_ordered in (True, False)
        ]
        components = [self.task.title, recipe.preset]
        if self.is_distilled:
            return ", ".join([*components, "distilled"])
        if recipe.features != preset_recipes[0].features:
            components.append("own features")
        if all(recipe.learner != preset_recipe.learner for preset_recipe in preset_recipes):
            components.append(get_learner(recipe.task, recipe.learner).title)
        return ", ".join(components)

    @property
    def target_type(self) -> TargetType:
        """Whether the model predicts one class, several classes, a score or spans."""
        return self.targets.target_type

    @property
    def classes(self) -> list[str]:
        """The class names; empty for regression."""
        return self.pipeline.classes

    @property
    def scale(self) -> Scale:
        """The scale of the predicted scores."""
        return self.targets.scale

    @property
    def results(self) -> Predictions:
        """The predictions from which the reported metrics are computed."""
        return self.out_of_fold if self.cross_validated else self.test

    @property
    def has_prior(self) -> bool:
        """Whether the model can have learned a class without training instances, from a prior or by distillation."""
        return bool(self.recipe.prior) or self.is_distilled

    @property
    def is_evaluated(self) -> bool:
        """Whether `results` has enough instances to estimate the model's quality."""
        return self.results.instance_count >= MIN_HELD_OUT_COUNT

    @property
    def primary_metric(self) -> tuple[Metric, float]:
        """The metric that summarizes `results`, and its value, which is reliable only if `is_evaluated`."""
        metric = Metric.RMSE if self.target_type is TargetType.REGRESSION else Metric.MICRO_F1
        if self.target_type is TargetType.MULTICLASS:
            metric = Metric.MACRO_F1 if self.metric is Metric.MACRO_F1 else Metric.ACCURACY
        return metric, compute_metric(metric, self.results.gold, self.results.predicted)

    @property
    def comparison_metrics(self) -> tuple[Metric, ...]:
        """The metrics that `select_common_metric` can return for this model and others of its task."""
        if self.target_type is TargetType.MULTICLASS:
            return Metric.ACCURACY, Metric.MACRO_F1, Metric.MICRO_F1
        if self.target_type is TargetType.MULTILABEL:
            return Metric.MICRO_F1, Metric.MACRO_F1
        return self.primary_metric[:1]

    @property
    def evaluation_description(self) -> str:
        """The size and the source of `results`, such as "2,000 test texts"."""
        source = "cross-validated" if self.cross_validated else "test"
        return f"{self.results.instance_count:,} {source} {self.task.unit_plural}"

    @property
    def explanation_columns(self) -> tuple[str, str]:
        """The column names for positive and negative contributions. “For” is ambiguous for a mid-scale score."""
        return ("raises", "lowers") if self.target_type is TargetType.REGRESSION else ("for", "against")

    @property
    def uses_clause_sentiment(self) -> bool:
        """Whether the model predicts ratings from clause sentiment, so that its word weights are only corrections."""
        return self.task.layer is Layer.SCORE and "sentiment" in self.pipeline.analyzers.pretrained

    @property
    def max_batch_characters(self) -> int:
        """The batch size for prediction. Spans and analyzers need several times the memory of word features."""
        if self.pipeline.required_assets:  # Progress is reported between batches.
            return 100_000
        return 700_000 if self.task.has_spans or self.pipeline.analyzers.pretrained else 2_000_000

    def _anonymize_model(self) -> Model:
        """Return a copy with the same predictions and metrics, and with document ids such as "test-1"."""
        out_of_fold, order = anonymize_predictions(self.out_of_fold, "train")
        return replace(
            self,
            out_of_fold=out_of_fold,
            validation=anonymize_predictions(self.validation, "validation")[0],
            test=anonymize_predictions(self.test, "test")[0],
            training_index=replace(self.training_index, text_indices=self.training_index.text_indices[order]),
            support=self.support and self.support.permute_instances(order),
        )

    def _run_smoke_test(self) -> None:
        """Use each component once, so that inconsistent ones fail on loading instead of during a job."""
        for predictions in (self.out_of_fold, self.validation, self.test):
            list(predictions.take(np.arange(len(predictions))[-1:]))
        if not self.pipeline.required_assets:  # They may not be downloaded yet.
            list(self.predict([SMOKE_TEST_TEXT]))
