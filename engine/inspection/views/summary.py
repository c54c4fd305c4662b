"""The summary view: a verdict on the model's reliability, and its metrics beside the baselines."""

import numpy as np

from ...datasets.dataset import DUPLICATE_TEST_TEXTS, MIN_HELD_OUT_COUNT, SUGGESTED_TEST_TEXTS
from ...datasets.tasks import TargetType
from ...estimators.decision_rules import INTERVAL_COVERAGE
from ...metrics import REGRESSION_METRICS, is_significant_improvement
from ...training.train import ANNOTATED_SENTIMENT_NOTE
from ..baselines import Baseline, compute_baselines
from ..context import InspectionContext, ViewRequest
from ..metric_tables import (
    METRICS_BY_TARGET_TYPE,
    MetricEstimates,
    align_predictions,
    capitalize_first,
    compare_predictions,
    get_direction_suffix,
)
from ..results import Cell, MetricValue, Note, SummaryStatistic, Table, ViewResult
from .label_coverage import MIN_EXAMPLE_COUNT, LabelCoverage, compute_label_coverage

STALE_MODEL_WARNING = (
    "The training texts, labels or codebook have changed since this model was trained; train again to use them."
)

_QUALITY_RATINGS = (
    (0.75, "info", "Reliable on texts like these{scope}."),
    (0.4, "info", "Good for trends over many texts{scope}; check single predictions."),
    (-np.inf, "warning", "Too often wrong to use unchecked."),
)
"""The minimum result of `_compute_error_reduction`, the note level and the text of each verdict."""
_MAX_UNCOVERED_FRACTION = 1 / 3  # Of the labels, for a favorable verdict.
_HIGH_CONFIDENCE = 0.8
_MIN_INSTANCE_COUNT = 5  # Metrics of smaller subsets are not reported.
_MAX_INTERVAL_WIDTH = 0.15  # Absolute for percentages; relative to half the scale's range for errors.
_MAX_OUT_OF_DOMAIN_FRACTION = 0.1
_MAX_LISTED_LABEL_COUNT = 3


def build_summary_view(context: InspectionContext, request: ViewRequest) -> ViewResult:
    if not (context.external or context.model.is_evaluated):
        notes = [Note(context.model.summary, "warning"), *_create_warning_notes(context, [])]
        return ViewResult(title="Summary", notes=notes)
    estimates, baselines = MetricEstimates(context.results), compute_baselines(context, context.results)
    estimates_by_header = {"Model": estimates}
    if context.external and context.model.is_evaluated:
        estimates_by_header["On its own texts"] = MetricEstimates(context.model.results)
    rows: list[list[Cell]] = [
        [
            capitalize_first(metric),
            *(column_estimates[metric] for column_estimates in estimates_by_header.values()),
            *(baseline.get_metric(metric) for baseline in baselines),
        ]
        for metric in METRICS_BY_TARGET_TYPE[context.target_type]
    ]
    headers = ["Metric", *estimates_by_header, *(baseline.title for baseline in baselines)]
    return ViewResult(
        title="Summary",
        notes=[
            _create_quality_note(context, estimates, baselines),
            *_create_warning_notes(context, _describe_weaknesses(context, estimates)),
        ],
        statistics=_create_statistics(context, estimates, baselines),
        tables=[Table(f"Measured on {context.evaluation_description}, with 95% intervals", headers, rows)],
    )


def _create_quality_note(context: InspectionContext, estimates: MetricEstimates, baselines: list[Baseline]) -> Note:
    if context.results.instance_count < MIN_HELD_OUT_COUNT:
        return Note(f"Quality unknown: {context.evaluation_description} are too few to measure it.", "warning")
    metric, sentences = context.metric, [_describe_metrics(context, estimates)]
    error_reduction = _compute_error_reduction(context, estimates[metric], baselines)
    _, level, verdict = next((entry for entry in _QUALITY_RATINGS if error_reduction >= entry[0]), _QUALITY_RATINGS[-1])
    coverage = compute_label_coverage(context)
    noun = "score ranges" if context.target_type is TargetType.REGRESSION else "labels"
    fraction_text = f"{coverage.uncovered_count:,} of the {coverage.label_count:,} {noun}"
    verdict = verdict.format(scope=f", except for {fraction_text}" if coverage.uncovered_count else "")
    if level == "info" and coverage.uncovered_count > _MAX_UNCOVERED_FRACTION * coverage.label_count:
        level, verdict = "warning", f"Too few examples to evaluate {fraction_text}."
    for baseline in baselines[:1]:
        assert baseline.predictions is not None
        test_result = compare_predictions(metric, *align_predictions(baseline.predictions, context.results))
        if is_significant_improvement(metric, test_result):
            sentences.append(f"That is clearly better than {baseline.description}.")
        else:
            if context.target_type is not TargetType.SPANS:  # The gazetteer baseline may be accurate itself.
                level, verdict = "warning", "Do not rely on this model yet."
            sentences.append(f"That is not clearly better than {baseline.description}.")
    sentences += _describe_coverage(coverage, context.model.has_prior)
    return Note(" ".join([verdict, *sentences]), "info" if level == "info" else "warning")


def _describe_coverage(coverage: LabelCoverage, has_prior: bool) -> list[str]:
    source = "test" if has_prior else "training or test"
    labels_by_reason = {
        "No training examples": coverage.untrained_labels,
        f"Fewer than {MIN_EXAMPLE_COUNT} independent {source} examples": coverage.rare_labels,
    }
    return [
        f"{reason}: {_abbreviate_list([f'“{label}”' for label in labels])}."
        for reason, labels in labels_by_reason.items()
        if labels
    ]


def _abbreviate_list(items: list[str]) -> str:
    omitted_count = len(items) - _MAX_LISTED_LABEL_COUNT
    return ", ".join(items[:_MAX_LISTED_LABEL_COUNT]) + f" and {omitted_count} more" * (omitted_count > 0)


def _compute_error_reduction(context: InspectionContext, estimate: MetricValue, baselines: list[Baseline]) -> float:
    """Return the fraction of the baseline's (squared) error that the model avoids, at the worse bound of `estimate`."""
    low, high = estimate.interval or (estimate.value, estimate.value)
    if context.target_type is TargetType.SPANS:  # A constant predictor finds no spans, so its F1 is 0.
        return low
    baseline_value = baselines[0].get_metric(context.metric).value
    if context.metric in REGRESSION_METRICS:
        return 1 - (high / baseline_value) ** 2 if baseline_value else 0
    return (low - baseline_value) / (1 - baseline_value) if baseline_value < 1 else 0


def _describe_metrics(context: InspectionContext, estimates: MetricEstimates) -> str:
    if context.target_type is TargetType.REGRESSION:
        scale, mean_error = context.model.scale, estimates["MAE"].value
        return f"Its scores are off by {mean_error:.2f} on average, on a scale of {scale.low:g} to {scale.high:g}."
    if context.target_type is TargetType.MULTICLASS:
        sentence = f"It gets {estimates['accuracy'].value * 100:.0f} of 100 {context.unit_plural} right"
        if context.metric == "macro-F1":
            sentence += (
                f", and {estimates['macro-recall'].value * 100:.0f} if rare classes count as much as common ones"
            )
        return f"{sentence}."
    noun = context.unit_plural if context.target_type is TargetType.SPANS else "labels"
    recall, precision = estimates["micro-recall"].value, estimates["micro-precision"].value
    return f"It finds {recall * 100:.0f} of 100 {noun}, and {precision:.0%} of those that it gives are right."


def _describe_weaknesses(context: InspectionContext, estimates: MetricEstimates) -> list[str]:
    estimate, scale = estimates[context.metric], context.model.scale
    low, high = estimate.interval or (0, 0)
    sentences = [_describe_low_recall_classes(context, estimates)]
    if high - low > _MAX_INTERVAL_WIDTH * (1 if estimate.is_percentage else (scale.high - scale.low) / 2):
        sentences.append(
            f"These figures rest on only {context.evaluation_description}, "
            "so they may be far off; label more to be sure."
        )
    return sentences


def _create_warning_notes(context: InspectionContext, weaknesses: list[str]) -> list[Note]:
    sentences, notes = [*weaknesses, *_describe_exclusions(context)], []
    if not context.external:
        sentences += [note for note in context.model.notes if note != ANNOTATED_SENTIMENT_NOTE]
        if context.is_stale:
            notes.append(Note(STALE_MODEL_WARNING, "warning"))
    elif (fraction := context.results.is_out_of_domain.mean()) > _MAX_OUT_OF_DOMAIN_FRACTION:
        sentences.append(
            f"{fraction:.0%} of these {context.unit_plural} are unlike those that the model was trained on."
        )
    if text := " ".join(filter(None, sentences)):
        notes.append(Note(text))
    return notes


def _describe_exclusions(context: InspectionContext) -> list[str]:
    """Return a sentence for each reason for which labeled texts were excluded from the metrics."""
    if external := context.external:
        counts = {
            "the model was trained on them or on near-duplicates": external.seen_count,
            "their labels were accepted from suggestions": external.suggested_count,
        }
        return [f"Left out, because {reason}: {count:,} of the texts." for reason, count in counts.items() if count]
    counts, reasons = context.model.excluded_counts, (DUPLICATE_TEST_TEXTS, SUGGESTED_TEST_TEXTS)
    return [f"Left out {reason}: {counts[reason]:,}." for reason in reasons if reason in counts]


def _describe_low_recall_classes(context: InspectionContext, estimates: MetricEstimates) -> str:
    if context.target_type is TargetType.REGRESSION:
        return ""
    supports = estimates.supports
    descriptions = [
        f"“{context.results.classes[index]}” ({recall:.0%})"
        for index in np.argsort(supports)[::-1].tolist()
        if (recall := estimates.get_class_metric("recall", index).value) < 0.5
        and supports[index] >= _MIN_INSTANCE_COUNT
    ]
    return f"It finds less than half of {_abbreviate_list(descriptions)}." if descriptions else ""


def _create_statistics(
    context: InspectionContext, estimates: MetricEstimates, baselines: list[Baseline]
) -> list[SummaryStatistic]:
    metric, results = context.metric, context.results
    title = f"Span F1 ({metric})" if context.target_type is TargetType.SPANS else capitalize_first(metric)
    detail = f"95% interval {estimates[metric].interval_text}{get_direction_suffix(metric)}"
    statistics = [SummaryStatistic(title, estimates[metric].value_text, detail)]
    statistics += [
        SummaryStatistic(f"{baseline.title} baseline", baseline.get_metric(metric).value_text, baseline.description)
        for baseline in baselines[:1]
    ]
    if context.target_type is TargetType.REGRESSION:
        coverage = ((results.intervals[:, 0] <= results.gold) & (results.gold <= results.intervals[:, 1])).mean()
        detail = f"of true scores; it aims at {INTERVAL_COVERAGE:.0%}"
        statistics.append(SummaryStatistic("Within its interval", f"{coverage:.0%}", detail))
    elif (is_confident := results.confidence >= _HIGH_CONFIDENCE).sum() >= _MIN_INSTANCE_COUNT:
        accuracy = MetricEstimates(results.take(is_confident))["accuracy"].value
        detail = f"{is_confident.sum() / np.isfinite(results.confidence).sum():.0%} of its predictions"
        statistics.append(
            SummaryStatistic(f"When at least {_HIGH_CONFIDENCE:.0%} sure", f"{accuracy:.0%} right", detail)
        )
    return statistics
