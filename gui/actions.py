"""The table of actions, from which the menus, the keyboard shortcuts and the shortcuts dialog are generated."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenuBar, QWidget

from ..engine.domain import Layer

MENU_TITLES = ("File", "Edit", "View", "Help")
_IS_MAC = sys.platform == "darwin"  # On macOS, Qt maps Ctrl to Cmd, and laptops need Fn for Del and F1.


@dataclass(frozen=True)
class ActionSpec:
    name: str
    title: str
    shortcuts: tuple[str, ...] = ()
    needs_project: bool = True


def _create_layer_action(layer: Layer) -> ActionSpec:
    title_suffix = "; again for those between entities" if layer is Layer.RELATIONS else ""
    return ActionSpec(f"layer_{layer}", layer.title() + title_suffix, (layer.spec.shortcut,))


SEPARATOR = ActionSpec("", "")

ACTIONS: dict[str, list[ActionSpec]] = {
    "File": [
        ActionSpec("new", "New Project…", ("Ctrl+N",), needs_project=False),
        ActionSpec("open", "Open Project…", ("Ctrl+O",), needs_project=False),
        ActionSpec("sample", "Try the Sample", needs_project=False),
        SEPARATOR,
        ActionSpec("import", "Import Files…", ("Ctrl+I",), needs_project=False),
        ActionSpec("import_folder", "Import a Folder…", needs_project=False),
        ActionSpec("export", "Export Texts and Labels…", ("Ctrl+E",)),
        ActionSpec("report", "Export a Report…"),
        SEPARATOR,
        ActionSpec("team", "Work as a Team", ("Ctrl+7",)),
        ActionSpec("save_copy", "Save a Copy…"),
        ActionSpec("restore", "Restore a Backup…"),
        SEPARATOR,
        ActionSpec("close", "Close Project", ("Ctrl+W",)),
        ActionSpec("quit", "Quit", ("Ctrl+Q",), needs_project=False),
    ],
    "Edit": [
        ActionSpec("undo", "Undo", ("Ctrl+Z",)),
        ActionSpec("redo", "Redo", ("Ctrl+Shift+Z", "Ctrl+Y")),
        SEPARATOR,
        ActionSpec("search", "Search Texts", ("Ctrl+F",)),
        ActionSpec("labels", "Labels…", ("Ctrl+L",)),
        ActionSpec("settings", "Scale and Guidelines…"),
    ],
    "View": [
        ActionSpec("corpus", "Corpus", ("Ctrl+1",)),
        ActionSpec("annotate", "Annotate", ("Ctrl+2",)),
        ActionSpec("dataset", "Dataset", ("Ctrl+3",)),
        ActionSpec("train", "Train", ("Ctrl+4",)),
        ActionSpec("inspect", "Inspect", ("Ctrl+5",)),
        ActionSpec("predict", "Predict", ("Ctrl+6",)),
        SEPARATOR,
        ActionSpec("system", "Light or Dark with the System", needs_project=False),
        ActionSpec("light", "Light", needs_project=False),
        ActionSpec("dark", "Dark", needs_project=False),
    ],
    "Help": [
        ActionSpec("keys", "Show the Keys", ("Ctrl+/", "F1") if _IS_MAC else ("F1", "Ctrl+/"), needs_project=False),
    ],
    "Annotate": [
        *map(_create_layer_action, Layer),
        ActionSpec("enter_digit", "Give that label or score", tuple("1234567890")),
        ActionSpec("enter_score_symbol", "Type a score such as 3.5, 3,5 or -2", (".", ",", "-")),
        ActionSpec("find_label", "Find or add a label by name", ("/",)),
        ActionSpec("finish_and_advance", "Finish this text and open the next", ("Return", "Enter")),
        ActionSpec("accept_suggestion", "Accept the suggestion, or go to the next", ("A",)),
        ActionSpec("reject_suggestion", "Reject the suggestion", ("X",)),
        ActionSpec("accept_all_suggestions", "Accept all suggestions in this text", ("Shift+A",)),
        ActionSpec("check_labels", "Check my labels", ("K",)),
        ActionSpec("toggle_finished", "Finish or reopen it, and stay", ("D",)),
        ActionSpec("step_document", "Previous or next text", ("PgUp", "PgDown")),
        ActionSpec("open_next_unfinished", "Next unfinished text", ("U",)),
        ActionSpec("edit_note", "Write a note", ("N",)),
        ActionSpec("toggle_flag", "Flag the text", ("F",)),
        ActionSpec("zoom", "Smaller or larger letters", ("Ctrl+-", "Ctrl++", "Ctrl+=")),
        ActionSpec("cancel", "Cancel, or go back to the text", ("Esc",)),
    ],
    "In the text": [
        ActionSpec("move_by_word", "Move by word", ("Left", "Right")),
        ActionSpec("move_by_line", "Move by line or clause", ("Up", "Down")),
        ActionSpec("move_to_boundary", "Go to the start or the end", ("Home", "End")),
        ActionSpec("select_by_word", "Select words", ("Shift+Left", "Shift+Right")),
        ActionSpec("select_by_line", "Select lines or clauses", ("Shift+Up", "Shift+Down")),
        ActionSpec("move_by_character", "Move by character", ("Alt+Left", "Alt+Right")),
        ActionSpec("select_by_character", "Select characters", ("Alt+Shift+Left", "Alt+Shift+Right")),
        ActionSpec("move_to_span", "Previous or next entity", ("Ctrl+Up", "Ctrl+Down")),
        ActionSpec("move_span_start", "Move an entity's start", ("Ctrl+Left", "Ctrl+Right")),
        ActionSpec("move_span_end", "Move an entity's end", ("Ctrl+Shift+Left", "Ctrl+Shift+Right")),
        ActionSpec("label_all_occurrences", "Label all occurrences", ("L",)),
        ActionSpec("select_next_name", "Select the next capitalised name", ("Space",)),
        ActionSpec("split_segment", "Split the clause here", ("Space",)),
        ActionSpec("start_relation", "Start a relation here", ("Space",)),
        ActionSpec("merge_segments", "Merge with the clause above", ("M",)),
        ActionSpec("delete_annotation", "Delete the label", ("Backspace", "Del") if _IS_MAC else ("Del", "Backspace")),
        ActionSpec("copy", "Copy the selection, or the whole text", ("Ctrl+C",)),
    ],
    "Corpus": [
        ActionSpec("remove_texts", "Remove the selected texts", ("Ctrl+Backspace", "Del") if _IS_MAC else ("Del",)),
    ],
    "Check my labels": [
        ActionSpec("keep_label", "Keep my label", ("X",)),
        ActionSpec("accept_proposal", "Take the proposal", ("A",)),
        ActionSpec("open_label_issue", "Edit the text", ("E",)),
    ],
    "Adjudicate": [
        ActionSpec("accept_version", "Take that version as gold", tuple("123456789")),
        ActionSpec("edit_version", "Edit, starting from what all agree on", ("E",)),
        ActionSpec("next_dispute", "Next disagreement", ("PgDown",)),
        ActionSpec("previous_dispute", "Previous disagreement", ("PgUp",)),
    ],
}
"""Actions by section. A section that is not in `MENU_TITLES` belongs to a page, which calls `bind_action` itself."""

_ACTIONS_BY_NAME = {spec.name: spec for section in ACTIONS.values() for spec in section}


def get_shortcut_text(name: str, index: int = 0) -> str:
    """Return the shortcut at `index` of the action `name`, in the platform's notation."""
    return format_shortcut(_ACTIONS_BY_NAME[name].shortcuts[index])


def format_modifier(modifier: str) -> str:
    """Return the platform's name for `modifier`: "Ctrl" is "⌘" on macOS."""
    return format_shortcut(f"{modifier}+A").removesuffix("A").removesuffix("+")


def get_digit_shortcut(label_index: int) -> str:
    """Return the digit key of the label at `label_index`, or "" after the tenth label."""
    return "".join(_ACTIONS_BY_NAME["enter_digit"].shortcuts[label_index : label_index + 1])


def format_shortcut(shortcut: str) -> str:
    return QKeySequence(shortcut).toString(QKeySequence.SequenceFormat.NativeText)


def bind_action(widget: QWidget, name: str, handler: Callable[[], object]) -> QAction:
    """Connect the shortcuts of the action `name` to `handler`, active while `widget` or a child has the focus."""
    return _add_widget_action(widget, _ACTIONS_BY_NAME[name], handler)


def bind_indexed_action(widget: QWidget, name: str, handler: Callable[[int], object]) -> None:
    """Bind the action `name` as `bind_action` does, but pass the index of the pressed shortcut to `handler`."""
    spec = _ACTIONS_BY_NAME[name]
    for index, shortcut in enumerate(spec.shortcuts):
        _add_widget_action(widget, replace(spec, shortcuts=(shortcut,)), partial(handler, index))


class MenuActions(dict[str, QAction]):
    """Populates `menu_bar`, and maps action names to their `QAction`."""

    def __init__(self, menu_bar: QMenuBar, handlers: dict[str, Callable[[], object]]) -> None:
        super().__init__()
        for menu_title in MENU_TITLES:
            menu = menu_bar.addMenu(f"&{menu_title}")
            for spec in ACTIONS[menu_title]:
                if spec is SEPARATOR:
                    menu.addSeparator()
                else:
                    self[spec.name] = _create_action(menu_bar, spec, handlers[spec.name])
                    menu.addAction(self[spec.name])

    def update_enabled(self, has_project: bool) -> None:
        for name, action in self.items():
            action.setEnabled(has_project or not _ACTIONS_BY_NAME[name].needs_project)


def _add_widget_action(widget: QWidget, spec: ActionSpec, handler: Callable[[], object]) -> QAction:
    action = _create_action(widget, spec, handler)
    action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    widget.addAction(action)
    return action


def _create_action(parent: QWidget, spec: ActionSpec, handler: Callable[[], object]) -> QAction:
    action = QAction(spec.title, parent)
    action.setShortcuts([QKeySequence(shortcut) for shortcut in spec.shortcuts])
    action.triggered.connect(lambda: handler())
    return action
