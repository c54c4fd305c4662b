"""Limits that keep an untrusted file from exhausting memory. They far exceed real use; docs/formats.md lists them."""

from ...domain import SoftmarginError

MAX_TEXT_LENGTH = 10_000_000
"""Characters in one text."""
MAX_RECORD_LENGTH = 32_000_000
"""Characters in one line, table row or JSON record, or in a file that contains a single text."""
MAX_VALUE_COUNT = 2_000_000
"""Values in one JSON record, cells in one row, or elements in one XML file."""
MAX_NESTING_DEPTH = 100
"""Levels of JSON values or XML elements."""
MAX_TOKEN_COUNT = 300_000
"""Tokens or annotations of one text in CoNLL, WebAnno TSV or brat."""
BASE_XML_TAG_LIMIT = 500_000
"""XML tags allowed in a workbook of any size."""
MAX_XML_TAGS_PER_BYTE = 10
"""XML tags allowed per byte of a workbook, if that exceeds `BASE_XML_TAG_LIMIT`."""
MAX_XML_GAP_BYTES = 2_000_000
"""Bytes of XML in one cell, or between two cells."""
MAX_XML_NAMES_LENGTH = 100_000
"""Characters in the distinct names of a workbook's XML elements and attributes."""
MAX_SHARED_STRING_COUNT = 20_000_000
MAX_LABEL_COUNT = 5000
"""More labels in one layer indicate that a free-text column was selected as the label column."""
MAX_COLUMN_COUNT = 16_384
MAX_ARCHIVE_FILE_COUNT = 200_000
MAX_ARCHIVE_BYTES = 8_000_000_000
MAX_COMPRESSION_RATIO = 200
"""Applies once the uncompressed size exceeds `MAX_RECORD_LENGTH`."""
MAX_ARCHIVE_DEPTH = 2
MAX_NESTED_ARCHIVE_BYTES = 200_000_000


def check_limit(value: int, limit: int, unit: str) -> None:
    """Raise `SoftmarginError` if `value` exceeds `limit`. `unit` names what is counted, in the plural."""
    if value > limit:
        raise create_limit_error(limit, unit)


def create_limit_error(limit: int, unit: str) -> SoftmarginError:
    return SoftmarginError(f"The data is past the limit of {limit:,} {unit}; split or simplify it.")
