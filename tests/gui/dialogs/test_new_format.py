"""Adding one module to the formats package makes its format available in the commands and dialogs."""

import sys

import pytest

from qt_driver import click_button, find_widget, get_visible_text, select_option
from softmargin.engine import cli, formats
from softmargin.gui.dialogs.export_dialog import ask_export_target
from softmargin.gui.dialogs.import_dialog import ask_import_options

MODULE_SOURCE = """
from ..domain import Document
from .core.registry import Format

def read_documents(source):
    return (Document(text) for text in source.read_text().split("%"))

def write_documents(documents, path, notes):
    path.write_text("%".join(document.text for document in documents))

FORMATS = (Format("fortune", "Fortunes", (".fortune",), read_documents, write_documents),)
"""


@pytest.fixture
def fortune_path(tmp_path, monkeypatch):
    """Register the format of `MODULE_SOURCE`, and return the path of a file in it."""
    (tmp_path / "fortune.py").write_text(MODULE_SOURCE)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    formats.get_formats.cache_clear()
    (tmp_path / "a.fortune").write_text("Good%Bad")
    yield tmp_path / "a.fortune"
    formats.get_formats.cache_clear()
    del sys.modules[f"{formats.__name__}.fortune"]


def test_commands_read_and_write_a_new_format(fortune_path, tmp_path):
    project_path = str(tmp_path / "a.softmargin")
    assert not cli.run_command(["import", project_path, str(fortune_path)])
    assert not cli.run_command(["export", project_path, "-o", str(tmp_path / "b"), "--format", "fortune"])
    assert (tmp_path / "b").read_text() == "Good%Bad"


def test_dialogs_list_a_new_format(fortune_path, window, dialog_responder, project, qtbot, tmp_path):
    def accept_import(dialog):
        qtbot.waitUntil(lambda: "2 texts" in get_visible_text(dialog))
        assert find_widget(dialog, "Format").currentText() == "Automatic: Fortunes"
        click_button(dialog, "Import")

    def select_format(dialog):
        select_option(dialog, "Format", "Fortunes")
        click_button(dialog, "Choose a file…")

    dialog_responder(accept_import)
    assert ask_import_options(window, [fortune_path], project)
    dialog_responder(select_format, tmp_path / "b")
    assert ask_export_target(window, project) == (tmp_path / "b.fortune", "fortune")
