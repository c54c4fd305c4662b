import pytest

from projects import import_records, make_span_records, set_entities, set_score, snapshot_project, write_json_lines
from softmargin.engine import import_into
from softmargin.engine.domain import Layer, Scale, SoftmarginError, Split
from softmargin.engine.project import Project


def get_test_ids(project):
    return {document.id for document in project.documents if document.split is Split.TEST}


def test_import_is_idempotent_and_keeps_duplicate_texts(project):
    records = [{"text": "Great!", "score": 5}, {"text": "Great!", "score": 4}]
    assert import_records(project, *records).added == 2
    summary = import_records(project, *records)
    assert (summary.added, summary.known, summary.conflicting) == (0, 2, 0)
    assert [document.score for document in project.documents] == [5, 4]


def test_an_id_collision_rolls_back_the_import(project):
    import_records(project, {"id": "a", "text": "One"})
    expected = snapshot_project(project)
    with pytest.raises(SoftmarginError, match="id_prefix"):
        import_records(project, {"id": "b", "text": "Two", "categories": ["new"]}, {"id": "a", "text": "Other"})
    assert snapshot_project(project) == expected


def test_a_failed_import_creates_no_project(tmp_path):
    input_path = write_json_lines(tmp_path / "in.jsonl", [{"text": "Fine", "score": 9}])
    with pytest.raises(SoftmarginError, match="outside the scale"):
        import_into(tmp_path / "new.softmargin", input_path)
    assert list(tmp_path.iterdir()) == [input_path]


def test_a_new_scale_must_include_the_stored_scores(project):
    import_records(project, {"text": "Fine", "score": 9}, scale=Scale(1, 10))
    assert project.settings.get().scale == Scale(1, 10)
    with pytest.raises(SoftmarginError, match="score of 9"):
        project.settings.update(scale=Scale(1, 5))


def test_import_fills_unseen_layers_and_overwrites_only_with_replace_labels(project):
    import_records(project, {"id": "a", "text": "Tim"})
    set_score(project, "a", 2)
    record = {"id": "a", "text": "Tim", "score": 5, "entities": make_span_records((0, 3, "PER"))}
    summary = import_records(project, record)
    assert (summary.updated, summary.conflicting) == (1, 1)
    assert (project.documents["a"].score, len(project.documents["a"].entities)) == (2, 1)
    import_records(project, record, replace_labels=True)
    assert project.documents["a"].score == 5


def test_importing_new_labels_deletes_the_unused_starter_labels(project):
    import_records(project, {"text": "Tim ate soup", "entities": make_span_records((0, 3, "PER"), (8, 12, "Dish"))})
    assert [label.name for label in project.labels.of(Layer.ENTITIES)] == ["PER", "Dish"]
    assert len(project.labels.of(Layer.CLAUSES)) == 3


def test_a_finished_set_covers_the_labels_of_its_import_but_not_later_ones(project):
    import_records(
        project,
        {"id": "a", "text": "Rain", "entities": []},
        {"text": "Soup", "entities": make_span_records((0, 4, "Dish"))},
    )
    assert not project.documents["a"].get_annotation_set(Layer.ENTITIES).labels_added_later
    project.labels.add(Layer.ENTITIES, "Weather")
    assert project.documents["a"].get_annotation_set(Layer.ENTITIES).labels_added_later == {"Weather"}
    set_entities(project, "a")
    assert not project.documents["a"].get_annotation_set(Layer.ENTITIES).labels_added_later


def test_the_test_split_is_20_percent_deterministic_and_permanent(project, tmp_path):
    records = [{"id": str(index), "text": f"Text {index}"} for index in range(200)]
    import_records(project, *records[:100])
    initial_test_ids = get_test_ids(project)
    assert len(initial_test_ids) == 20
    with Project.create(tmp_path / "other.softmargin") as other_project:
        import_records(other_project, *reversed(records[:100]))
        assert get_test_ids(other_project) == initial_test_ids
    import_records(project, *records)
    assert len(get_test_ids(project)) == 40
    assert {document_id for document_id in get_test_ids(project) if int(document_id) < 100} == initial_test_ids


def test_groups_and_identical_texts_have_the_same_split(project):
    import_records(project, *({"text": f"Text {index}", "group": str(index % 10)} for index in range(100)))
    splits_by_group = {document.group: document.split for document in project.documents}
    splits_by_text = {document.text: document.split for document in project.documents}
    assert list(splits_by_group.values()).count(Split.TEST) == 2
    import_records(project, *({"text": f"New {group}", "group": group} for group in splits_by_group))
    import_records(project, *({"id": f"copy of {text}", "text": text} for text in splits_by_text))
    for document in project.documents:
        assert document.split is (splits_by_group[document.group] if document.group else splits_by_text[document.text])


def test_an_explicit_split_is_kept_and_a_single_group_is_assigned_to_training(project):
    group_records = ({"text": text, "group": "g"} for text in "BCDEF")
    import_records(project, {"id": "v", "text": "A", "split": "validation"}, *group_records)
    assert [document.split for document in project.documents] == [Split.VALIDATION] + [Split.TRAIN] * 5


def test_spans_are_sorted_by_offset(project):
    entities = make_span_records((8, 12, "LOC"), (0, 3, "PER"))
    import_records(project, {"id": "a", "text": "Tim saw Oslo", "entities": entities})
    assert [span.start for span in project.documents["a"].entities] == [0, 8]


def test_a_text_that_occurs_in_several_groups_has_one_split(project):
    import_records(
        project, *({"text": f"Text {index // 2}", "group": str((index + 1) // 4)} for index in range(0, 400, 2))
    )
    import_records(
        project,
        *(
            {"id": str(index), "text": f"Text {index * 5}" if index % 2 else f"Own {index}", "group": f"b{index // 2}"}
            for index in range(40)
        ),
    )
    import_records(
        project, *({"text": f"Pair {index // 2}", "group": f"c{index}" if index % 3 else None} for index in range(100))
    )
    documents = list(project.documents)
    for get_key in (lambda document: document.text, lambda document: document.group or document.id):
        assert len({(get_key(document), document.split) for document in documents}) == len(set(map(get_key, documents)))
    assert sum(document.split is Split.TEST for document in documents if "Pair" in document.text) == 20


def test_an_oversized_group_does_not_reduce_the_test_split(project):
    import_records(project, *({"text": f"Text {index}", "group": str(max(index, 60))} for index in range(100)))
    assert len(get_test_ids(project)) == 20


def test_a_conflicting_note_is_reported_and_overwrites_only_with_replace_labels(project):
    import_records(project, {"text": "Tim", "note": "Mine"})
    assert "another note" in str(import_records(project, {"text": "Tim", "note": "Theirs"}))
    import_records(project, {"text": "Tim", "note": "Theirs"}, replace_labels=True)
    assert [document.note for document in project.documents] == ["Theirs"]


def test_nul_is_allowed_in_a_text_but_not_in_an_id(project):
    import_records(project, {"id": "a", "text": "One\0two"})
    assert project.documents["a"].text == "One\0two"
    with pytest.raises(SoftmarginError, match="NUL"):
        import_records(project, {"id": "a\0b", "text": "Other"})
