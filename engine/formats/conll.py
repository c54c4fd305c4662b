"""CoNLL: one token per line, with tags in IOB1, IOB2, BILOU or IOBES, and an empty line after each text."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from ..domain import AnnotationSet, Document, Layer, Origin, SoftmarginError, Span, SpanOffsets, Status
from ..domain.annotations import trim_offsets
from .conversion.export_warnings import replace_label_whitespace, report_losses
from .core import limits
from .core.messages import ReadOption, ReadOptionError
from .core.registry import DetectionPriority, Format
from .core.source import Source
from .core.warnings import WarningCollector
from .tabular import json_io, value_parsers

_UNKNOWN_TAG = "_"
_PREFIXED_TAG = re.compile(r"[BILUESM][-_]\S.*")
_COMMENT_LINE = re.compile(r"# ([\w .]+?) = ?(.*)", re.DOTALL)
_ARTICLE_MARKER = "-DOCSTART-"
_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")


@dataclass
class _Block:
    """The lines of one text."""

    comments: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    """The line number and cells of each token."""
    article_index: int = 0


class _FileStructure(NamedTuple):
    has_index_column: bool
    """Whether a column of token numbers precedes the tokens."""
    column_count: int
    tag_columns: list[int]
    article_count: int


def _detect_format(source: Source) -> bool:
    if source.suffix in _SUFFIXES:
        return True
    lines = [line for line in source.head.splitlines()[:500] if line.strip() and not line.startswith("#")]
    rows = [_split_line(line) for line in (lines[:-1] if len(lines) > 100 else lines)]  # The last may be truncated.
    return len(rows) > 1 and all(len(row) > 1 and _is_tag(row[-1]) for row in rows)


def _is_tag(cell: str) -> bool:
    return cell in ("O", _UNKNOWN_TAG) or bool(_PREFIXED_TAG.match(cell))


def _split_line(line: str) -> list[str]:
    line = line.strip(" \t\r\n")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.split(" ") if cell]


def _iter_blocks(source: Source) -> Iterator[_Block]:
    block = _Block()
    for line in source.iter_lines():
        if line.startswith("#") and (match := _COMMENT_LINE.fullmatch(line.rstrip("\r\n"))):
            block.comments[match[1]] = match[2]
            continue
        if len(line) > limits.MAX_COLUMN_COUNT:
            separator_count = line.count(" ") * (line[0] != "#") + line.count("\t")
            limits.check_limit(separator_count, limits.MAX_COLUMN_COUNT, "columns")
        cells = _split_line(line)
        if not cells or cells[0] == _ARTICLE_MARKER:
            if block.rows:
                yield block
            block = _Block({} if block.rows else block.comments, [], block.article_index + bool(cells))
        elif block.rows or not line.startswith("#") or _is_tag(cells[-1]):
            block.rows.append((source.line, cells))
            limits.check_limit(len(block.rows), limits.MAX_TOKEN_COUNT, "tokens without an empty line between them")
    if block.rows:
        yield block


def _read_documents(source: Source) -> Iterator[Document]:
    with source.prescan_input():
        structure = _detect_structure(source)
    token_column, tag_column = int(structure.has_index_column), _select_tag_column(source, structure)
    for block in _iter_blocks(source):
        rows = [(line, row) for line, row in block.rows if not token_column or row[0].isdigit()]
        tags = []
        for source.line, row in rows:
            if len(row) <= max(token_column, tag_column or 0):
                raise SoftmarginError("The line lacks its token or its tag; complete it.")
            tags.append(_UNKNOWN_TAG if tag_column is None else row[tag_column])
        source.line = block.rows[0][0]
        fields = {
            key: _decode_comment_value(value)
            for key, value in block.comments.items()
            if key in ("id", "text", "split", "group")
        }
        text, token_offsets = _align_tokens([row[token_column] for _, row in rows], fields.get("text"))
        spans = tuple(_decode_tags(tags, token_offsets))
        status = Status.STARTED if _UNKNOWN_TAG in tags else Status.FINISHED
        annotation_sets = (AnnotationSet(Layer.ENTITIES, spans, status),) if spans or status is Status.FINISHED else ()
        group = fields.get("group") or (
            f"{source.sanitized_path.stem}-{block.article_index}" if structure.article_count > 1 else None
        )
        split = value_parsers.parse_split(fields.get("split"))
        yield Document(text, fields.get("id", ""), split, group, annotation_sets=annotation_sets)


def _detect_structure(source: Source) -> _FileStructure:
    has_index_column, article_indices, column_count = True, set(), 0
    prefixed_tag_columns: set[int] = set()
    outside_tag_columns: set[int] = set()
    for block in _iter_blocks(source):
        article_indices.add(block.article_index)
        _, first_row = block.rows[0]
        has_index_column = has_index_column and len(first_row) > 2 and bool(re.fullmatch(r"[01](-\d+)?", first_row[0]))
        for _, row in block.rows:
            column_count = max(column_count, len(row))
            for index, cell in enumerate(row[1:], 1):
                if cell == "O":
                    outside_tag_columns.add(index)
                elif index not in prefixed_tag_columns and _PREFIXED_TAG.match(cell):
                    prefixed_tag_columns.add(index)
    candidates = prefixed_tag_columns | (outside_tag_columns & {column_count - 1})
    tag_columns = sorted(index for index in candidates if index > has_index_column)
    is_conllu = has_index_column and column_count == 10  # CoNLL-U has no entity column, and a lemma may resemble a tag.
    return _FileStructure(has_index_column, column_count, [] if is_conllu else tag_columns, len(article_indices))


def _select_tag_column(source: Source, structure: _FileStructure) -> int | None:
    """Return the 0-based index of the tag column, or None if there is none."""
    if (column_number := source.options.tag_column) is not None:
        if not structure.has_index_column + 1 < column_number <= structure.column_count:
            raise ReadOptionError(
                t"Column {column_number} cannot contain the tags; set {ReadOption.TAG_COLUMN} to a column after the "
                t"tokens, at most {structure.column_count}."
            )
        return column_number - 1
    if not structure.tag_columns:
        source.notes.add_warning(t"Found no entity tags in {{file}}; {ReadOption.TAG_COLUMN} names their column.")
        return None
    # Files with an index column list nested entities after the outer ones.
    index = structure.tag_columns[0 if structure.has_index_column else -1]
    if len(structure.tag_columns) > 1:
        source.notes.add_warning(
            t"Took the tags in {{file}} from column {index + 1}; {ReadOption.TAG_COLUMN} names another."
        )
    return index


def _align_tokens(tokens: list[str], text: str | None) -> tuple[str, list[SpanOffsets]]:
    """Return `text` and the offsets of `tokens` in it. If they do not match, the text is the joined `tokens`."""
    if text is None or "".join(text.split()) != "".join("".join(tokens).split()):
        text = " ".join(tokens)
    token_offsets, end = [], 0
    for token in tokens:
        if (start := text.find(token, end)) < 0:
            return _align_tokens(tokens, None)
        token_offsets.append((start, end := start + len(token)))
    return text, token_offsets


def _decode_tags(tags: list[str], token_offsets: list[SpanOffsets]) -> list[Span]:
    """Convert `tags` of any scheme to spans: a tag continues an open span of its label, unless it begins a span."""
    spans: list[Span] = []
    is_open = False
    for tag, (start, end) in zip(tags, token_offsets, strict=True):
        if tag in ("O", "o", "0", _UNKNOWN_TAG, ""):
            is_open = False
            continue
        prefix, label = (tag[0], tag[2:]) if _PREFIXED_TAG.match(tag) else (tag if tag == "B" else "I", tag)
        label = "entity" if tag in ("B", "I") else label
        if is_open and prefix in "ILEM" and spans[-1].label == label:
            start = spans.pop().start
        spans.append(Span(start, end, label, Origin.IMPORTED))
        is_open = prefix in "BIM"
    return spans


def _decode_comment_value(value: str) -> str:
    is_json_string = re.fullmatch(r'"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*+"', value) and "\\" in value
    return str(json_io.parse_json(value)) if is_json_string else value


def _encode_comment_value(value: str) -> str:
    """Return `value`, or its JSON string if it contains line breaks or starts with a quotation mark."""
    is_literal = len(value.splitlines()) == 1 == len(f"{value}.".splitlines()) and not value.startswith('"')
    return value if is_literal else json_io.encode_json(value).decode()


def _write_documents(documents: Iterable[Document], path: Path, notes: WarningCollector) -> None:
    from ..analysis.tokenizer import tokenize

    remaining_documents = report_losses(documents, notes, (Layer.ENTITIES, "split", "group", "status"))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        while batch := list(islice(remaining_documents, 500)):
            tokens = tokenize([document.text for document in batch])
            token_offsets = list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))
            for document, (start_index, end_index) in zip(batch, pairwise(tokens.indptr.tolist()), strict=True):
                fields = {"id": document.id, "split": document.split, "group": document.group, "text": document.text}
                file.writelines(f"# {key} = {_encode_comment_value(value)}\n" for key, value in fields.items() if value)
                file.write("".join(_format_token_lines(document, token_offsets[start_index:end_index], notes)) + "\n")


def _format_token_lines(document: Document, token_offsets: Sequence[SpanOffsets], notes: WarningCollector) -> list[str]:
    """Return a line with an IOB2 tag for each token. `_` replaces `O` if the entity layer is unfinished."""
    text = document.text
    outside_tag = "O" if document.get_annotation_set(Layer.ENTITIES).is_finished else _UNKNOWN_TAG
    spans = _flatten_entities(document, notes)
    if not spans:
        return [f"{text[start:end]}\t{outside_tag}\n" for start, end in token_offsets]
    boundaries = [offset for span in spans for offset in span.offsets]
    lines = []
    for token_start, token_end in token_offsets:
        # A token is split at each span boundary inside it.
        inner_boundaries = boundaries[bisect_right(boundaries, token_start) : bisect_right(boundaries, token_end - 1)]
        for start, end in pairwise(dict.fromkeys([token_start, *inner_boundaries, token_end])):
            index, is_inside = divmod(bisect_right(boundaries, start), 2)
            tag = f"{'B' if start == spans[index].start else 'I'}-{spans[index].label}" if is_inside else outside_tag
            lines.append(f"{text[start:end]}\t{tag}\n")
    if outside_tag == _UNKNOWN_TAG and not any(line.endswith(f"\t{_UNKNOWN_TAG}\n") for line in lines):
        notes.add_warning("Could not mark {unfinished layer} as such.")
    return lines


def _flatten_entities(document: Document, notes: WarningCollector) -> list[Span]:
    """Return trimmed entities without overlaps, preferring the earliest start and then the greatest length."""
    flat_spans: list[Span] = []
    for span in sorted(document.entities, key=lambda span: (span.start, -span.end)):
        offsets = trim_offsets(document.text, span.offsets)
        if offsets is None:
            notes.add_warning("Left out {entity span} containing only whitespace.")
        elif flat_spans and offsets[0] < flat_spans[-1].end:
            notes.add_warning("Left out {entity span} overlapping another.")
        else:
            notes.add_warning("Trimmed the whitespace of {entity span}.", offsets != span.offsets)
            flat_spans.append(Span(*offsets, replace_label_whitespace(span.label or "", notes)))
    return flat_spans


FORMATS = (
    Format(
        "conll",
        "CoNLL",
        (*_SUFFIXES, ".txt", ".tsv", ""),
        _read_documents,
        _write_documents,
        _detect_format,
        DetectionPriority.STRUCTURE,
        "Gold entities as IOB2 tags, except those that overlap.",
    ),
)
