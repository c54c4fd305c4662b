"""File corruption, I/O errors and concurrent access produce a clear error and no data loss."""

import os
import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from projects import finish_layer, import_records, set_entities, set_score, snapshot_project
from softmargin.engine.domain import Layer, Progress, Relation, SoftmarginError
from softmargin.engine.project import Project
from softmargin.engine.storage import backups, database
from softmargin.engine.storage.database import DamagedProjectError
from softmargin.engine.storage.query import search_index
from softmargin.engine.storage.query.filters import Filter
from softmargin.engine.utils.atomic_write import atomic_write


@pytest.fixture
def project(project):
    import_records(
        project, *({"id": str(index), "text": f"Tim wrote review {index}", "score": 3} for index in range(300))
    )
    return project


def execute_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def corrupt_file(path):
    data = bytearray(path.read_bytes())
    data[200 : len(data) // 2] = bytes(len(data) // 2 - 200)
    path.write_bytes(data)


def test_opening_a_non_project_reports_the_cause(tmp_path):
    (tmp_path / "text").write_text("text,score\n")
    execute_sql(tmp_path / "database", "CREATE TABLE other (x)")
    for name, expected_message in [
        ("text", "not a Softmargin"),
        ("database", "not a Softmargin"),
        ("missing", "no project"),
    ]:
        with pytest.raises(SoftmarginError, match=expected_message):
            Project.open(tmp_path / name)


def test_a_newer_format_is_rejected_without_modification(project):
    execute_sql(project.path, "PRAGMA user_version = 99")
    expected = project.path.read_bytes()
    with pytest.raises(SoftmarginError, match="newer"):
        Project.open(project.path)
    assert project.path.read_bytes() == expected


def test_a_project_with_a_trigger_is_rejected(project):
    execute_sql(project.path, "CREATE TRIGGER wipe AFTER INSERT ON settings BEGIN DELETE FROM sheets; END")
    with pytest.raises(DamagedProjectError):
        Project.open(project.path)


def test_backups_rotate_and_skip_an_unchanged_project(project):
    project.create_backup()
    project.create_backup()
    assert len(backups.list_backups(project.path)) == 1
    for index in range(backups.MAX_ROUTINE_BACKUP_COUNT + 2):
        set_score(project, str(index), 1)
        project.create_backup()
    retained_backups = backups.list_backups(project.path)
    assert len(retained_backups) == backups.MAX_ROUTINE_BACKUP_COUNT
    with Project.open(retained_backups[0].path) as backup_project:
        assert snapshot_project(backup_project) == snapshot_project(project)


def test_restoring_a_backup_keeps_the_damaged_file(project):
    project.create_backup()
    expected = snapshot_project(project)
    project.close()
    corrupt_file(project.path)
    damaged_bytes = project.path.read_bytes()
    with pytest.raises(DamagedProjectError, match="restore"):
        Project.open(project.path)
    backups.restore_backup(project.path, backups.list_backups(project.path)[0])
    with Project.open(project.path) as restored_project:
        assert snapshot_project(restored_project) == expected
    assert backups.list_backups(project.path)[0].path.read_bytes() == damaged_bytes


@pytest.mark.parametrize("removed_byte_count", [1, 100, 4096, 5000])
def test_a_truncated_project_is_reported_as_damaged_on_opening(project, removed_byte_count):
    project.close()
    os.truncate(project.path, project.path.stat().st_size - removed_byte_count)
    with pytest.raises(DamagedProjectError, match="restore a backup"):
        Project.open(project.path).close()


def test_a_partial_page_is_rolled_back_from_a_hot_journal(project):
    expected = snapshot_project(project)
    project.close()
    committed_size = project.path.stat().st_size
    script = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")
connection.execute("UPDATE texts SET text = hex(zeroblob(2000))")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, project.path], check=True)
    assert project.path.stat().st_size > committed_size
    os.truncate(project.path, project.path.stat().st_size - 100)
    with Project.open(project.path) as recovered_project:
        assert snapshot_project(recovered_project) == expected


def test_projects_backups_and_copies_commit_with_full_synchronization(project, tmp_path, monkeypatch):
    def read_pragmas(connection):
        return tuple(connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "fullfsync"))

    def record_copy(self, target_connection, on_step):
        recorded_pragmas.append(read_pragmas(target_connection))
        copy_into(self, target_connection, on_step)

    recorded_pragmas, copy_into = [read_pragmas(project.history.database.writer)], database.Database.copy_into
    monkeypatch.setattr(database.Database, "copy_into", record_copy)
    project.create_backup()
    project.save_copy(tmp_path / "copy.softmargin")
    assert recorded_pragmas == [(3, 1)] * 3  # synchronous = EXTRA, fullfsync = ON


def test_a_damaged_project_is_not_backed_up(project):
    project.create_backup()
    expected = backups.list_backups(project.path)
    set_score(project, "0", 1)
    corrupt_file(project.path)
    project.history.database.writer.execute("PRAGMA shrink_memory")  # Evict the intact pages from the cache.
    with pytest.raises(DamagedProjectError):
        project.create_backup()
    assert backups.list_backups(project.path) == expected


def test_a_full_disk_rolls_back_the_import(project):
    expected = snapshot_project(project)
    project.history.database.writer.execute("PRAGMA max_page_count = 1")
    with pytest.raises(SoftmarginError, match="full"):
        import_records(project, *({"text": f"{index} " * 2000} for index in range(50)))
    assert snapshot_project(project) == expected


def test_editing_a_read_only_project_raises(project):
    project.history.database.writer.execute("PRAGMA query_only = ON")
    with pytest.raises(SoftmarginError, match="read-only"):
        set_score(project, "0", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX unlinking of open files")
def test_a_deleted_project_rejects_edits_and_can_be_copied(project, tmp_path):
    expected = snapshot_project(project)
    project.path.unlink()
    with pytest.raises(SoftmarginError, match="moved or deleted"):
        set_score(project, "0", 1)
    project.save_copy(tmp_path / "rescued.softmargin")
    with Project.open(tmp_path / "rescued.softmargin") as recovered_project:
        assert snapshot_project(recovered_project) == expected


def test_editing_a_locked_project_raises(project, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_SECONDS", 0)
    with (
        Project.open(project.path) as other_project,
        project.history.database.write_transaction(),
        pytest.raises(SoftmarginError, match="busy"),
    ):
        set_score(other_project, "0", 1)


def test_concurrent_edits_of_the_same_documents_are_all_stored(project):
    ids = [str(index) for index in range(20)]
    with Project.open(project.path) as other_project, ThreadPoolExecutor(2) as executor:
        score_future = executor.submit(lambda: [set_score(project, document_id, 5) for document_id in ids])
        entity_future = executor.submit(
            lambda: [set_entities(other_project, document_id, (0, 3, "PER")) for document_id in ids]
        )
        score_future.result(), entity_future.result()
    assert {(document.score, len(document.entities)) for document in project.documents.select(ids)} == {(5, 1)}


def test_no_output_overwrites_a_project(project):
    expected = snapshot_project(project)
    for write_file in (project.export, project.save_copy, Project.create):
        with pytest.raises(SoftmarginError, match="another name"):
            write_file(project.path)
    assert snapshot_project(project) == expected


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE documents SET metadata = '{'",
        "UPDATE documents SET metadata = '[1]'",
        "UPDATE documents SET split = 'other'",
        "UPDATE texts SET text = x'00'",
        "UPDATE texts SET text = CAST(x'ff' AS TEXT)",
        "UPDATE texts SET text = 'T'",
        "UPDATE sheets SET annotations = '[[1]]'",
        "UPDATE sheets SET status = 'other'",
        "UPDATE sheets SET layer = 'other' WHERE layer = 'score'",
        "UPDATE sheets SET annotator = 7",
        "UPDATE sheets SET asked = 77",
        "UPDATE label_sets SET members = '3'",
        "DELETE FROM labels",
        "UPDATE labels SET layer = 'other'",
        "UPDATE labels SET colour = 'red; image: url(a)'",
        "DELETE FROM annotators",
        "INSERT INTO settings VALUES ('project', '[]')",
        "UPDATE documents SET number = 1e18 WHERE number = 9",
        "ALTER TABLE documents ADD COLUMN huge AS (zeroblob(1e9))",
        "CREATE VIRTUAL TABLE other USING fts5(a)",
    ],
)
def test_invalid_database_content_is_reported_as_damage(project, statement):
    set_entities(project, "0", (0, 3, "PER"))
    execute_sql(project.path, statement)
    with pytest.raises(DamagedProjectError), Project.open(project.path) as modified_project:
        (
            modified_project.corpus.statistics(),
            modified_project.team.count_finished_documents(),
            list(modified_project.documents),
        )


def test_a_removed_document_is_purged_from_copies_and_on_close(project, tmp_path, monkeypatch):
    monkeypatch.setattr(search_index, "MIN_INDEXING_DOCUMENT_COUNT", 0)
    import_records(project, {"id": "s", "text": "Xylophone secret", "note": "quagmire"}, annotator="Ann")
    project.corpus.index.update()
    project.documents.remove(["s"])
    project.save_copy(tmp_path / "copy")
    assert b"xylophone" in project.path.read_bytes()
    project.close()
    for path in (project.path, tmp_path / "copy"):
        assert not re.search(b"ylophone|quagmire", path.read_bytes())
        with Project.open(path) as reopened_project:
            assert reopened_project.corpus.ids(Filter(search="review 299")) == ["299"]


def test_a_lone_surrogate_is_rejected(project):
    with pytest.raises(SoftmarginError, match="invalid Unicode character"):
        project.labels.add(Layer.ENTITIES, "\ud83d")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX named pipes")
def test_an_output_does_not_replace_a_symlink_or_pipe(project, tmp_path):
    (tmp_path / "link.jsonl").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(tmp_path / "pipe.jsonl")
    for name in ("link.jsonl", "pipe.jsonl"):
        with pytest.raises(SoftmarginError, match="plain file"):
            project.export(tmp_path / name)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permission bits")
def test_exports_and_backups_preserve_permissions(project, tmp_path):
    (export_path := tmp_path / "all.jsonl").touch(0o600)
    project.path.chmod(0o600)
    project.export(export_path)
    project.create_backup()
    assert {path.stat().st_mode & 0o777 for path in (export_path, backups.list_backups(project.path)[0].path)} == {
        0o600
    }


def test_an_export_deletes_the_temporary_file_of_a_killed_process(project, tmp_path):
    (output_directory := tmp_path / "out").mkdir()
    output_path = output_directory / f"{'long' * 60}.jsonl"
    script = """
import os, pathlib, sys
from softmargin.engine.utils.atomic_write import atomic_write
with atomic_write(pathlib.Path(sys.argv[1])) as temporary_path:
    temporary_path.touch()
    os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, output_path], check=True)
    assert len(list(output_directory.iterdir())) == 1
    with atomic_write(output_path) as active_temporary_path:
        active_temporary_path.touch()
        project.export(output_path)
        assert set(output_directory.iterdir()) == {output_path, active_temporary_path}


def test_create_rejects_a_path_with_a_stale_journal(tmp_path):
    (tmp_path / "a.softmargin-journal").touch()
    with pytest.raises(SoftmarginError, match="earlier project"):
        Project.create(tmp_path / "a.softmargin")


def test_undoing_a_span_drops_a_relation_from_another_connection(project, tmp_path):
    set_entities(project, "0", (0, 3, "PER"), (4, 9, "ORG"))
    with Project.open(project.path) as other_project:
        finish_layer(other_project, "0", Layer.RELATIONS, [Relation((0, 3), (4, 9), "cause", Layer.ENTITIES)])
    project.history.undo()
    assert project.export(tmp_path / "all.jsonl") == [] and project.documents["0"].relations == ()


def test_a_copy_terminates_and_includes_concurrent_edits(project, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BACKUP_STEP_PAGE_COUNT", 4)
    indices = iter(range(300))
    with ThreadPoolExecutor(1) as executor:
        editing_progress = Progress(
            lambda stage, fraction: fraction < 1 and executor.submit(set_score, project, str(next(indices)), 1).result()
        )
        project.save_copy(tmp_path / "copy.softmargin", editing_progress)
    with Project.open(tmp_path / "copy.softmargin") as project_copy:
        assert project_copy.documents["0"].score == 1
        assert snapshot_project(project_copy) == snapshot_project(project)
