"""Property tests: every writable format round-trips, and a corrupted file yields documents or a `SoftmarginError`."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softmargin.engine.domain import (
    GOLD,
    SPAN_LAYERS,
    AnnotationSet,
    Category,
    Document,
    Layer,
    Origin,
    Relation,
    Score,
    SoftmarginError,
    Span,
    Split,
    Status,
)
from softmargin.engine.formats import OffsetUnit, ReadOptions, get_formats, read, write_documents
from softmargin.engine.utils.pluralize import pluralize

TEXT_FRAGMENTS = ["Oslo", "é", "😀", "👩‍🍳", "北京", *"='\",;|#\\ \t\n", "\r\n", "\u2028", "_x000D_"]
TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=1, max_size=8).map("".join).filter(str.strip)
LABELS = st.sampled_from(["PER", "a|b", "=x", "NA", "1", "[]", "北"])
ORIGINS = st.sampled_from(Origin)
METADATA_KEYS = st.sampled_from(
    ["hotel", "text", "score", "Rating", "label", "entities", "metadata", "answer", "spans", "note"]
)
METADATA = st.dictionaries(METADATA_KEYS, TEXTS | st.lists(st.integers(0, 9), max_size=1) | st.none(), max_size=3)
EMPTY_METADATA = st.just({})
INPUT_PATHS = sorted(
    path for path in (Path(__file__).parent / "inputs").iterdir() if path.suffix and path.stem != "expected"
)
INSERTIONS = [b"", b'"', b"\n", b"\t", b"-1", b"9" * 30, b"null", b"[]", b"{}", b"\xff", b"\0", b"<", b"|", b"[", b" "]


@st.composite
def generate_annotation_sets(draw, text, annotator):
    annotations_by_layer = {}
    for layer in SPAN_LAYERS:
        labels = LABELS if layer.spec.allows_overlap else st.none() | LABELS
        boundaries = draw(st.lists(st.integers(0, len(text)), unique=True, max_size=4).map(sorted))
        annotations_by_layer[layer] = [
            Span(start, end, draw(labels), draw(ORIGINS))
            for start, end in zip(boundaries[::2], boundaries[1::2], strict=False)
        ]
    annotations_by_layer[Layer.RELATIONS] = [
        Relation(spans[1].offsets, spans[0].offsets, draw(LABELS), layer, draw(ORIGINS))
        for layer, spans in annotations_by_layer.items()
        if len(spans) == 2
    ]
    scores = st.builds(Score, st.sampled_from([-1.5, 0.0, 4.0]), ORIGINS)
    annotations_by_layer[Layer.SCORE] = draw(st.lists(scores, max_size=1))
    annotations_by_layer[Layer.CATEGORIES] = [
        Category(label, draw(ORIGINS)) for label in draw(st.lists(LABELS, unique=True, max_size=2))
    ]
    statuses, later_labels = st.sampled_from([Status.STARTED, Status.FINISHED]), st.frozensets(LABELS, max_size=1)
    return [
        AnnotationSet(layer, tuple(annotations), draw(statuses), annotator, labels_added_later=draw(later_labels))
        for layer, annotations in annotations_by_layer.items()
        if annotations or draw(st.booleans())
    ]


@st.composite
def generate_documents(draw, metadata=EMPTY_METADATA):
    documents = []
    for index in range(draw(st.integers(1, 2))):
        text, annotators = draw(TEXTS), draw(st.sampled_from([[GOLD], [GOLD], ["Ann"], [GOLD, "Ann", "Bo"], []]))
        annotation_sets = tuple(
            annotation_set
            for annotator in annotators
            for annotation_set in draw(generate_annotation_sets(text, annotator))
        )
        split, group = draw(st.none() | st.sampled_from(Split)), draw(st.none() | LABELS)
        note, flag = draw(st.just("") | TEXTS), draw(st.booleans())
        documents.append(Document(text, f"0{index}/é", split, group, draw(metadata), note, flag, annotation_sets))
    return documents


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def export_documents(output_directory, documents, format):
    """Write `documents` in `format`, and return the path and the joined warnings."""
    path = output_directory / f"file{get_formats()[format].suffixes[0]}"
    return path, " ".join(write_documents(documents, path, format))


@pytest.mark.parametrize("format", ["jsonl", "json"])
@given(documents=generate_documents(METADATA))
def test_native_json_is_lossless(output_directory, format, documents):
    path, notes = export_documents(output_directory, documents, format)
    assert list(read(path)) == documents and not notes


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx"])
@settings(max_examples=20)
@given(documents=generate_documents())
def test_tables_round_trip(output_directory, format, documents):
    path, _ = export_documents(output_directory, documents, format)
    assert list(read(path)) == documents


@pytest.mark.parametrize("format", ["brat", "doccano"])
@given(documents=generate_documents())
def test_entities_and_relations_round_trip(output_directory, format, documents):
    def get_preserved_fields(document):
        relations = {
            (relation.source, relation.target, relation.label)
            for relation in document.relations
            if relation.span_layer is Layer.ENTITIES
        }
        return document.id, document.text, [(span.offsets, span.label) for span in document.entities], relations

    documents = [document.select_annotator(GOLD) for document in documents]
    path, notes = export_documents(output_directory, documents, format)
    imported_documents = read(path, ReadOptions(offsets=OffsetUnit.UTF16 if format == "doccano" else None))
    assert list(map(get_preserved_fields, imported_documents)) == list(map(get_preserved_fields, documents))
    assert ("clause" in notes) == any(document.clauses for document in documents)


@pytest.mark.parametrize("format", ["brat", "doccano", "conll"])
@pytest.mark.parametrize("layer", [layer for layer in SPAN_LAYERS if layer is not Layer.ENTITIES])
def test_unsupported_span_layers_are_reported_as_lost(output_directory, format, layer):
    document = Document("Oh my", "a").with_annotations(layer, [Span(0, 2, "x"), Span(3, 5, "x")])
    _, notes = export_documents(output_directory, [document], format)
    assert f"Left out 2 {pluralize(layer.spec.noun)}." in notes


@given(documents=generate_documents())
def test_conll_round_trips_except_for_whitespace_around_spans(output_directory, documents):
    def get_preserved_fields(document):
        entities = [(document.text[span.start : span.end].strip(), span.label) for span in document.entities]
        return document.id, document.text, document.group, [(text, label) for text, label in entities if text]

    def is_finished(document):
        return document.get_annotation_set(Layer.ENTITIES).is_finished

    documents = [document.select_annotator(GOLD) for document in documents]
    path, notes = export_documents(output_directory, documents, "conll")
    assert list(map(get_preserved_fields, read(path))) == list(map(get_preserved_fields, documents))
    assert list(map(is_finished, read(path))) == list(map(is_finished, documents)) or "unfinished" in notes


def test_conll_reports_dropped_overlapping_entities(output_directory):
    document = Document("Bank of Oslo").with_annotations(Layer.ENTITIES, [Span(8, 12, "LOC"), Span(0, 12, "ORG")])
    path, notes = export_documents(output_directory, [document], "conll")
    assert "1 entity span overlapping" in notes and [span.label for span in next(iter(read(path))).entities] == ["ORG"]


def test_brat_disambiguates_ids_that_differ_only_in_case(output_directory):
    path, notes = export_documents(output_directory, [Document("One", "a"), Document("Two", "A")], "brat")
    assert len({document.id.lower() for document in read(path)}) == 2 and "1 text" in notes


@pytest.mark.parametrize("input_path", INPUT_PATHS, ids=lambda path: path.name)
@settings(max_examples=15)
@given(
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(INSERTIONS)), min_size=1, max_size=3)
)
def test_corrupted_file_yields_valid_documents_or_a_user_error(output_directory, input_path, edits):
    content = input_path.read_bytes()
    for fraction, deleted_length, insertion in edits:
        offset = int(fraction * len(content))
        content = content[:offset] + insertion + content[offset + deleted_length :]
    (output_directory / input_path.with_suffix(".txt").name).write_bytes(b"Nice.\r\nOslo wins")
    (output_directory / input_path.name).write_bytes(content)
    with suppress(SoftmarginError):
        for document in read(output_directory / input_path.name):
            document.validate()
            assert document.id and document.text.strip()
