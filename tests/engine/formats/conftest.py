import json

import pytest

from softmargin.engine.domain import SoftmarginError
from softmargin.engine.formats import ReadOptions, read


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes bytes, text, or a list of records as JSON Lines, and returns the path."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def read_file():
    """Return a function that reads a path, and returns its documents and its joined notes."""

    def read_path(path, **options):
        reader = read(path, ReadOptions(**options))
        return list(reader), " ".join(reader.notes)

    return read_path


@pytest.fixture
def get_read_error(read_file):
    """Return a function that reads an invalid file and returns the error message, which must name the file."""

    def get_message(path, **options):
        with pytest.raises(SoftmarginError) as error_info:
            read_file(path, **options)
        assert path.name in str(error_info.value)
        return str(error_info.value)

    return get_message


@pytest.fixture
def list_entities():
    """Return a function that lists the text and label of each entity of a document."""
    return lambda document: [(document.text[span.start : span.end], span.label) for span in document.entities]
