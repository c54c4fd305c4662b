"""Sentence embeddings of whole texts, and the base class of feature types that run a pretrained transformer."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ..analysis.embeddings.onnx_encoder import Encoder
from ..analysis.embeddings.pretrained_models import (
    ModelRole,
    find_transformer,
    get_default_model_name,
    get_text_prefix,
    load_transformer,
)
from ..analysis.embeddings.transformer import Transformer
from ..analysis.embeddings.transformer_encoder import TransformerEncoder, normalize_rows
from ..domain import NULL_PROGRESS, Progress, SoftmarginError
from ..domain.languages import ENGLISH
from .base import FeatureType, feature_type, setting
from .batch import AnalyzedBatch


@dataclass(eq=False, repr=False, kw_only=True)
class TransformerFeatureType(FeatureType):
    """A subclass sets `model_role`, calls `load_model` in `learn`, and `find_model` in `values`."""

    model_role: ClassVar[ModelRole]

    model: str = setting(default="", title="Model (a hub id or a directory)")

    checksum_: str = ""

    @property
    def checksum(self) -> str:
        return self.checksum_

    def get_model_name(self, language: str = ENGLISH) -> str:
        """Return `model`, or if it is empty, the default for `language`."""
        if name := self.model or get_default_model_name(self.model_role, language):
            return name
        raise SoftmarginError(f"There is no default {self.model_role} model for the language {language}; set model.")

    def load_model(self, progress: Progress = NULL_PROGRESS) -> Transformer:
        """Load the model for training, download it if necessary, and record its checksum."""
        transformer = load_transformer(self.get_model_name(), progress)
        self.checksum_ = transformer.checkpoint.checksum
        return transformer

    def find_model(self) -> Transformer:
        """Return the model that was used in training, without downloading it."""
        return find_transformer(self.get_model_name(), self.checksum_)


@feature_type("embedding")
class TextEmbedding(TransformerFeatureType):
    title, family, relative_cost = "Text embedding", "Content", 300
    description = "A pretrained transformer's vector of the whole text; texts of similar meaning have similar vectors."
    model_role = ModelRole.EMBEDDING

    mean_: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        self.load_model(instances.progress.create_subrange(0, 0))
        self.set_mean(self.encode_instances(instances))

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        return self.center_vectors(self.encode_instances(instances))

    def set_mean(self, vectors: np.ndarray) -> None:
        """Center on the mean of `vectors` from `encode_instances`, which may include those of unlabeled texts."""
        self.mean_ = vectors.sum(axis=0) / np.float32(max(len(vectors), 1))

    def center_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Return the feature values for `vectors` from `encode_instances`."""
        return normalize_rows(vectors - self.mean_)

    def encode_instances(self, instances: AnalyzedBatch) -> np.ndarray:
        """Return the uncentered unit vectors. Each text is encoded once for all subsets of `instances`."""
        encoder = TransformerEncoder(self.find_model(), get_text_prefix(self.get_model_name()))
        vectors, is_encoded = instances.compute_cached(allocate_vectors, encoder)
        rows = np.unique(instances.rows[~is_encoded[instances.rows]])
        texts = instances.analysis.texts
        vectors[rows] = encoder.encode_texts([texts[row] for row in rows.tolist()], instances.progress)
        is_encoded[rows] = True
        return np.take(vectors, instances.rows, axis=0)

    def names(self) -> list[str]:
        return [f"embedding dimension {index + 1}" for index in range(len(self.mean_))]

    @property
    def columns_comparable(self) -> bool:
        return True


def allocate_vectors(instances: AnalyzedBatch, encoder: Encoder | TransformerEncoder) -> tuple[np.ndarray, np.ndarray]:
    """Return a vector buffer and a mask of its computed rows. Encoding is slow, so rows are computed on demand."""
    row_count = len(instances.analysis)
    return np.zeros((row_count, encoder.dimension), np.float32), np.zeros(row_count, bool)
