"""The registry of the classes that an archive may contain. Registering a class does not import numpy."""

from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any

CLASSES_BY_TAG: dict[str, type] = {}
TAGS_BY_CLASS: dict[type, str] = {}
_STORED_KEYS_BY_CLASS: dict[type, dict[str, str]] = {}


def serializable[C: type](tag: str, /, **stored_keys: str) -> Callable[[C], C]:
    """Register a dataclass or a Struct under `tag`. The tag and the stored keys are part of the model format.

    A dataclass field is stored under its attribute name, unless `stored_keys` maps that name to another key. A Struct
    declares such keys with `msgspec.field(name=...)`.
    """

    def register_class(cls: C) -> C:
        CLASSES_BY_TAG[tag], TAGS_BY_CLASS[cls], _STORED_KEYS_BY_CLASS[cls] = cls, tag, stored_keys
        if hasattr(cls, "__dataclass_fields__"):
            cls.__getstate__ = _get_pickle_state  # type: ignore[assignment, method-assign]
        return cls

    return register_class


def get_stored_fields(cls: type) -> dict[str, Field[Any]]:
    """Return the fields of the registered dataclass `cls` by their stored keys."""
    return {_STORED_KEYS_BY_CLASS[cls].get(field.name, field.name): field for field in fields(cls) if field.init}


def _get_pickle_state(instance: Any) -> dict[str, Any]:
    """Return the fields of `instance` without cached properties, such as dense weights, which are much larger."""
    return {name: value for name, value in vars(instance).items() if name in instance.__dataclass_fields__}
