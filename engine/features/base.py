"""The base class of feature types, their parameter declarations and their registration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np

from ..domain import SoftmarginError
from ..serialization.registry import serializable
from .batch import AnalyzedBatch

type Matrix = Any
"""A numpy array or a scipy CSR matrix with one row per instance."""


@dataclass(frozen=True)
class ParameterSpec:
    """A parameter of a feature type. `setting` describes the fields."""

    name: str
    default: Any
    title: str
    low: float | None = None
    high: float | None = None
    choices: Sequence[str] = ()

    def validate(self, value: Any) -> None:
        """Raise `SoftmarginError` unless `value` is in the range, one of `choices`, or of the type of `default`."""
        if self.low is not None and self.high is not None:
            is_integer = isinstance(self.default, int)
            allowed_types = (int, np.integer) if is_integer else (int, float, np.number)
            is_valid = isinstance(value, allowed_types) and self.low <= value <= self.high
            constraint = f"{'an integer' if is_integer else 'a number'} from {self.low:,} to {self.high:,}"
        elif self.choices:
            is_valid, constraint = value in self.choices, f"one of {', '.join(self.choices)}"
        else:
            is_valid, constraint = isinstance(value, type(self.default)), f"of type {type(self.default).__name__}"
        if not is_valid:
            raise SoftmarginError(f"{self.name} must be {constraint}, got “{value}”.")


def setting(
    *, default: Any, title: str, low: float | None = None, high: float | None = None, choices: Sequence[str] = ()
) -> Any:
    """Declare a field of a feature type as a parameter, which recipes and the Train page can set.

    Args:
        default: The default value. Without a range or `choices`, any value of the same type is valid. With a range, an
            `int` default restricts the parameter to integers.
        title: The label of the parameter in the window.
        low: The inclusive minimum of a numeric parameter. It applies only together with `high`.
        high: The inclusive maximum of a numeric parameter. It applies only together with `low`.
        choices: The valid values of a string parameter.

    Returns:
        A dataclass field, to assign to an annotated class attribute.
    """
    return field(default=default, metadata={"title": title, "low": low, "high": high, "choices": choices})


class Occurrences(NamedTuple):
    """Parallel arrays with one entry per occurrence of a feature. The offsets are relative to the document."""

    instance_indices: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def concatenate(cls, occurrence_sets: Iterable[Occurrences]) -> Occurrences:
        return cls(*map(np.concatenate, zip([np.zeros(0, int)] * 4, *occurrence_sets, strict=True)))


@dataclass(eq=False, repr=False)
class FeatureType:
    """The base class of feature extractors, which are scikit-learn transformers of texts.

    A subclass is decorated with `feature_type`, and implements `values`, `names` and, if it has fitted state, `learn`.
    Its parameters are the fields declared with `setting`. Its fitted state is in fields whose names end in `_`, which
    are stored in models.

    Attributes:
        name: The name in recipes and model files. `feature_type` sets it.
        title: The label in the window and in reports.
        description: One sentence about the features, shown in the window.
        family: The heading under which the window lists the type.
        english_only: Whether the type depends on English models or lexicons.
        requires_targets: Whether `learn` reads the targets, so that `fit` requires `y`.
        sparse: Whether `values` returns a sparse matrix, which exempts it from the limit on dense columns.
        prescaled: Whether the values are only multiplied by the weight, and not scaled to the training texts.
        relative_cost: The run time relative to counting words. It weights the type in the progress bar.
        fitted_: Whether `fit` has been called.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str] = ""
    family: ClassVar[str] = "Other"
    english_only: ClassVar[bool] = False
    requires_targets: ClassVar[bool] = False
    sparse: ClassVar[bool] = False
    prescaled: ClassVar[bool] = False
    relative_cost: ClassVar[int] = 1

    fitted_: bool = False

    def learn(self, instances: AnalyzedBatch, targets: Any) -> None:
        """Set the fitted fields that `values` and `names` read.

        Args:
            instances: The training instances.
            targets: An array with one class, score or row of class indicators per instance, or `None`.
        """

    def values(self, instances: AnalyzedBatch) -> Matrix:
        """Compute the feature values.

        Args:
            instances: The instances. `instances.texts` are their strings, and `instances.rows` are their indices in
                `instances.analysis`.

        Returns:
            A matrix with one row per instance and one column per entry of `names()`.
        """
        raise NotImplementedError

    def names(self) -> list[str]:
        """Return the name of each column of `values`."""
        raise NotImplementedError

    def find_occurrences(self, instances: AnalyzedBatch) -> Occurrences:
        """Return the offsets of each feature in `instances`. The result is empty unless the features are words."""
        return Occurrences.concatenate([])

    def find_singletons(self, instances: AnalyzedBatch) -> Iterable[tuple[int, str]]:
        """Return the column and the unhashed name of each feature of `instances` that is stored as a hash bucket."""
        return ()

    @property
    def columns_comparable(self) -> bool:
        """Whether the columns already share one scale, so that they must not be standardized individually."""
        return False

    @classmethod
    def get_parameter_specs(cls) -> list[ParameterSpec]:
        """Return the parameters that the class declares with `setting`."""
        return [ParameterSpec(spec.name, spec.default, **spec.metadata) for spec in fields(cls) if spec.metadata]

    def validate(self) -> None:
        """Raise `SoftmarginError` if a parameter has an invalid value."""
        for spec in self.get_parameter_specs():
            spec.validate(getattr(self, spec.name))

    # The scikit-learn estimator API. It is implemented here because importing its base classes takes a second.

    def fit(self, texts: AnalyzedBatch | Iterable[str], y: Any = None) -> Self:
        """Validate the parameters and fit the feature type.

        Args:
            texts: The training texts.
            y: The target of each text. Required if `requires_targets` is set.

        Returns:
            This object.
        """
        self.validate()
        if self.requires_targets and y is None:
            raise SoftmarginError(f"{self.title} is learned from labels; pass them to fit as y.")
        self.learn(AnalyzedBatch.from_texts(texts), None if y is None else np.asarray(y))
        self.fitted_ = True
        return self

    def transform(self, texts: AnalyzedBatch | Iterable[str]) -> Matrix:
        """Return the feature matrix of `texts`, with one row per text. The type must be fitted."""
        if not self.fitted_:
            raise SoftmarginError(f"{self.title} is not fitted yet; call fit first.")
        return self.values(AnalyzedBatch.from_texts(texts))

    def fit_transform(self, texts: AnalyzedBatch | Iterable[str], y: Any = None) -> Matrix:
        """Fit on `texts` and their targets `y`, and return their feature matrix. The texts are analyzed once."""
        instances = AnalyzedBatch.from_texts(texts)
        return self.fit(instances, y).transform(instances)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return `names()` as an array. `input_features` is ignored."""
        return np.array(self.names(), object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameter values by name. `deep` is ignored, because there are no nested estimators."""
        return {spec.name: getattr(self, spec.name) for spec in self.get_parameter_specs()}

    def set_params(self, **parameters: Any) -> Self:
        """Set `parameters` by name and return this object. An unknown name raises `SoftmarginError`."""
        valid_names = self.get_params().keys()
        for name, value in parameters.items():
            if name not in valid_names:
                raise SoftmarginError(
                    f"{self.title} has no parameter “{name}”; valid parameters: {', '.join(valid_names) or 'none'}."
                )
            setattr(self, name, value)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self.fitted_

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=self.requires_targets),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(string=True, two_d_array=False),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"


REGISTERED_TYPES: dict[str, type[FeatureType]] = {}


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field, setting))
def feature_type[F: type[FeatureType]](name: str) -> Callable[[F], F]:
    """Register a subclass of `FeatureType`.

    Args:
        name: The key in `FEATURE_TYPES` and the `type` in recipes. Model files store it, so it must not change.

    Returns:
        A class decorator that makes the class a serializable, keyword-only dataclass and registers it.
    """

    def register_class(cls: F) -> F:
        dataclass(cls, eq=False, repr=False, kw_only=True)
        cls.name = name
        REGISTERED_TYPES[name] = cls
        return serializable(f"feature type {name}")(cls)

    return register_class
