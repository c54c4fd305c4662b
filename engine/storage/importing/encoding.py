"""Encoding of imported annotation sets, which creates their labels on demand."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from ...domain import AnnotationSet, Label, Layer, SoftmarginError
from ...formats.core.limits import MAX_LABEL_COUNT
from ..annotation_sets import INSERT_LABEL_USES, AnnotationSetCodec, count_label_uses
from ..imported_suggestions import write_imported_suggestions
from ..labels import LABELS, create_label_row, find_starter_label_ids, generate_colors


class ImportCodec(AnnotationSetCodec):
    """A codec that inserts unknown labels. A finished set covers all labels of its import, including later ones."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._pending_label_sets: dict[int, tuple[Layer, frozenset[str]]] = {}
        self._color_generators = {layer: generate_colors(connection, layer) for layer in Layer}
        self._extended_layers: set[Layer] = set()
        self._suggested_label_ids: set[int] = set()
        self._unused_starter_ids = {layer: find_starter_label_ids(connection, layer) for layer in Layer}

    def get_label_id(self, layer: Layer, name: str) -> int:
        if name not in self.label_ids[layer]:
            if len(self.label_ids[layer]) >= MAX_LABEL_COUNT:
                raise SoftmarginError(
                    f"The files have more than {MAX_LABEL_COUNT:,} labels for {layer}; check which column is selected "
                    "for the labels."
                )
            label = Label.from_name(layer, name, next(self._color_generators[layer]))
            key, row = create_label_row(self.connection, label)
            LABELS.put(self.connection, key, row)
            self.label_ids[layer][name], self._label_names[key[0]] = key[0], name
            self._extended_layers.add(layer)
        return self.label_ids[layer][name]

    def get_label_set_id(self, layer: Layer, labels_added_later: frozenset[str]) -> int:
        """Insert an empty label set, which `finish` fills once all labels are known, and return its id."""
        for name in sorted(labels_added_later):
            self.get_label_id(layer, name)
        label_set_id = self.insert_label_set("[]")
        self._pending_label_sets[label_set_id] = layer, labels_added_later
        return label_set_id

    def insert_annotation_sets(self, entries: Iterable[tuple[int, AnnotationSet]]) -> None:
        """Bulk-insert `entries`, which pair a document's row id with an annotation set that is not stored yet."""
        rows = [
            (self.encode_key(row_id, annotation_set), row, annotation_set.revision)
            for row_id, annotation_set in entries
            if (row := self.encode_row(annotation_set))
        ]
        self.connection.executemany(
            "INSERT INTO sheets VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            ((*key, *row, revision) for key, row, revision in rows),
        )
        self.connection.executemany(
            INSERT_LABEL_USES, (usage_row for key, row, _ in rows for usage_row in count_label_uses(key, row[-1]))
        )

    def insert_suggestions(self, entries: Sequence[tuple[str, AnnotationSet]]) -> None:
        """Store `entries`, which pair a document id with an annotation set, as imported suggestions."""
        self._suggested_label_ids |= write_imported_suggestions(self, entries)

    def finish_import(self) -> None:
        """Fill the pending label sets, and delete the unused starter labels of layers that received new labels."""
        for label_set_id, (layer, labels_added_later) in self._pending_label_sets.items():
            self.connection.execute(
                "UPDATE label_sets SET members = ? WHERE number = ?",
                (self.encode_label_set(layer, labels_added_later), label_set_id),
            )
        starter_ids = [label_id for layer in self._extended_layers for label_id in self._unused_starter_ids[layer]]
        self.connection.executemany(
            "DELETE FROM labels WHERE number = ? AND NOT EXISTS (SELECT 1 FROM label_uses WHERE label = number)",
            [(label_id,) for label_id in starter_ids if label_id not in self._suggested_label_ids],
        )
