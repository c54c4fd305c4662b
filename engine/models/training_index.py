"""Identification of a model's training texts by digests and MinHash signatures, without storing the texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..datasets.dataset import Dataset
from ..datasets.duplicates import BIN_COUNT, compute_signatures, deduplicate_signatures, find_near_duplicates
from ..datasets.instances import Instance
from ..serialization.registry import serializable
from .fingerprint import compute_text_digests
from .predictions import Predictions


@serializable("memory", digests="trained", has_out_of_fold="held_out", text_indices="rows")
@dataclass(frozen=True)
class TrainingTextIndex:
    digests: np.ndarray
    """The sorted digests of the distinct training texts."""
    has_out_of_fold: np.ndarray
    """For each entry of `digests`, whether its text has out-of-fold predictions."""
    text_indices: np.ndarray
    """For each row of the out-of-fold predictions, the index of its text in `digests`."""
    signatures: np.ndarray = field(default_factory=lambda: compute_signatures([]))
    """The distinct signatures of the training texts, in lexicographic order. Format 1 models have none."""

    def __post_init__(self) -> None:
        if self.signatures.dtype != np.uint8 or self.signatures.shape[1:] != (BIN_COUNT,):
            raise ValueError(f"signatures must be a uint8 array with {BIN_COUNT} columns.")

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, held_out: Sequence[Instance], out_of_fold: Predictions
    ) -> TrainingTextIndex:
        """Index the training texts of `dataset`. `out_of_fold` has the predictions for the `held_out` instances."""
        documents = list({id(instance.document): instance.document for instance in dataset.train}.values())
        digests, inverse = np.unique(compute_text_digests(document.text for document in documents), return_inverse=True)
        indices_by_id = dict(zip((document.id for document in documents), inverse.tolist(), strict=True))
        held_out_indices = [indices_by_id[instance.document.id] for instance in held_out]
        text_indices = np.array([indices_by_id[document_id] for document_id in out_of_fold.document_ids], np.int32)
        signatures, _ = deduplicate_signatures(dataset.signature_cache.get_signatures(documents))
        return cls(digests, np.isin(np.arange(len(digests)), held_out_indices), text_indices, signatures)

    def find_seen_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a mask of the `texts` that are training texts or near-duplicates of one."""
        is_seen = find_near_duplicates(compute_signatures(texts), self.signatures)
        is_seen[self.find_text_indices(texts) >= 0] = True
        return is_seen

    def find_text_indices(self, texts: Sequence[str]) -> np.ndarray:
        """Return the index in `digests` of each of `texts`, or -1 if it is not a training text."""
        digests = compute_text_digests(texts)
        indices = np.searchsorted(self.digests, digests)
        return np.where(np.searchsorted(self.digests, digests, side="right") > indices, indices, -1)
