"""Makes shortcuts work on keyboard layouts that have no Latin letters or no unshifted digits.

Qt matches a shortcut by the character that the layout produces. Such key presses are therefore sent again with the key
that a US keyboard has at that position. Their text is unchanged, so text fields are not affected.
"""

import sys
import unicodedata

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QWindow
from PySide6.QtWidgets import QApplication

ACCEPTS_MINUS = "accepts_minus"
"""A widget property. While it is true for the focus widget, the key that AZERTY shares between - and 6 stays -."""

_PC_ROWS = {2: "1234567890-", 16: "QWERTYUIOP", 30: "ASDFGHJKL", 44: "ZXCVBNM,./"}
_MAC_ROWS = {0: "ASDFHGZXCV", 11: "BQWERYT123465=97-80]OU[IP", 37: "LJ'K;\\,/NM."}
"""Keys with consecutive codes, by the first code: set 1 scan codes for a PC, and virtual key codes for a Mac."""
_XKB_OFFSET = 8  # X11 and Wayland add it to the scan code.
_US_KEYS = {
    code: key
    for first_code, keys in (_MAC_ROWS if sys.platform == "darwin" else _PC_ROWS).items()
    for code, key in enumerate(keys, first_code + (_XKB_OFFSET if sys.platform == "linux" else 0))
}


class KeyTranslator(QObject):
    """Filters the events of each focused QWindow, which are far fewer than those of the application."""

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        application.focusWindowChanged.connect(self._install_filter)

    def _install_filter(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and (key := _translate_key(event))):
            return False
        event.accept()  # For a ShortcutOverride, this suppresses the shortcut of the untranslated key.
        if event.type() != QEvent.Type.ShortcutOverride:
            translated_event = QKeyEvent(event.type(), ord(key), event.modifiers(), event.text(), event.isAutoRepeat())
            QApplication.sendEvent(window, translated_event)
        return True


def _translate_key(event: QKeyEvent) -> str | None:
    """Return the US key that replaces the key of `event`, or None if that stays as it is."""
    us_key = _US_KEYS.get(event.nativeVirtualKey() if sys.platform == "darwin" else event.nativeScanCode())
    if not us_key or event.key() > sys.maxunicode or event.key() == ord(us_key):  # Dead keys exceed maxunicode.
        return None
    character = chr(event.key())
    if us_key in "1234567890-":
        focus_widget = QApplication.focusWidget()
        is_minus = character == "-" and focus_widget and focus_widget.property(ACCEPTS_MINUS)
        is_unshifted = not event.modifiers() & ~Qt.KeyboardModifier.ControlModifier
        return us_key if is_unshifted and not is_minus and character not in "1234567890+=" else None
    return None if character.isascii() or "LATIN" in unicodedata.name(character, "") else us_key
