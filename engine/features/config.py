"""The configuration of a feature type in a recipe."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..domain import SoftmarginError

if TYPE_CHECKING:
    from .base import FeatureType

_MAX_WEIGHT = 1000


class Feature(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One entry of a recipe's `features`.

    Args:
        type: The name of a feature type: a key of `FEATURE_TYPES`, such as "token_bigrams".
        parameters: Values of that type's parameters by name. Omitted parameters keep their defaults.
        weight: The root mean square norm of the type's columns, relative to the other entries. It must be greater than
            0 and at most 1,000.
        part: The input of the type: the instance's "text", a clause's "previous" or "next" clause, or a relation's
            "source", "target" or the text "between" them.
    """

    type: str
    parameters: dict[str, Any] = {}
    weight: float = 1.0
    part: str = "text"

    @property
    def title(self) -> str:
        """The title of the feature type, prefixed with `part` unless that is "text"."""
        return prefix_with_part(self.part, self.build().title)

    def build(self) -> FeatureType:
        """Return an unfitted instance of the feature type with `parameters` set.

        Raises:
            SoftmarginError: If `type`, `weight` or one of `parameters` is invalid.
        """
        from .registry import FEATURE_TYPES

        if self.type not in FEATURE_TYPES:
            raise SoftmarginError(f"There is no feature type “{self.type}”; choose from {', '.join(FEATURE_TYPES)}.")
        if not 0 < self.weight <= _MAX_WEIGHT:
            raise SoftmarginError(
                f"The weight of {self.type} must be above 0 and at most {_MAX_WEIGHT:,}, got {self.weight}."
            )
        extractor = FEATURE_TYPES[self.type]().set_params(**self.parameters)
        extractor.validate()
        return extractor


def prefix_with_part(part: str, name: str) -> str:
    return name if part == "text" else f"{part}: {name}"
