from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QListWidget

from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, replace_text, select_option
from softmargin.engine.estimators.registry import LEARNERS
from softmargin.engine.features import FEATURE_TYPES, Feature
from softmargin.engine.models.presets import apply_preset_defaults
from softmargin.engine.models.recipe import Metric, Recipe, Tuning

UNIGRAM_FEATURES = (Feature("token_unigrams"),)
SECTION_TITLES = ("Feature types", "Learner and tuning", "Seed, sentiment and recipe files")


@pytest.fixture
def page(synchronous_worker, open_page, sample_project, wait_until_idle):
    sample_project.models.save_recipe(Recipe("polarity", "quick"))
    page = open_page(sample_project, "train", task="polarity")
    for title in SECTION_TITLES:
        click_button(page, title)
    wait_until_idle()
    return page


def load_recipe(page):
    return page.project.models.load_recipe(page.task_combo.value)


def set_feature_state(page, type_name, check_state=Qt.CheckState.Checked):
    type_list = find_widget(page, "Feature types", QListWidget)
    items = map(type_list.item, range(type_list.count()))
    [type_item] = [item for item in items if item.data(Qt.ItemDataRole.UserRole) == type_name]
    type_item.setCheckState(check_state)
    return type_item


def test_next_job_trains_in_worker_process_after_cancellation(open_page, sample_project, wait_until_idle, qtbot):
    sample_project.models.save_recipe(Recipe("polarity", "quick", features=UNIGRAM_FEATURES, learner="rbf_svm"))
    page = open_page(sample_project, "train", task="polarity")
    click_button(page, "Train")
    select_option(page, "Task", "Score")
    select_option(page, "Preset", "Quick")
    click_button(page, "Train")
    click_button(page, "Cancel")
    wait_until_idle()
    [entry] = page.project.models.list()
    assert (entry.task, entry.preset) == ("score", "quick")
    assert entry.summary in get_visible_text(page)
    page.session.page_requested.disconnect()
    with qtbot.waitSignal(page.session.page_requested) as signal_blocker:
        click_button(page, "Inspect")
    assert signal_blocker.args == ["inspect", {"model": entry.id}]


def test_double_click_trains_once(page, wait_until_idle):
    click_button(page, "Train")
    click_button(page, "Train")
    wait_until_idle()
    assert len(page.project.models.list()) == 1


def test_fast_learner_does_not_wait_for_preview(page, wait_until_idle):
    select_option(page, "Task", "Score")
    click_button(page, "Train")
    assert "Training: Score" in get_visible_text(page)
    wait_until_idle()


def test_feature_types_and_parameters_are_saved(page, wait_until_idle):
    for feature in apply_preset_defaults(page.recipe).features:
        set_feature_state(page, feature.type, Qt.CheckState.Unchecked)
    assert "made for English" in set_feature_state(page, "pos_bigrams").text()
    wait_until_idle()
    titles = {spec.name: spec.title for spec in FEATURE_TYPES["pos_bigrams"].get_parameter_specs()}
    find_widget(page, titles["min_share"]).setValue(0.05)
    find_widget(page, titles["min_texts"]).setValue(4)
    find_widget(page, "Weight beside the other types").setValue(0.5)
    assert load_recipe(page).features == (Feature("pos_bigrams", {"min_share": 0.05, "min_texts": 4}, 0.5),)
    wait_until_idle()
    assert find_unnamed_controls(page) == []
    click_button(page, "Back to the preset")
    assert load_recipe(page) == Recipe("polarity", "quick")


def test_relation_feature_uses_selected_part(page):
    select_option(page, "Task", "Relations")
    select_option(page, "Take features from", "What stands between")
    set_feature_state(page, "character_trigrams")
    assert load_recipe(page).features[-1] == Feature("character_trigrams", part="between")


def test_learner_tuning_seed_and_sentiment_are_saved(page, wait_until_idle):
    select_option(page, "Learner", "RBF SVM")
    wait_until_idle()
    replace_text(page, "Values of gamma", "small")
    assert "gamma must be a list of numbers such as 0.1, 1, 10; got “small”" in get_visible_text(page)
    replace_text(page, "Values of gamma", "0.5, 1e-3")
    select_option(page, "Tune for", "macro-F1")
    find_widget(page, "Seed").setValue(3)
    select_option(page, "Clause sentiment in features", "As annotated")
    expected_tuning = Tuning({"gamma": (0.5, 0.001)}, metric=Metric.MACRO_F1)
    assert load_recipe(page) == Recipe(
        "polarity", "quick", local_sentiment="annotated", learner="rbf_svm", tuning=expected_tuning, seed=3
    )
    replace_text(page, "Values of C", "-1")
    wait_until_idle()
    assert "C cannot take these values" in get_visible_text(page)
    assert not find_widget(page, "Train", QAbstractButton).isEnabled()


def test_custom_learner_is_listed_and_warns_when_slow(page, monkeypatch, dialog_responder, wait_until_idle):
    custom_learner = replace(LEARNERS["naive_bayes"], name="custom", title="Custom", slow_instance_count=10)
    monkeypatch.setitem(LEARNERS, "custom", custom_learner)
    page.refresh_page(None)
    select_option(page, "Learner", "Custom")
    wait_until_idle()
    assert find_widget(page, "Values of smoothing")
    warnings = []
    dialog_responder(lambda dialog: (warnings.append(get_visible_text(dialog)), dialog.reject()))
    click_button(page, "Train")
    wait_until_idle()
    assert "slow" in warnings[0]
    assert warnings[0] in get_visible_text(page)
    assert page.project.models.list() == []


def test_recipe_files_are_saved_and_loaded(window, page, dialog_responder, tmp_path):
    find_widget(page, "Seed").setValue(9)
    dialog_responder(tmp_path / "saved.json")
    click_button(page, "Save the recipe")
    assert Recipe.load(tmp_path / "saved.json") == load_recipe(page) == Recipe("polarity", "quick", seed=9)
    for stem, features in (("invalid", (Feature("unknown_type"),)), ("valid", UNIGRAM_FEATURES)):
        Recipe("stars", "lecture", features=features).save(tmp_path / f"{stem}.json")
        dialog_responder(tmp_path / f"{stem}.json")
        click_button(page, "Load a recipe")
        assert (page.task_combo.value == "stars") == (stem == "valid")
    assert (load_recipe(page).features, find_widget(page, "Preset").currentText()) == (UNIGRAM_FEATURES, "Lecture")


def test_dataset_page_shares_task_and_recipe(page, open_page, sample_project):
    dataset_page = open_page(sample_project, "dataset")
    select_option(dataset_page, "Task", "Stars")
    select_option(dataset_page, "Balancing", "Class weights")
    open_page(sample_project, "train")
    assert (page.recipe.task, page.recipe.dataset.balancing) == ("stars", "weights")
