"""The handlers of the Edit menu."""

from collections.abc import Callable

from ...engine.storage.undo_stack import Change, ChangeScope
from ..actions import MenuActions
from ..widgets.controls import escape_mnemonics
from ..widgets.progress import run_modal_job
from .project_window import ProjectWindow


class EditMenu:
    def __init__(self, window: ProjectWindow) -> None:
        self._window = window
        self.handlers: dict[str, Callable[[], object]] = {
            "undo": lambda: self._run_history_step("Undoing", window.project.history.undo),
            "redo": lambda: self._run_history_step("Redoing", window.project.history.redo),
            "search": lambda: window.navigate_to("corpus", search=True),
            "labels": self._edit_labels,
            "settings": self._edit_settings,
        }

    def update_undo_actions(self, menu_actions: MenuActions) -> None:
        """Set the enabled state and the text of Undo and Redo in `menu_actions` from the undo stack."""
        history = self._window.project.history if self._window.project_view else None
        for name, change in (("undo", history and history.next_undo), ("redo", history and history.next_redo)):
            action = menu_actions[name]
            action.setEnabled(bool(change))
            action.setText(escape_mnemonics(f"{name.title()} “{change.description}”") if change else name.title())

    def _run_history_step(self, title: str, undo_or_redo: Callable[[], Change | None]) -> None:
        """Call `undo_or_redo`, then show the affected document or, for a bulk change, its description."""
        window = self._window
        try:
            change = run_modal_job(window, title, lambda progress: undo_or_redo())
        finally:
            window.project_changed.emit()  # A step that fails can also modify the undo stack.
        if change and len(change.document_ids) == 1 and ChangeScope.CORPUS not in change.scope:
            is_adjudicating = window.project_view and window.project_view.current_page_name == "team" and change.layer
            page_name = "team" if is_adjudicating else "annotate"
            window.navigate_to(page_name, document=change.document_ids[0], layer=change.layer)
        elif change:
            window.notifications.show_message(change.description)

    def _edit_labels(self) -> None:
        from ..dialogs.labels_dialog import edit_labels

        if self._window.session:
            edit_labels(self._window, self._window.session)

    def _edit_settings(self) -> None:
        from ..dialogs.settings_dialog import edit_settings

        edit_settings(self._window, self._window.project)
