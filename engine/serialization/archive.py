"""Serialization to a ZIP archive of JSON and `.npy` arrays. Reading constructs only registered classes."""

import json
import math
import zipfile
from enum import Enum
from pathlib import Path
from typing import IO, Any, get_origin

import msgspec
import numpy as np

from ..domain import SoftmarginError
from .registry import CLASSES_BY_TAG, TAGS_BY_CLASS, get_stored_fields

FORMAT_VERSION = 2
"""Increment it for any change to the stored keys of a serializable class after a release."""

_MAX_ARRAY_BYTES = 1_000_000_000
_MAX_COMPRESSED_ARRAY_BYTES = 1_000_000
_MAX_COMPRESSION_RATIO = 100  # applies beyond the first 100 MB of uncompressed data
_MAX_JSON_BYTES = 50_000_000
_MAX_JSON_DELIMITER_COUNTS = {b",": 5_000_000, b"[": 500_000, b"{": 500_000}

_CONTENTS_MEMBER, _VERSION_MEMBER = "contents.json", "version"


class _UnsupportedArchiveError(Exception):
    """Its message continues a sentence that starts with the archive's name."""


def write_archive(target: Path | IO[bytes], value: Any) -> None:
    """Write `value` to `target`. The output is deterministic."""
    arrays: list[np.ndarray] = []
    contents = json.dumps(_encode_value(value, arrays), separators=(",", ":")).encode()
    if sum(array.nbytes for array in arrays) > _MAX_ARRAY_BYTES or _exceeds_json_limits(contents):
        raise SoftmarginError("The model is too large to be saved; train it with fewer features or another learner.")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in ((_VERSION_MEMBER, str(FORMAT_VERSION).encode()), (_CONTENTS_MEMBER, contents)):
            with archive.open(name, "w") as member:
                member.write(content)
        for index, array in enumerate(arrays):
            # Large arrays are stored uncompressed, which is faster and respects `_MAX_COMPRESSION_RATIO`.
            name = f"{index}.npy"
            entry = zipfile.ZipInfo(name) if array.nbytes > _MAX_COMPRESSED_ARRAY_BYTES else name
            with archive.open(entry, "w") as member:
                np.save(member, array, allow_pickle=False)


def read_archive(source: Path | IO[bytes]) -> Any:
    """Return the value stored in `source`, which may be untrusted. Any failure raises `SoftmarginError`."""
    name = str(source) if isinstance(source, Path) else "The stored model"
    try:
        with zipfile.ZipFile(source) as archive:
            return _read_value(archive)
    except _UnsupportedArchiveError as error:
        raise SoftmarginError(f"{name} {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise SoftmarginError(f"{name} cannot be read ({error.strerror}); check the path.") from None
    except Exception as error:  # Untrusted input can raise any exception in zipfile, json or a constructor.
        raise SoftmarginError(
            f"{name} contains no Softmargin model, or it is damaged; choose another .smodel file."
        ) from error


def _read_value(archive: zipfile.ZipFile) -> Any:
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("compress_type must be ZIP_STORED or ZIP_DEFLATED; other methods have unbounded output.")
    if _VERSION_MEMBER in archive.namelist() and int(_read_prefix(archive, _VERSION_MEMBER, 20)) > FORMAT_VERSION:
        raise _UnsupportedArchiveError("comes from a newer Softmargin; upgrade to open it.")
    assert archive.fp
    compressed_size, uncompressed_size = archive.fp.seek(0, 2), sum(member.file_size for member in members)
    max_size = min(_MAX_ARRAY_BYTES + _MAX_JSON_BYTES, _MAX_COMPRESSION_RATIO * (compressed_size + 1_000_000))
    size_error = _UnsupportedArchiveError("exceeds the size limits of a model when decompressed; get a new copy.")
    if uncompressed_size > max_size:
        raise size_error
    contents = _read_prefix(archive, _CONTENTS_MEMBER, _MAX_JSON_BYTES + 1)
    if _exceeds_json_limits(contents):
        raise size_error

    unread_names = set(archive.namelist())

    def decode_object(fields: dict[str, Any]) -> Any:
        if "$array" in fields:
            name = f"{fields['$array']}.npy"
            unread_names.remove(name)  # Repeated references to one array would multiply its memory use.
            return _read_array(archive, name)
        return _construct_instance(fields.pop("$class"), fields) if "$class" in fields else dict(fields["$items"])

    return json.loads(contents, object_hook=decode_object)


def _read_prefix(archive: zipfile.ZipFile, name: str, byte_count: int) -> bytes:
    with archive.open(name) as member:
        return member.read(byte_count)


def _exceeds_json_limits(contents: bytes) -> bool:
    return len(contents) > _MAX_JSON_BYTES or any(
        contents.count(delimiter) > max_count for delimiter, max_count in _MAX_JSON_DELIMITER_COUNTS.items()
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        if (version := np.lib.format.read_magic(member)) != (1, 0):
            raise ValueError(f"{name} has the .npy version {version}; expected (1, 0).")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        file_size = archive.getinfo(name).file_size
        # numpy allocates the size that the header declares before it reads the data.
        if (
            dtype.kind not in "biufU"
            or math.prod(shape) * max(dtype.itemsize, 1) > file_size
            or max((0, *shape)) > 10**7 + file_size
        ):
            raise ValueError(f"{name} has {file_size} bytes, and declares an invalid dtype {dtype} or shape {shape}.")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _construct_instance(tag: str, fields: dict[str, Any]) -> Any:
    if tag not in CLASSES_BY_TAG:
        raise _UnsupportedArchiveError(
            f"needs the {tag[:80]!r}, which is not registered here; import the module that defines it."
        )
    cls = CLASSES_BY_TAG[tag]
    if issubclass(cls, msgspec.Struct):
        return msgspec.json.decode(fields["json"], type=cls)
    stored_fields, arguments = get_stored_fields(cls), {}
    for key, value in fields.items():
        field = stored_fields[key]
        expected_type = get_origin(field.type) or field.type
        arguments[field.name] = _convert_value(expected_type, value) if isinstance(expected_type, type) else value
    return cls(**arguments)


def _convert_value(expected_type: type, value: Any) -> Any:
    """Convert `value` to an enum or a tuple, which JSON lacks, or validate it against `expected_type`."""
    if issubclass(expected_type, Enum) or expected_type is tuple:
        return expected_type(value)
    is_validated = expected_type in TAGS_BY_CLASS or expected_type in (np.ndarray, str, list, dict)
    if is_validated and not isinstance(value, expected_type):
        raise TypeError(f"Expected {expected_type.__name__}, got {type(value).__name__}.")
    return value


def _encode_value(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return the JSON form of `value`, in which each array is an index into `arrays`, to which it is appended."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"$array": len(arrays) - 1}
    if type(value) in TAGS_BY_CLASS:
        header = {"$class": TAGS_BY_CLASS[type(value)]}
        if isinstance(value, msgspec.Struct):
            return header | {"json": msgspec.json.encode(value).decode()}
        fields = get_stored_fields(type(value))
        return header | {key: _encode_value(getattr(value, field.name), arrays) for key, field in fields.items()}
    if isinstance(value, dict):  # Store pairs, since a key may be user text that equals a reserved key.
        return {"$items": [[key, _encode_value(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _encode_value(item, arrays) for item in value]
    if isinstance(value, Enum):
        return value.value
    return value.item() if isinstance(value, np.generic) else value
