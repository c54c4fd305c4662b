import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, replace_text, select_option
from softmargin.engine.datasets.options import Balancing, DatasetOptions, Mapping, Negatives, Range, Rescale
from softmargin.engine.domain import Layer, Scale
from softmargin.gui.widgets.bars import BarChart

pytestmark = pytest.mark.usefixtures("synchronous_worker")


@pytest.fixture
def page(open_page, sample_project):
    return open_page(sample_project, "dataset", task="polarity")


@pytest.fixture
def get_final_counts(page, wait_until_idle):
    """Return a function that waits for the preview and returns the class counts of its last step."""

    def get_counts():
        wait_until_idle()
        visible_charts = [chart for chart in page.findChildren(BarChart) if chart.isVisible()]
        return {bar.title: bar.size for bar in visible_charts[-1].bars}

    return get_counts


def load_options(page):
    return page.project.models.load_recipe(page.task_combo.value).dataset


def test_shows_empty_state_until_texts_exist_then_follows_the_first_labels(
    window, open_page, project, tmp_path, wait_until_idle
):
    page = open_page(project, "dataset")
    assert "No texts yet" in get_visible_text(page)
    for expected_text, record in (
        ("Training needs no labels", '{"text": "a"}'),
        ("Predicts a text", '{"text": "b", "categories": ["x"]}'),
    ):
        (tmp_path / "input.jsonl").write_text(record)
        window.project.import_files(tmp_path / "input.jsonl")
        wait_until_idle()
        assert expected_text in get_visible_text(page)
    assert page.task_combo.value == "categories"
    assert find_widget(page, "Annotate")


def test_balancing_changes_only_training_counts(page, get_final_counts):
    initial_counts = get_final_counts()
    assert list(initial_counts) == ["negative", "neutral", "positive"]
    select_option(page, "Balancing", "Undersample")
    assert load_options(page).balancing is Balancing.UNDERSAMPLE
    assert set(get_final_counts().values()) == {min(initial_counts.values())}
    select_option(page, "Balancing", "Oversample")
    assert set(get_final_counts().values()) == {max(initial_counts.values())}
    find_widget(page, "Split").setCurrentIndex(2)
    assert sum(get_final_counts().values()) == 150 - sum(initial_counts.values())


def test_classes_are_merged_and_excluded(page, get_final_counts):
    counts = get_final_counts()
    click_button(page, "Target mapping")
    table = find_widget(page, "Class names")
    table.item(1, 1).setText("negative")
    assert get_final_counts() == {"negative": counts["negative"] + counts["neutral"], "positive": counts["positive"]}
    table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    assert load_options(page).mapping.names == {"neutral": None}
    assert get_final_counts() == {"negative": counts["negative"], "positive": counts["positive"]}


def test_ranges_and_scales_are_saved(page, get_final_counts, wait_until_idle):
    click_button(page, "Target mapping")
    initial_counts = get_final_counts()
    click_button(page, "Add a range")
    assert get_final_counts() == initial_counts and list(initial_counts) == ["negative", "neutral", "positive"]
    for _ in range(2):
        click_button(page, "Remove range 2")
        wait_until_idle()
    replace_text(page, "Start of range 1", "1")
    replace_text(page, "End of range 1", "2")
    click_button(page, "Add a range")
    wait_until_idle()
    replace_text(page, "Class of range 1", "bad")
    replace_text(page, "Start of range 2", "5")
    assert load_options(page).mapping.ranges == (Range(1, 2, "bad"), Range(5, 5, "class 2"))
    assert list(get_final_counts()) == ["bad", "class 2"]
    click_button(page, "Remove range 2")
    click_button(page, "Add a scale")
    wait_until_idle()
    replace_text(page, "Scale 1", "ten")
    assert "“ten” is not a valid scale" in get_visible_text(page)
    for field_name, text in (
        ("Scale 1", "1-10"),
        ("Metadata column for scale 1", "trip"),
        ("Metadata value for scale 1", "solo"),
        ("Common scale", "0-4"),
    ):
        replace_text(page, field_name, text)
    expected_mapping = Mapping((Rescale(Scale(1, 10), "trip", "solo"),), Scale(0, 4), (Range(1, 2, "bad"),))
    assert load_options(page).mapping == expected_mapping
    assert find_unnamed_controls(page) == []


def test_split_options_are_saved(page, get_final_counts):
    initial_total = sum(get_final_counts().values())
    click_button(page, "Splits")
    select_option(page, "Tune on", "A validation set")
    find_widget(page, "Validation share in percent").setValue(30)
    find_widget(page, "Folds").setValue(4)
    find_widget(page, "Seed").setValue(7)
    QTest.keyClick(find_widget(page, "Keep each group's texts together"), Qt.Key.Key_Space)
    assert load_options(page) == DatasetOptions(validation_share=0.3, folds=4, grouped=False)
    assert page.project.models.load_recipe("polarity").seed == 7
    assert sum(get_final_counts().values()) == pytest.approx(initial_total * 0.7, abs=4)


def test_negative_and_relation_options_are_saved(page, get_final_counts):
    select_option(page, "Task", "Entities")
    select_option(page, "Balancing", "None")
    select_option(page, "Negative instances", "Content words")
    QTest.keyClick(find_widget(page, "At most"), Qt.Key.Key_Space)
    find_widget(page, "Negatives for each entity").setValue(2)
    assert (load_options(page).negatives, load_options(page).negative_ratio) == (Negatives.CONTENT_WORDS, 2)
    *positive_counts, negative_count = get_final_counts().values()
    assert negative_count == 2 * sum(positive_counts)
    rows = find_widget(page, "Instances").table_model.rows
    assert rows and all(f"[{instance}]" in context for _, instance, context in rows)
    select_option(page, "Task", "Relations")
    select_option(page, "Relations to learn", "Between entities")
    assert load_options(page).between is Layer.ENTITIES
