"""The toast through which the main window reports results and errors."""

import time
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QAbstractButton, QWidget

from ..engine.domain import Cancelled
from .errors import convert_to_user_error
from .widgets.controls import create_icon_button
from .widgets.panels import Notice, NotificationAction

_HIDE_TIMEOUT_MS = 7000
_MIN_DISPLAY_SECONDS = 2.0
_MAX_WIDTH = 760
_BOTTOM_MARGIN = 132  # Avoids covering the hints and buttons below the text on the Annotate page.


def create_open_path_action(text: str, path: Path) -> NotificationAction:
    """Return an action titled `text` that opens the file or directory `path` in the default application."""
    return text, lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path))


class NotificationToast(Notice):
    """Overlays the bottom of `parent` without changing its layout. Errors and warnings stay until dismissed."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__()
        self.setParent(parent)
        self.setObjectName("toast")
        self.body.addWidget(create_icon_button("x", "Dismiss the message", self.hide))
        self._hide_timer = QTimer(self, singleShot=True, interval=_HIDE_TIMEOUT_MS)
        self._hide_timer.timeout.connect(self.hide)
        self._parent_widget = parent
        self._message_time = 0.0
        parent.installEventFilter(self)
        self.hide()

    def show_message(self, text: str, severity: str = "info", action: NotificationAction | None = None) -> None:
        super().show_message(text, severity, action)
        for button in self.findChildren(QAbstractButton):  # A click must not take keyboard focus from the editor.
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.body.activate()
        self._update_geometry()
        self.raise_()
        self._message_time = time.monotonic()
        self._hide_timer.stop()
        if severity == "info":
            self._hide_timer.start()

    def expire_message(self) -> None:
        """Hide a message older than `_MIN_DISPLAY_SECONDS`; start the timeout for a newer one, of any severity."""
        if time.monotonic() - self._message_time > _MIN_DISPLAY_SECONDS:
            self.hide()
        elif not self._hide_timer.isActive():
            self._hide_timer.start()

    def report_error(self, error: BaseException) -> None:
        """Display the message of `error`, unless it is a cancellation."""
        if not isinstance(error, Cancelled):
            self.show_message(str(convert_to_user_error(error)), "error")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_geometry()
        return False

    def _update_geometry(self) -> None:
        text_width = self.fontMetrics().horizontalAdvance(self.message_label.text())
        frame_width = self.body.minimumSize().width() - self.message_label.minimumSizeHint().width()
        width = min(text_width + frame_width + 32, _MAX_WIDTH, self._parent_widget.width() - 32)
        height = max(self.heightForWidth(width), 46)
        left = (self._parent_widget.width() - width) // 2
        top = self._parent_widget.height() - height - _BOTTOM_MARGIN
        self.setGeometry(left, top, width, height)
