"""No import, merge, undo or redo changes the meaning of a score."""

import pytest

from projects import finish_layer, import_records, set_score, snapshot_project, write_json_lines
from softmargin.engine.domain import Layer, Scale, SoftmarginError
from softmargin.engine.project import Project

FIVE_POINT_SCALE, TEN_POINT_SCALE = Scale(1, 5), Scale(1, 10)
CONVERSIONS = [("imported", (FIVE_POINT_SCALE, [5, 3, 5])), ("project", (TEN_POINT_SCALE, [10, 5.5, 10]))]


@pytest.fixture
def scored_project(project):
    import_records(project, {"id": "a", "text": "Great", "score": 5}, {"id": "b", "text": "Okay", "score": 3})
    return project


def get_scale_and_scores(project):
    return project.settings.get().scale, [document.score for document in project.documents]


@pytest.mark.parametrize(("conversion", "expected"), CONVERSIONS)
def test_import_on_another_scale_requires_a_conversion(scored_project, softmargin, tmp_path, conversion, expected):
    path = write_json_lines(tmp_path / "ten.jsonl", [{"text": "Superb", "score": "10/10"}])
    for options in ([], ["--scale", "1-10"]):
        result = softmargin("import", scored_project.path, path, *options)
        assert result.code and "--convert-scores" in result.err
        assert get_scale_and_scores(scored_project) == (FIVE_POINT_SCALE, [5, 3])
    for _ in range(2):
        result = softmargin("import", scored_project.path, path, "--scale", "1-10", "--convert-scores", conversion)
        assert result.code == 0
        assert get_scale_and_scores(scored_project) == expected


def test_another_step_needs_no_conversion(scored_project):
    import_records(scored_project, {"text": "Good", "score": 4.5}, scale=Scale(1, 5, 0.5))
    assert get_scale_and_scores(scored_project) == (Scale(1, 5, 0.5), [5, 3, 4.5])


def test_an_unknown_conversion_is_rejected(scored_project):
    with pytest.raises(SoftmarginError, match="convert_scores is 'both'"):
        import_records(scored_project, {"text": "Good", "score": 9}, scale=TEN_POINT_SCALE, convert_scores="both")


def test_a_failed_import_converts_nothing(scored_project):
    with pytest.raises(SoftmarginError, match="outside the scale"):
        import_records(scored_project, {"text": "Good", "score": 11}, scale=TEN_POINT_SCALE, convert_scores="project")
    assert get_scale_and_scores(scored_project) == (FIVE_POINT_SCALE, [5, 3])


@pytest.mark.parametrize(
    ("conversion", "expected"),
    [("imported", (FIVE_POINT_SCALE, [5, 3, 2])), ("project", (TEN_POINT_SCALE, [10, 5.5, 3.25]))],
)
def test_merging_a_project_on_another_scale_requires_a_conversion(scored_project, tmp_path, conversion, expected):
    with Project.create(tmp_path / "ten.softmargin") as other_project:
        import_records(other_project, {"text": "Poor", "score": 3.25}, scale=TEN_POINT_SCALE)
    with pytest.raises(SoftmarginError, match="convert_scores"):
        scored_project.team.merge([other_project.path])
    scored_project.team.merge([other_project.path], convert_scores=conversion)
    assert get_scale_and_scores(scored_project) == expected


def test_converting_the_scale_is_one_undo_step_for_all_annotators(scored_project):
    set_score(scored_project, "a", 2, "Ann")
    expected = snapshot_project(scored_project)
    scored_project.settings.convert_scale(TEN_POINT_SCALE)
    assert scored_project.documents["a"].select_annotator("Ann").score == 3.25
    scored_project.history.undo()
    assert (scored_project.settings.get().scale, snapshot_project(scored_project)) == (FIVE_POINT_SCALE, expected)
    scored_project.history.redo()
    assert get_scale_and_scores(scored_project) == (TEN_POINT_SCALE, [10, 5.5])


@pytest.mark.parametrize("score", [4, 9])
@pytest.mark.parametrize("method", ["update", "convert_scale"])
def test_undo_of_a_scale_change_is_rejected_after_importing_scores(scored_project, method, score):
    getattr(scored_project.settings, method)(scale=TEN_POINT_SCALE)
    import_records(scored_project, {"text": "New", "score": score})
    expected = get_scale_and_scores(scored_project)
    with pytest.raises(SoftmarginError, match="Cannot undo"):
        scored_project.history.undo()
    assert get_scale_and_scores(scored_project) == expected


def test_redo_of_a_scale_change_is_rejected_after_importing_scores(project):
    project.settings.update(scale=Scale(0, 1))
    project.history.undo()
    import_records(project, {"text": "Great", "score": 5})
    with pytest.raises(SoftmarginError, match="Cannot redo"):
        project.history.redo()
    assert get_scale_and_scores(project) == (FIVE_POINT_SCALE, [5])


def test_a_scale_change_can_be_undone_after_importing_texts_without_scores(scored_project):
    set_score(scored_project, "b", 4)
    scored_project.settings.convert_scale(TEN_POINT_SCALE)
    set_score(scored_project, "a", 9)
    import_records(scored_project, {"text": "Unrated"})
    for _ in range(3):
        scored_project.history.undo()
    assert get_scale_and_scores(scored_project) == (FIVE_POINT_SCALE, [5, 3, None])


def test_undo_does_not_restore_a_score_of_the_previous_scale(scored_project):
    finish_layer(scored_project, "a", Layer.SCORE, [])
    import_records(scored_project, {"text": "Superb", "score": 10}, scale=TEN_POINT_SCALE, convert_scores="project")
    with pytest.raises(SoftmarginError, match="Cannot undo"):
        scored_project.history.undo()
    assert get_scale_and_scores(scored_project) == (TEN_POINT_SCALE, [None, 5.5, 10])
