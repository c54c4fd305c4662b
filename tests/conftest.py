import gc
import os
import shutil
from collections import namedtuple
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from softmargin.engine import cli
from softmargin.engine.analysis.embeddings.pretrained_models import ModelRole, get_default_model_name, load_transformer
from softmargin.engine.project import Project, import_into
from softmargin.engine.utils.paths import SAMPLE

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

Outcome = namedtuple("Outcome", "code out err")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Skip the tests that need a pretrained model where onnxruntime is not installed: on Intel Macs and under Wine."""
    report = yield
    if report.failed and not find_spec("onnxruntime") and "needs onnxruntime" in report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "onnxruntime is not installed")
    return report


@pytest.fixture(scope="session", autouse=True)
def isolate_cache_directory(tmp_path_factory):
    """Use a temporary cache directory, except for the downloaded models."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def hide_models_from_suggestions(request, monkeypatch):
    """Make suggestions independent of the models in the cache, unless the test uses `pretrained_suggestions`."""
    if "pretrained_suggestions" not in request.fixturenames:
        monkeypatch.setattr("softmargin.engine.active_learning.vector_prefetcher.is_downloaded", lambda name: False)


@pytest.fixture
def pretrained_suggestions():
    """Download the English embedding model once, so that category suggestions use it."""
    load_transformer(get_default_model_name(ModelRole.EMBEDDING, "en"))


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "empty.softmargin") as project:
        yield project


@pytest.fixture(scope="session")
def sample_file(tmp_path_factory):
    """The sample as a project file, for copying."""
    path = tmp_path_factory.mktemp("sample") / "sample.softmargin"
    import_into(path, SAMPLE)
    return path


@pytest.fixture(scope="session")
def sample_documents(sample_file):
    """All of the sample, the unlabelled texts too, each with its split."""
    with Project.open(sample_file) as project:
        return list(project.documents)


@pytest.fixture
def sample_project(sample_file, tmp_path):
    with Project.open(shutil.copy(sample_file, tmp_path)) as project:
        yield project


@pytest.fixture
def softmargin(capsys):
    """Run a command."""

    def run(*arguments):
        code = cli.run_command([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def unfreeze_objects():
    """Undo `gc.freeze` from earlier tests: Hypothesis cannot see references from frozen objects, and warns."""
    gc.unfreeze()
