"""Directories, archives, limits and malformed files."""

import gc
import io
import json
import os
import shutil
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from softmargin.engine.domain import Cancelled, Document, Progress
from softmargin.engine.formats import get_writable_formats, read, write_documents
from softmargin.engine.formats.core import limits
from softmargin.engine.formats.core.source import InputFile


def create_zip(members):
    stream = io.BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_directory_names_become_categories_and_splits_also_in_archives(write_file, read_file, tmp_path):
    for name in ("train/good/1.txt", "test/bad/1.txt", "loose.txt", "README.txt", ".hidden/2.txt", "photo.png"):
        write_file(f"in/{name}", "Great!")
    documents, notes = read_file(tmp_path / "in")
    expected = [((), None), (("bad",), "test"), (("good",), "train")]
    assert [(document.categories, document.split) for document in documents] == expected
    assert len({document.id for document in documents}) == 3 and ".png" in notes
    assert read_file(shutil.make_archive(tmp_path / "in", "zip", tmp_path, "in"))[0] == documents


def test_text_file_is_one_document_by_default(write_file, read_file):
    path = write_file("a.txt", "Review of a hotel, by me\r\nIt was fine, mostly\r\n")
    [document], notes = read_file(path)
    assert document.text.encode() == path.read_bytes() and "`format` lines" in notes
    assert [line_document.text for line_document in read_file(path, format="lines")[0]] == document.text.splitlines()


def test_paths_outside_the_input_and_output_are_not_accessed(write_file, read_file, get_read_error, tmp_path):
    private_path = write_file("private.txt", "Private")
    write_file("in/a.txt", "Public")
    (tmp_path / "in" / "b.txt").symlink_to(private_path)
    assert [document.text for document in read_file(tmp_path / "in")[0]] == ["Public"]
    read_file(write_file("in/a.zip", create_zip({"../escaped.txt": "Text"})))
    assert not (tmp_path / "escaped.txt").exists()
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{private_path.as_uri()}">]><a>&e;</a>'
    assert "DTD" in get_read_error(write_file("a.xmi", xml))
    write_documents([Document("Text", "../../up")], tmp_path / "out", "brat")
    assert len(list((tmp_path / "out").iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": "a", "b": ' + "[" * 200 + "]" * 200 + "}"),
        ("a.json", "[" * 50_000),
        ("a.xmi", "<a>" * 200),
        ("a.jsonl", '{"text": "' + "a" * 200_000 + '"}'),
        ("a.txt", "a" * 200_000),
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n#Text=a\n1-1\t99999999998-99999999999\ta\t\n"),
        ("a.zip", create_zip({"a.csv": "text\n" + "a\n" * 1_000_000})),
        ("a.zip", create_zip({"b.zip": create_zip({"c.zip": create_zip({"d.txt": "Text"})})})),
    ],
    ids=range(8),
)
def test_input_exceeding_a_limit_is_rejected(write_file, get_read_error, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_RECORD_LENGTH", 100_000)
    assert "past the limit" in get_read_error(write_file(name, content))


@pytest.mark.parametrize("depth", [150, 5_000, 300_000])
@pytest.mark.parametrize("template", ["[{0}", "[{0}{1}]", '{{"text": "a", "b": {0}', '{{"text": "a", "b": {0}{1}}}'])
def test_excessive_json_nesting_is_rejected_at_any_depth(write_file, get_read_error, template, depth):
    assert "levels of nesting" in get_read_error(write_file("a.json", template.format("[" * depth, "]" * depth)))


@pytest.mark.parametrize("template", ["{}", "[{}]"])
def test_brackets_in_json_strings_are_not_nesting(write_file, read_file, template):
    text = '\\"' + "[{" * 200 + "\\"
    [document], _ = read_file(write_file("a.json", template.format(json.dumps({"id": "\\", "text": text}))))
    assert document.text == text


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.xmi", "a.pdf", "a.csv", "a.txt"])
def test_binary_content_is_rejected(write_file, get_read_error, name):
    assert get_read_error(write_file(name, b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4))


def test_missing_file_and_project_file_are_rejected(get_read_error, project, tmp_path):
    assert "no such file" in get_read_error(tmp_path / "a.csv")
    assert "is a project" in get_read_error(project.path)


def test_reading_reports_progress_and_can_be_canceled(write_file):
    path, fractions = write_file("a.csv", "text\n" + "A review of some length\n" * 5000), []
    list(read(path, progress=Progress(lambda stage, fraction: fractions.append(fraction))))
    assert fractions == sorted(fractions) and len(set(fractions)) > 3
    with pytest.raises(Cancelled):
        list(read(path, progress=Progress(cancelled=lambda: True)))


def test_failed_export_preserves_the_existing_file(write_file, tmp_path):
    def yield_then_cancel():
        yield Document("New")
        raise Cancelled

    path = write_file("a.jsonl", "Old")
    with pytest.raises(Cancelled):
        write_documents(yield_then_cancel(), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "Old"


@pytest.mark.parametrize("format", get_writable_formats())
def test_export_progress_increases_monotonically(tmp_path, format):
    fractions, documents = [], [Document("Text", str(index)) for index in range(1001)]
    progress = Progress(lambda stage, fraction: fractions.append(fraction))
    write_documents(documents, tmp_path / "out.zip", format, progress)
    assert fractions == sorted(set(fractions)) and 0.9 < fractions[-1] < 1


def test_ambiguous_code_pages_default_to_windows_1252(write_file, read_file):
    for text, encoding in [("It cost £20 a night", "cp1252"), ("10m² for 20€", "cp1252"), ("Ładny pokój", "cp1250")]:
        [document], notes = read_file(write_file("a.csv", f"text,score\n{text},3\n".encode(encoding)))
        assert document.text == text and encoding[2:] in notes


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows undecodable file names.")
def test_undecodable_file_names_are_escaped(write_file, project, tmp_path):
    write_file(os.fsdecode(b"in/caf\xe9/\xff.txt"), "Great!")
    project.import_files(tmp_path / "in")
    assert [document.categories for document in project.documents] == [("caf\\xe9",)]


def test_single_nul_byte_does_not_affect_encoding_detection(write_file, read_file):
    documents, _ = read_file(write_file("a.csv", "text\nA\0B\n" + "Plain text\n" * 15_000 + "Café für zwei\n"))
    assert documents[-1].text == "Café für zwei"


def test_brat_suffixes_are_case_insensitive(write_file, read_file, list_entities, tmp_path):
    write_file("in/a.TXT", "Tim left")
    write_file("in/a.ann", "T1\tPER 0 3\tTim\n")
    assert [list_entities(document) for document in read_file(tmp_path / "in")[0]] == [[("Tim", "PER")]]


def test_directory_listing_is_freed_without_the_garbage_collector(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(name)
    gc.collect()
    gc.disable()
    try:
        assert len(list(read(tmp_path))) == 3
        assert not [file for file in gc.get_objects() if type(file) is InputFile and str(tmp_path) in file.name]
    finally:
        gc.enable()
