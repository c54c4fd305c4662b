"""Opening, restoring and merging projects of format 1."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from softmargin.engine.domain import Layer, SoftmarginError
from softmargin.engine.project import Project
from softmargin.engine.storage import backups, migrations
from softmargin.engine.storage.database import DamagedProjectError
from softmargin.engine.storage.query.filters import Filter
from stored_formats import summarize_project

FIXTURE_PATH = Path(__file__).parents[2] / "fixtures" / "format-1" / "project.softmargin"


@pytest.fixture
def old_path(tmp_path):
    return Path(shutil.copy(FIXTURE_PATH, tmp_path / "old.softmargin"))


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_opening_backs_up_and_migrates_once(old_path):
    with Project.open(old_path) as project:
        project.labels.update(Layer.ENTITIES, "PER", description="A person.", keywords=["Mr"])
    with Project.open(old_path) as project:
        assert project.labels.of(Layer.ENTITIES)[0].keywords == ("Mr",)
    [backup] = backups.list_backups(old_path)
    assert backup.reason == "format-1"
    assert [execute_sql(path, "PRAGMA user_version") for path in (backup.path, old_path)] == [[(1,)], [(2,)]]


def test_a_failed_migration_changes_nothing(old_path, monkeypatch):
    [migration] = migrations.MIGRATIONS
    monkeypatch.setattr(migrations, "MIGRATIONS", [migration._replace(statements=(*migration.statements, "INVALID"))])
    with pytest.raises(sqlite3.OperationalError, match="INVALID"):
        Project.open(old_path)
    assert old_path.read_bytes() == FIXTURE_PATH.read_bytes()


def test_a_file_with_another_schema_is_not_migrated(old_path):
    execute_sql(old_path, "DROP TABLE labels")
    expected = old_path.read_bytes()
    with pytest.raises(DamagedProjectError):
        Project.open(old_path)
    assert old_path.read_bytes() == expected


def test_a_format_1_backup_can_be_restored(old_path):
    with Project.open(old_path) as project:
        expected = summarize_project(project)
        project.documents.remove(["r001"])
    backups.restore_backup(old_path, backups.list_backups(old_path)[0])
    with Project.open(old_path) as project:
        assert summarize_project(project) == expected


def test_a_read_only_project_is_read_without_migration(old_path, tmp_path):
    with Project.open(shutil.copy(old_path, tmp_path / "writable.softmargin")) as project:
        expected_summary, expected_labels = summarize_project(project), project.labels.all()
    with old_path.open("r+b") as file:  # A write version above 2 makes the file read-only, even for root.
        file.seek(18)
        file.write(b"\x03")
    expected_content = old_path.read_bytes()
    with Project.open(old_path) as project, ThreadPoolExecutor(1) as executor:
        assert summarize_project(project) == expected_summary
        assert executor.submit(project.labels.all).result() == expected_labels
        assert "r001" in project.corpus.ids(Filter(search="lisbon"))
        with pytest.raises(SoftmarginError, match="read-only"):
            project.labels.add(Layer.ENTITIES, "DATE")
    assert (old_path.read_bytes(), backups.list_backups(old_path)) == (expected_content, [])


def test_merging_does_not_modify_the_other_file(old_path, tmp_path):
    with Project.create(tmp_path / "new.softmargin") as project:
        project.team.preview_merge(old_path)
        assert [(project.import_files(old_path).added,)] == execute_sql(old_path, "SELECT count(*) FROM documents")
    assert (old_path.read_bytes(), backups.list_backups(old_path)) == (FIXTURE_PATH.read_bytes(), [])
