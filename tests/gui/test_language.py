from PySide6.QtCore import QSettings

from languages import ABBREVIATED, ABBREVIATED_CLAUSES, FRIENDLY, build_german_records
from projects import import_records
from qt_driver import click_button, find_widget, select_option
from softmargin.engine.domain import Layer
from softmargin.engine.features import Feature
from softmargin.gui.pages.annotate import suggestion_controller


def get_clause_texts(page):
    return [ABBREVIATED[clause.start : clause.end] for clause in page.state.get_segmented_document().clauses]


def test_proposed_clauses_follow_the_language_setting(project, open_page, wait_until_idle):
    import_records(project, {"text": ABBREVIATED})
    page = open_page(project, "annotate", layer=Layer.CLAUSES)
    assert get_clause_texts(page) == ABBREVIATED_CLAUSES
    page.project.settings.update(language="en")
    wait_until_idle()
    assert get_clause_texts(page) != ABBREVIATED_CLAUSES


def test_changing_the_language_discards_english_suggestions(
    project, synchronous_worker, open_page, monkeypatch, wait_until_idle
):
    monkeypatch.setattr(suggestion_controller, "_START_MS", 0)
    QSettings().setValue("suggestions", True)
    import_records(project, {"text": FRIENDLY, "split": "train"}, language="en")
    page = open_page(project, "annotate", layer=Layer.CLAUSES)
    wait_until_idle()
    assert page.state.suggestion_controller.get_suggestions(page.state.get_segmented_document(), Layer.CLAUSES, None)
    page.project.settings.update(language="de")
    wait_until_idle()
    assert not page.state.suggestion_controller.get_suggestions(
        page.state.get_segmented_document(), Layer.CLAUSES, None
    )


def test_custom_features_keep_the_project_language(project, synchronous_worker, open_page, wait_until_idle):
    import_records(project, *build_german_records())
    page = open_page(project, "train", task="clauses")
    wait_until_idle()
    page.update_recipe(features=(Feature("token_unigrams"),))
    assert page.project.models.load_recipe("clauses").language == "de"
    page.update_recipe(features=None)
    assert page.project.models.load_recipe("clauses").language is None


def test_settings_dialog_shows_and_overrides_detected_language(project, window, open_page, dialog_responder):
    import_records(project, {"text": FRIENDLY})
    open_page(project, "corpus")
    displayed_titles = []

    def select_dutch(dialog):
        displayed_titles.append(find_widget(dialog, "Language").currentText())
        select_option(dialog, "Language", "Dutch")
        click_button(dialog, "Apply")

    dialog_responder(select_dutch)
    window.trigger_action("settings")
    assert displayed_titles == ["Detect automatically: German (de)"]
    assert window.project.settings.get_language() == "nl"
