"""Drives the window through real Qt events, addressing controls by their accessible names."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QListWidget,
    QWidget,
)


def find_widget(parent, name, widget_class=QWidget):
    matches = [
        widget for widget in parent.findChildren(widget_class) if widget.accessibleName() == name and widget.isVisible()
    ]
    assert matches, f"no visible control is named {name!r}"
    return matches[0]


def click_button(parent, name):
    control = find_widget(parent, name, QAbstractButton)
    assert control.isEnabled(), f"{name!r} is disabled"
    QTest.mouseClick(control, Qt.MouseButton.LeftButton)


def select_option(parent, name, title):
    control = find_widget(parent, name, QComboBox)
    index = control.findText(title, Qt.MatchFlag.MatchStartsWith)
    assert index >= 0, f"{name!r} does not offer {title!r}"
    control.setCurrentIndex(index)


def click_item(parent, name, title):
    items = find_widget(parent, name, QListWidget)
    [item] = items.findItems(title, Qt.MatchFlag.MatchExactly)
    items.scrollToItem(item)
    QTest.mouseClick(items.viewport(), Qt.MouseButton.LeftButton, pos=items.visualItemRect(item).center())


def replace_text(parent, name, text):
    field = find_widget(parent, name)
    field.selectAll()
    QTest.keyClicks(field, f"{text}\r")


def press_keys(*keys):
    for key in keys:
        if not QApplication.activeWindow():  # the offscreen platform does not restore the focus after a dialog
            [window] = (widget for widget in QApplication.topLevelWidgets() if widget.isVisible())
            window.activateWindow()
            QTest.qWaitForWindowActive(window)
        QTest.keySequence(QApplication.focusWidget() or QApplication.activeWindow(), QKeySequence(key))


def drop_files(widget, *paths):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(path) for path in paths])
    event_arguments = Qt.DropAction.CopyAction, files, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPointF(5, 5), *event_arguments), QDropEvent(QPointF(5, 5), *event_arguments)):
        QApplication.sendEvent(widget, event)


def get_visible_text(parent):
    return "\n".join(label.text() for label in parent.findChildren(QLabel) if label.isVisible())


def find_unnamed_controls(parent):
    """Return the controls of `parent` that accept Tab focus and have no accessible name."""
    return [
        widget
        for widget in parent.findChildren(QWidget)
        if widget.isVisible()
        and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and not widget.focusProxy()
        and not widget.accessibleName()
    ]


class DialogResponder:
    """Answers the next modal dialogs. A response is a function of the dialog, or a path to select."""

    def __init__(self):
        self.pending_responses, self._handled_dialogs = [], []
        self.timer = QTimer(interval=10, timeout=self._poll_dialogs)
        self.timer.start()

    def __call__(self, *responses):
        self.pending_responses.extend(responses)

    def _poll_dialogs(self):
        dialog = QApplication.activeModalWidget()
        needs_response = (
            isinstance(dialog, QDialog)
            and dialog not in self._handled_dialogs
            and "Waiting" not in type(dialog).__name__
        )
        if needs_response and self.pending_responses:
            self._handled_dialogs.append(dialog)
            response = self.pending_responses.pop(0)
            QTimer.singleShot(0, lambda: self._apply_response(dialog, response))

    def _apply_response(self, dialog, response):
        try:
            if isinstance(dialog, QFileDialog):
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(response))
                dialog.accept()
            else:
                response(dialog)
        except BaseException:
            dialog.reject()
            raise


class MouseDriver:
    """Sends mouse events to phrases of the open text."""

    def __init__(self, page):
        self.view = page.editor.view

    def get_position(self, phrase, fraction=0.5):
        start = self.view.scene.text.index(phrase)
        boxes = self.view.get_rects((start, start + len(phrase)))
        box = boxes[0] if fraction <= 0.5 else boxes[-1]
        return QPointF(box.left() + fraction * box.width(), box.center().y()).toPoint()

    def click(self, phrase, modifiers=Qt.KeyboardModifier.NoModifier):
        QTest.mouseClick(self.view.viewport(), Qt.MouseButton.LeftButton, modifiers, self.get_position(phrase))

    def double_click(self, phrase):
        self.click(phrase)
        QTest.mouseDClick(self.view.viewport(), Qt.MouseButton.LeftButton, pos=self.get_position(phrase))

    def drag(self, start, end, modifiers=Qt.KeyboardModifier.NoModifier):
        QTest.mousePress(self.view.viewport(), Qt.MouseButton.LeftButton, modifiers, start)
        QTest.mouseMove(self.view.viewport(), end)
        QTest.mouseRelease(self.view.viewport(), Qt.MouseButton.LeftButton, modifiers, end)
