"""WebAnno TSV 3, as exported by INCEpTION and WebAnno."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ..domain import Document, SoftmarginError
from .conversion import inception
from .conversion.annotations import RawRelation, RawSpan
from .core import limits
from .core.registry import DetectionPriority, Format
from .core.source import Source

_TOKEN_LINE = re.compile(r"(\d+-\d+(\.\d+)?)\t(\d{1,12})-(\d{1,12})\t")
_STACKED_ENTRY = re.compile(r"(?:\\.|[^|\\])++")
_DISAMBIGUATION_ID = re.compile(r"(?<!\\)\[(\d+)(?:_(\d+))?\]$")
_ESCAPE_SEQUENCE = re.compile(r"\\(.)")
_CONTROL_CHARACTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}


@dataclass(frozen=True)
class _LayerDeclaration:
    type_code: str  # SP for spans, RL for relations, CH for chains.
    name: str
    features: list[str]
    first_column: int


def _detect_format(source: Source) -> bool:
    return source.head.lstrip().startswith("#FORMAT=WebAnno TSV 3")


def _read_documents(source: Source) -> Iterator[Document]:
    source.check_single_text_size()
    parser = _Parser(source)
    for line in source.iter_lines():
        parser.parse_line(line.rstrip("\r\n"))
    source.line = 0
    text = parser.utf16_text.decode("utf-16-le")
    yield inception.create_document(source, text, list(parser.spans_by_key.values()), parser.relations)


class _Parser:
    def __init__(self, source: Source) -> None:
        self.utf16_text = bytearray()
        """The offsets count UTF-16 code units. The file omits the text between sentences, which becomes spaces."""
        self.spans_by_key: dict[Hashable, RawSpan] = {}
        self.relations: list[RawRelation] = []
        self._source = source
        self._layers: list[_LayerDeclaration] = []
        self._column_count = 3
        self._sentence_lines: list[str] = []

    def parse_line(self, line: str) -> None:
        if line.startswith("#Text="):
            self._sentence_lines.append(_unescape_text(line.removeprefix("#Text=")))
        elif line.startswith(("#T_SP=", "#T_RL=", "#T_CH=")):
            limits.check_limit(self._column_count + line.count("|"), limits.MAX_COLUMN_COUNT, "columns")
            name, *features = line[6:].rstrip("\t").split("|")
            self._layers.append(_LayerDeclaration(line[3:5], name, features or [""], self._column_count))
            self._column_count += len(features) or 1
        elif line.strip() and not line.startswith("#"):
            self._parse_token_line(line)

    def _parse_token_line(self, line: str) -> None:
        limits.check_limit(line.count("\t") + line.count("|"), limits.MAX_COLUMN_COUNT, "columns and stacked spans")
        annotation_count = len(self.spans_by_key) + len(self.relations)
        limits.check_limit(annotation_count, limits.MAX_TOKEN_COUNT, "annotations in a text")
        match, cells = _TOKEN_LINE.match(line), line.split("\t")
        if not match or len(cells) < self._column_count:
            raise SoftmarginError(f"Expected a token row with {self._column_count} cells; correct the file.")
        token_id, start, end, token = match[1], int(match[3]), int(match[4]), cells[2]
        limits.check_limit(max(start, end), limits.MAX_TEXT_LENGTH, "characters in a text")
        if self._sentence_lines:
            self._write_sentence(start, "\n".join(self._sentence_lines))
            self._sentence_lines = []
        token_bytes = self.utf16_text[2 * start : 2 * end]
        if token_bytes not in (token.encode("utf-16-le"), _unescape_text(token).encode("utf-16-le")):
            raise SoftmarginError(f"The token “{token[:40]}” is not at {start}-{end} of the text; correct its offsets.")
        for layer in self._layers:
            cells_by_feature = dict(zip(layer.features, cells[layer.first_column :], strict=False))
            if all(cell == "_" for cell in cells_by_feature.values()):
                continue
            if layer.type_code == "CH" or inception.is_linguistic_layer(layer.name):
                self._source.notes.add_warning(f"Left out {{cell}} of the layer {layer.name.rpartition('.')[2]}.")
            elif layer.type_code == "SP":
                self._parse_spans(layer, cells_by_feature, token_id, start, end)
            else:
                self._parse_relations(cells_by_feature, token_id)

    def _write_sentence(self, start: int, sentence: str) -> None:
        padding = b" \0" * max(start - len(self.utf16_text) // 2, 0)
        self.utf16_text[2 * start :] = padding + sentence.encode("utf-16-le")

    def _parse_spans(
        self, layer: _LayerDeclaration, cells_by_feature: dict[str, str], token_id: str, start: int, end: int
    ) -> None:
        """Add or extend the spans of a token. A span's key is its disambiguation id in brackets, or else `token_id`."""
        feature = inception.find_label_feature(layer.features) or layer.features[0]
        for entry in _STACKED_ENTRY.findall(cells_by_feature[feature]):
            match = _DISAMBIGUATION_ID.search(entry)
            key = (layer.name, match[1] if match else token_id)
            if key in self.spans_by_key:
                self.spans_by_key[key] = self.spans_by_key[key]._replace(end=end)
            elif entry != "_":
                label = inception.get_span_label(self._source, _parse_value(entry), layer.name)
                self.spans_by_key[key] = RawSpan(start, end, label, key)
                self._source.notes.add_warning(
                    f"Labelled {{span}} by the feature “{feature}” alone.", len(cells_by_feature) > 1
                )

    def _parse_relations(self, cells_by_feature: dict[str, str], token_id: str) -> None:
        """Add the relations whose target is `token_id`.

        An entry names the source token, followed by both disambiguation ids if either span has one: `1-11[2_0]`.
        """
        *features, base_feature = cells_by_feature
        feature = inception.find_label_feature(features)
        labels = iter(_STACKED_ENTRY.findall(cells_by_feature[feature]) if feature is not None else ())
        layer_name = base_feature.removeprefix("BT_")
        for entry in _STACKED_ENTRY.findall(cells_by_feature[base_feature]):
            match = _DISAMBIGUATION_ID.search(entry)
            source_id, target_id = match.groups("0") if match else ("0", "0")
            source_key = (layer_name, entry.partition("[")[0] if source_id == "0" else source_id)
            target_key = (layer_name, token_id if target_id == "0" else target_id)
            self.relations.append(RawRelation(source_key, target_key, _parse_value(next(labels, "*"))))


def _parse_value(entry: str) -> str:
    value = _DISAMBIGUATION_ID.sub("", entry)
    return "" if value in ("*", "_") else _unescape_text(value)


def _unescape_text(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub(lambda match: _CONTROL_CHARACTERS.get(match[1], match[1]), text)


FORMATS = (
    Format(
        "webanno",
        "WebAnno TSV 3",
        (".tsv", ".txt", ""),
        _read_documents,
        detect=_detect_format,
        priority=DetectionPriority.SIGNATURE,
    ),
)
