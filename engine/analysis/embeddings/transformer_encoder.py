"""An adapter that lets the feature type `encoder` use any `Transformer`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...domain import NULL_PROGRESS, Progress
from ..tokenizer import Tokens
from .transformer import Transformer

_MIN_NORM = 1e-6


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / norms.clip(_MIN_NORM))


@dataclass(frozen=True)
class TransformerEncoder:
    """The interface of `onnx_encoder.Encoder` for `transformer`, which reads each text after `prefix`."""

    transformer: Transformer
    prefix: str

    @property
    def checksum(self) -> str:
        return self.transformer.checkpoint.checksum

    @property
    def dimension(self) -> int:
        return self.transformer.config.hidden_size

    def encode_texts(self, texts: Sequence[str], progress: Progress = NULL_PROGRESS) -> np.ndarray:
        """Return a unit vector per text."""
        return normalize_rows(self.transformer.encode_texts([self.prefix + text for text in texts], progress).vectors)

    def encode_tokens(self, tokens: Tokens, progress: Progress = NULL_PROGRESS) -> np.ndarray:
        """Return the last hidden state of each token."""
        last_layer = self.transformer.config.num_hidden_layers
        return self.transformer.encode_tokens(tokens, [last_layer], progress).vectors.astype(np.float32)
