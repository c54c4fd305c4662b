import pytest
from PySide6.QtTest import QTest

from projects import import_records, make_span_records, set_entities, set_score, snapshot_project
from qt_driver import click_button, find_unnamed_controls, find_widget, get_visible_text, press_keys, select_option
from softmargin.engine.domain import Layer
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project

pytestmark = pytest.mark.usefixtures("synchronous_worker")

WORDS_BY_SCORE = {1: "awful", 5: "superb"}


def test_the_team_page_is_hidden_without_annotators_until_it_is_opened(window, open_page, project):
    open_page(project, "corpus")
    with pytest.raises(AssertionError):
        find_widget(window, "Team")
    press_keys("Ctrl+7")
    assert "Annotate as a team" in get_visible_text(window)
    assert find_widget(window, "Team").isChecked()


def test_three_annotators_from_assignment_to_report(
    window, open_page, project, dialog_responder, wait_until_idle, tmp_path
):
    expected_scores = {str(index): (1, 5)[index % 2] for index in range(40)}
    import_records(
        project,
        *(
            {"id": document_id, "text": f"Room {document_id} was {WORDS_BY_SCORE[score]}."}
            for document_id, score in expected_scores.items()
        ),
    )
    project.settings.update(guidelines="<script>Rate the room.</script>")
    page = open_page(project, "team")

    def accept_assignment(dialog):
        assert not dialog.accept_button.isEnabled()
        QTest.keyClicks(dialog.focusWidget(), "Ann, Bob, <b>Cy")
        find_widget(dialog, "Overlap in percent").setValue(25)
        assert "up to 20 texts, 10 of them in common" in get_visible_text(dialog)
        click_button(dialog, "Write the Files")

    dialog_responder(accept_assignment)
    click_button(page, "Share out")
    paths = sorted((tmp_path / "empty team").iterdir())
    overlap_ids = [document_id for document_id in expected_scores if project.team.is_in_overlap(document_id)]
    mislabeled_ids = overlap_ids[:2]
    for path in paths:
        with Project.open(path) as annotator_project:
            makes_errors = annotator_project.settings.get().annotator == "Bob"
            for document in annotator_project.documents:
                set_score(
                    annotator_project,
                    document.id,
                    3 if makes_errors and document.id in mislabeled_ids else expected_scores[document.id],
                )

    def merge_files():
        dialog_responder(lambda dialog: click_button(dialog, "Merge"))
        window.file_menu.open_paths(paths)
        wait_until_idle()
        return snapshot_project(project)

    assert merge_files() == merge_files()
    dialog_responder(paths[0])
    click_button(page, "Merge files")  # Without conflicts, no dialog follows the file selection.
    assert "with new labels for 0 texts" in get_visible_text(window.notifications)
    assert [row[4] for row in page.members.table.table_model.rows] == [20, 20, 20, 0]

    page.tabs.setCurrentWidget(page.agreement)
    wait_until_idle()
    assert "10 texts finished by two" in get_visible_text(page)
    assert 0.5 < find_widget(page, "Agreement on score").table_model.rows[0][2] < 1

    page.tabs.setCurrentWidget(page.adjudication)
    wait_until_idle()
    assert page.adjudication.disputed_ids == mislabeled_ids
    assert find_unnamed_controls(page) == []
    press_keys("3")
    assert project.documents[mislabeled_ids[0]].score == 3
    press_keys("Ctrl+Z")
    wait_until_idle()
    assert page.adjudication.current_id == mislabeled_ids[0]
    press_keys("2")
    click_button(page, "Settle by majority")
    wait_until_idle()
    click_button(page, "Accept what all agree on")
    assert {document.id: document.score for document in project.load_gold_documents()} == expected_scores
    assert sum(document.score is not None for document in project.documents) == 10

    model = window.project.models.load(window.project.train(Recipe("polarity", "quick")))
    assert sum(model.split_sizes.values()) == 40
    dialog_responder(lambda dialog: click_button(dialog, "Export"), tmp_path / "report.html")
    window.trigger_action("report")
    wait_until_idle()
    report = (tmp_path / "report.html").read_text("utf-8")
    for expected_text in (
        "&lt;script&gt;Rate the room.",
        "&lt;b&gt;Cy and Ann",
        "Fleiss",
        "Share from suggestions",
        "superb",
        "scikit-learn",
    ):
        assert expected_text in report
    assert "<script" not in report
    assert report.count('src="') == report.count('src="data:image/svg') > 1


def test_the_merge_dialog_maps_a_new_label_to_an_existing_one(window, open_page, project, dialog_responder, tmp_path):
    import_records(project, {"id": "a", "text": "Oslo"})
    [path] = project.team.share_out(["Ann"], tmp_path / "out")
    with Project.open(path) as annotator_project:
        annotator_project.labels.add(Layer.ENTITIES, "City")
        set_entities(annotator_project, "a", (0, 4, "City"))

    def select_existing_label(dialog):
        assert "“City” (entities) is new" in get_visible_text(dialog)
        select_option(dialog, "What “City” becomes", "Use “LOC”")
        click_button(dialog, "Merge")

    dialog_responder(path, select_existing_label)
    click_button(open_page(project, "team"), "Merge files")
    assert project.documents["a"].select_annotator("Ann").entities[0].label == "LOC"
    assert "is “LOC” here" in get_visible_text(window.notifications)


def test_editing_starts_from_the_agreed_annotations_and_enter_resolves_the_dispute(
    window, open_page, project, wait_until_idle
):
    person_span, location_span = (0, 3, "PER"), (8, 12, "LOC")
    annotators = {
        "Ann": {"entities": make_span_records(person_span, location_span)},
        "Bob": {"entities": make_span_records(person_span)},
    }
    import_records(project, {"id": "a", "text": "Tim saw Oslo", "annotators": annotators})
    page = open_page(project, "team", document="a", layer=Layer.ENTITIES)
    assert [mark.title for mark in find_widget(page, "Version of Ann").scene.marks] == ["PER", "1/2 LOC"]
    press_keys("E")
    wait_until_idle()
    press_keys("End", "3", "Return")
    assert [span.label for span in project.documents["a"].entities] == ["PER", "ORG"]
    wait_until_idle()
    assert "No disagreement on entities is left" in get_visible_text(page)


def test_the_annotate_page_links_to_the_annotators_versions(window, open_page, project):
    import_records(
        project,
        {"id": "alone", "text": "Fine", "annotators": {"Ann": {"score": 4}}},
        {"id": "disputed", "text": "Hm", "annotators": {"Ann": {"score": 2}, "Bob": {"score": 3}}},
    )
    page = open_page(project, "annotate", document="alone", layer=Layer.SCORE)
    click_button(page, "Take as gold")
    assert page.state.document.score == 4
    assert "from Ann" not in get_visible_text(page)
    press_keys("PgDown")
    click_button(page, "Compare them")
    assert window.project_view.get_page("team").adjudication.isVisible()


def test_disputed_relations_are_displayed_as_text_with_a_link_to_the_next_layer(open_page, project, wait_until_idle):
    clauses = make_span_records((0, 10, "negative"), (11, 21, "negative"))
    annotators = {
        name: {"clauses": clauses, "relations": [{"source": 0, "target": 1, "label": label}], "score": score}
        for name, label, score in (("Ann", "cause", 2), ("Bob", "sequence", 3))
    }
    import_records(project, {"id": "a", "text": "It rained, we stayed.", "annotators": annotators})
    page = open_page(project, "team", document="a", layer=Layer.RELATIONS)
    assert "“It rained,”\n→ cause → “we stayed.”" in get_visible_text(page)
    press_keys("2")
    assert project.documents["a"].relations[0].label == "sequence"
    wait_until_idle()
    click_button(page, "Go on to score")
    press_keys("1")
    assert project.documents["a"].score == 2
