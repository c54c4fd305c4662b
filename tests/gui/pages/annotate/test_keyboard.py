"""Keyboard layouts, decimal separators, and the keys of macOS."""

import runpy
import sys

import pytest
from PySide6.QtCore import QEvent, QLocale, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from qt_driver import press_keys
from softmargin.engine.domain import Layer, Scale
from softmargin.gui import actions
from softmargin.gui.widgets.forms import SpinBox

Modifier = Qt.KeyboardModifier
NATIVE_CODES = {"S": (31, 1), "Z": (44, 6), "3": (4, 20), "6": (7, 22)}
"""By US key: the set 1 scan code and the macOS virtual key code."""


def press_physical_key(us_key, text, modifiers=Modifier.NoModifier):
    """Press the key at the position of `us_key`, on a layout where it produces `text`."""
    scan_code, virtual_key = NATIVE_CODES[us_key]
    scan_code += 8 if sys.platform == "linux" else 0
    for event_type in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
        event = QKeyEvent(event_type, ord(text.upper()), modifiers, scan_code, virtual_key, 0, text)
        QApplication.sendEvent(QApplication.focusWindow(), event)


@pytest.mark.parametrize("texts", ["ы3я", "σ3ζ", "س٣ئ"], ids=["Russian", "Greek", "Arabic"])
def test_shortcuts_work_on_non_latin_layouts(annotate, texts):
    page = annotate("A text.")
    press_physical_key("S", texts[0])
    press_physical_key("3", texts[1])
    assert page.state.document.score == 3
    press_physical_key("Z", texts[2], Modifier.ControlModifier)
    assert page.state.document.score is None


def test_azerty_digits_work_without_shift(annotate):
    page = annotate("A text.", layer=Layer.SCORE)
    press_physical_key("3", '"')
    assert page.state.document.score == 3


@pytest.mark.parametrize(("scale", "is_digit"), [(Scale(1, 10), True), (Scale(-10, 10), False)])
def test_the_azerty_minus_is_a_six_unless_the_scale_has_negative_scores(annotate, scale, is_digit):
    page = annotate("A text.", layer=Layer.SCORE)
    page.project.settings.update(scale=scale)
    scan_code, virtual_key = NATIVE_CODES["6"]
    scan_code += 8 if sys.platform == "linux" else 0
    event = QKeyEvent(QEvent.Type.ShortcutOverride, ord("-"), Modifier.NoModifier, scan_code, virtual_key, 0, "-")
    QApplication.sendEvent(QApplication.focusWindow(), event)
    assert event.isAccepted() == is_digit


@pytest.mark.parametrize("text", ["o", "ş"])
def test_a_latin_layout_keeps_its_letter_positions(annotate, text):
    page = annotate("A text.")
    press_physical_key("S", text)
    assert page.layer is Layer.ENTITIES


def test_a_text_field_receives_the_characters_of_the_layout(annotate):
    page = annotate("A text.")
    press_keys("N")
    press_physical_key("S", "ы")
    press_physical_key("3", '"')
    assert (page.sidebar.note_editor.toPlainText(), page.layer) == ('ы"', Layer.ENTITIES)


@pytest.mark.parametrize("modifiers", [Modifier.NoModifier, Modifier.KeypadModifier])
def test_a_decimal_comma_is_a_decimal_point(annotate, modifiers):
    page = annotate("A text.", layer=Layer.SCORE)
    QTest.keyClicks(page.editor.view, "3,5", modifiers)
    assert page.project.documents["t0"].score == 3.5


@pytest.mark.parametrize("locale", ["en_US", "de_DE", "fr_FR"])
@pytest.mark.parametrize("text", ["3,5", "3.5"])
def test_a_number_field_accepts_either_decimal_separator(qtbot, locale, text):
    spin_box = SpinBox("Step")
    qtbot.addWidget(spin_box)
    spin_box.setLocale(QLocale(locale))
    spin_box.selectAll()
    QTest.keyClicks(spin_box, f"{text}\r")
    assert spin_box.value() == 3.5


def test_macos_shortcuts_are_not_reserved_and_need_no_fn_key(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        sections = runpy.run_path(actions.__file__, run_name=actions.__name__)["ACTIONS"]
    shortcut_groups = [action.shortcuts for section in sections.values() for action in section if action.shortcuts]
    reserved_keys = {f"Ctrl+{key}" for key in ("H", "M", "Space", "Tab", "`", "?", "Shift+3", "Shift+4", "Shift+5")}
    assert reserved_keys.isdisjoint(key for shortcuts in shortcut_groups for key in shortcuts)
    assert {"Del", "F1"}.isdisjoint(shortcuts[0] for shortcuts in shortcut_groups)
