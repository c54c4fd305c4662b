"""Drag and drop of local files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget


class FileDropFilter(QObject):
    """An event filter, owned by `widget`, that passes the paths of files dropped on it to `on_drop`."""

    def __init__(self, widget: QWidget, on_drop: Callable[[list[Path]], object]) -> None:
        super().__init__(widget)
        self._on_drop = on_drop
        widget.setAcceptDrops(True)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent):  # QDragEnterEvent and QDragMoveEvent are subclasses.
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setAccepted(bool(paths))
        if paths and event.type() == QEvent.Type.Drop:
            # Defer the callback: a modal dialog inside the drop event would block the file manager.
            QTimer.singleShot(0, self, partial(self._on_drop, paths))
        return True
