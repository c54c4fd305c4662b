"""Views that train several recipes on the same data: feature types, annotated clause sentiment, and learners."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...datasets.tasks import TargetType
from ...domain import Progress, SoftmarginError
from ...estimators.registry import list_learners
from ...features import Feature
from ...metrics import REGRESSION_METRICS, compute_metric
from ...models.model import Model
from ...models.predictions import Predictions
from ...models.presets import apply_preset_defaults
from ...models.recipe import Recipe
from ...training.train import ANNOTATED_SENTIMENT_NOTE, fit_model
from ...training.training_data import TrainingData
from ..baselines import compute_baselines, get_reference_line
from ..charts import BarChart, Curve, LineChart
from ..context import InspectionContext, ViewRequest
from ..metric_tables import MetricEstimates, create_metric_value
from ..results import Cell, Note, Table, ViewOption, ViewResult
from ..retraining import get_staleness_notes, get_validation_predictions, load_training_data
from .breakdowns import create_metric_bar_chart
from .validation_curve import (
    compute_validation_curve,
    create_validation_chart,
    format_parameters,
    get_tuned_parameter_names,
)

COMBINED_FEATURES_TITLE = "Combination of features"

_MAX_CLASS_COLUMN_COUNT = 10
_ARGUMENTATION_FAMILY = "Argumentation"
_CONTENT_AND_STYLE_PREFIXES = ("token_", "sentiment_scores", "pos_", "character_trigrams", "lexical_statistics")
"""Name prefixes of the feature types that the lecture compares with its argumentation feature types."""
_CANDIDATES_PER_TEXT = 20  # An estimate: each word of a text is a candidate entity.


class Run(NamedTuple):
    """The results of one trained recipe, without the model itself."""

    name: str
    feature_count: int | None
    parameters_text: str
    validation_score: float
    results: Predictions
    estimates: MetricEstimates
    validation_curves: dict[str, Curve]
    """By parameter name."""

    @classmethod
    def from_model(cls, name: str, model: Model, metric: str) -> Run:
        classifier, validation = model.pipeline.feature_classifier, get_validation_predictions(model)
        return cls(
            name,
            classifier.features.column_count if classifier else None,
            format_parameters(model),
            compute_metric(metric, validation.gold, validation.predicted),
            model.results,
            MetricEstimates(model.results),
            {
                parameter: compute_validation_curve(model, parameter, name)
                for parameter in get_tuned_parameter_names(model)
            },
        )


@dataclass(frozen=True)
class RecipeComparison:
    context: InspectionContext
    """That of the last trained model. All runs have the same training and evaluation data."""
    metric: str
    runs: list[Run]
    error_notes: list[Note]

    @classmethod
    def train_recipes(
        cls, context: InspectionContext, training_data: TrainingData, recipes: Mapping[str, Recipe], progress: Progress
    ) -> RecipeComparison:
        """Train each of `recipes`. One that fails is skipped and reported in `error_notes`, unless all fail."""
        runs, error_notes, last_model = [], [], None
        for index, (name, recipe) in enumerate(recipes.items()):
            subrange = progress.create_subrange(index / len(recipes), (index + 1) / len(recipes))
            try:
                last_model = fit_model(training_data, recipe, subrange.with_stage(name))
                runs.append(Run.from_model(name, last_model, context.metric))
            except SoftmarginError as error:
                error_notes.append(Note(f"{name}: {error}"))
        if last_model is None:
            raise SoftmarginError(error_notes[0].text)
        return cls(InspectionContext(last_model, context.project), context.metric, runs, error_notes)

    def describe_best_run(self) -> Note:
        """Name the runs with the best validation score. The test split is not used."""
        best_score = (min if self.metric in REGRESSION_METRICS else max)(run.validation_score for run in self.runs)
        best_name, *tied_names = (run.name for run in self.runs if run.validation_score == best_score)
        names = f"{best_name}, tied with {', '.join(tied_names)}" if tied_names else best_name
        if self.context.model.cross_validated:
            return Note(f"Best by cross-validation: {names}.", "info")
        return Note(f"Best without looking at the test set: {names}. Choose by the validation column.", "info")

    def create_table(self, title: str, headers: Sequence[str], cells_by_run: Mapping[str, list[Cell]]) -> Table:
        """Tabulate the runs and baselines. `headers` cover the name and `cells_by_run`, which precede the metrics."""
        metrics = REGRESSION_METRICS if self.metric in REGRESSION_METRICS else (self.metric,)
        if not self.context.model.cross_validated:  # Otherwise the validation score is the reported metric.
            headers = [*headers, f"Validation {self.metric}"]
            cells_by_run = {
                run.name: [*cells_by_run[run.name], create_metric_value(self.metric, run.validation_score)]
                for run in self.runs
            }
        rows: list[list[Cell]] = [
            [run.name, *cells_by_run[run.name], *(run.estimates[metric] for metric in metrics)] for run in self.runs
        ]
        for baseline in compute_baselines(self.context, self.context.results):
            rows.append(
                [f"{baseline.title} baseline", *(None for _ in headers[1:]), *map(baseline.get_metric, metrics)]
            )
        return Table(title, [*headers, *(f"{self._split_title} {metric}" for metric in metrics)], rows)

    def create_class_table(self, name_header: str) -> Table:
        """Tabulate the F1 of each run for the most frequent classes."""
        first_run = self.runs[0]
        class_indices = np.argsort(first_run.estimates.supports, kind="stable")[::-1][:_MAX_CLASS_COLUMN_COUNT].tolist()
        rows: list[list[Cell]] = []
        for run in self.runs:
            f1_scores = [run.estimates.get_class_metric("F1", index) for index in class_indices]
            f1_scores.append(run.estimates["micro-F1"])
            rows.append([run.name, *(create_metric_value("F1", f1_score.value) for f1_score in f1_scores)])
        headers = [name_header, *(first_run.results.classes[index] for index in class_indices), "Micro-F1"]
        return Table(f"{self._split_title} F1 of the commonest classes", headers, rows)

    def create_bar_chart(self, title: str) -> BarChart:
        return create_metric_bar_chart(
            f"{title}, on {self.context.evaluation_description}",
            self.metric,
            [run.name for run in self.runs],
            [run.estimates[self.metric] for run in self.runs],
            baseline=get_reference_line(compute_baselines(self.context, self.context.results), self.metric),
        )

    def create_validation_charts(self) -> list[LineChart]:
        return [
            create_validation_chart(
                self.context.model,
                parameter,
                [run.validation_curves[parameter] for run in self.runs if parameter in run.validation_curves],
            )
            for parameter in self.runs[-1].validation_curves
        ]

    @property
    def _split_title(self) -> str:
        return "Cross-validated" if self.context.model.cross_validated else "Test"


def get_feature_type_options(context: InspectionContext) -> list[ViewOption]:
    choices = {"own": "this model's types"}
    if not context.model.task.has_spans:
        choices |= {
            "standard": "the lecture's content and style types",
            "specific": "the lecture's argumentation types",
        }
    return [ViewOption("types", "Compare", choices)]


def build_feature_types_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    groups = _get_feature_groups(context, request.options["types"])
    recipes = {name: replace(context.model.recipe, features=features) for name, features in groups.items()}
    comparison = _compare_feature_groups(context, recipes, request.progress)
    table = comparison.create_table(
        "Each feature type alone, and all combined",
        ["Feature type", "Category", "Features"],
        {run.name: [_get_common_family(groups[run.name]), run.feature_count] for run in comparison.runs},
    )
    return ViewResult(
        title="Feature types",
        notes=[comparison.describe_best_run(), *comparison.error_notes, *get_staleness_notes(context)],
        charts=[comparison.create_bar_chart("Feature types"), *comparison.create_validation_charts()],
        tables=[table],
    )


def build_annotated_sentiment_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    groups, comparisons = _get_feature_groups(context, "specific"), {}
    for index, source in enumerate(("predicted", "annotated")):
        recipe = replace(context.model.recipe, local_sentiment=source, annotated_only=True)
        recipes = {f"{name}, {source}": replace(recipe, features=features) for name, features in groups.items()}
        progress = request.progress.create_subrange(index / 2, (index + 1) / 2)
        comparisons[source] = _compare_feature_groups(context, recipes, progress)
    predicted, annotated = comparisons.values()
    interleaved_runs = list(chain.from_iterable(zip(predicted.runs, annotated.runs, strict=False)))
    combined = dataclasses.replace(predicted, runs=interleaved_runs)
    return ViewResult(
        title="Annotated sentiment",
        notes=[
            Note(ANNOTATED_SENTIMENT_NOTE.replace("These results", "The results marked “annotated”"), "warning"),
            Note("Both sides use the same texts: those with a label on every clause."),
            *predicted.error_notes,
            *annotated.error_notes,
        ],
        charts=[combined.create_bar_chart("Predicted and annotated local sentiment")],
        tables=[
            comparison.create_table(
                f"With {source} local sentiment",
                ["Feature type", "Features"],
                {run.name: [run.feature_count] for run in comparison.runs},
            )
            for source, comparison in comparisons.items()
        ],
    )


def get_learner_options(context: InspectionContext) -> list[ViewOption]:
    return [ViewOption("learners", "Compare", {"quick": "those that are quick on this corpus", "all": "all learners"})]


def build_learners_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    recipe = context.model.recipe
    training_data = load_training_data(context, recipe)
    instance_count = len(training_data.dataset.train)
    if context.target_type is TargetType.SPANS:
        instance_count *= _CANDIDATES_PER_TEXT
    learners = list_learners(recipe.task)
    skipped_learners = [
        learner
        for learner in learners
        if request.options["learners"] == "quick" and instance_count >= (learner.slow_instance_count or np.inf)
    ]
    features = recipe.features if context.model.pipeline.feature_classifier else None
    recipes = {
        learner.title: recipe
        if learner.name == recipe.learner
        else replace(recipe, learner=learner.name, tuning=None, features=features)
        for learner in learners
        if learner not in skipped_learners
    }
    comparison = RecipeComparison.train_recipes(context, training_data, recipes, request.progress)
    notes = [comparison.describe_best_run()]
    if skipped_learners:
        titles = ", ".join(learner.title for learner in skipped_learners)
        notes.append(Note(f"Left out as slow on this corpus: {titles}."))
    tables = [
        comparison.create_table(
            "Each learner, tuned", ["Learner", "Tuned to"], {run.name: [run.parameters_text] for run in comparison.runs}
        )
    ]
    if context.target_type is not TargetType.REGRESSION:
        tables.append(comparison.create_class_table("Learner"))
    return ViewResult(
        title="Learners",
        notes=[*notes, *comparison.error_notes, *get_staleness_notes(context)],
        charts=[comparison.create_bar_chart("Learners")],
        tables=tables,
    )


def _compare_feature_groups(
    context: InspectionContext, recipes: dict[str, Recipe], progress: Progress
) -> RecipeComparison:
    """Compare `recipes` on training data for the last one, which has all feature types and so needs all analyses."""
    return RecipeComparison.train_recipes(
        context, load_training_data(context, list(recipes.values())[-1]), recipes, progress
    )


def _get_feature_groups(context: InspectionContext, selection: str) -> dict[str, tuple[Feature, ...]]:
    """Return the feature groups to compare, by title, followed by their union. `selection` is the option `types`."""
    recipe = context.model.recipe
    if selection != "own":
        recipe = apply_preset_defaults(Recipe(recipe.task, "lecture", language=recipe.language))
    features = recipe.features or ()
    groups: dict[str, tuple[Feature, ...]] = {
        feature.title: (feature,)
        for feature in features
        if selection == "own" or (_get_common_family([feature]) == _ARGUMENTATION_FAMILY) == (selection == "specific")
    }
    if selection == "specific":
        groups["Content and style features"] = tuple(
            feature for feature in features if feature.type.startswith(_CONTENT_AND_STYLE_PREFIXES)
        )
    if len(groups) > 1:
        groups[COMBINED_FEATURES_TITLE] = tuple(chain.from_iterable(groups.values()))
    return groups


def _get_common_family(features: Sequence[Feature]) -> str | None:
    families = {feature.build().family for feature in features}
    return families.pop() if len(families) == 1 else None
