"""The setup scripts, on a copy with a minimal project."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / ".python-version", tmp_path)
    (tmp_path / "constraints.txt").touch()
    (tmp_path / "minimal.py").write_text("import sys\ndef main():\n    print(sys.argv[1:])\n    return 3\n")
    (tmp_path / "pyproject.toml").write_text(
        '[project]\nname = "minimal"\nversion = "1"\nscripts = { softmargin = "minimal:main" }\n'
        '[tool.setuptools]\npy-modules = ["minimal"]\n'
    )
    return tmp_path


def run_demo(checkout):
    uv_path = Path(runpy.run_path(ROOT / "scripts" / "bootstrap.py")["ensure_uv"]())
    search_path = os.pathsep.join([str(uv_path.parent), str(Path(sys._base_executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": search_path, "UV_PYTHON_DOWNLOADS": "never"}
    command = [sys.executable, checkout / "scripts" / "run", "demo", "a b"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_run_installs_once_and_replaces_a_venv_of_another_python_version(checkout):
    assert "Installing Softmargin" in run_demo(checkout).stderr
    result = run_demo(checkout)
    assert (result.returncode, result.stdout, result.stderr) == (3, "['demo', 'a b']\n", "")
    (checkout / ".venv" / "pyvenv.cfg").write_text(f"home = {checkout}\nversion = 3.11.7\n")
    assert run_demo(checkout).stdout == result.stdout
    assert "3.11.7" not in (checkout / ".venv" / "pyvenv.cfg").read_text()


def test_a_missing_interpreter_is_reported_in_one_line(checkout):
    (checkout / ".python-version").write_text("3.99\n")
    result = run_demo(checkout)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith("Python 3.99 is missing")
