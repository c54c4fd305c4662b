import random

import pytest
from msgspec.structs import replace

from projects import import_records, make_span_records, set_entities, set_score, snapshot_project
from softmargin.engine.domain import Layer, SoftmarginError, Span, Status
from softmargin.engine.project import Project
from softmargin.engine.storage.undo_stack import ChangeScope

REVIEW_RECORD = {
    "text": "Tim was kind, but Oslo was wet.",
    "score": 4,
    "categories": ["service"],
    "entities": make_span_records((0, 3, "PER"), (18, 22, "LOC")),
    "clauses": make_span_records((0, 13, "positive"), (14, 31, "negative")),
    "relations": [
        {"source": 1, "target": 0, "label": "contrast"},
        {"source": 0, "target": 1, "label": "cause", "between": "entities"},
    ],
}


@pytest.fixture
def project(project):
    import_records(project, *(REVIEW_RECORD | {"id": document_id} for document_id in "abcdef"))
    return project


def apply_random_edit(project, rng):
    document_id = rng.choice([document.id for document in project.documents])
    layer = rng.choice([layer for layer in Layer if len(project.labels.of(layer)) > 1])
    names = [label.name for label in project.labels.of(layer)]
    source_name, target_name = rng.sample(names, 2)
    start, entity_label = rng.randrange(25), project.labels.of(Layer.ENTITIES)[0].name
    edits = [
        lambda: set_score(project, document_id, rng.randint(1, 5)),
        lambda: set_entities(project, document_id, (start, start + 3, entity_label)),
        lambda: project.documents.edit(
            "Note", document_id, lambda document: replace(document, note=str(start), flag=True)
        ),
        lambda: len(project.documents) > 1 and project.documents.remove([document_id]),
        lambda: project.labels.add(layer, f"new {rng.random()}"),
        lambda: project.labels.update(layer, source_name, name=f"renamed {rng.random()}", color="#123456"),
        lambda: project.labels.reorder(layer, rng.sample(names, len(names))),
        lambda: project.labels.merge(layer, source_name, target_name),
        lambda: project.labels.delete(layer, source_name),
        lambda: project.settings.update(guidelines=str(start)),
    ]
    rng.choice(edits)()


def capture_state(project):
    label_usage = [project.labels.usage(layer) for layer in Layer]
    return snapshot_project(project), project.labels.all(), project.settings.get(), label_usage


@pytest.mark.parametrize("seed", range(8))
def test_undo_and_redo_of_random_edits_restore_the_state(project, seed):
    initial_state, rng = capture_state(project), random.Random(seed)
    for _ in range(20):
        apply_random_edit(project, rng)
    final_state = capture_state(project)
    assert final_state != initial_state
    while project.history.undo():
        pass
    assert capture_state(project) == initial_state
    while project.history.redo():
        pass
    assert capture_state(project) == final_state


def test_listeners_are_notified_once_after_the_commit(project):
    notifications = []
    with Project.open(project.path) as other_project:
        project.history.add_listener(
            lambda change: notifications.append((change.document_ids, change.layer, other_project.documents["a"].score))
        )
        set_score(project, "a", 1)
        set_score(project, "a", 1)
    assert notifications == [(("a",), Layer.SCORE, 1)]


def test_undo_does_not_overwrite_an_external_edit(project):
    set_score(project, "b", 1)
    set_score(project, "a", 1)
    with Project.open(project.path) as other_project:
        set_score(other_project, "a", 2)
    with pytest.raises(SoftmarginError, match="changed again elsewhere"):
        project.history.undo()
    project.history.undo()
    assert (project.documents["a"].score, project.documents["b"].score) == (2, 4)


def test_poll_reports_only_external_writes(project):
    set_score(project, "a", 1)
    scopes = []
    project.history.add_listener(lambda change: scopes.append(change.scope))
    project.history.poll_changes()
    assert not scopes
    with Project.open(project.path) as other_project:
        set_score(other_project, "a", 2)
    project.history.poll_changes()
    assert scopes == [ChangeScope.ALL]


def test_removing_a_span_removes_its_relations(project):
    set_entities(project, "a", (0, 3, "ORG"))
    assert [relation.span_layer for relation in project.documents["a"].relations] == [Layer.CLAUSES]


def test_deleting_a_clause_label_keeps_the_boundaries_and_resets_the_status(project):
    assert project.labels.usage(Layer.CLAUSES)["positive"] == (6, 6)
    project.labels.delete(Layer.CLAUSES, "positive")
    document = project.documents["a"]
    assert [(clause.offsets, clause.label) for clause in document.clauses] == [((0, 13), None), ((14, 31), "negative")]
    assert document.get_annotation_set(Layer.CLAUSES).status is Status.STARTED


@pytest.mark.parametrize(
    ("span", "expected_message"),
    [
        (Span(0, 99, "PER"), "outside its text"),
        (Span(0, 3, "Dish"), "no label “Dish”"),
        (Span(0, 3), "entity at 0-3 has no label"),
    ],
)
def test_a_failed_bulk_edit_is_rolled_back(project, span, expected_message):
    def replace_entities(document):
        return document.with_annotations(Layer.ENTITIES, [span] if document.id == "b" else [])

    expected = snapshot_project(project)
    with pytest.raises(SoftmarginError, match=expected_message):
        project.documents.edit("Mark", ["a", "b"], replace_entities)
    assert snapshot_project(project) == expected
