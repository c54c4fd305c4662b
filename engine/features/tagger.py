"""The hidden states and the predicted entity tags of a pretrained transformer, per token."""

from dataclasses import field
from typing import Any

import numpy as np

from ..analysis.embeddings.pretrained_models import ModelRole
from ..analysis.embeddings.transformer_encoder import normalize_rows
from ..analysis.token_chunks import iter_sentence_chunks
from ..analysis.tokenizer import Tokens
from ..domain import NULL_PROGRESS, Progress
from .base import feature_type
from .batch import AnalyzedBatch
from .embedding import TransformerFeatureType

_MAX_DIMENSION = 100_000  # An untrusted model file can declare any `width_`.
_START_PREFIXES, _CONTINUATION_PREFIXES = ("B-", "S-", "U-"), ("I-", "E-", "L-")


@feature_type("tagger")
class PretrainedTagger(TransformerFeatureType):
    """The sequence tagger reads `encode_tokens`; other learners read its mean over each instance."""

    title, family, relative_cost = "Pretrained tagger", "Content", 1000
    description = "A pretrained transformer's vectors of the words, and the entity types that it predicts for them."
    model_role = ModelRole.TAGGING

    width_: int = 0
    """The number of hidden state columns."""
    entity_types_: list[str] = field(default_factory=list)
    """The types that the model predicts; empty if it has no token classification head."""

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        config = self.load_model(instances.progress.create_subrange(0, 0)).config
        tag_names = config.class_names if config.classifies_tokens else []
        self.width_ = 2 * config.hidden_size
        self.entity_types_ = sorted(set(map(_get_entity_type, tag_names)) - {"O"})

    def values(self, instances: AnalyzedBatch) -> np.ndarray:
        tokens = instances.analysis.tokens.select_texts(instances.rows)
        sums = np.zeros((len(instances.rows), len(self.names())), np.float32)
        for token_range, chunk, progress in iter_sentence_chunks(tokens, instances.progress):
            np.add.at(sums, tokens.text_indices[token_range], self.encode_tokens(chunk, progress))
        return normalize_rows(sums)

    def encode_tokens(self, tokens: Tokens, progress: Progress = NULL_PROGRESS) -> np.ndarray:
        """Return each token's hidden states as a unit vector, followed by the probabilities of the model's tags."""
        transformer = self.find_model()
        layer_count = transformer.config.num_hidden_layers
        states, logits = transformer.encode_tokens(tokens, (round(layer_count * 2 / 3), layer_count), progress)
        vectors = normalize_rows(states.astype(np.float32))
        if not self.entity_types_:
            return vectors
        probabilities = self._compute_tag_probabilities(logits, transformer.config.class_names, tokens.sentences.starts)
        return np.hstack([vectors, probabilities], dtype=np.float32)

    def names(self) -> list[str]:
        state_names = [f"tagger dimension {index + 1}" for index in range(min(self.width_, _MAX_DIMENSION))]
        if not self.entity_types_:
            return state_names
        tags = ["O", *(f"{prefix}-{name}" for prefix in "BILU" for name in self.entity_types_)]
        return state_names + [f"pretrained tag {tag}" for tag in tags]

    @property
    def columns_comparable(self) -> bool:
        return True

    def _compute_tag_probabilities(
        self, logits: np.ndarray, tag_names: list[str], sentence_starts: np.ndarray
    ) -> np.ndarray:
        """Convert `logits` of any tagging scheme to BILOU probabilities, treating adjacent tokens as independent."""
        probabilities = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float32)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        type_mask = np.array([[_get_entity_type(tag) == name for name in self.entity_types_] for tag in tag_names])
        type_probabilities = probabilities @ type_mask
        in_entity = type_probabilities.sum(axis=1)
        continues = probabilities @ np.array([tag != "O" and not tag.startswith(_START_PREFIXES) for tag in tag_names])
        continues[sentence_starts] = 0
        # Given that a token is in an entity, the probabilities that the previous and the next token are in it too.
        left, right = continues / in_entity.clip(1e-6) * np.roll(in_entity, 1), np.roll(continues, -1)
        prefix_probabilities = (1 - left) * right, left * right, left * (1 - right), (1 - left) * (1 - right)
        columns = [type_probabilities * values[:, None] for values in prefix_probabilities]
        return np.column_stack([1 - in_entity, *columns])


def _get_entity_type(tag: str) -> str:
    return tag[2:] if tag.startswith(_START_PREFIXES + _CONTINUATION_PREFIXES) else tag
