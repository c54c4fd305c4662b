"""Errors and notes that carry read options."""

import pickle

import pytest

from softmargin.engine.formats import ReadOption, ReadOptionError, ReadOptions, read, render_message


def format_option(option):
    return f"<{option.name}>"


def test_error_keeps_its_options_across_processes(write_file):
    with pytest.raises(ReadOptionError) as error_info:
        list(read(write_file("a.csv", "text\nFine\n"), ReadOptions(score_column="--stars")))
    error = pickle.loads(pickle.dumps(error_info.value))
    assert error.options == [ReadOption.SCORE_COLUMN]
    assert "no column “--stars”; set `score_column`" in str(error)
    assert "no column “--stars”; set <SCORE_COLUMN>" in render_message(error, format_option)


def test_note_keeps_its_options_and_count(write_file):
    reader = read([write_file(name, "One\nTwo\n") for name in ("a.txt", "b.txt")])
    list(reader)
    [note] = pickle.loads(pickle.dumps(reader.notes))
    assert render_message(note, format_option).startswith("Read 2 files as one text; <FORMAT> lines")
