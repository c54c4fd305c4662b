"""Fitting the sequence tagger, and tuning C and the bias of the O tag on held-out texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...analysis import Analysis
from ...analysis.token_chunks import TOKENS_PER_CHUNK
from ...analysis.window_classifier import DISABLED_CLASS_BIAS, WindowModel
from ...analysis.window_features import WindowFeatureExtractor, WindowVocabulary
from ...domain import NULL_PROGRESS, AnnotationSet, Progress, SoftmarginError
from ...domain.languages import ENGLISH
from ...utils.ragged import Segments, concatenate_ranges, sizes_to_indptr, take_groups
from .decoding import INSIDE, LAST, TokenSpans, decode_spans, group_contiguous_tokens, list_tag_names
from .prior import TagPrior, scale_by_agreement
from .structured_svm import TrainingSequences, fit_structured_svm
from .tagger import PredictedSpans, SequenceTagger, build_tag_similarity_matrix
from .targets import TokenTargets
from .vectorizer import CenteredMatrix, TokenVectors

TOKEN_BUDGET, QUICK_TOKEN_BUDGET = 1_000_000, 200_000
"""The number of tokens that a fit processes over all epochs. It sets the epoch count, within `_EPOCH_COUNT_RANGE`."""

_TEMPLATES = [
    *("spelling@0", "dictionary_entry@-1", "dictionary_entry@1", "place@1"),
    *(f"word@{offset}" for offset in range(-4, 5)),
    *(f"{attribute}@{offset}" for attribute in ("shape", "tag") for offset in range(-2, 3)),
    *(f"first_{length}@0" for length in (2, 3, 4, 5, 6)),
    *(f"last_{length}@0" for length in (2, 3, 4)),
    *(f"{attribute}@{offset}" for attribute in ("first_3", "first_4", "last_3") for offset in (-1, 1)),
    *(f"word@{offset} word@{offset + 1}" for offset in (-2, -1, 0, 1)),
    *("word@-1 word@1", "word@-1 shape@0", "shape@0 word@1", "word@-1 tag@0", "tag@-1 word@0", "word@0 tag@1"),
    *("tag@-1 tag@0", "tag@0 tag@1", "shape@-1 shape@0 shape@1", "place@0 shape@0", "dictionary_entry@0 shape@0"),
]
_MULTILINGUAL_TEMPLATES = [template for template in _TEMPLATES if not re.search(r"\b(tag|dictionary_entry)@", template)]
"""The templates that do not depend on the English part-of-speech tagger or the English lexicon."""
_DEFAULT_COSTS = (0.05, 0.12)
_DEFAULT_BIASES = (0.0, -0.1, 0.1, -0.2, 0.2, -0.3, 0.3, -0.4, 0.4, -0.5, -0.6, -0.7, -0.8)
_DEFAULT_CALIBRATION = (2.5, -0.3)
_SMOOTHING_BANDWIDTH = 0.15
_EPOCH_COUNT_RANGE = (3, 25)
_PRUNING_TOKEN_COUNT = 50_000  # Above this many tokens, features that occur once are dropped to save memory.
_MAX_WEIGHT_COUNT = 40_000_000
_MAX_LABEL_COUNT = 250
_MAX_SEQUENCE_LENGTH = 60
_MIN_WEIGHT = 0.003
_NO_PRIOR = TagPrior()


@dataclass(frozen=True)
class TaggerFitResult:
    tagger: SequenceTagger
    cost: float
    bias: float
    """The value added to the score of O. A negative bias increases recall."""
    trials: list[tuple[float, float, float]]
    """The cost, the bias and the exact-span F1 of each evaluated combination."""
    held_out_spans: PredictedSpans
    """The predictions for the held-out texts, by the tagger that was fitted without them."""
    overlap_count: int
    """The number of spans that were dropped because they overlap a longer one."""
    misaligned_count: int
    """The number of spans that do not start and end at token boundaries."""


def fit_tagger(
    analysis: Analysis,
    annotation_sets: Sequence[AnnotationSet],
    held_out: np.ndarray | None = None,
    *,
    costs: Sequence[float] | None = None,
    biases: Sequence[float] | None = None,
    vectors: TokenVectors | None = None,
    centered_column_count: int = 0,
    prior: TagPrior = _NO_PRIOR,
    weights: np.ndarray | None = None,
    refit: bool = True,
    token_budget: int = TOKEN_BUDGET,
    seed: int = 0,
    progress: Progress = NULL_PROGRESS,
) -> TaggerFitResult:
    """Fit a tagger on `analysis` and `annotation_sets`, which has one entry per text.

    `vectors` and `weights` have one row per token. The texts in the mask `held_out` select among `costs` and `biases`;
    if there are none, the first of each is used. With `refit`, the final tagger is also trained on the held-out texts.
    The weights are regularized toward those of `prior`, which needs no texts. The optimizer sees the first
    `centered_column_count` columns of `vectors` centered.
    """
    targets = TokenTargets.from_annotations(analysis.tokens, annotation_sets, prior.labels)
    if len(targets.labels) > _MAX_LABEL_COUNT:
        raise SoftmarginError(
            f"There are {len(targets.labels):,} entity types; merge them to at most {_MAX_LABEL_COUNT}."
        )
    trainer = _Trainer(analysis, targets, vectors, centered_column_count, prior, weights, token_budget, seed)
    costs, biases = costs or _DEFAULT_COSTS, biases or _DEFAULT_BIASES
    all_texts = np.ones(len(analysis), bool)
    span_counts = targets.overlap_count, targets.misaligned_count
    if held_out is None or not held_out.any():
        cost, bias = costs[0], biases[0]
        (tagger,) = trainer.fit(all_texts, [cost], progress)
        empty_spans = PredictedSpans(*np.zeros((5, 0), np.int64))
        return TaggerFitResult(_replace_outside_bias(tagger, bias), cost, bias, [], empty_spans, *span_counts)

    tuning_fraction = len(costs) / (len(costs) + refit)
    validation_set = _ValidationSet(analysis, targets, vectors, np.flatnonzero(held_out))
    taggers = trainer.fit(~held_out, costs, progress.create_subrange(0, tuning_fraction))
    f1_scores = np.array([validation_set.compute_f1_scores(tagger, biases) for tagger in taggers])
    cost_index, bias = _select_best_smoothed(f1_scores, biases)
    tagger = _replace_outside_bias(taggers[cost_index], bias)
    held_out_spans = validation_set.predict_spans(tagger)
    if refit:
        (refitted_tagger,) = trainer.fit(all_texts, [costs[cost_index]], progress.create_subrange(tuning_fraction, 1))
        tagger = _replace_outside_bias(refitted_tagger, bias)
    trials = sorted((costs[row], biases[column], float(score)) for (row, column), score in np.ndenumerate(f1_scores))
    return TaggerFitResult(tagger, costs[cost_index], bias, trials, held_out_spans, *span_counts)


def _replace_outside_bias(tagger: SequenceTagger, bias: float) -> SequenceTagger:
    """Return a copy of `tagger` whose O tag has `bias`."""
    biases = np.append(np.float32(bias), tagger.model.bias[1:])
    return replace(tagger, model=replace(tagger.model, bias=biases))


def _select_best_smoothed(scores: np.ndarray, biases: Sequence[float]) -> tuple[int, float]:
    """Return the row and the bias of the maximum of `scores`, after Gaussian smoothing along `biases`.

    On a small validation set, an isolated peak is likely to be noise.
    """
    kernel = np.exp(-((np.subtract.outer(biases, biases) / _SMOOTHING_BANDWIDTH) ** 2) / 2)
    smoothed_scores = (scores @ kernel / kernel.sum(axis=0)).round(6)
    row, column = np.unravel_index(smoothed_scores.argmax(), smoothed_scores.shape)
    return int(row), biases[column]


class _ValidationSet:
    """The held-out texts at `text_indices`. Spans whose correctness the annotations do not determine are not scored."""

    def __init__(
        self, analysis: Analysis, targets: TokenTargets, vectors: TokenVectors | None, text_indices: np.ndarray
    ) -> None:
        self._text_indices, self._analysis, self._targets = text_indices, analysis.select_texts(text_indices), targets
        self._token_indices, _ = take_groups(analysis.indptr, text_indices)
        self._vectors = vectors
        self._text_by_token = analysis.tokens.text_indices
        gold_spans = targets.gold_spans
        mask = np.isin(self._text_by_token[gold_spans.starts], text_indices) & self._get_evaluable_mask(gold_spans)
        self._gold_spans = set(zip(*(column[mask].tolist() for column in gold_spans), strict=True))

    def predict_spans(self, tagger: SequenceTagger) -> PredictedSpans:
        spans = tagger.predict_spans(self._analysis, self._iter_vectors())
        return spans._replace(text_indices=self._text_indices[spans.text_indices])

    def compute_f1_scores(self, tagger: SequenceTagger, biases: Sequence[float]) -> list[float]:
        """Return the exact-span F1 of `tagger` for each of `biases`."""
        min_bias = min(biases)
        candidates, gains = _replace_outside_bias(tagger, min_bias).score_candidates(
            self._analysis, self._iter_vectors()
        )
        indptr, f1_scores = group_contiguous_tokens(candidates, self._analysis.indptr), []
        for bias in biases:
            is_correct = self._match_gold(decode_spans(gains - (bias - min_bias), indptr).remap_tokens(candidates))
            f1_scores.append(2 * int(is_correct.sum()) / max(len(is_correct) + len(self._gold_spans), 1))
        return f1_scores

    def _iter_vectors(self) -> Iterator[np.ndarray]:
        if self._vectors is not None:
            for start in range(0, len(self._token_indices), TOKENS_PER_CHUNK):
                yield self._vectors[self._token_indices[start : start + TOKENS_PER_CHUNK]]

    def _match_gold(self, spans: TokenSpans) -> np.ndarray:
        """Return, for each of `spans` that is evaluable, whether it is a gold span."""
        spans = spans.remap_tokens(self._token_indices)
        mask = self._get_evaluable_mask(spans)
        evaluable_spans = zip(*(column[mask].tolist() for column in spans), strict=True)
        return np.array([span in self._gold_spans for span in evaluable_spans], bool)

    def _get_evaluable_mask(self, spans: TokenSpans) -> np.ndarray:
        segments = Segments(spans.starts, spans.ends, np.zeros(0))
        is_supervised = segments.sum_token_values(~self._targets.supervised_mask) == 0
        return np.asarray(
            self._targets.exhaustive_mask[self._text_by_token[spans.starts], spans.labels] & is_supervised
        )


@dataclass(frozen=True)
class _Trainer:
    analysis: Analysis
    targets: TokenTargets
    vectors: TokenVectors | None
    centered_column_count: int
    prior: TagPrior
    token_weights: np.ndarray | None
    token_budget: int
    seed: int

    def fit(self, text_mask: np.ndarray, costs: Sequence[float], progress: Progress) -> list[SequenceTagger]:
        """Fit one tagger per entry of `costs` on the texts in `text_mask`."""
        targets, text_indices = self.targets, self.analysis.tokens.text_indices
        token_mask = targets.supervised_mask & text_mask[text_indices]
        weights = token_mask * np.float32(1 if self.token_weights is None else self.token_weights)
        if not (weights.any() and targets.exhaustive_mask[text_mask].any()):
            if self.prior.labels:
                return [self._build_prior_tagger()] * len(costs)
            raise SoftmarginError("Training needs an entity and a finished text; annotate a text and finish it.")
        token_indices, indptr = self._select_sequences(weights > 0)
        vocabulary = self._fit_vocabulary(token_indices)
        supervised_indices = np.flatnonzero(weights)
        sample = supervised_indices[:: len(supervised_indices) // TOKENS_PER_CHUNK + 1]
        vectors, prior_weights = self.vectors, self.prior.build_weights(targets.labels)
        if vectors is not None and any(self.prior.type_labels):  # Keywords alone are no evidence against other spans.
            prior_weights = scale_by_agreement(prior_weights, vectors[sample], targets.tags[sample])
        if vectors is not None and self.centered_column_count:
            vectors = CenteredMatrix.fit(vectors, sample, self.centered_column_count)
        sequences = TrainingSequences(
            indptr,
            WindowFeatureExtractor(vocabulary, self.analysis).build_feature_table(token_indices),
            len(vocabulary),
            vectors,
            token_indices,
            prior_weights,
            targets.tags[token_indices],
            weights[token_indices],
            targets.exhaustive_mask[text_indices[token_indices]] | (targets.tags[token_indices] > 0)[:, None],
        )
        # A label without negatives would be predicted everywhere.
        has_negatives = targets.exhaustive_mask[text_mask].any(axis=0)
        has_positives = np.isin(range(len(targets.labels)), self._get_label_indices(weights > 0))
        bias = self._build_bias(has_negatives & has_positives)
        epoch_count = int(np.clip(self.token_budget // len(token_indices), *_EPOCH_COUNT_RANGE))
        tag_names, taggers = list_tag_names(targets.labels), []
        for index, cost in enumerate(costs):
            subrange = progress.create_subrange(index / len(costs), (index + 1) / len(costs))
            window_weights, vector_weights = fit_structured_svm(sequences, cost, epoch_count, self.seed, subrange)
            offsets = np.zeros(len(bias))
            if isinstance(vectors, CenteredMatrix) and vector_weights is not None:  # Convert to uncentered weights.
                vector_weights *= vectors.scales[:, None]
                offsets = vectors.mean @ vector_weights @ build_tag_similarity_matrix(len(targets.labels))
            tag_bias = bias - offsets + offsets[0]  # Only differences from O matter, whose bias is tuned later.
            model = WindowModel.from_dense_weights(vocabulary, tag_names, window_weights, tag_bias, _MIN_WEIGHT)
            taggers.append(self._build_tagger(model, vector_weights, prior_weights))
        return taggers

    def _build_bias(self, is_learned: np.ndarray) -> np.ndarray:
        """Return the bias of each tag, which disables the labels that neither are learned nor have a prior."""
        is_enabled = is_learned | np.isin(self.targets.labels, self.prior.labels)
        return np.append([0], np.tile(np.where(is_enabled, 0, DISABLED_CLASS_BIAS), 4))

    def _build_prior_tagger(self) -> SequenceTagger:
        assert self.vectors is not None, "A prior requires vectors."
        tag_names, bias = list_tag_names(self.targets.labels), self._build_bias(np.array(False))
        vocabulary = WindowVocabulary.fit(self.analysis, ["word@0"], np.zeros(0, np.int64), 1)
        model = WindowModel.from_dense_weights(vocabulary, tag_names, np.zeros((0, len(bias))), bias, _MIN_WEIGHT)
        vector_weights = np.zeros((self.vectors.shape[1], len(bias)), np.float32)
        return self._build_tagger(model, vector_weights, self.prior.build_weights(self.targets.labels))

    def _build_tagger(
        self, model: WindowModel, vector_weights: np.ndarray | None, prior_weights: np.ndarray
    ) -> SequenceTagger:
        """Add `prior_weights` to `vector_weights`, which the tagger multiplies by the tag similarity matrix."""
        labels = self.targets.labels
        if vector_weights is not None and len(prior_weights):
            similarities = build_tag_similarity_matrix(len(labels))
            vector_weights[-len(prior_weights) :] += np.linalg.solve(similarities, prior_weights.T).T
        return SequenceTagger(labels, model, vector_weights, _DEFAULT_CALIBRATION)

    def _fit_vocabulary(self, token_indices: np.ndarray) -> WindowVocabulary:
        """Fit the vocabulary, doubling its `min_count` until there are at most `_MAX_WEIGHT_COUNT` weights."""
        min_count = 1 + (len(token_indices) > _PRUNING_TOKEN_COUNT)
        max_size = _MAX_WEIGHT_COUNT // len(list_tag_names(self.targets.labels))
        templates = _TEMPLATES if self.analysis.components.language == ENGLISH else _MULTILINGUAL_TEMPLATES
        while len(vocabulary := WindowVocabulary.fit(self.analysis, templates, token_indices, min_count)) > max_size:
            min_count *= 2
        return vocabulary

    def _get_label_indices(self, token_mask: np.ndarray) -> np.ndarray:
        tags = self.targets.tags[token_mask]
        return np.asarray((tags[tags > 0] - 1) % len(self.targets.labels))

    def _select_sequences(self, token_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the token indices and the indptr of the sentences that contain a token of `token_mask`.

        Sentences are split every `_MAX_SEQUENCE_LENGTH` tokens, except within a span.
        """
        sentences = self.analysis.sentences
        start_mask = concatenate_ranges(np.zeros(len(sentences), np.int64), sentences.sizes) % _MAX_SEQUENCE_LENGTH == 0
        start_mask &= ~np.isin((self.targets.tags - 1) // len(self.targets.labels), (INSIDE, LAST))
        sequences = Segments.from_start_mask(start_mask, self.analysis.indptr)
        keep_mask = sequences.sum_token_values(token_mask) > 0
        lengths = sequences.sizes[keep_mask]
        return concatenate_ranges(sequences.starts[keep_mask], lengths), sizes_to_indptr(lengths)
