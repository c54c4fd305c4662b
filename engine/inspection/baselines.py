"""Baselines that are reported beside a model's metrics."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..analysis.tokenizer import tokenize
from ..datasets.tasks import TargetType
from ..estimators.sequence.tagger import PredictedSpans
from ..metrics import compute_metrics, predict_constant_baseline, predict_random_baseline
from ..models.predictions import Predictions
from ..models.span_predictions import build_span_predictions, filter_evaluable_predictions
from .context import InspectionContext
from .metric_tables import create_metric_value, format_target
from .results import MetricValue

_MAX_PHRASE_TOKEN_COUNT = 8
_MAX_PREFIX_LENGTH = 12  # A prefix of this many characters rules out most tokens as the start of a phrase.


class Baseline(NamedTuple):
    title: str
    description: str
    """A gerund phrase, such as "always guessing “positive”"."""
    metric_values: dict[str, np.ndarray]
    predictions: Predictions | None = None

    def get_metric(self, metric: str, class_index: int | None = None) -> MetricValue:
        values = self.metric_values[metric]
        return create_metric_value(metric, float(values if class_index is None else values[class_index]))


def compute_baselines(context: InspectionContext, results: Predictions) -> list[Baseline]:
    """Evaluate the baselines on the instances of `results`. The first is the one that the model is tested against.

    The only baseline for spans is a gazetteer of the training texts, which requires the project.
    """
    if context.target_type is TargetType.SPANS:
        return [_evaluate_gazetteer(context, results)] if context.project else []
    training_gold, class_count = context.model.get_baseline_gold(results), len(results.classes)
    predictions = replace(results, predicted=predict_constant_baseline(training_gold, len(results)))
    constant = next(iter(predictions.take([0]))).predicted
    title, constant_text = (
        ("Mean", f"{constant:.2f}") if isinstance(constant, float) else ("Majority", f"“{format_target(constant)}”")
    )
    constant_metrics = compute_metrics(results.gold, predictions.predicted, class_count)
    random_metrics = compute_metrics(*predict_random_baseline(training_gold, results.gold), class_count)
    return [
        Baseline(title, f"always guessing {constant_text}", constant_metrics, predictions),
        Baseline("Random", "guessing at random", random_metrics),
    ]


def get_reference_line(baselines: Sequence[Baseline], metric: str) -> tuple[str, float] | None:
    """Return the legend label and `metric` value of the first of `baselines`, or `None` if there is none."""
    return (f"{baselines[0].title.lower()} baseline", baselines[0].get_metric(metric).value) if baselines else None


def _evaluate_gazetteer(context: InspectionContext, results: Predictions) -> Baseline:
    """Predict each phrase that is an entity in a training text, by longest match and with its most frequent label."""
    model = context.model
    documents = context.require_project().load_gold_documents(model.task.layer)
    is_trained = model.training_index.find_text_indices([document.text for document in documents]) >= 0
    gazetteer = defaultdict[str, Counter[str]](Counter)
    entries_by_document = defaultdict[str, list[tuple[str, str]]](list)
    for instance in model.get_labeled_instances(list(compress(documents, is_trained))):
        for span in instance.spans:
            phrase, label = instance.document.text[span.start : span.end], str(span.label)
            gazetteer[phrase][label] += 1
            entries_by_document[instance.document.id].append((phrase, label))
    prefixes = {
        phrase[:length] for phrase in gazetteer for length in range(1, min(len(phrase), _MAX_PREFIX_LENGTH) + 1)
    }
    instances = model.get_labeled_instances(list(context.get_documents(results.document_ids).values()))
    tokens, matches = tokenize([instance.document.text for instance in instances]), []
    for text_index, instance in enumerate(instances):
        token_slice = slice(*tokens.indptr[text_index : text_index + 2])
        offsets = tokens.starts[token_slice].tolist(), tokens.ends[token_slice].tolist()
        # Leave-one-out: the entities of the evaluated text are subtracted from the gazetteer.
        excluded_counts = Counter(() if context.external else entries_by_document[instance.document.id])
        matches += [
            (text_index, start, end, results.classes.index(label))
            for start, end, label in _match_phrases(
                instance.document.text, *offsets, gazetteer, prefixes, excluded_counts
            )
            if label in results.classes
        ]
    text_indices, starts, ends, labels = np.array(matches, int).reshape(-1, 4).T
    spans = PredictedSpans(text_indices, starts, ends, labels, np.ones(len(matches)))
    predictions = build_span_predictions(results.classes, instances, spans, np.zeros(len(instances), bool))
    predictions = filter_evaluable_predictions(predictions, instances)
    metric_values = compute_metrics(predictions.gold, predictions.predicted, len(predictions.classes))
    return Baseline("Phrase list", "marking the phrases known from training", metric_values, predictions)


def _match_phrases(
    text: str,
    token_starts: Sequence[int],
    token_ends: Sequence[int],
    gazetteer: dict[str, Counter[str]],
    prefixes: set[str],
    excluded_counts: Counter[tuple[str, str]],
) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and label of the leftmost longest non-overlapping matches of `gazetteer` in `text`."""
    previous_end = 0
    for token_index, start in enumerate(token_starts):
        if start < previous_end or text[start : token_ends[token_index]][:_MAX_PREFIX_LENGTH] not in prefixes:
            continue
        for end in reversed(token_ends[token_index : token_index + _MAX_PHRASE_TOKEN_COUNT]):
            phrase = text[start:end]
            if phrase in gazetteer:
                count, label = max(
                    (count - excluded_counts[phrase, label], label) for label, count in gazetteer[phrase].items()
                )
                if count:
                    yield start, end, label
                    previous_end = end
                    break
