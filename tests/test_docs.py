"""The manual's examples run, and its relative links resolve."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from softmargin.engine import Project, Recipe

ROOT = Path(__file__).parents[1]
PAGE_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def extract_commands(page):
    lines = (line for block in extract_code_blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("softmargin ")]


@pytest.fixture(scope="module")
def example_directory(sample_file, tmp_path_factory):
    """A directory with the input files that the examples assume."""
    directory = tmp_path_factory.mktemp("docs")
    with Project.open(shutil.copy(sample_file, directory / "reviews.softmargin")) as project:
        project.models.export(project.train(Recipe("polarity", "quick")), directory / "polarity.smodel")
        project.export(directory / "reviews.csv")
    (directory / "new.csv").write_text("text\nA lovely stay.\nThe room was filthy.\n")
    (directory / "restaurants.csv").write_text("text,score\nLovely soup.,5\nRude waiter.,1\nIt was a meal.,3\n")
    return directory


@pytest.mark.parametrize(
    "page",
    [page for page in PAGE_PATHS if extract_commands(page) or extract_code_blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, example_directory, softmargin, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_directory, tmp_path / "work"))
    for arguments in extract_commands(page):
        result = softmargin(*arguments)
        assert result.code == 0, (arguments, result.err)
    result = subprocess.run(
        [sys.executable, "-c", "\n".join(extract_code_blocks(page, "python"))],
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target_path = page.parent / name if name else page
        assert target_path.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor
