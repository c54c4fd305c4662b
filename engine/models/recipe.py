"""The training configuration. Importing this module does not import numpy."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ..datasets.options import DatasetOptions
from ..datasets.tasks import get_task
from ..domain import SoftmarginError
from ..domain.languages import validate_language
from ..features import Feature
from ..features.model_settings import get_model_name
from ..formats.core.outputs import RECIPE, check_outputs
from ..serialization.registry import serializable
from ..utils.atomic_write import atomic_write

_MAX_FILE_BYTES = 1_000_000
_MAX_SEED = 2**32 - 1


class SlowTrainingWarning(UserWarning):
    """Issued before fitting, if the learner is slow for the number of training instances."""


class Metric(StrEnum):
    """A metric that hyperparameter tuning can optimize."""

    ACCURACY = "accuracy"
    MACRO_F1 = "macro-F1"
    MICRO_F1 = "micro-F1"
    RMSE = "RMSE"
    MAE = "MAE"

    @property
    def is_error(self) -> bool:
        """Whether lower values are better."""
        return self in (Metric.RMSE, Metric.MAE)


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    """The hyperparameter search of a recipe.

    Args:
        grid: The values to evaluate, by hyperparameter name, such as `{"C": (0.1, 1.0)}`. A single value fixes the
            hyperparameter. An omitted one uses the learner's default values.
        refine: Whether to also evaluate 0.3 and 3 times the best value of the learner's main hyperparameter.
        metric: The metric to optimize. None selects macro-F1 for balanced single-label datasets; otherwise RMSE for
            scores and ordinal learners, accuracy for single labels, and micro-F1 for multiple labels.
    """

    grid: dict[str, tuple[float, ...]] = {}
    refine: bool = True
    metric: Metric | None = None


@serializable("recipe")
class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """All settings that determine the model trained on a corpus. In `Model.recipe`, no field is None.

    Args:
        task: "score", "polarity", "stars", "categories", "clauses", "relations" or "entities".
        preset: "quick", "standard", "best" or "lecture". It supplies `features`, `learner` and `tuning` where they
            are None.
        dataset: The label mapping, balancing, negative sampling and fold count.
        features: The feature types, each with its settings and weight.
        local_sentiment: Whether features use the "predicted" or the "annotated" clause sentiment. The latter implies
            `annotated_only`.
        annotated_only: Whether to use only texts whose clauses are all labeled, so that both values of
            `local_sentiment` are compared on the same texts.
        learner: The name of the learning algorithm, such as "linear_svm".
        tuning: The hyperparameter search.
        seed: The seed for folds, sampling and learners, from 0 to 2**32 - 1.
        language: An ISO 639-1 code or "mixed", which selects the preset's features and the segmentation. None means
            the project's language, or English if `features` is given.
        prior: Whether training starts from pretrained models, label names and keywords, so that it needs few labels
            or none. None means true for the presets "standard" and "best", unless `features` or `learner` is given.
        model: A Hugging Face id or a directory that replaces the main pretrained model of the features. In
            `Model.recipe` it is empty, because the settings of the features name the model.

    Raises:
        SoftmarginError: `task`, `seed` or `language` is invalid.
    """

    task: str
    preset: str = "standard"
    dataset: DatasetOptions = DatasetOptions()
    features: tuple[Feature, ...] | None = None
    local_sentiment: Literal["predicted", "annotated"] = "predicted"
    annotated_only: bool = False
    learner: str | None = None
    tuning: Tuning | None = None
    seed: int = 0
    language: str | None = None
    prior: bool | None = None
    model: str = ""

    def __post_init__(self) -> None:
        get_task(self.task)
        if self.language is not None:
            validate_language(self.language)
        if not 0 <= self.seed <= _MAX_SEED:
            raise SoftmarginError(f"seed must be an integer between 0 and {_MAX_SEED}, got {self.seed!r}.")

    @property
    def needs_clause_labels(self) -> bool:
        """Whether the dataset is restricted to texts whose clauses are all labeled."""
        return self.annotated_only or self.local_sentiment == "annotated"

    @property
    def uses_encoder(self) -> bool:
        """Whether `features` includes a type that runs a pretrained model."""
        return any(map(get_model_name, self.features or ()))

    def to_json(self) -> str:
        """Return the recipe as indented JSON, as in a recipe file."""
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Recipe:
        """Parse a recipe.

        Args:
            text: A JSON object with the fields of this class.

        Returns:
            The recipe, with defaults for the omitted fields.

        Raises:
            SoftmarginError: `text` is not JSON, or has an unknown field or an invalid value.
        """
        try:
            return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise SoftmarginError(
                f"The JSON contains no valid recipe ({error}); correct it or save it again."
            ) from None

    def save(self, path: str | Path) -> None:
        """Write the recipe atomically, as UTF-8 JSON.

        Args:
            path: The output file. An existing recipe file is replaced.

        Raises:
            SoftmarginError: `path` is not writable, or is a file of another type.
        """
        check_outputs([(Path(path), RECIPE)])
        with atomic_write(Path(path)) as temporary_path:
            temporary_path.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Recipe:
        """Read a recipe file.

        Args:
            path: A JSON file, such as one that `save` wrote.

        Returns:
            The recipe, with defaults for the omitted fields.

        Raises:
            SoftmarginError: The file is unreadable or contains no valid recipe.
        """
        try:
            with Path(path).open("rb") as file:
                return cls.from_json(file.read(_MAX_FILE_BYTES).decode("utf-8-sig", "replace"))
        except OSError as error:
            raise SoftmarginError(f"Cannot read the recipe {path} ({error.strerror}); check the path.") from None
