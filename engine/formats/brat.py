"""brat's standoff format: a .txt file with the text, and an .ann file of the same name with the annotations."""

import codecs
import ntpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote
from zipfile import ZIP_DEFLATED, ZipFile

from ..domain import Document, Layer, SoftmarginError
from .conversion.annotations import RawRelation, RawSpan, create_annotation_set, resolve_annotations
from .conversion.export_warnings import get_entity_relations, replace_label_whitespace, report_losses
from .core import limits
from .core.options import OffsetUnit
from .core.registry import DetectionPriority, Format
from .core.source import InputFile, Source
from .core.warnings import WarningCollector
from .tabular.annotation_fields import index_spans_by_offsets

_SPAN_LINE = re.compile(r"(T\S*)\s+(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\s(.*))?", re.DOTALL)
_RELATION_LINE = re.compile(r"R\S*\s+(\S+) [^\s:]+:(\S+) [^\s:]+:(\S+)\s*")
_EVENT_LINE = re.compile(r"(E\S*)\s+\S+:(\S+)")
_UNSUPPORTED_LINE_TYPES = {"A": "attribute", "M": "attribute", "N": "normalisation", "*": "equivalence", "#": "comment"}
_MAX_STEM_LENGTH = 200


def _detect_format(source: Source) -> bool:
    return source.suffix == ".ann" or source.find_sibling(".ann") is not None


def _read_documents(source: Source) -> Iterator[Document]:
    text_file, annotation_file = source.find_sibling(".txt"), source.find_sibling(".ann")
    if not (text_file and annotation_file):
        raise SoftmarginError("brat requires a .txt and an .ann file of the same name; add the missing one.")
    if source.suffix == ".ann" and not source.is_explicit:
        return  # It is read together with its .txt file.
    source.switch_file(text_file)
    text = source.read_text()
    source.switch_file(annotation_file)
    source.check_single_text_size()
    raw_spans, raw_relations = _parse_annotations(source)
    source.line = 0
    if _offsets_include_bom(text_file, text, raw_spans):
        raw_spans = [span._replace(start=span.start - 1, end=span.end - 1) for span in raw_spans]
    spans, relations = resolve_annotations(
        source, text, raw_spans, raw_relations, OffsetUnit.CODE_POINTS, is_unit_fixed=False
    )
    annotation_sets = (
        create_annotation_set(source, Layer.ENTITIES, spans),
        create_annotation_set(source, Layer.RELATIONS, relations),
    )
    yield Document(text, unquote(str(source.sanitized_path.with_suffix(""))), annotation_sets=annotation_sets)


def _parse_annotations(source: Source) -> tuple[list[RawSpan], list[RawRelation]]:
    spans, relations = [], []
    triggers_by_event: dict[str, str] = {}
    for line in (line.rstrip("\r\n") for line in source.iter_lines() if line.strip()):
        limits.check_limit(source.line + line.count(";"), limits.MAX_TOKEN_COUNT, "annotations in a text")
        if match := _SPAN_LINE.fullmatch(line):
            offsets = [int(offset) for offset in re.split("[ ;]", match[3])]
            is_contiguous = len(offsets) == 2
            source.notes.add_warning(
                "Extended {discontinuous span} over the gaps between the fragments.", not is_contiguous
            )
            quoted_text = match[4] or None if is_contiguous else None
            spans.append(RawSpan(min(offsets), max(offsets), match[2], match[1], quoted_text))
        elif match := _RELATION_LINE.fullmatch(line):
            relations.append((match[2], match[3], match[1]))
        elif match := _EVENT_LINE.match(line):
            source.notes.add_warning("Kept only the trigger of {event}, which replaces it in relations.")
            triggers_by_event[match[1]] = match[2]
        elif line[0] in _UNSUPPORTED_LINE_TYPES:
            source.notes.add_warning(f"Left out {{{_UNSUPPORTED_LINE_TYPES[line[0]]}}}.")
        else:
            raise SoftmarginError("The line is not valid in brat's standoff format; correct or remove it.")
    return spans, [
        RawRelation(triggers_by_event.get(source_key, source_key), triggers_by_event.get(target_key, target_key), label)
        for source_key, target_key, label in relations
    ]


def _offsets_include_bom(text_file: InputFile, text: str, spans: list[RawSpan]) -> bool:
    """Return whether the offsets of `spans` count the byte order mark of `text_file`.

    brat counts one that existed during annotation, but a text editor may have added it later.
    """
    with text_file.open() as stream:
        has_bom = stream.read(3) == codecs.BOM_UTF8
    return has_bom and any(
        text[span.start - 1 : span.end - 1] == span.quote != text[span.start : span.end] for span in spans
    )


def _write_documents(documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    used_stems: set[str] = set()  # In lowercase, for case-insensitive file systems.
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for document in report_losses(documents, notes, (Layer.ENTITIES, Layer.RELATIONS)):
            stem = encoded_id = _encode_file_stem(document.id)
            while not stem or len(stem) > _MAX_STEM_LENGTH or stem.lower() in used_stems:
                stem = f"{stem[: _MAX_STEM_LENGTH - 20]}-{len(used_stems)}"
            notes.add_warning("Changed the id of {text} to make it a valid file name.", stem != encoded_id)
            used_stems.add(stem.lower())
            # Reading strips one byte order mark, so a text that starts with that character needs a second one.
            archive.writestr(f"{stem}.txt", "\ufeff" * document.text.startswith("\ufeff") + document.text)
            archive.writestr(f"{stem}.ann", "".join(_format_annotation_lines(document, notes)))


def _encode_file_stem(document_id: str) -> str:
    """Percent-encode `document_id`, including the first character of a hidden file name or a Windows device name."""
    stem = quote(document_id, safe="")
    if stem.startswith((".", "~", "_")) or ntpath.isreserved(f"{stem}.txt"):
        return f"%{ord(stem[0]):X}{stem[1:]}"
    return stem


def _format_annotation_lines(document: Document, notes: WarningCollector) -> Iterator[str]:
    for span_id, span in enumerate(document.entities, 1):
        span_text = re.sub(r"[^\S ]", " ", document.text[span.start : span.end])
        yield f"T{span_id}\t{replace_label_whitespace(span.label or '', notes)} {span.start} {span.end}\t{span_text}\n"
    span_indices = index_spans_by_offsets(document.entities)
    for relation_id, relation in enumerate(get_entity_relations(document), 1):
        arguments = f"Arg1:T{span_indices[relation.source] + 1} Arg2:T{span_indices[relation.target] + 1}"
        yield f"R{relation_id}\t{replace_label_whitespace(relation.label, notes)} {arguments}\n"


FORMATS = (
    Format(
        "brat",
        "brat",
        (".zip", ".ann", ".txt"),
        _read_documents,
        _write_documents,
        _detect_format,
        DetectionPriority.SIGNATURE,
        "Gold entities and the relations between them, as a zip archive with two files for each text.",
    ),
)
