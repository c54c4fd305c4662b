"""The table of views, shared by the GUI, the command line, the report and the Python API."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..datasets.tasks import TargetType
from ..domain import Progress, SoftmarginError
from ..training.train import ANNOTATED_SENTIMENT_NOTE
from .context import InspectionContext, ViewRequest
from .results import Note, ViewDescriptor, ViewOption, ViewResult
from .views import ablation, breakdowns, error_analysis, explanation, model_comparison, validation_curve, weights
from .views.learning_curve import build_learning_curve_view
from .views.margins import build_margins_view, has_margins
from .views.permutation_importance import build_importance_view
from .views.summary import build_summary_view

RESULTS, REASONS, EXPERIMENTS, MODELS, DETAILS = "Results", "Reasons", "Experiments", "Models", "Details"
"""The groups of views. Those in `DETAILS` are opened only by the links of other views."""

_ANNOTATED_SENTIMENT_SUFFIX = " (annotated sentiment)"


@dataclass(frozen=True)
class View:
    name: str
    title: str
    group: str
    question: str
    build: Callable[[InspectionContext, ViewRequest], ViewResult]
    is_applicable: Callable[[InspectionContext], bool] = lambda context: True
    get_options: Callable[[InspectionContext], list[ViewOption]] = lambda context: []
    filters: Sequence[str] = ()
    """The names of additional options, which links set and which have no control in the GUI."""
    retrains: bool = False
    flags_annotated_sentiment: bool = False
    """Whether `build` itself flags the results that use annotated clause sentiment."""


def _has_results(context: InspectionContext) -> bool:
    return len(context.results) > 0


def _has_scores(context: InspectionContext) -> bool:
    return _has_results(context) and context.target_type is TargetType.REGRESSION


def _has_classes(context: InspectionContext) -> bool:
    return _has_results(context) and context.target_type is not TargetType.REGRESSION


def _has_project(context: InspectionContext) -> bool:
    return context.project is not None


def _can_retrain(context: InspectionContext) -> bool:
    """Whether the project is available and had enough labels for cross-validation."""
    return _has_project(context) and len(context.model.out_of_fold) > 0


def _has_feature_types(context: InspectionContext) -> bool:
    return _can_retrain(context) and context.model.pipeline.feature_classifier is not None


def _has_weights(context: InspectionContext) -> bool:
    return context.weights is not None


# fmt: off
VIEWS = {view.name: view for view in (
    View("summary", "Summary", RESULTS, "Can this model be trusted?", build_summary_view),
    View("classes", "Classes", RESULTS, "How well does it do on each class? Click one for its texts.",
         breakdowns.build_classes_view, _has_classes),
    View("scores", "True scores", RESULTS, "How far off is it for each true score? Click one for its texts.",
         breakdowns.build_scores_view, _has_scores),
    View("confusion", "Confusion matrix", RESULTS, "What does it mistake for what? Click a cell for its texts.",
         error_analysis.build_confusion_view, _has_classes),
    View("scatter", "Scatter plot", RESULTS, "How do its scores lie beside the true ones? Click a cross for its text.",
         error_analysis.build_scatter_view, _has_scores),
    View("error-kinds", "Kinds of error", RESULTS, "Does it miss entities, invent them or misplace them? Click a bar.",
         error_analysis.build_error_types_view,
         lambda context: _has_results(context) and context.target_type is TargetType.SPANS),
    View("errors", "Worst errors", RESULTS, "Where is it most wrong? Click a text for the reasons.",
         error_analysis.build_errors_view, _has_results, get_options=error_analysis.get_error_options,
         filters=error_analysis.ERROR_FILTERS),
    View("breakdown", "Breakdown", RESULTS, "Does it do worse on some kinds of text?",
         breakdowns.build_breakdown_view, lambda context: _has_results(context) and context.has_texts,
         breakdowns.get_column_options),

    View("try", "Try a text", REASONS, "What does it say about a text of yours, and why?",
         explanation.build_input_text_view, get_options=explanation.get_text_options),
    View("weights", "Weights", REASONS, "Which features count the most? Click one for the texts where it occurs.",
         weights.build_weights_view, _has_weights, weights.get_weight_options),
    View("importance", "Importance", REASONS, "How much worse does it get when one feature type is shuffled?",
         build_importance_view, _has_feature_types, retrains=True),
    View("margins", "Margins", REASONS, "Which training instances hold up the SVM's decision boundary?",
         build_margins_view, has_margins),

    View("tuning", "Tuning", EXPERIMENTS, "How did the settings compare on held-out training data?",
         validation_curve.build_tuning_view, lambda context: bool(context.model.trials)),
    View("learning-curve", "Learning curve", EXPERIMENTS,
         "Would more labels help? This trains again on growing parts of the training data.",
         build_learning_curve_view, _can_retrain, retrains=True),
    View("feature-types", "Feature types", EXPERIMENTS,
         "How good is each feature type alone, and all together? This trains and tunes a model for each.",
         ablation.build_feature_types_view, _has_feature_types, ablation.get_feature_type_options, retrains=True),
    View("annotated-sentiment", "Annotated sentiment", EXPERIMENTS,
         "What do errors in local sentiment cost? This trains with predicted and with annotated clause sentiment.",
         ablation.build_annotated_sentiment_view,
         lambda context: _can_retrain(context) and not context.model.task.has_spans,
         retrains=True, flags_annotated_sentiment=True),
    View("learners", "Learners", EXPERIMENTS, "Would another learner do better? This trains and tunes each.",
         ablation.build_learners_view, _can_retrain, ablation.get_learner_options, retrains=True),

    View("recipe", "Recipe", MODELS, "What exactly was trained, and on what?", validation_curve.build_recipe_view),
    View("compare", "Comparison", MODELS, "Is it really better than another model?",
         model_comparison.build_comparison_view, lambda context: _has_project(context) and _has_results(context),
         model_comparison.get_comparison_options),
    View("history", "History", MODELS, "Which models does the project hold?",
         model_comparison.build_history_view, _has_project, flags_annotated_sentiment=True),

    View("explanation", "Explanation", DETAILS, "Why does it say this about one text of the corpus?",
         explanation.build_explanation_view, filters=explanation.EXPLANATION_FILTERS),
    View("occurrences", "Occurrences", DETAILS, "In which texts does a feature occur?",
         weights.build_occurrences_view, lambda context: _has_project(context) and _has_weights(context),
         filters=("feature",)),
)}
# fmt: on


def list_views(context: InspectionContext) -> list[ViewDescriptor]:
    """Describe the views that apply to `context`, except those in `DETAILS`."""
    return [
        ViewDescriptor(view.name, view.title, view.group, view.question, view.get_options(context), view.retrains)
        for view in VIEWS.values()
        if view.group != DETAILS and view.is_applicable(context)
    ]


def build_view(
    context: InspectionContext, name: str, options: Mapping[str, str], limit: int | None, progress: Progress
) -> ViewResult:
    """Validate `name` and `options`, and build that view of `context` with at most `limit` rows per list."""
    if name not in VIEWS or not VIEWS[name].is_applicable(context):
        applicable_names = ", ".join(view.name for view in VIEWS.values() if view.is_applicable(context))
        hint = "" if context.project else ", or name its project for more"
        raise SoftmarginError(f"This model has no view “{name}”; choose one of {applicable_names}{hint}.")
    view = VIEWS[name]
    result = view.build(context, ViewRequest(_resolve_options(context, view, options), limit, progress))
    if context.model.recipe.local_sentiment == "annotated" and not view.flags_annotated_sentiment:
        return _flag_annotated_sentiment(result)
    return result


def _resolve_options(context: InspectionContext, view: View, values: Mapping[str, str]) -> dict[str, str]:
    """Validate the option `values` for `view`, and add the defaults of omitted options."""
    options = {option.name: option for option in view.get_options(context)}
    for name, value in values.items():
        if name not in options and name not in view.filters:
            valid_names = ", ".join([*options, *view.filters]) or "none"
            raise SoftmarginError(f"The view {view.name} has no option “{name}”; valid options: {valid_names}.")
        if name in options and options[name].choices and value not in options[name].choices:
            choices = ", ".join(filter(None, options[name].choices))
            raise SoftmarginError(f"The option {name} must be one of {choices}; got “{value}”.")
    return {name: next(iter(option.choices), "") for name, option in options.items()} | dict(values)


def _flag_annotated_sentiment(result: ViewResult) -> ViewResult:
    """Add a warning to `result`, and a suffix to every title so that exported charts and tables carry it too."""
    return replace(
        result,
        notes=[Note(ANNOTATED_SENTIMENT_NOTE, "warning"), *result.notes],
        charts=[replace(chart, title=chart.title + _ANNOTATED_SENTIMENT_SUFFIX) for chart in result.charts],
        tables=[replace(table, title=table.title + _ANNOTATED_SENTIMENT_SUFFIX) for table in result.tables],
    )
