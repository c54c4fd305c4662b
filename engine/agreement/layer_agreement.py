"""The agreement metrics of one layer: overall, per label and per pair of annotators."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from itertools import combinations

from ..domain.layers import AnnotationType, LayerSpec
from ..utils.pluralize import pluralize
from .coefficients import (
    Ratings,
    UndefinedMetricError,
    compute_cohen_kappa,
    compute_fleiss_kappa,
    compute_krippendorff_alpha,
    count_comparable_items,
)
from .counts import AgreementCounts, MatchPattern, RatingRow
from .results import NO_COMMON_ITEMS_REASON, AgreementMetrics, LayerAgreement

_METHOD_TEMPLATES = {
    AnnotationType.SPAN: (
        "F1 compares spans with their labels; κ and α compare the labels of spans with the same borders."
    ),
    AnnotationType.SEGMENT: (
        "F1 compares {noun} borders; κ and α compare the labels of {plural} with the same borders."
    ),
    AnnotationType.RELATION: (
        "F1 compares links with their labels; κ and α compare the labels of links with the same ends."
    ),
    AnnotationType.SCORE: (
        "κ and nominal α take each {noun} as a class; ordinal and interval α count near misses for less."
    ),
    AnnotationType.CATEGORY: (
        "Overall, a text's set of {plural} is one class; for one label, it is whether the text has it."
    ),
}

_MAX_SCORE_CLASS_COUNT = 21
"""With more distinct scores than this, no per-score metrics are computed."""

_AnnotatorPair = tuple[int, int]
_PatternCounts = dict[MatchPattern, int]


def compute_layer_agreement(counts: AgreementCounts) -> LayerAgreement:
    spec = counts.layer.spec
    pairs = list(combinations(range(len(counts.annotators)), 2))
    pattern_counts = {MatchPattern(*fields): count for fields, count in counts.pattern_counts.items()}
    metrics_by_label = {
        name: _compute_metrics(
            spec,
            _map_rows(counts.ratings, partial(_binarize_row, value)),
            {pattern: count for pattern, count in pattern_counts.items() if pattern.label == value},
            pairs,
            is_per_label=True,
        )
        for name, value in _collect_classes(counts).items()
    }
    metrics_by_pair = {
        " and ".join(counts.annotators[index] for index in pair): _compute_metrics(
            spec, counts.ratings, pattern_counts, [pair]
        )
        for pair in pairs
        if counts.text_counts
    }
    overall_metrics = _compute_metrics(spec, counts.ratings, pattern_counts, pairs)
    method = _METHOD_TEMPLATES[spec.annotation_type].format(noun=spec.noun, plural=pluralize(spec.noun))
    return LayerAgreement(counts.text_counts.total(), method, overall_metrics, metrics_by_label, metrics_by_pair)


def _collect_classes(counts: AgreementCounts) -> dict[str, Hashable]:
    """Return the labels or scores that occur in the ratings, keyed by display name."""
    values = {value for row in counts.ratings for value in row if value is not None}
    if not counts.layer.spec.has_labels:
        scores = sorted(value for value in values if isinstance(value, float | int))
        return {f"{score:g}": score for score in scores} if len(scores) <= _MAX_SCORE_CLASS_COUNT else {}
    names = {str(name) for value in values for name in (value if isinstance(value, frozenset) else [value])}
    return {name: name for name in sorted(names)}


def _binarize_row(label: Hashable, row: RatingRow) -> RatingRow:
    """Replace each rating in `row` by whether it equals or contains `label`."""
    return tuple(
        None if value is None else label in value if isinstance(value, frozenset) else value == label for value in row
    )


def _map_rows(ratings: Ratings, transform: Callable[[RatingRow], RatingRow]) -> Ratings:
    mapped_ratings: Counter[RatingRow] = Counter()
    for row, count in ratings.items():
        mapped_ratings[transform(row)] += count
    return mapped_ratings


def _select_pair(pair: _AnnotatorPair, ratings: Ratings) -> Ratings:
    return _map_rows(ratings, lambda row: tuple(row[index] for index in pair))


def _compute_metrics(
    spec: LayerSpec,
    ratings: Ratings,
    pattern_counts: _PatternCounts,
    pairs: list[_AnnotatorPair],
    is_per_label: bool = False,
) -> AgreementMetrics:
    """Compute the metrics that apply to the layer `spec`, between the annotators in `pairs`."""
    annotation_type = spec.annotation_type
    selected_ratings = _select_pair(pairs[0], ratings) if len(pairs) == 1 else ratings
    functions: dict[str, Callable[[], float]] = {}
    if annotation_type in (AnnotationType.SPAN, AnnotationType.RELATION) or (
        annotation_type is AnnotationType.SEGMENT and not is_per_label
    ):
        functions["exact_f1"] = partial(_compute_f1, pattern_counts, pairs, lambda pattern: pattern.annotated_by)
        if spec.has_spans:
            functions["overlap_f1"] = partial(_compute_f1, pattern_counts, pairs, lambda pattern: pattern.overlapped_by)
    functions["cohen_kappa"] = partial(_compute_mean_kappa, ratings, pairs)
    functions["fleiss_kappa"] = partial(compute_fleiss_kappa, selected_ratings)
    is_numeric = annotation_type is AnnotationType.SCORE and not is_per_label
    for level in ("nominal", "ordinal", "interval") if is_numeric else ("nominal",):
        functions[f"alpha_{level}"] = partial(compute_krippendorff_alpha, selected_ratings, level)

    metrics = AgreementMetrics(count_comparable_items(selected_ratings), {}, {})
    for name, compute_value in functions.items():
        try:
            metrics.values[name] = compute_value()
        except UndefinedMetricError as error:
            metrics.values[name], metrics.undefined[name] = None, str(error)
    return metrics


def _compute_mean_kappa(ratings: Ratings, pairs: list[_AnnotatorPair]) -> float:
    """Return the mean of Cohen's κ over those of `pairs` for which it is defined."""
    kappas, last_error = [], UndefinedMetricError(NO_COMMON_ITEMS_REASON)
    for pair in pairs:
        if count_comparable_items(pair_ratings := _select_pair(pair, ratings)):
            try:
                kappas.append(compute_cohen_kappa(pair_ratings))
            except UndefinedMetricError as error:
                last_error = error
    if not kappas:
        raise last_error
    return sum(kappas) / len(kappas)


def _compute_f1(
    pattern_counts: _PatternCounts, pairs: list[_AnnotatorPair], get_match_mask: Callable[[MatchPattern], int]
) -> float:
    """Return the pooled fraction of an annotator's items that the other one matches, on documents both finished."""
    item_count = match_count = 0
    for pattern, count in pattern_counts.items():
        for annotator, reference in (ordered_pair for pair in pairs for ordered_pair in (pair, pair[::-1])):
            if pattern.annotated_by >> annotator & 1 and pattern.finished_by >> reference & 1:
                item_count += count
                match_count += count * (get_match_mask(pattern) >> reference & 1)
    if not item_count:
        raise UndefinedMetricError("no text that two annotators finished has an annotation")
    return match_count / item_count
