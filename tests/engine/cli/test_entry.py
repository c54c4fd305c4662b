from importlib.metadata import version

import pytest

from softmargin.engine import cli


def test_only_a_single_path_or_no_argument_opens_the_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews").mkdir()
    assert not any(map(cli.is_command, ([], ["missing.softmargin"], ["reviews"])))
    assert all(map(cli.is_command, (["train"], ["trian"], ["--version"], ["info", "a.softmargin"])))


@pytest.mark.parametrize(
    ("arguments", "expected_first_line"),
    [
        (["--version"], f"softmargin {version('softmargin')}"),
        (["predict", "--help"], "usage: softmargin predict -o OUT.csv MODEL INPUT [INPUT ...] [OPTIONS]"),
    ],
)
def test_version_and_usage_are_printed(arguments, expected_first_line, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    with pytest.raises(SystemExit, match="0"):
        cli.run_command(arguments)
    assert capsys.readouterr().out.splitlines()[0] == expected_first_line
