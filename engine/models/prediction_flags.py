"""The rows of a prediction table, and the flags in their `remark` column."""

from typing import Any

from msgspec import Struct

OUT_OF_FOLD = "out of fold"
TRAINED_ON = "trained on"
OUT_OF_DOMAIN = "unlike the training texts"
EMPTY = "empty"

FLAG_DESCRIPTIONS = {
    OUT_OF_FOLD: "a training text, predicted by a model that had not seen it",
    TRAINED_ON: "the model has seen this text's labels, so the prediction is too good",
    OUT_OF_DOMAIN: "few of its words are known, so do not rely on the prediction",
}


class PredictionRow(Struct, frozen=True):
    """A prediction and its input's columns. Both map CSV column names to plain values, so reading needs no numpy."""

    prediction: dict[str, Any]
    metadata: dict[str, Any]
    """The input's other columns. A name that the model's columns include has the prefix `input_`."""
    is_mismatch: bool
    """Whether the gold labels contradict the prediction; for a score, whether it lies outside the interval."""

    @property
    def is_missed_entity(self) -> bool:
        """Whether the row is a gold entity without a prediction. The CSV omits these rows."""
        return self.prediction["prediction"] is None
