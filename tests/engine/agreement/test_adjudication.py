import json

import pytest

from projects import import_records, make_span_records, set_entities, set_score, snapshot_project
from softmargin.engine.agreement.adjudication import AdjudicationStatus
from softmargin.engine.domain import GOLD, Layer, SoftmarginError, Status

TEXT = "Tim met Ada in Oslo. Bergen was wet. Eve left."
TIM, ADA, OSLO, BERGEN, EVE = (0, 3, "PER"), (8, 11, "PER"), (15, 19, "LOC"), (21, 27, "LOC"), (37, 40, "PER")


def make_team_record(document_id, layer, *annotations_per_annotator):
    values = [
        make_span_records(*annotations) if Layer(layer).spec.has_spans else annotations
        for annotations in annotations_per_annotator
    ]
    annotators = {name: {layer: value} for name, value in zip(("Ann", "Bob", "Cy"), values, strict=False)}
    return {"id": document_id, "text": f"{TEXT} {document_id}", "annotators": annotators}


def get_disputed_ids(project, layer):
    return project.team.standings()[layer][AdjudicationStatus.DISPUTED]


def test_disputed_span_excludes_its_sentence_from_training(project):
    import_records(project, make_team_record("a", "entities", [TIM, ADA, OSLO, BERGEN], [TIM, OSLO, BERGEN]))
    [document] = project.load_gold_documents()
    gold_set = document.get_annotation_set(Layer.ENTITIES)
    assert [span.offsets for span in gold_set.annotations] == [BERGEN[:2]]
    assert (gold_set.disputed_ranges, gold_set.status) == (((0, 20),), Status.FINISHED)


def test_training_uses_gold_or_else_undisputed_annotations_once_per_document(project):
    import_records(
        project,
        make_team_record("gold", "score", 1, 2),
        make_team_record("agreed", "score", 4, 4),
        make_team_record("disputed", "score", 1, 5),
        make_team_record("single", "score", 3),
    )
    set_score(project, "gold", 5)
    scores = [(document.id, document.score) for document in project.load_gold_documents()]
    assert scores == [("gold", 5), ("agreed", 4), ("disputed", None), ("single", 3)]


def test_annotator_abstains_on_a_label_added_later(project):
    import_records(project, make_team_record("a", "entities", [TIM]))
    project.labels.add(Layer.ENTITIES, "CITY")
    set_entities(project, "a", TIM, (15, 19, "CITY"), annotator="Bob")
    assert [span.label for span in project.load_gold_documents()[0].entities] == ["PER", "CITY"]
    assert not get_disputed_ids(project, Layer.ENTITIES)


def test_accept_agreed_is_one_undo_step(project):
    import_records(
        project,
        make_team_record("a", "score", 4, 4),
        make_team_record("b", "score", 2, 2),
        make_team_record("c", "score", 1, 5),
    )
    snapshot = snapshot_project(project)
    assert project.team.accept_agreed() == 2
    assert [document.score for document in project.documents] == [4, 2, None]
    project.history.undo()
    assert snapshot_project(project) == snapshot


def test_accept_majority_skips_ties_and_items_without_a_majority_variant(project):
    import_records(
        project,
        make_team_record("majority", "entities", [TIM, ADA], [TIM, OSLO], [TIM, ADA]),
        make_team_record("tied", "entities", [TIM], []),
        make_team_record("three labels", "entities", [TIM], [(0, 3, "LOC")], [(0, 3, "ORG")]),
        make_team_record("three scores", "score", 1, 2, 3),
    )
    assert project.team.accept_majority() == 1
    assert [span.offsets for span in project.documents["majority"].entities] == [TIM[:2], ADA[:2]]
    assert get_disputed_ids(project, Layer.ENTITIES) == ["tied", "three labels"]
    assert get_disputed_ids(project, Layer.SCORE) == ["three scores"]


def test_pick_preserves_annotator_sets_and_a_correction_reopens_gold(project):
    import_records(project, make_team_record("a", "score", 1, 5))
    annotator_sets = project.documents["a"].annotation_sets
    project.team.pick("a", Layer.SCORE, "Bob")
    document = project.documents["a"]
    assert document.score == 5
    assert annotator_sets == tuple(
        annotation_set for annotation_set in document.annotation_sets if annotation_set.annotator != GOLD
    )
    assert not get_disputed_ids(project, Layer.SCORE)
    assert import_records(project, make_team_record("a", "score", 2, 5)).reopened == 1
    assert get_disputed_ids(project, Layer.SCORE) == ["a"]


def test_picked_relations_require_gold_spans(project):
    relations = {"relations": [{"source": 0, "target": 1, "label": "cause", "between": "entities"}]}
    annotators = {
        "Ann": {"entities": make_span_records(TIM, ADA)} | relations,
        "Bob": {"entities": make_span_records(TIM, EVE)} | relations,
    }
    import_records(project, {"id": "a", "text": TEXT, "annotators": annotators})
    project.team.pick("a", Layer.RELATIONS, "Ann")
    assert project.documents["a"].relations[0].target == ADA[:2]
    with pytest.raises(SoftmarginError, match="adjudicate or edit the entities"):
        project.team.pick("a", Layer.RELATIONS, "Bob")


def test_span_agreement_counts_only_documents_that_both_annotators_finished(project, softmargin):
    import_records(
        project,
        make_team_record("a", "entities", [TIM, ADA, OSLO], [TIM, (8, 14, "PER")]),
        make_team_record("single", "entities", [EVE]),
    )
    agreement = json.loads(softmargin("agreement", project.path, "--json").out)["entities"]
    assert agreement["texts"] == 1
    assert agreement["overall"]["values"]["exact_f1"] == pytest.approx(2 / 5)
    assert agreement["pairs"]["Ann and Bob"]["values"]["overlap_f1"] == pytest.approx(4 / 5)
    assert agreement["labels"]["PER"]["values"]["overlap_f1"] == 1
    assert agreement["labels"]["LOC"]["values"]["exact_f1"] == 0
    assert "only one class" in agreement["overall"]["undefined"]["cohen_kappa"]


def test_clause_boundaries_are_compared_independently_of_labels(project):
    first_clauses = [(0, 20, "positive"), (21, 36, "negative")]
    second_clauses = [(0, 20, "negative"), (21, 36, "positive")]
    import_records(project, make_team_record("a", "clauses", first_clauses, second_clauses))
    values = project.team.agreement()[Layer.CLAUSES].overall.values
    assert (values["exact_f1"], values["cohen_kappa"]) == (1, -1)


def test_category_agreement_is_per_label_and_the_command_reports_undefined_layers(project, softmargin):
    import_records(
        project,
        make_team_record("a", "categories", ["room", "food"], ["room"]),
        make_team_record("b", "categories", ["food"], ["food"]),
    )
    labels = project.team.agreement()[Layer.CATEGORIES].labels
    assert (labels["room"].values["cohen_kappa"], labels["food"].values["cohen_kappa"]) == (1, 0)
    assert "Score: undefined, since no two annotators" in softmargin("agreement", project.path).out
