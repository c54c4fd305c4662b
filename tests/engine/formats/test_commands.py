"""The import and export commands."""

import json
import re
from argparse import ArgumentParser
from pathlib import Path

import pytest

from softmargin.engine.cli import import_
from softmargin.engine.cli._read_options import render_with_flags
from softmargin.engine.formats import ReadOption
from softmargin.engine.project import Project

INPUT_DIRECTORY = Path(__file__).parent / "inputs"
EXPECTED_RESULTS = json.loads((INPUT_DIRECTORY / "expected.json").read_text(encoding="utf-8"))


def load_documents(project_path):
    with Project.open(project_path) as project:
        return list(project.documents)


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_edge_case_files_import_as_expected(softmargin, project, list_entities, name):
    result, expected = softmargin("import", project.path, INPUT_DIRECTORY / name), EXPECTED_RESULTS[name]
    documents = load_documents(project.path)
    if "error" in expected:
        assert result.code == 1 and expected["error"] in result.err and not documents
        return
    actual = {
        "ids": [document.id for document in documents],
        "texts": [document.text for document in documents],
        "scores": [document.score for document in documents],
        "spans": [list(entity) for document in documents for entity in list_entities(document)],
    }
    assert {key: actual[key] for key in expected} == expected


def test_import_is_idempotent_and_keeps_duplicate_texts(softmargin, project, write_file):
    path = write_file("a.csv", "text,score\nGreat!,5\nGreat!,4\n")
    for _ in range(2):
        assert softmargin("import", project.path, path).code == 0
    assert [document.score for document in load_documents(project.path)] == [5, 4]


def test_flags_are_passed_to_the_reader(softmargin, project, write_file):
    path = write_file("a.csv", "Title;Opinion;Points;Hotel;Nr\nWow;Lovely;9/10;Ritz;1\n")
    assert "--text-column" in softmargin("import", project.path, path).err
    flags = ["--text-column", "title", "--text-column", "Opinion", "--score-column", "Points", "--id-column", "Nr"]
    assert "--scale" in softmargin("import", project.path, path, *flags).err
    flags += ["--scale", "1-10", "--group-column", "Hotel", "--id-prefix", "a-", "--annotator", "Ann"]
    assert softmargin("import", project.path, path, *flags).code == 0
    [document] = load_documents(project.path)
    assert (document.id, document.text, document.group, document.score) == ("a-1", "Wow\nLovely", "Ritz", None)
    assert document.select_annotator("Ann").score == 9


def test_import_notes_name_flags(softmargin, project, write_file):
    assert "set --text-column" in softmargin("import", project.path, write_file("a.csv", "Review\nFine\n")).out


def test_every_read_option_is_rendered_as_an_existing_flag():
    parser = ArgumentParser()
    import_.add_arguments(parser)
    flags = set(re.findall(r"--[a-z-]+", parser.format_usage()))
    assert {render_with_flags(option) for option in ReadOption} <= flags


def test_project_round_trips_through_export_and_import(softmargin, sample_project, sample_documents, tmp_path):
    assert softmargin("export", sample_project.path, "-o", tmp_path / "all.jsonl").err == ""
    assert softmargin("import", tmp_path / "new.softmargin", tmp_path / "all.jsonl").code == 0
    assert load_documents(tmp_path / "new.softmargin") == sample_documents


def test_export_reports_losses_and_invalid_outputs(softmargin, sample_project, tmp_path):
    assert "scores" in softmargin("export", sample_project.path, "-o", tmp_path / "a.conll").err
    assert "--format" in softmargin("export", sample_project.path, "-o", tmp_path / "a.pdf").err
    assert "never overwritten" in softmargin("export", sample_project.path, "-o", sample_project.path).err
