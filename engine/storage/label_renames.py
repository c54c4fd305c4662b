"""The current names of the labels that a model was trained on, resolved through the labels' uids."""

from sqlite3 import Connection

from msgspec import json

from .settings import SETTINGS
from .undo_stack import UndoStep

LabelTable = dict[str, dict[str, str]]
"""A value per layer and label name."""

_INITIAL_UIDS_KEY = ("initial_label_uids",)


def read_label_uids(connection: Connection) -> LabelTable:
    label_uids: LabelTable = {}
    for layer, name, uid in connection.execute("SELECT layer, name, uid FROM labels ORDER BY number"):
        label_uids.setdefault(layer, {})[name] = uid
    return label_uids


def record_initial_label_uids(step: UndoStep) -> None:
    """Store the labels' uids before the first rename or merge, for format 1 models, which store only names."""
    if not SETTINGS.get(step.connection, _INITIAL_UIDS_KEY):
        step.put(SETTINGS, _INITIAL_UIDS_KEY, (json.encode(read_label_uids(step.connection)).decode(),))


def find_label_renames(connection: Connection, label_uids: LabelTable) -> LabelTable:
    """Return the current name of each label in `label_uids`, except deleted labels and those of other projects.

    Merged labels come last in each layer. An empty `label_uids` selects the labels before the first rename.
    """
    if not label_uids and (row := SETTINGS.get(connection, _INITIAL_UIDS_KEY)):
        label_uids = json.decode(row[0], type=LabelTable)
    names_by_uid = dict(connection.execute("SELECT uid, name FROM labels"))
    successors = dict(connection.execute("SELECT uid, successor FROM label_successors"))
    renames: LabelTable = {}
    for layer, uids_by_name in label_uids.items():
        for name, uid in sorted(uids_by_name.items(), key=lambda item: item[1] not in names_by_uid):
            visited_uids = set()
            while uid not in names_by_uid and uid in successors and uid not in visited_uids:
                visited_uids.add(uid)
                uid = successors[uid]
            if uid in names_by_uid:
                renames.setdefault(layer, {})[name] = names_by_uid[uid]
    return renames
