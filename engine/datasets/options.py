"""The options that convert a corpus to a dataset."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from ..domain import SPAN_LAYERS, Layer, Scale, SoftmarginError


class Negatives(StrEnum):
    """The strategy that selects negative instances for entity recognition."""

    TOKENS = "every token"
    NOUN_PHRASES = "noun phrases"
    CONTENT_WORDS = "content words"
    ENTITIES = "other entities"  # Entities whose labels the mapping ignores.


class Balancing(StrEnum):
    """The method that compensates for unequal class frequencies in the training instances."""

    AUTO = "auto"  # Class weights if a class is rare.
    NONE = "none"
    UNDERSAMPLE = "undersample"
    OVERSAMPLE = "oversample"
    WEIGHTS = "weights"


class Range(Struct, frozen=True, forbid_unknown_fields=True):
    """Maps the scores from `low` to `high`, both inclusive, to the class `label`; None excludes them."""

    low: float
    high: float
    label: str | None


class Rescale(Struct, frozen=True, forbid_unknown_fields=True):
    """Declares that texts whose metadata `column` equals `value` use `scale`; without `column`, all texts do."""

    scale: Scale
    column: str = ""
    value: str = ""


class Mapping(Struct, frozen=True, forbid_unknown_fields=True):
    """The conversion of annotations to targets, applied in the order of the fields."""

    rescale: tuple[Rescale, ...] = ()
    scale: Scale | None = None
    """The scale to which all scores are converted; None selects the project's."""
    ranges: tuple[Range, ...] = ()
    """Replaces the default classes of `polarity` and `stars`. The first match applies; other scores are excluded."""
    names: dict[str, str | None] = {}
    """New class names by old name. Classes with the same new name are merged, and None excludes a class."""


class DatasetOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of a recipe that determine its instances, splits and balancing."""

    mapping: Mapping = Mapping()
    balancing: Balancing = Balancing.AUTO
    negatives: Negatives = Negatives.TOKENS
    negative_ratio: Annotated[float, Meta(gt=0)] | None = None
    """The maximum number of negatives per positive; None keeps all."""
    between: Layer | None = None
    """The span layer whose relations are learned; None selects the one with more relations."""
    validation_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    """The fraction of training texts used for validation if the corpus has none. With 0, tuning uses the folds."""
    folds: Annotated[int, Meta(ge=2, le=20)] | None = None
    """The number of folds; None selects five, or three for a large dataset."""
    grouped: bool = True
    """Whether the texts of a group stay in one split and one fold. Folds are stratified in both cases."""
    multilabel: bool = False
    """Whether a text may get several categories even if no annotated text has several or none."""

    def __post_init__(self) -> None:
        if self.between not in (None, *SPAN_LAYERS):
            raise SoftmarginError(f"between must be one of {', '.join(SPAN_LAYERS)}, got {self.between}.")
