"""The pretrained models that features name in their settings."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from ..domain import SoftmarginError
from .config import Feature


@runtime_checkable
class UsesPretrainedModel(Protocol):
    """A feature type with the setting `model`."""

    @property
    def checksum(self) -> str:
        """The checksum of the model used in training."""

    def get_model_name(self) -> str: ...


def get_model_name(feature: Feature) -> str | None:
    """Return the hub id, directory or key of `ENCODERS` that `feature` loads, or None if it needs no model."""
    extractor = feature.build()
    return extractor.get_model_name() if isinstance(extractor, UsesPretrainedModel) else None


def find_main_model_feature(features: Iterable[Feature]) -> Feature | None:
    """Return the first of `features` that needs a model. The type `encoder` counts only if there is no other."""
    return min(filter(get_model_name, features), key=lambda feature: feature.type == "encoder", default=None)


def replace_main_model(features: tuple[Feature, ...], name: str) -> tuple[Feature, ...]:
    """Return `features` with the model `name` in place of that of `find_main_model_feature`."""
    if not (main_feature := find_main_model_feature(features)):
        raise SoftmarginError(f"The recipe has no feature type that uses the model {name}; choose the preset best.")

    def replace_model(feature: Feature) -> Feature:
        parameters = {key: value for key, value in feature.parameters.items() if key != "folder"}
        return replace(feature, parameters=parameters | {"model": name})

    main_name = get_model_name(main_feature)
    return tuple(replace_model(feature) if get_model_name(feature) == main_name else feature for feature in features)
