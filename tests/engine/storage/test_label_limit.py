import pytest

from projects import import_records
from softmargin.engine.domain import PALETTE, Layer, SoftmarginError
from softmargin.engine.formats.core.limits import MAX_LABEL_COUNT
from softmargin.engine.storage.importing.encoding import ImportCodec


def test_exceeding_the_label_limit_rolls_back_the_import(project):
    with pytest.raises(SoftmarginError, match="more than 5,000 labels"):
        import_records(
            project, *({"text": "Fine", "categories": [f"c{index}"]} for index in range(MAX_LABEL_COUNT + 1))
        )
    assert len(project.documents) == 0


def test_imported_labels_get_distinct_colors_from_one_query(project):
    statements = []
    with project.history.database.write_transaction() as connection:
        connection.set_trace_callback(statements.append)
        codec = ImportCodec(connection)
        for index in range(len(PALETTE) - 3):
            codec.get_label_id(Layer.ENTITIES, f"c{index}")
        connection.set_trace_callback(None)
    assert sum(statement.startswith("SELECT colour") for statement in statements) == 1
    assert tuple(label.color for label in project.labels.of(Layer.ENTITIES)) == PALETTE
