"""Plain text: one text per file, with its directory name as its category, or one text per line."""

from collections.abc import Iterator

from ..domain import Document
from .core.messages import ReadOption
from .core.registry import DetectionPriority, Format
from .core.source import Source
from .tabular.annotation_fields import create_document_level_sets
from .tabular.value_parsers import SPLITS_BY_NAME

_SUFFIXES = (".txt", ".text", "")
_DOCUMENTATION_STEMS = ("readme", "license", "licence", "copying")


def _is_text_file(source: Source) -> bool:
    is_documentation = not source.is_explicit and source.file.path.stem.lower() in _DOCUMENTATION_STEMS
    return source.suffix in _SUFFIXES and not is_documentation


def _read_whole_file(source: Source) -> Iterator[Document]:
    text, path = source.read_text(), source.sanitized_path
    if source.is_explicit and "\n" in text.strip():
        source.notes.add_warning(t"Read {{file}} as one text; {ReadOption.FORMAT} lines takes a text from each line.")
    directory_names = [name for name in path.parent.parts if name.lower() not in SPLITS_BY_NAME]
    labels = tuple(directory_names[-1:]) if directory_names and source.options.category_column != "" else None
    yield Document(text, metadata={"file": str(path)}, annotation_sets=create_document_level_sets(None, labels))


def _read_lines(source: Source) -> Iterator[Document]:
    return (Document(line.rstrip("\r\n")) for line in source.iter_lines() if line.strip())


FORMATS = (
    Format(
        "text",
        "Text, one in each file",
        _SUFFIXES,
        _read_whole_file,
        detect=_is_text_file,
        priority=DetectionPriority.FALLBACK,
    ),
    Format("lines", "Text, one on each line", _SUFFIXES, _read_lines, detect=lambda source: False),
)
