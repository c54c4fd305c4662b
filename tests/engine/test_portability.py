"""Paths and standard streams whose handling differs between operating systems."""

import json
import ntpath
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from projects import import_records, set_entities
from softmargin.engine.domain import Layer, SoftmarginError
from softmargin.engine.project import Project, import_into
from softmargin.engine.storage.migrations import open_database
from softmargin.engine.utils import sqlite_files

WINE_UNC_ROOT = Path(r"\\softmargin-test\c")
WINDOWLESS_JOB = """
import operator, pathlib
from softmargin.engine.utils import parallel, worker_process
def add_in_pool(progress):
    return list(parallel._map_in_pool(operator.add, iter(range(4)), 1))
def run_job():
    results = add_in_pool(None) + worker_process.WorkerProcess().run(add_in_pool)
    pathlib.Path("result.txt").write_text(str(results), "utf-8")
"""


def assert_project_round_trip(directory):
    csv_path, project_path = directory / "reviews.csv", directory / "reviews.softmargin"
    csv_path.write_text("text,score\nGood room,5\n", "utf-8")
    import_into(project_path, csv_path)
    assert sqlite_files.is_project(project_path) and not sqlite_files.is_project(csv_path)
    with Project.open(project_path) as project:
        project.create_backup()
        project.save_copy(directory / "copy.softmargin")
    with Project.open(directory / "copy.softmargin") as project_copy:
        assert [document.text for document in project_copy.documents] == ["Good room"]


@pytest.mark.parametrize("name", ["50% #1 a&mode=ro", "%41", "отзывы 😀", *["what?"] * (sys.platform != "win32")])
def test_a_project_path_may_contain_uri_syntax(tmp_path, name):
    (directory := tmp_path / name).mkdir()
    assert_project_round_trip(directory)


if sys.platform == "win32":

    @pytest.mark.skipif(not WINE_UNC_ROOT.exists(), reason="scripts/test-wine creates the UNC mapping")
    def test_a_project_and_a_csv_open_on_a_unc_path(tmp_path):
        assert_project_round_trip(directory := WINE_UNC_ROOT / tmp_path.relative_to(tmp_path.anchor))
        # Project.open resolves the path, which Wine maps back to a drive letter; open_database keeps the UNC form.
        with (
            closing(open_database(directory / "reviews.softmargin")) as database,
            database.write_transaction() as connection,
        ):
            assert connection.execute("UPDATE documents SET note = 'edited'").rowcount == 1

    def test_the_worker_and_the_process_pool_run_under_pythonw(tmp_path):
        (tmp_path / "windowless_job.py").write_text(WINDOWLESS_JOB, "utf-8")
        command = [Path(sys.executable).with_name("pythonw.exe"), "-c", "import windowless_job as job; job.run_job()"]
        subprocess.run(command, cwd=tmp_path, creationflags=subprocess.DETACHED_PROCESS, check=True)
        assert (tmp_path / "result.txt").read_text("utf-8") == str([1, 2, 3, 4] * 2)

    @pytest.mark.parametrize("name", ["con.jsonl", "a:b.jsonl", "what?.jsonl"])
    def test_a_reserved_output_name_is_rejected(project, tmp_path, name):
        with pytest.raises(SoftmarginError, match="reserved name"):
            project.export(f"{tmp_path}/{name}")


def test_an_unrelated_sqlite_error_does_not_identify_a_project(tmp_path, monkeypatch):
    (csv_path := tmp_path / "reviews.csv").write_text("text\nGood room\n", "utf-8")
    build_uri = sqlite_files.build_sqlite_uri
    monkeypatch.setattr(sqlite_files, "build_sqlite_uri", lambda path, query: build_uri(path, "vfs=missing"))
    with pytest.raises(SoftmarginError, match="no such vfs"):
        sqlite_files.is_project(csv_path)


def test_brat_export_avoids_windows_device_names(project, tmp_path):
    document_ids = ["con", "NUL", "aux.1", "com1", "plain"]
    import_records(project, *({"id": document_id, "text": f"Tim {document_id}"} for document_id in document_ids))
    for document_id in document_ids:
        set_entities(project, document_id, (0, 3, "PER"))
    project.export(output_directory := tmp_path / "brat", "brat")
    assert not any(ntpath.isreserved(path.name) for path in output_directory.iterdir())
    import_into(tmp_path / "imported.softmargin", output_directory)
    with Project.open(tmp_path / "imported.softmargin") as imported_project:
        assert {document.id for document in imported_project.documents} == set(document_ids)


def test_piped_output_is_utf8_under_a_legacy_code_page(project):
    project.labels.add(Layer.CATEGORIES, "завтрак 😀")
    command = [sys.executable, "-m", "softmargin.main", "info", project.path, "--json"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "завтрак 😀" in str(json.loads(output))
