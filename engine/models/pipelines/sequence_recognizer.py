"""Entity recognition with a sequence tagger."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs

from ...analysis import Analysis
from ...analysis.hashing import resolve_names
from ...analysis.tokenizer import Tokens
from ...datasets.dataset import Dataset
from ...datasets.instances import Instance
from ...datasets.targets import TargetExtractor
from ...estimators.base import MISSING_INDEX, Matrix
from ...estimators.sequence.decoding import TokenSpans, list_tag_names
from ...estimators.sequence.keywords import KeywordMatcher
from ...estimators.sequence.tagger import PredictedSpans, SequenceTagger
from ...estimators.sequence.targets import TokenTargets
from ...estimators.sequence.token_features import TokenFeatures
from ...estimators.sequence.vectorizer import TokenVectorizer
from ...features.base import Occurrences
from ...features.encoder import EncoderVectors
from ...features.tagger import PretrainedTagger
from ...serialization.registry import serializable
from ...utils.ragged import factorize, get_group_indices
from ..class_renamer import ClassRenamer, Renames
from ..span_calibration import SpanCalibration, compose_calibrations
from ..span_predictions import reindex_labels
from ..support_vectors import MAX_SUPPORT_VECTOR_MARGIN
from .base import DocumentPrediction, FeatureMatch, FeatureValues, FeatureWeights, TrainingMargins
from .entity_recognizer import EntityRecognizer

_TAG_PREFIX_TITLES = {"B": "first word", "I": "inner word", "L": "last word", "U": "only word"}


@serializable("sequence finder", analyzers="analysers", out_of_domain_detector="familiarity", tagger="labeller")
@dataclass(frozen=True)
class SequenceRecognizer(EntityRecognizer):
    """Assigns a BILOU tag to every token. Its outputs are the tags."""

    tagger: SequenceTagger
    encoder: EncoderVectors | None
    pretrained_tagger: PretrainedTagger | None = None
    keyword_matcher: KeywordMatcher | None = None

    @property
    def vectorizer(self) -> TokenVectorizer:
        return TokenVectorizer(self.encoder, self.pretrained_tagger, self.keyword_matcher)

    @property
    def _features(self) -> TokenFeatures:
        return TokenFeatures(self.tagger, self.vectorizer)

    @property
    def required_assets(self) -> tuple[str, ...]:
        encoder_checksums = (self.encoder.identity_,) if self.encoder else ()
        return encoder_checksums + ((self.pretrained_tagger.checksum_,) if self.pretrained_tagger else ())

    def predict_spans(self, instances: Sequence[Instance], analysis: Analysis) -> PredictedSpans:
        spans = self.tagger.predict_spans(analysis, self.vectorizer.iter_chunks(analysis.tokens))
        return reindex_labels(spans, self.tagger.labels, self.classes)

    def append_calibration(self, calibration: SpanCalibration) -> Self:
        composed_calibration = compose_calibrations(self.tagger.calibration, calibration)
        return replace(self, tagger=replace(self.tagger, calibration=composed_calibration))

    def rename_labels(self, renames: Renames, targets: TargetExtractor, entity_renames: Renames) -> Self:
        renamer, tagger = ClassRenamer(self.classes, renames), self.tagger
        partitioned_tags = (tag.partition("-") for tag in tagger.tags)
        tags = [prefix + separator + renamer.get_column_name(label) for prefix, separator, label in partitioned_tags]
        labels = list(map(renamer.get_name, tagger.labels))
        tagger = replace(tagger, labels=labels, model=replace(tagger.model, classes=tags))
        if matcher := self.keyword_matcher:
            matcher = replace(matcher, labels=list(map(renamer.get_column_name, matcher.labels)))
        return replace(self, classes=self._rename_classes(renames), tagger=tagger, keyword_matcher=matcher)

    def get_output_title(self, output_name: str) -> str:
        prefix, _, label = output_name.partition("-")
        return f"{label}, {_TAG_PREFIX_TITLES[prefix]}" if label else "no entity"

    def get_weights(self) -> FeatureWeights:
        features = self._features
        predictor, tags = features.linear_predictor, list(self.tagger.tags)
        return FeatureWeights(features.names, features.group_names, tags, predictor.weights.T, predictor.bias)

    def find_singletons(self, instances: Sequence[Instance]) -> Iterator[tuple[int, str]]:
        analysis = self._analyze_texts(instances)
        return self._features.find_singletons(analysis, np.arange(len(analysis.tokens)))

    def find_feature_matches(self, instances: Sequence[Instance], column: int) -> Iterator[FeatureMatch]:
        analysis = self._analyze_texts(instances)
        tokens = analysis.tokens
        is_column = np.arange(len(self.tagger.model.vocabulary) + self.vectorizer.dimension) == column
        values = self._features.multiply_matrix(analysis, is_column.astype(np.float32))
        for index in np.flatnonzero(values).tolist():
            span = int(tokens.starts[index]), int(tokens.ends[index])
            yield FeatureMatch(
                structs.replace(instances[tokens.text_indices[index]], span=span), float(values[index]), span
            )

    def compute_training_margins(self, dataset: Dataset, instances: Sequence[Instance]) -> TrainingMargins:
        """Return, for each supervised token, the score of its gold tag minus the highest score of another tag."""
        analysis, features, tags = self._analyze_texts(instances), self._features, list(self.tagger.tags)
        tokens = analysis.tokens
        targets = TokenTargets.from_annotations(tokens, [instance.entity_annotation_set for instance in instances])
        tag_indices = [tags.index(name) if name in tags else MISSING_INDEX for name in list_tag_names(targets.labels)]
        gold_tags = np.array(tag_indices)[targets.tags]
        token_indices = np.flatnonzero(targets.supervised_mask & (gold_tags != MISSING_INDEX))
        predictor = features.linear_predictor
        scores = features.multiply_matrix(analysis, predictor.weights)[token_indices] + predictor.bias
        is_gold = np.eye(len(tags), dtype=bool)[gold_tags[token_indices]]
        margins = scores[is_gold] - np.where(is_gold, -np.inf, scores).max(axis=1)
        arrays = tokens.text_indices, gold_tags, tokens.starts, tokens.ends
        token_instances = [
            Instance(instances[text_index].document, tags[tag_index], (start, end))
            for text_index, tag_index, start, end in np.column_stack(arrays)[token_indices].tolist()
        ]
        return TrainingMargins("words", token_instances, margins, margins < MAX_SUPPORT_VECTOR_MARGIN)

    def compute_feature_values(self, targets: TargetExtractor, pairs: Sequence[DocumentPrediction]) -> FeatureValues:
        """Explain, for each token of an entity, the score of its tag minus the score of the outside tag."""
        tagger, features = self.tagger, self._features
        texts, text_indices = factorize([document.text for document, _ in pairs])
        analysis = Analysis(texts, self.analyzers)
        spans = np.array([prediction.span for _, prediction in pairs])
        token_starts, token_ends = analysis.tokens.find_token_ranges(text_indices, *spans.T)
        labels = np.array([list(tagger.labels).index(str(prediction.predicted)) for _, prediction in pairs])
        token_indices, tag_indices = TokenSpans(token_starts, token_ends, labels).encode_tags(len(tagger.labels))
        output_weights = np.eye(len(tagger.tags))[tag_indices]
        output_weights[:, 0] = -1
        matrix = features.build_matrix(analysis, token_indices)
        return FeatureValues(
            features.linear_predictor,
            matrix,
            np.repeat(np.arange(len(pairs)), token_ends - token_starts),
            output_weights,
            _find_occurrences(matrix, features.word_offset_ranges, analysis.tokens, token_indices),
            resolve_names(features.names, features.find_singletons(analysis, token_indices)),
            np.zeros(0),
            [],
        )


def _find_occurrences(
    matrix: Matrix, word_offset_ranges: np.ndarray, tokens: Tokens, token_indices: np.ndarray
) -> Occurrences:
    """Return the text offsets of the word features in `matrix`, which has one row per entry of `token_indices`."""
    rows, offset_ranges = get_group_indices(matrix.indptr), word_offset_ranges[matrix.indices]
    center_tokens = token_indices[rows]
    text_indices = tokens.text_indices[center_tokens]
    first_tokens = np.maximum(center_tokens + offset_ranges[:, 0], tokens.indptr[text_indices])
    last_tokens = np.minimum(center_tokens + offset_ranges[:, 1], tokens.indptr[text_indices + 1] - 1)
    mask = first_tokens <= last_tokens
    starts, ends = tokens.starts[first_tokens[mask]], tokens.ends[last_tokens[mask]]
    return Occurrences(rows[mask], matrix.indices[mask], starts, ends)
