"""Set up `.venv` with uv. Standard library only, and valid on Python 3.9, since it runs on the user's Python."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn, Union

Argument = Union[str, Path]

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()

_SETUP_DIRECTORY = ROOT / ".setup"  # outside .venv, which uv replaces
_LOG_PATH = _SETUP_DIRECTORY / "log.txt"
_MIN_UV_VERSION = (0, 9)  # the first that can download Python 3.14
_QT_PACKAGES = (
    *("fontconfig", "fonts-dejavu-core", "libdbus-1-3", "libegl1", "libfontconfig1", "libgl1", "libglib2.0-0"),
    *("libxcb-cursor0", "libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-randr0", "libxcb-render-util0"),
    *("libxcb-shape0", "libxcb-xkb1", "libxkbcommon-x11-0", "libxkbcommon0"),
)


def set_up(*, window: bool = False, dev: bool = False) -> None:
    """Install what is missing: `.venv`, with `window` Qt's system libraries, and with `dev` the test tools."""
    if window:
        _install_debian_packages(*_QT_PACKAGES)
    if not _is_venv_usable():
        _run_step(
            [ensure_uv(), "venv", "--clear", "--relocatable", "--no-project", "--python", PYTHON_VERSION, VENV],
            f"Python {PYTHON_VERSION} is missing or .venv cannot be replaced; install that version or delete .venv",
        )
    inputs = [os.fsencode(ROOT), *((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))]
    digest = hashlib.sha256(b"\0".join(inputs)).hexdigest().encode()
    stamp_paths = [VENV / "installed", VENV / "installed-dev"] if dev else [VENV / "installed"]
    if all(path.is_file() and path.read_bytes() == digest for path in stamp_paths):
        return
    uv = ensure_uv()
    print("Installing Softmargin and its libraries into .venv.", file=sys.stderr)
    options = ["--compile-bytecode", "--constraints", "constraints.txt", "--editable", ".[dev]" if dev else "."]
    _run_step(
        [uv, "pip", "install", "--python", get_executable("python"), *options],
        "The libraries in pyproject.toml could not be installed; check the network connection and the free disk space",
    )
    # uv compiles no editable source, and Python cannot if PYTHONDONTWRITEBYTECODE is set.
    run_or_exit(get_executable("python"), "-m", "compileall", "-qq", "main.py", "engine", "gui")
    for path in stamp_paths:
        path.write_bytes(digest)


def ensure_uv() -> Argument:
    """Return the path of a recent uv: the one on the PATH, or a private one, which is installed if it is missing."""
    uv_venv = _SETUP_DIRECTORY / "uv"
    private_uv = get_executable("uv", uv_venv)
    for candidate in (private_uv, shutil.which("uv")):
        if candidate and _get_uv_version(candidate) >= _MIN_UV_VERSION:
            return candidate
    if not find_spec("ensurepip"):  # Debian packages it separately
        _install_debian_packages(f"python3.{sys.version_info.minor}-venv")
    print(f"Installing uv into {_SETUP_DIRECTORY.name}.", file=sys.stderr)
    message = "uv is missing and could not be installed with pip; check the network connection, or put uv on the PATH"
    _run_step([sys.executable, "-m", "venv", "--clear", uv_venv], message)
    _run_step([get_executable("python", uv_venv), "-m", "pip", "install", "--only-binary", ":all:", "uv"], message)
    return private_uv


def get_executable(name: str, venv: Path = VENV) -> Path:
    return venv / "Scripts" / f"{name}.exe" if os.name == "nt" else venv / "bin" / name


def run_or_exit(*command: Argument, cwd: Path = ROOT) -> None:
    """Run `command`, and exit with its exit code if that is not 0."""
    if exit_code := subprocess.call(command, cwd=cwd):
        sys.exit(exit_code)


def replace_process(executable: Path, arguments: list[str]) -> NoReturn:
    if os.name == "nt":  # where execv returns to the shell without waiting for the child
        signal.signal(signal.SIGINT, lambda *_: None)  # the child handles Ctrl+C
        sys.exit(subprocess.call([executable, *arguments]))
    os.execv(executable, [str(executable), *arguments])


def _is_venv_usable() -> bool:
    """Whether `.venv` has `PYTHON_VERSION` and its base interpreter still exists."""
    config_path = VENV / "pyvenv.cfg"
    if not (config_path.is_file() and get_executable("python").exists()):
        return False
    config = dict(re.findall(r"(?m)^(\S+) = (.*)$", config_path.read_text(encoding="utf-8")))
    version = config.get("version_info") or config.get("version", "")  # uv's key, and that of the venv module
    return f"{version}.".startswith(f"{PYTHON_VERSION}.") and Path(config["home"]).is_dir()


def _get_uv_version(executable: Argument) -> tuple[int, ...]:
    """Return () if `executable` does not run."""
    try:
        output = subprocess.check_output([executable, "--version"], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return tuple(map(int, re.findall(rb"\d+", output)[:2]))


def _install_debian_packages(*packages: str) -> None:
    """Install those of `packages` that are missing. Does nothing on systems without apt."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        return
    listing = subprocess.check_output(["dpkg-query", "-W", "-f", "${db:Status-Abbrev} ${Package}\n"], text=True)
    installed = {name.removesuffix("t64") for name in re.findall(r"(?m)^.i\s+(\S+)$", listing)}
    if missing := [package for package in packages if package not in installed]:
        print(f"Installing system packages: {' '.join(missing)}", file=sys.stderr)
        sudo = ["sudo"] if sys.platform != "win32" and os.geteuid() else []
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        message = f"System packages are missing; run 'apt-get install {' '.join(missing)}' as root"
        _run_step([*apt, "update"], message)
        _run_step([*apt, "install", "--yes", "--no-install-recommends", *missing], message)


def _run_step(command: list[Argument], failure_message: str) -> None:
    """Run `command` with its output in the log, and exit with `failure_message` if it fails."""
    try:
        _SETUP_DIRECTORY.mkdir(exist_ok=True)
        with _LOG_PATH.open("wb") as log:
            exit_code = subprocess.call(command, cwd=ROOT, stdout=log, stderr=log)
    except OSError as error:
        sys.exit(f"{failure_message} ({error}).")
    if exit_code:
        sys.exit(f"{failure_message} (details in {_LOG_PATH}).")
