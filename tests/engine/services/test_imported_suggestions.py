"""Importing another model's annotations as suggestions."""

import pytest

from projects import import_records, make_span_records, write_json_lines
from softmargin.engine.domain import Category, Layer, Origin, Scale, Score, SoftmarginError, Span
from softmargin.engine.editing.clause_boundaries import propose_clauses
from softmargin.engine.formats import ReadOptions
from softmargin.engine.project import Project
from softmargin.engine.services.imported_suggestions import load_imported_suggestions
from softmargin.engine.services.suggestions import SuggestionRequest

TEXT = "Ann loved the room. The food was terrible."
RECORD = {"id": "a", "text": TEXT, "split": "train"}


def import_suggestions(project, **fields):
    return import_records(project, RECORD | fields, as_suggestions=True)


def load_annotations(project, layer, span_layer=None):
    suggestions = load_imported_suggestions(project, list(project.documents), layer, span_layer)
    return [suggestion.annotation for suggestion in suggestions["a"]]


def load_categories(project):
    return [category.label for category in load_annotations(project, Layer.CATEGORIES)]


def test_annotations_are_suggested_but_are_not_labels(project):
    summary = import_suggestions(project, score=4, categories=["room", "pool"], entities=make_span_records((0, 3, "X")))
    assert (summary.added, summary.suggested, project.documents["a"].annotation_sets) == (1, 1, ())
    assert [label.name for label in project.labels.of(Layer.CATEGORIES)] == ["room", "pool"]
    assert load_annotations(project, Layer.CATEGORIES) == [
        Category(name, Origin.SUGGESTED) for name in ("room", "pool")
    ]
    assert load_annotations(project, Layer.ENTITIES) == [Span(0, 3, "X", Origin.SUGGESTED)]
    assert load_annotations(project, Layer.SCORE) == [Score(4, Origin.SUGGESTED)]


def test_existing_labels_are_kept_and_earlier_suggestions_are_replaced(project):
    import_records(project, RECORD | {"categories": ["food"]})
    import_suggestions(project, categories=["room"], score=2)
    import_suggestions(project, categories=["value"])
    assert (project.documents["a"].categories, load_categories(project)) == (("food",), ["value"])
    assert load_annotations(project, Layer.SCORE) == [Score(2, Origin.SUGGESTED)]


def test_a_later_import_keeps_the_suggested_starter_labels(project):
    import_suggestions(project, categories=["room"])
    import_records(project, {"text": "A fine pool.", "categories": ["pool"]})
    assert load_categories(project) == ["room"]


def test_suggestions_follow_labels_and_undo(project):
    import_suggestions(project, categories=["room", "food"])
    project.labels.update(Layer.CATEGORIES, "room", name="bedroom")
    assert load_categories(project) == ["bedroom", "food"]
    project.labels.merge(Layer.CATEGORIES, "bedroom", "food")
    assert load_categories(project) == ["food"]
    project.labels.delete(Layer.CATEGORIES, "food")
    assert load_categories(project) == []
    project.history.undo()
    project.history.undo()
    assert load_categories(project) == ["bedroom", "food"]


def test_scores_follow_the_scale(project):
    import_suggestions(project, score=4)
    project.settings.convert_scale(Scale(0, 100))
    assert load_annotations(project, Layer.SCORE) == [Score(75, Origin.SUGGESTED)]


def test_suggestions_are_removed_and_restored_with_their_document(project):
    import_suggestions(project, categories=["room"])
    project.documents.remove(["a"])
    with project.history.database.read_transaction() as connection:
        assert connection.execute("SELECT * FROM imported_suggestions").fetchall() == []
    project.history.undo()
    assert load_categories(project) == ["room"]


def test_clauses_and_relations_are_aligned_to_the_proposed_clauses(project):
    clauses = make_span_records((4, 18, "negative"), (20, 41, "positive"))
    import_suggestions(project, clauses=clauses, relations=[{"source": 1, "target": 0, "label": "contrast"}])
    first, second = (clause.offsets for clause in propose_clauses(TEXT))
    assert [(span.offsets, span.label) for span in load_annotations(project, Layer.CLAUSES)] == [
        (first, "negative"),
        (second, "positive"),
    ]
    [relation] = load_annotations(project, Layer.RELATIONS, Layer.CLAUSES)
    assert (relation.source, relation.target, relation.label) == (second, first, "contrast")
    assert load_annotations(project, Layer.RELATIONS, Layer.ENTITIES) == []


def test_imported_suggestions_take_precedence_except_on_test_documents(project):
    clauses = make_span_records((0, 19, "negative"))
    records = RECORD | {"clauses": clauses}, {"id": "b", "text": "I liked it very much.", "split": "train"}
    test_record = {"id": "c", "text": "The pool was lovely, we swam.", "split": "test", "clauses": clauses}
    import_records(project, *records, test_record, as_suggestions=True, language="en")
    suggestions = project.assistant.get_suggestions(SuggestionRequest(Layer.CLAUSES, ("a", "b", "c"))).suggestions
    assert [suggestion.title for suggestion in suggestions["a"]] == ["negative (imported)"]
    assert [suggestion.is_imported for suggestion in suggestions["b"]] == [False]
    assert "c" not in suggestions


def test_conflicting_options_and_project_files_are_refused(project, tmp_path):
    with pytest.raises(SoftmarginError, match="imports no labels"):
        ReadOptions(as_suggestions=True, replace_labels=True)
    Project.create(other_path := tmp_path / "other.softmargin").close()
    with pytest.raises(SoftmarginError, match="does not apply to the project"):
        project.import_files(other_path, ReadOptions(as_suggestions=True))


def test_the_command_imports_suggestions(softmargin, project, tmp_path):
    write_json_lines(path := tmp_path / "llm.jsonl", [RECORD | {"categories": ["room"]}])
    assert "Stored suggestions for 1 text" in softmargin("import", project.path, path, "--as-suggestions").out
    assert load_categories(project) == ["room"]
