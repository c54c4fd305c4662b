import os
import random
import shutil
from itertools import product

import pytest
from msgspec.structs import replace

from projects import import_records, set_entities, set_score, snapshot_project, write_json_lines
from softmargin.engine.domain import Layer, Progress, Scale, SoftmarginError
from softmargin.engine.formats import ReadOptions
from softmargin.engine.project import Project

ANNOTATORS = ["Ann", "Bob", "Cy"]


@pytest.fixture
def project(project):
    import_records(project, *({"id": str(index), "text": f"Tim saw Oslo {index} times"} for index in range(20)))
    return project


@pytest.fixture
def ann_project(project, tmp_path):
    [path] = project.team.share_out(["Ann"], tmp_path / "out")
    with Project.open(path) as annotator_project:
        yield annotator_project


def copy_project_file(annotator_project):
    return shutil.copy(
        annotator_project.path,
        annotator_project.path.with_stem(f"copy {len(list(annotator_project.path.parent.iterdir()))}"),
    )


def get_entity_labels(project, document_id, annotator="Ann"):
    return [span.label for span in project.documents[document_id].select_annotator(annotator).entities]


def test_assignments_cover_all_documents_with_overlap_and_exclude_other_annotators(project, tmp_path):
    project.settings.update(guidelines="Mark names.", scale=Scale(1, 10))
    for document in project.documents:
        set_score(project, document.id, 9)
        set_score(project, document.id, 2, annotator="Bob")
    assigned_id_sets = []
    for name, path in zip(ANNOTATORS, project.team.share_out(ANNOTATORS, tmp_path / "out", overlap=0.25), strict=True):
        with Project.open(path) as annotator_project:
            documents = list(annotator_project.documents)
            assert annotator_project.labels.all() == project.labels.all()
            assert annotator_project.settings.get() == replace(project.settings.get(), annotator=name, language="en")
            annotation_sets = [annotation_set for document in documents for annotation_set in document.annotation_sets]
            assert {annotation_set.annotator for annotation_set in annotation_sets} == {name} & {"Bob"}
            assert all(document.split is project.documents[document.id].split for document in documents)
            assert sum(annotator_project.team.is_in_overlap(document.id) for document in documents) == 5
            assigned_id_sets.append({document.id for document in documents})
    assert [len(ids) for ids in assigned_id_sets] == [10] * 3
    assert (len(set.intersection(*assigned_id_sets)), len(set.union(*assigned_id_sets))) == (5, 20)


def test_share_out_does_not_overwrite_an_existing_file(project, ann_project):
    with pytest.raises(SoftmarginError, match="someone's work"):
        project.team.share_out(["Bob", "Ann"], ann_project.path.parent)
    assert list(ann_project.path.parent.iterdir()) == [ann_project.path]


def test_corrections_and_deletions_are_merged_and_an_older_file_changes_nothing(project, ann_project):
    set_entities(ann_project, "0", (0, 3, "LOC"))
    set_entities(ann_project, "1", (0, 3, "PER"))
    old_path = copy_project_file(ann_project)
    project.team.merge([old_path])
    ann_project.history.undo()
    set_entities(ann_project, "0", (0, 3, "PER"))
    project.documents.remove(["2"])
    project.team.merge([ann_project.path])
    assert (get_entity_labels(project, "0"), get_entity_labels(project, "1")) == (["PER"], [])
    expected = snapshot_project(project)
    summary = project.team.merge([old_path])
    assert snapshot_project(project) == expected
    assert (summary.outdated, summary.removed, len(project.documents)) == (2, 1, 19)


def test_a_local_label_merge_does_not_supersede_a_pending_correction(project, ann_project):
    set_entities(ann_project, "0", (0, 3, "ORG"))
    project.team.merge([ann_project.path])
    set_entities(ann_project, "0", (0, 3, "ORG"), (8, 12, "LOC"))
    project.labels.merge(Layer.ENTITIES, "ORG", "PER")
    project.team.merge([ann_project.path])
    assert get_entity_labels(project, "0") == ["PER", "LOC"]


def test_diverged_labels_are_matched_and_reported(project, ann_project):
    ann_project.labels.add(Layer.ENTITIES, "NUM")
    set_entities(ann_project, "0", (0, 3, "PER"), (4, 7, "ORG"), (8, 12, "LOC"), (13, 14, "NUM"))
    project.labels.update(Layer.ENTITIES, "PER", name="Person")
    project.labels.delete(Layer.ENTITIES, "ORG")
    project.labels.add(Layer.ENTITIES, "Late")
    author, matches = project.team.preview_merge(ann_project.path)
    assert author == "Ann"
    assert [match[1:] for match in matches] == [("renamed", "Person"), ("deleted", None), ("new", "NUM")]
    assert project.team.merge([ann_project.path]).notes == list(map(str, matches))
    assert get_entity_labels(project, "0") == ["Person", "LOC", "NUM"]
    assert project.documents["0"].get_annotation_set(Layer.ENTITIES, "Ann").labels_added_later == {"Late"}


def test_a_label_choice_persists_across_merges(project, ann_project):
    ann_project.labels.add(Layer.ENTITIES, "City")
    set_entities(ann_project, "0", (8, 12, "City"))
    [match] = project.team.preview_merge(ann_project.path)[1]
    project.team.merge([ann_project.path], {match.label.uid: "LOC"})
    set_entities(ann_project, "1", (8, 12, "City"))
    project.team.merge([ann_project.path])
    assert get_entity_labels(project, "0") == get_entity_labels(project, "1") == ["LOC"]


def test_a_renamed_annotator_is_matched_by_uid(project, ann_project):
    set_score(ann_project, "0", 4)
    project.team.rename_annotator("Ann", "Anna")
    project.team.merge([ann_project.path])
    assert (project.team.list_annotators(), project.team.count_finished_documents()["Anna"][Layer.SCORE]) == (
        ["Anna"],
        1,
    )


def test_notes_are_merged_once_with_the_author_prefix(project, ann_project):
    project.documents.edit("Note", "0", lambda document: replace(document, note="Mine"))
    for note in ("Unsure", "Sarcasm?", "Sarcasm?"):
        ann_project.documents.edit("Note", "0", lambda document, note=note: replace(document, note=note, flag=True))
        project.team.merge([ann_project.path])
    assert (project.documents["0"].note, project.documents["0"].flag) == ("Mine\nAnn: Sarcasm?", True)


def test_authors_attributes_the_gold_sets_of_a_project_copy(project, tmp_path):
    project.save_copy(tmp_path / "theirs.softmargin")
    with Project.open(tmp_path / "theirs.softmargin") as colleague_project:
        set_score(colleague_project, "0", 1)
    set_score(project, "0", 5)
    assert project.team.merge([colleague_project.path]).conflicting == 1
    project.team.merge([colleague_project.path], authors={colleague_project.path: "Dee"})
    assert (project.documents["0"].score, project.documents["0"].select_annotator("Dee").score) == (5, 1)


def test_external_files_are_ordered_by_modification_time(project, tmp_path):
    def write_export(name, mtime, label):
        path = write_json_lines(tmp_path / name, [{"id": "0", "text": "Tim saw Oslo 0 times", "label": label}])
        os.utime(path, (mtime, mtime))
        return path

    old_path = write_export("old.jsonl", 1e9, [[0, 3, "PER"], [8, 12, "ORG"]])
    new_path = write_export("new.jsonl", 1.1e9, [[0, 3, "PER"]])
    for path in (old_path, new_path, shutil.copyfile(old_path, tmp_path / "copied just now.jsonl")):
        project.import_files(path, ReadOptions(annotator="Ann"))
    assert get_entity_labels(project, "0") == ["PER"]


@pytest.mark.parametrize("seed", range(5))
def test_merge_is_idempotent_and_order_independent(project, tmp_path, seed):
    rng, snapshot_paths = random.Random(seed), []
    for path in project.team.share_out(ANNOTATORS, tmp_path / "out", overlap=0.5, ids=list("012345"), seed=seed):
        with Project.open(path) as annotator_project:
            ids = [document.id for document in annotator_project.documents]
            for round_index in range(3):
                if rng.random() < 0.4:
                    annotator_project.labels.add(Layer.ENTITIES, f"Added {round_index}")
                for _ in range(4):
                    label = rng.choice(annotator_project.labels.of(Layer.ENTITIES)).name
                    set_score(annotator_project, rng.choice(ids), rng.randint(1, 5))
                    set_entities(annotator_project, rng.choice(ids), *[(0, 3, label)] * rng.randint(0, 1))
                    if rng.random() < 0.3:
                        annotator_project.history.undo()
                snapshot_paths.append(copy_project_file(annotator_project))
    project.labels.merge(Layer.ENTITIES, "ORG", "LOC")

    def merge_into_copy(paths, file_name):
        with Project.open(shutil.copy(project.path, tmp_path / file_name)) as project_copy:
            for path in paths:
                project_copy.team.merge([path])
            return {label.name for label in project_copy.labels.all()}, snapshot_project(project_copy)[1]

    expected = merge_into_copy(snapshot_paths[2::3], "newest")
    assert any(expected[1].values())
    assert merge_into_copy(snapshot_paths, "in order") == expected
    assert merge_into_copy(rng.sample(snapshot_paths * 2, 18), "shuffled") == expected


def test_a_team_export_round_trips(project, ann_project, tmp_path):
    set_entities(ann_project, "0", (0, 3, "PER"))
    project.team.merge([ann_project.path])
    set_entities(project, "0", (8, 12, "LOC"), annotator="Bob")
    set_score(project, "1", 2)
    project.labels.add(Layer.ENTITIES, "Late and unused")
    project.export(tmp_path / "all.jsonl")
    expected = snapshot_project(project)
    assert project.import_files(tmp_path / "all.jsonl").warnings == []
    assert snapshot_project(project) == expected
    with Project.create(tmp_path / "new.softmargin") as new_project:
        new_project.import_files(tmp_path / "all.jsonl")
        assert snapshot_project(new_project)[1] == expected[1]


def test_a_team_export_does_not_supersede_the_annotator_file(project, ann_project, tmp_path):
    set_entities(ann_project, "0", (0, 3, "LOC"))
    project.team.merge([ann_project.path])
    set_entities(ann_project, "0", (0, 3, "PER"))
    project.export(stale_path := tmp_path / "all.jsonl")
    with Project.create(tmp_path / "new.softmargin") as new_project:
        for target_project in (project, new_project):
            for path in (stale_path, ann_project.path, stale_path):
                target_project.import_files(path)
            assert get_entity_labels(target_project, "0") == ["PER"]


def test_a_forwarded_set_does_not_supersede_the_annotator_file(project, ann_project, tmp_path):
    [path] = project.team.share_out(["Bob"], tmp_path / "out")
    set_entities(ann_project, "0", (0, 3, "ORG"))
    set_entities(ann_project, "1", (0, 3, "ORG"))
    with Project.open(path) as bob_project:
        bob_project.team.merge([ann_project.path])
        set_entities(ann_project, "0", (0, 3, "PER"))
        bob_project.labels.delete(Layer.ENTITIES, "ORG")
    for index, paths in enumerate(([ann_project.path, path], [path, ann_project.path])):
        with Project.open(shutil.copy(project.path, tmp_path / str(index))) as project_copy:
            project_copy.team.merge(paths)
            assert (get_entity_labels(project_copy, "0"), get_entity_labels(project_copy, "1")) == (["PER"], ["ORG"])


def test_a_note_is_not_overwritten_by_an_old_copy_or_a_new_assignment(project, ann_project, tmp_path):
    ann_project.documents.edit("Note", "0", lambda document: replace(document, note="Old"))
    old_path = copy_project_file(ann_project)
    ann_project.documents.edit("Note", "0", lambda document: replace(document, note="New"))
    project.team.merge([ann_project.path])
    os.utime(old_path)
    project.team.merge([old_path, *project.team.share_out(["Ann"], tmp_path / "again")])
    assert project.documents["0"].note == "Ann: New"
    ann_project.documents.edit("Note", "0", lambda document: replace(document, note=""))
    project.team.merge([ann_project.path, old_path])
    assert project.documents["0"].note == ""


def test_files_of_one_import_have_separate_timestamps(project, tmp_path):
    paths = [
        write_json_lines(tmp_path / f"{score}.jsonl", [{"text": "New", "id": "n", "score": score}]) for score in (2, 1)
    ]
    os.utime(paths[1], (1e9, 1e9))
    project.import_files(paths, ReadOptions(annotator="Ann"))
    assert project.documents["n"].select_annotator("Ann").score == 2


def make_label_studio_task(document_id, *results):
    return {"id": document_id, "data": {"text": "Tim"}, "annotations": [{"result": results}] if results else []}


ENTITY_RESULT = {"type": "labels", "value": {"start": 0, "end": 3, "labels": ["PER"]}}
RATING_RESULT = {"type": "rating", "value": {"rating": 4}}


@pytest.mark.parametrize(
    ("make_record", "annotations"),
    [
        (lambda document_id, *spans: {"id": document_id, "text": "Tim", "label": spans}, [[0, 3, "PER"]]),
        (lambda document_id, score=None: {"id": document_id, "text": "Tim", "score": score}, [4]),
        (make_label_studio_task, [ENTITY_RESULT, RATING_RESULT]),
    ],
    ids=["doccano", "table", "Label Studio"],
)
def test_deletions_in_an_external_tool_are_merged(project, make_record, annotations):
    def count_annotations():
        return [
            sum(len(annotation_set.annotations) for annotation_set in document.annotation_sets)
            for document in project.documents.select(["a", "b"])
        ]

    import_records(project, make_record("a", *annotations), make_record("b", *annotations), annotator="Ann")
    assert count_annotations() == [len(annotations)] * 2
    import_records(project, make_record("a"), make_record("b", *annotations), annotator="Ann")
    assert count_annotations() == [0, len(annotations)]


def test_accept_agreed_skips_concurrently_edited_documents(project):
    for document_id, annotator in product("01", ANNOTATORS):
        set_score(project, document_id, 4, annotator)
    with Project.open(project.path) as other_project:
        editing_progress = Progress(lambda stage, fraction: None if fraction else set_score(other_project, "0", 1))
        assert project.team.accept_agreed(progress=editing_progress) == 1
    assert [project.documents[document_id].score for document_id in "01"] == [1, 4]


def test_merge_summary_lists_the_annotators_and_counts_each_document_once(project, tmp_path):
    paths = project.team.share_out(ANNOTATORS, tmp_path / "out", overlap=1)
    for path in paths:
        with Project.open(path) as annotator_project:
            set_score(annotator_project, "0", 4)
    expected = "Merged the work of Ann, Bob and Cy, with new labels for 1 text. Language: en."
    assert str(project.team.merge(paths)) == expected


def test_assignable_ids_exclude_documents_finished_in_the_layer(project):
    annotator_records = {"Ann": {"score": 2}, "Bob": {"score": 3}}
    import_records(project, {"id": "a", "text": "Poor", "annotators": annotator_records}, {"id": "b", "text": "Fine"})
    all_ids, unscored_ids = project.team.list_assignable_ids(), project.team.list_assignable_ids(Layer.SCORE)
    assert all_ids[-2:] == ["a", "b"] and "b" in unscored_ids and "a" not in unscored_ids
