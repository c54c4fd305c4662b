"""The keys in model and project files do not follow renames in the code. A new key is added to the snapshot."""

import json
from pathlib import Path

import msgspec

from softmargin.engine import Model, Recipe
from softmargin.engine.serialization.registry import CLASSES_BY_TAG, TAGS_BY_CLASS, get_stored_fields
from softmargin.engine.storage.models import ModelEntry
from softmargin.engine.storage.settings import Settings

SNAPSHOT_PATH = Path(__file__).parents[2] / "fixtures" / "stored-keys.json"


def describe_type(info):
    """Return the stored keys and enumeration values of a `msgspec.inspect` type, recursively."""
    match info:
        case msgspec.inspect.StructType():
            return {field.encode_name: describe_type(field.type) for field in info.fields}
        case msgspec.inspect.EnumType():
            return [member.value for member in info.cls]
        case msgspec.inspect.UnionType():
            return next(filter(None, map(describe_type, info.types)), None)
        case msgspec.inspect.CollectionType():
            return describe_type(info.item_type)
    return None


def describe_stored_keys(cls):
    if issubclass(cls, msgspec.Struct):
        return describe_type(msgspec.inspect.type_info(cls))
    return " ".join(get_stored_fields(cls))


def collect_stored_keys():
    assert {Model, Recipe} <= TAGS_BY_CLASS.keys()  # Importing Model registers every built-in type.
    classes = {tag: cls for tag, cls in CLASSES_BY_TAG.items() if cls.__module__.startswith("softmargin.engine.")}
    classes |= {"project settings": Settings, "project model entry": ModelEntry}
    return {tag: describe_stored_keys(cls) for tag, cls in sorted(classes.items())}


def test_stored_keys_match_the_snapshot():
    assert collect_stored_keys() == json.loads(SNAPSHOT_PATH.read_bytes())
