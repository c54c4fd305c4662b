"""The main window: a `ProjectWindow` with the menu bar and the start page."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QActionGroup

from .. import theme
from ..actions import MenuActions
from ..dialogs.shortcuts import ShortcutsDialog
from ..pages.start.page import StartPage
from ..widgets.drag_and_drop import FileDropFilter
from ..widgets.panels import create_scroll_area
from .edit_menu import EditMenu
from .file_menu import FileMenu
from .project_view import PAGES, preload_pages
from .project_window import ProjectWindow


class MainWindow(ProjectWindow):
    def __init__(self) -> None:
        super().__init__()
        self.file_menu = FileMenu(self)
        self._edit_menu = EditMenu(self)
        self._stack.addWidget(create_scroll_area(StartPage(self.trigger_action, self.file_menu.open_project)))
        handlers = self.file_menu.handlers | self._edit_menu.handlers | self._create_view_handlers()
        self.menu_actions = MenuActions(self.menuBar(), handlers)
        appearance_group = QActionGroup(self)
        for name in theme.APPEARANCES:
            appearance_group.addAction(self.menu_actions[name]).setCheckable(True)
        self.menu_actions[theme.get_appearance()].setChecked(True)
        FileDropFilter(self, self.file_menu.open_paths)
        self.action_requested.connect(self.trigger_action)
        self.project_changed.connect(self._update_title_and_menus)
        self._update_title_and_menus()
        preload_pages(self)

    def trigger_action(self, action_name: str) -> None:
        self.menu_actions[action_name].trigger()

    def _create_view_handlers(self) -> dict[str, Callable[[], object]]:
        return {
            **{name: partial(self.navigate_to, name) for name in PAGES},
            **{name: partial(theme.set_appearance, name) for name in theme.APPEARANCES},
            "keys": self._show_shortcuts_dialog,
        }

    def _show_shortcuts_dialog(self) -> None:
        dialog = ShortcutsDialog(self)
        dialog.finished.connect(dialog.deleteLater)
        dialog.show()

    def _update_title_and_menus(self) -> None:
        self.setWindowTitle(f"{self.project.path.stem} – Softmargin" if self.project_view else "Softmargin")
        self.menu_actions.update_enabled(has_project=self.project_view is not None)
        self._edit_menu.update_undo_actions(self.menu_actions)
