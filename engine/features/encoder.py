"""Embedding features from a pretrained transformer."""

from typing import Any

import numpy as np

from ..analysis import Analysis
from ..analysis.embeddings.model_hub import ENCODERS
from ..analysis.embeddings.onnx_encoder import Encoder, find_encoder, load_encoder
from ..analysis.embeddings.pretrained_models import find_transformer, get_text_prefix, load_transformer
from ..analysis.embeddings.transformer_encoder import TransformerEncoder
from ..analysis.tokenizer import Tokens
from ..domain import NULL_PROGRESS, Progress
from ..utils.ragged import get_group_indices, sum_groups, take_groups
from .base import FeatureType, feature_type, setting
from .batch import AnalyzedBatch
from .embedding import allocate_vectors

_TEXTS_PER_CHUNK = 1000  # Bounds the memory of the clause vectors.
_MAX_DIMENSION = 100_000  # Far above any real encoder's. An untrusted model file can declare any `width_`.


@feature_type("encoder")
class EncoderVectors(FeatureType):
    title, family, relative_cost = "Pretrained encoder", "Content", 300
    description = "The mean of the clauses' vectors, in which words of similar meaning lie close together."

    model: str = setting(default="english", title="Encoder (english, multilingual, a hub id or a directory)")
    folder: str = setting(default="", title="Or a folder with an ONNX encoder")

    identity_: str = ""
    """The `checksum` of the encoder used in training."""
    width_: int = 0
    """Its `dimension`."""

    @property
    def checksum(self) -> str:
        return self.identity_

    def get_model_name(self) -> str:
        return self.folder or self.model

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        encoder = self._load_encoder(instances.progress.create_subrange(0, 0))
        self.identity_, self.width_ = encoder.checksum, encoder.dimension

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        encoder = self._find_encoder()
        vectors, is_encoded = instances.compute_cached(_allocate_clause_means, encoder)
        pending_rows = np.unique(instances.rows[~is_encoded[instances.rows]])
        pending_count = len(pending_rows)
        for start in range(0, pending_count, _TEXTS_PER_CHUNK):
            rows = pending_rows[start : start + _TEXTS_PER_CHUNK]
            progress = instances.progress.create_subrange(start / pending_count, (start + len(rows)) / pending_count)
            vectors[rows] = _compute_mean_clause_vectors(encoder, instances.analysis, rows, progress)
            is_encoded[rows] = True
        return np.take(vectors, instances.rows, axis=0)

    def encode_tokens(self, tokens: Tokens, progress: Progress = NULL_PROGRESS) -> np.ndarray:
        """Return a vector for each of `tokens`, for sequence tagging."""
        return self._find_encoder().encode_tokens(tokens, progress)

    def names(self) -> list[str]:
        return [f"encoder dimension {index + 1}" for index in range(min(self.width_, _MAX_DIMENSION))]

    @property
    def columns_comparable(self) -> bool:
        return True

    @property
    def _uses_onnx_file(self) -> bool:
        return bool(self.folder) or self.model in ENCODERS

    def _load_encoder(self, progress: Progress) -> Encoder | TransformerEncoder:
        if not self._uses_onnx_file:
            return TransformerEncoder(load_transformer(self.model, progress), get_text_prefix(self.model))
        return load_encoder(self.model, self.folder, progress)

    def _find_encoder(self) -> Encoder | TransformerEncoder:
        if not self._uses_onnx_file:
            return TransformerEncoder(find_transformer(self.model, self.identity_), get_text_prefix(self.model))
        return find_encoder(self.identity_, None if self.folder else ENCODERS[self.model])


def _allocate_clause_means(
    instances: AnalyzedBatch, encoder: Encoder | TransformerEncoder
) -> tuple[np.ndarray, np.ndarray]:
    """Call `allocate_vectors` under another cache key than that of the feature type `embedding`."""
    return allocate_vectors(instances, encoder)


def _compute_mean_clause_vectors(
    encoder: Encoder | TransformerEncoder, analysis: Analysis, rows: np.ndarray, progress: Progress
) -> np.ndarray:
    """Return the mean clause vector of each of `rows`, normalized because its norm decreases with the clause count."""
    clause_indices, indptr = take_groups(analysis.clauses.indptr, rows)
    starts, ends = (offsets[clause_indices].tolist() for offsets in analysis.clause_offsets)
    clause_ranges = zip(rows[get_group_indices(indptr)].tolist(), starts, ends, strict=True)
    clause_texts = [analysis.texts[row][start:end] for row, start, end in clause_ranges]
    sums = sum_groups(encoder.encode_texts(clause_texts, progress), indptr)
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9))
