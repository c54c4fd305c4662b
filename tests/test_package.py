"""The installed package and its entry points."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from softmargin.engine.utils.paths import RESOURCES_DIRECTORY

ROOT = Path(__file__).parents[1]


def run_headless(*command, **environment):
    headless_environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    return subprocess.run(
        command, env=headless_environment | environment, capture_output=True, text=True, check=False, timeout=300
    )


WITHOUT_STANDARD_STREAMS = """
import sys
from importlib.metadata import entry_points
from PySide6.QtCore import QTimer
from softmargin.gui import application

class AutoClosingWindow(application.MainWindow):
    def show_project(self, project):
        super().show_project(project)
        QTimer.singleShot(0, self.close)

application.MainWindow = AutoClosingWindow
sys.stdout = sys.stderr = None
sys.exit(entry_points(group="gui_scripts")["softmargin-gui"].load()())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the XDG variables isolate the settings only on Linux")
def test_the_gui_entry_point_opens_a_project_without_standard_streams(sample_file, tmp_path):
    environment = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), str(tmp_path))
    project_path = shutil.copy(sample_file, tmp_path)
    result = run_headless(
        sys.executable, "-c", WITHOUT_STANDARD_STREAMS, project_path, QT_QPA_PLATFORM="offscreen", **environment
    )
    assert result.returncode == 0
    assert not list(tmp_path.rglob("softmargin.log"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_one_line_names_the_demo():
    for command, expected_hint in (
        ([sys.executable, ROOT / "scripts" / "run"], "scripts/run demo FOLDER"),
        ([sys.executable, ROOT / "main.py"], "demo FOLDER"),
    ):
        result = run_headless(*command)
        assert result.returncode == 1
        [line] = result.stderr.splitlines()
        assert expected_hint in line


def test_commands_load_no_qt_and_only_training_loads_scikit_learn(tmp_path):
    project_path, model_path = tmp_path / "p.softmargin", tmp_path / "m.smodel"
    sample_path = ROOT / "data" / "hotel-reviews.jsonl"
    for arguments, allowed_modules in [
        (["import", project_path, sample_path], set()),
        (["train", project_path, "--task", "polarity", "-o", model_path], {"sklearn", "pandas"}),
        (["predict", model_path, sample_path, "-o", tmp_path / "out.csv"], set()),
    ]:
        result = run_headless(sys.executable, "-X", "importtime", ROOT / "main.py", *arguments)
        imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
        assert result.returncode == 0
        assert imported_modules & {"PySide6", "sklearn", "nltk", "matplotlib", "pandas"} <= allowed_modules


def test_resources_total_less_than_15_megabytes():
    assert sum(path.stat().st_size for path in RESOURCES_DIRECTORY.rglob("*")) < 15_000_000
