"""Label descriptions and imported suggestions on the Annotate page."""

from PySide6.QtCore import QSettings
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QListWidget

from projects import import_records, make_span_records
from qt_driver import find_widget, get_visible_text, press_keys
from softmargin.engine.domain import Layer, Origin, Span
from softmargin.gui.pages.annotate import suggestion_controller
from softmargin.gui.pages.annotate.editor.label_picker import LabelPickerDialog
from softmargin.gui.widgets.label_descriptions import LabelDescriptionList

RECORD = {"id": "a", "text": "Ann visited Oslo.", "split": "train"}


def render_html(html):
    return QTextDocumentFragment.fromHtml(html).toPlainText()


def test_descriptions_are_shown_as_plain_text(annotate, wait_until_idle):
    page = annotate(RECORD, layer=Layer.ENTITIES)
    page.project.labels.update(Layer.ENTITIES, "PER", description="A <b>person</b>", keywords=["Mr", "Ms"])
    wait_until_idle()
    expected = "A <b>person</b>\nKeywords: Mr, Ms"
    assert render_html(find_widget(page, "PER").toolTip()) == expected
    description_list = page.findChild(LabelDescriptionList)
    assert description_list.isVisible() and render_html(description_list.text()) == f"PER: {expected}"
    picker = LabelPickerDialog(page, page.project.labels.of(Layer.ENTITIES))
    assert picker.findChild(QListWidget).item(0).text() == "PER — A <b>person</b>"
    press_keys("T")
    assert not description_list.isVisible()


def test_imported_suggestions_are_accepted_and_rejected(annotate, synchronous_worker, monkeypatch, wait_until_idle):
    monkeypatch.setattr(suggestion_controller, "_START_MS", 0)
    QSettings().setValue("suggestions", True)
    page = annotate(RECORD, layer=Layer.ENTITIES)
    wait_until_idle()
    entities = make_span_records((0, 3, "PER"), (12, 16, "ORG"))
    import_records(page.project, RECORD | {"entities": entities}, as_suggestions=True)
    wait_until_idle()
    press_keys("A")
    assert "Suggested: PER (imported), and 1 more" in get_visible_text(page)
    press_keys("A", "X")
    assert page.state.document.entities == (Span(0, 3, "PER", Origin.SUGGESTED),)
    assert "Suggested:" not in get_visible_text(page)
