"""Out-of-fold prediction for analysis components that are fitted on the user's clause labels."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from ..serialization.registry import serializable
from ..utils.ragged import take_groups


class _TextBatch(Protocol):
    @property
    def texts(self) -> Sequence[str]: ...

    def select_texts(self, text_indices: np.ndarray, /) -> Self: ...


def hash_text(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


@serializable("own model", fold_models="stand_ins", fold_by_text_hash="folds")
@dataclass(frozen=True, eq=False)
class CrossFittedModel:
    """An analysis component trained on the user's labels, with one additional model per fold.

    A training text is predicted by the entry of `fold_models` that excluded it, and any other text by `model`. This
    prevents label leakage into the features of the downstream model, which would otherwise overweight them.
    """

    model: Any
    fold_models: list[Any]
    """For each fold, the model that was fitted without it."""
    fold_by_text_hash: dict[str, int]
    """The fold index of each training text, keyed by `hash_text`."""

    def __post_init__(self) -> None:
        """Sort `fold_by_text_hash` by key, so that a model file does not record the corpus order."""
        object.__setattr__(self, "fold_by_text_hash", dict(sorted(self.fold_by_text_hash.items())))

    def predict_out_of_fold[B: _TextBatch](
        self, predict: Callable[[Any, B], np.ndarray], batch: B, indptr: np.ndarray
    ) -> np.ndarray:
        """Return `predict(model, batch)`, using for each text a model that was not fitted on it.

        `indptr` groups the rows of the result by text.
        """
        predictions = predict(self.model, batch)
        text_folds = np.array([self.fold_by_text_hash.get(hash_text(text), -1) for text in batch.texts], int)
        for fold_index, fold_model in enumerate(self.fold_models):
            if len(text_indices := np.flatnonzero(text_folds == fold_index)):
                predictions[take_groups(indptr, text_indices)[0]] = predict(
                    fold_model, batch.select_texts(text_indices)
                )
        return predictions
