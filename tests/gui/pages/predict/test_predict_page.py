import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from corpora import make_entity_document, make_entity_documents, train_quick_model
from files import read_csv_rows
from qt_driver import click_button, drop_files, find_unnamed_controls, find_widget, get_visible_text, select_option
from softmargin.engine import formats
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project
from softmargin.gui.pages.predict import page as page_module


@pytest.fixture(scope="module")
def model(sample_file):
    with Project.open(sample_file) as project:
        return project.fit(Recipe("polarity", "quick"))


@pytest.fixture
def page(synchronous_worker, open_page, sample_project, model):
    return open_page(sample_project, "predict", model=sample_project.models.add(model))


def test_previews_first_rows_and_exports_all(window, page, monkeypatch, dialog_responder, wait_until_idle, tmp_path):
    monkeypatch.setattr(page_module, "PREVIEW_ROW_COUNT", 20)
    QTest.keyClick(find_widget(page, "Explain each prediction"), Qt.Key.Key_Space)
    wait_until_idle()
    assert {"prediction", "confidence", "for", "against"} <= set(page.table.table_model.headers)
    assert find_unnamed_controls(page) == []
    dialog_responder(tmp_path / "out.csv")
    click_button(page, "Export CSV")
    wait_until_idle()
    rows = read_csv_rows(tmp_path / "out.csv")
    preview_rows = [
        (row.prediction["id"], row.prediction["prediction"], row.prediction["for"] or "")
        for row in page.table.predictions
    ]
    assert (len(rows), preview_rows) == (180, [(row["id"], row["prediction"], row["for"]) for row in rows[:20]])
    assert "Wrote 180 predictions" in get_visible_text(window.notifications)


def test_rows_sort_by_column_and_selection_shows_full_text(page):
    header, column_index = page.table.horizontalHeader(), page.table.table_model.headers.index("confidence")
    position = QPoint(header.sectionViewportPosition(column_index) + 20, 10)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=position)
    confidences = [row.prediction["confidence"] for row in page.table.predictions]
    assert confidences == sorted(confidences)
    page.table.selectRow(3)
    assert find_widget(page, "The chosen text").toPlainText().endswith(page.table.predictions[3].prediction["text"])


def test_mismatches_are_marked_and_legend_describes_flags(page):
    gold_index = page.table.table_model.headers.index("gold")
    is_marked = ["≠" in (cells[gold_index] or "") for cells in page.table.table_model.rows]
    assert is_marked == [
        row.prediction["gold"] not in (None, row.prediction["prediction"]) for row in page.table.predictions
    ]
    assert any(is_marked)
    assert "out of fold: a training text" in get_visible_text(page)


def test_dropped_files_select_model_and_input_without_import(page, model, qtbot, tmp_path):
    model.save(tmp_path / "external.smodel")
    (tmp_path / "new.csv").write_text("text\n<b>Awful</b>\n")
    drop_files(page, tmp_path / "new.csv", tmp_path / "external.smodel")
    qtbot.waitUntil(lambda: len(page.table.predictions) == 1)
    page.table.selectRow(0)
    assert find_widget(page, "The chosen text").toPlainText().endswith("<b>Awful</b>")
    assert (page.job.model_path.name, len(page.project.documents)) == ("external.smodel", 180)


def test_detail_view_accepts_numeric_metadata_named_like_explanation_column(page, qtbot, tmp_path):
    (tmp_path / "new.jsonl").write_text('{"text": "Awful", "for": 2}')
    drop_files(page, tmp_path / "new.jsonl")
    qtbot.waitUntil(lambda: len(page.table.predictions) == 1)
    page.table.selectRow(0)
    assert find_widget(page, "The chosen text").toPlainText().endswith("Awful")


def test_input_can_be_limited_to_unlabeled_documents(page, wait_until_idle):
    select_option(page, "Texts", "Only its unlabelled")
    wait_until_idle()
    assert [row.prediction["gold"] for row in page.table.predictions] == [None] * 30


def test_model_file_predicts_input_file_in_empty_project(
    synchronous_worker, open_page, project, model, dialog_responder, wait_until_idle, tmp_path
):
    model.save(tmp_path / "external.smodel")
    (tmp_path / "new.csv").write_text("text,city\nA lovely stay,Rome\n<b>Awful</b>,Oslo\n")
    page = open_page(project, "predict")
    assert "No model yet" in get_visible_text(page)
    dialog_responder(tmp_path / "external.smodel", tmp_path / "new.csv")
    select_option(page, "Model", "A model file")
    select_option(page, "Texts", "From a file")
    wait_until_idle()
    assert [(row.prediction["text"], row.metadata["city"]) for row in page.table.predictions] == [
        ("A lovely stay", "Rome"),
        ("<b>Awful</b>", "Oslo"),
    ]


def test_invalid_model_file_shows_inline_error(page, dialog_responder, wait_until_idle, tmp_path):
    initial_job = page.job
    (tmp_path / "invalid.smodel").write_text("no model")
    dialog_responder(tmp_path / "invalid.smodel")
    select_option(page, "Model", "A model file")
    wait_until_idle()
    assert "invalid.smodel" in get_visible_text(page)
    assert (page.table.predictions, find_widget(page, "Export CSV").isEnabled()) == ([], False)
    select_option(page, "Model", "Polarity")
    wait_until_idle()
    assert (page.job, len(page.table.predictions)) == (initial_job, 180)


def test_export_does_not_overwrite_input(window, page, dialog_responder, wait_until_idle, tmp_path):
    input_path = tmp_path / "new.csv"
    input_path.write_text("text\nA lovely stay\n")
    dialog_responder(input_path)
    select_option(page, "Texts", "From a file")
    wait_until_idle()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page_module, "select_output_path", lambda *_: input_path)
        click_button(page, "Export CSV")
    wait_until_idle()
    assert input_path.read_text() == "text\nA lovely stay\n"
    assert window.notifications.property("role") == "error"


def get_column(page, name):
    return [cells[page.table.table_model.headers.index(name)] for cells in page.table.table_model.rows]


def test_metadata_columns_are_not_read_as_prediction_fields(window, page, wait_until_idle, tmp_path):
    (tmp_path / "new.jsonl").write_text(
        '{"text": "Awful, dirty and rude", "score": 1, "metadata": {"low": 3, "start": 7, "for": "resale"}}'
    )
    page.project.import_files(tmp_path / "new.jsonl")
    wait_until_idle()
    assert get_column(page, "low")[-1] == "3"
    assert "low, high" not in get_visible_text(page)
    page.table.selectRow(180)
    assert "resale" not in find_widget(page, "The chosen text").toPlainText()
    page.table.activated.emit(page.table.currentIndex())
    wait_until_idle()
    assert window.project_view.get_page("annotate").isVisible()


def test_mislabeled_spurious_and_missed_entities_are_marked(page, wait_until_idle, tmp_path):
    train_quick_model(make_entity_documents(40), "entities", None).save(tmp_path / "entities.smodel")
    text = "Tim works in Paris as a cook."
    documents = [
        make_entity_document(text, {"Tim": "LOC", "cook": "PER"}),
        make_entity_document(f"{text} Unfinished.", {"Tim": "PER"}, finished=False),
    ]
    formats.write_documents(documents, tmp_path / "gold.jsonl")
    drop_files(page, tmp_path / "entities.smodel", tmp_path / "gold.jsonl")
    wait_until_idle()
    assert list(zip(*(get_column(page, name) for name in ("text", "prediction", "gold")), strict=True)) == [
        ("Tim", "PER", "LOC  ≠"),
        ("Paris", "LOC", "(none)  ≠"),
        ("cook", "(missed)", "PER  ≠"),
        ("Tim", "PER", "PER"),
        ("Paris", "LOC", None),
    ]
