"""Streaming JSON objects from JSON Lines or a JSON array, and writing JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import msgspec

from ...domain import SoftmarginError
from ..core import limits
from ..core.messages import ReadOption, ReadOptionError
from ..core.source import Source

Record = dict[str, Any]
SUFFIXES = (".jsonl", ".json", ".ndjson", ".txt", "")

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$')
_VALUE_SEPARATOR = re.compile(r"[\s,]*")
_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'[]{}"'))
_FAST_DECODER = msgspec.json.Decoder()
_LENIENT_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name, strict=False)
"""Decodes NaN, which Python writes for a missing value, as None."""


def is_json(source: Source) -> bool:
    return "json" in source.suffix or bool(_JSON_START.match(source.head))


def iter_records(source: Source) -> Iterator[Record]:
    head = source.head.lstrip()
    is_multiline = head.startswith("[") or head.partition("\n")[0].rstrip().endswith(("{", ",", "["))
    for record in _iter_stream_values(source) if is_multiline else _iter_line_values(source):
        if type(record) is not dict:
            raise SoftmarginError('Expected a JSON object such as {"text": "…"}; correct the file.')
        yield record


def get_sample_records(source: Source) -> list[Record]:
    """Return the first records of `source`, for detecting which tool wrote them."""
    if source.json_sample is None:
        source.json_sample = []
        sample_size = 0
        with suppress(SoftmarginError):  # The format's reader reports the error.
            for record in islice(iter_records(source), 200) if is_json(source) else ():
                source.json_sample.append(record)
                if (sample_size := sample_size + len(msgspec.json.encode(record))) > 1_000_000:
                    break
    return source.json_sample


def parse_json(text: str) -> Any:
    _check_value_count(text)
    _check_text_nesting(text)
    try:
        try:
            return _FAST_DECODER.decode(text)
        except msgspec.DecodeError:
            return _require_encodable(_LENIENT_DECODER.decode(text))
    except ValueError as error:
        raise _create_syntax_error(error) from None


def convert_to_type[T](value: object, expected_type: type[T], description: str) -> T:
    """Convert the decoded JSON `value` to `expected_type`. `description` names that type in the error message."""
    try:
        return msgspec.convert(value, expected_type, strict=False)
    except msgspec.ValidationError as error:
        raise ReadOptionError(
            t"This is not a valid {description} ({error}); correct it or set another {ReadOption.FORMAT}."
        ) from None


def first_item_has_key(value: Any, key: str) -> bool:
    """Return whether `value` is a list whose first item is an object with `key`."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and key in value[0]


def check_nesting(values: Iterable[object]) -> None:
    for _ in range(limits.MAX_NESTING_DEPTH):
        containers = [value for value in values if isinstance(value, dict | list)]
        if not containers:
            return
        values = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
        ]
    raise limits.create_limit_error(limits.MAX_NESTING_DEPTH, "levels of nesting")


def write_lines(path: Path, records: Iterable[Record]) -> None:
    with path.open("wb") as file:
        file.writelines(encode_json(record) + b"\n" for record in records)


def encode_json(value: object) -> bytes:
    """Encode `value`, escaping the Unicode line separators, at which many programs split lines."""
    encoded = msgspec.json.encode(value)
    if not encoded.isascii():
        for separator in "\x85\u2028\u2029":
            encoded = encoded.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return encoded


def _iter_line_values(source: Source) -> Iterator[object]:
    return (parse_json(line) for line in source.iter_lines() if line and not line.isspace())


def _iter_stream_values(source: Source) -> Iterator[object]:
    """Yield the items of an array, or concatenated multi-line values, without loading the whole file."""
    blocks = source.iter_blocks()
    buffer, line_number = next(blocks), 1
    is_in_array = buffer.lstrip().startswith("[")
    line_count_offset, start = 0, buffer.index("[") + 1 if is_in_array else 0
    while True:
        start = _VALUE_SEPARATOR.match(buffer, start).end()  # type: ignore[union-attr]  # The pattern always matches.
        source.line = line_number = line_number + buffer.count("\n", line_count_offset, start)
        line_count_offset = start
        if is_in_array and buffer.startswith("]", start):
            is_in_array, start = False, start + 1
            continue
        try:
            value, end = _LENIENT_DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            _check_text_nesting(buffer[start:])
            next_text = "".join(islice(blocks, 1 + (len(buffer) - start) // 1_000_000))
            if not next_text:
                if start == len(buffer) and not is_in_array:
                    return
                source.line += buffer.count("\n", start, getattr(error, "pos", start))
                raise _create_syntax_error(error) from None
            limits.check_limit(
                len(buffer) - start, limits.MAX_RECORD_LENGTH, "characters in a JSON record (is it valid JSON?)"
            )
            buffer, line_count_offset, start = buffer[start:] + next_text, 0, 0
            _check_value_count(buffer)
        else:
            _check_text_nesting(buffer[start:end])
            start = end
            yield _require_encodable(value)


def _check_text_nesting(text: str) -> None:
    """Check the bracket depth outside strings, because a decoder's RecursionError depends on the stack size."""
    if text.count("[") + text.count("{") > limits.MAX_NESTING_DEPTH:
        unescaped = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
        structure = unescaped.translate(None, _NON_STRUCTURAL_BYTES).replace(b'""', b"")
        brackets = b"".join(structure.split(b'"')[::2])
        depths = accumulate((1 if bracket in b"[{" else -1 for bracket in brackets), initial=0)
        limits.check_limit(max(depths), limits.MAX_NESTING_DEPTH, "levels of nesting")


def _check_value_count(text: str) -> None:
    if len(text) > limits.MAX_VALUE_COUNT:
        limits.check_limit(sum(map(text.count, ",[{")), limits.MAX_VALUE_COUNT, "values in a JSON record")


def _require_encodable(value: object) -> object:
    """Return `value`, or raise `SoftmarginError` if it cannot be encoded as UTF-8."""
    try:
        msgspec.json.encode(value)
    except UnicodeEncodeError:
        raise SoftmarginError("A string contains a lone surrogate (half of an emoji); remove that character.") from None
    return value


def _create_syntax_error(error: Exception) -> SoftmarginError:
    reason = getattr(error, "msg", "a number is too long").removesuffix(" at").removesuffix(" starting")
    return SoftmarginError(f"The JSON is invalid or truncated ({reason}); correct the file.")
