import pytest
from msgspec.structs import replace

from corpora import annotate_document, make_categorized_document, make_entity_document, make_scored_document
from softmargin.engine.datasets.dataset import build_dataset
from softmargin.engine.datasets.instances import NEGATIVE_CLASS
from softmargin.engine.datasets.options import DatasetOptions, Mapping, Range, Rescale
from softmargin.engine.datasets.tasks import TargetType
from softmargin.engine.domain import (
    STARTER_LABELS,
    AnnotationSet,
    Document,
    Layer,
    Relation,
    Scale,
    Span,
    Split,
    Status,
)

ONE_DOCUMENT_PER_SCORE = [make_scored_document(f"text {score}", score) for score in (1, 2, 3, 4, 5)]


def make_dataset(documents, task, project_scale=None, **mapping):
    return build_dataset(
        documents, STARTER_LABELS, project_scale or Scale(), task, DatasetOptions(mapping=Mapping(**mapping))
    )


def get_targets(*arguments, **mapping):
    return [instance.target for instance in make_dataset(*arguments, **mapping).train]


def test_the_neutral_range_includes_both_bounds():
    documents = [make_scored_document(str(score), score) for score in (2.4, 2.5, 3.5, 3.6)]
    assert get_targets(documents, "polarity") == ["negative", "neutral", "neutral", "positive"]


def test_polarity_comes_from_class_names_too():
    documents = [
        make_categorized_document("a", ["POS"]),
        make_categorized_document("b", ["Negative", "food"]),
        make_categorized_document("c", ["food"]),
    ]
    assert get_targets(documents, "polarity") == ["positive", "negative"]


def test_stars_are_the_nearest_points_in_numeric_order():
    documents = [make_scored_document(str(score), score) for score in (9.5, 2.2, 9)]
    assert make_dataset(documents, "stars", Scale(1, 10)).classes == ["2", "9", "10"]


def test_ranges_define_classes_and_exclude_uncovered_scores():
    dataset = make_dataset(ONE_DOCUMENT_PER_SCORE, "polarity", ranges=(Range(4, 5, "good"), Range(1, 2, "poor")))
    assert [instance.target for instance in dataset.train] == ["poor", "poor", "good", "good"]
    assert dataset.classes == ["poor", "good"]
    assert dataset.excluded_counts == {"labels that the mapping ignores": 1}


def test_names_rename_merge_and_ignore():
    assert get_targets(ONE_DOCUMENT_PER_SCORE, "stars", names={"1": "low", "2": "low", "3": None}) == [
        "low",
        "low",
        "4",
        "5",
    ]


def test_rescaling_joins_corpora_on_different_scales():
    documents = [
        make_scored_document("film", 2, metadata={"site": "films"}),
        make_scored_document("hotel", 3, metadata={"site": "hotels"}),
    ]
    rules = (Rescale(Scale(0, 2), "site", "films"), Rescale(Scale(1, 5)))
    assert get_targets(documents, "score", Scale(0, 5), rescale=rules, scale=Scale(0, 10)) == [10, 5]


def test_only_training_texts_determine_whether_the_task_is_multilabel():
    documents = [make_categorized_document("a", ["x"]), make_categorized_document("b", ["y"])]
    assert (
        make_dataset([*documents, make_categorized_document("c", ["x", "y"], Split.TEST)], "categories").target_type
        is TargetType.MULTICLASS
    )
    assert (
        make_dataset([*documents, make_categorized_document("c", ["x", "y"])], "categories").target_type
        is TargetType.MULTILABEL
    )


def test_absent_categories_of_an_unfinished_annotation_set_are_unknown():
    documents = [make_categorized_document("a", ["x", "y"]), make_categorized_document("b", ["x"], finished=False)]
    finished, started = make_dataset(documents, "categories").train
    assert not finished.unknown_labels
    assert "y" in started.unknown_labels
    assert "x" not in started.unknown_labels


@pytest.mark.parametrize(("task", "layer"), [("polarity", Layer.SCORE), ("clauses", Layer.CLAUSES)])
def test_disputed_annotations_are_excluded_and_counted(task, layer):
    document = Document("Fine.").with_annotation_set(
        AnnotationSet(layer, status=Status.STARTED, disputed_ranges=((0, 5),))
    )
    ((reason, count),) = make_dataset([document], task).excluded_counts.items()
    assert "dispute" in reason
    assert count == 1


def test_unlabeled_clauses_are_excluded_and_classes_are_ordered_by_polarity():
    spans = [Span(0, 4, "positive"), Span(5, 8), Span(9, 12, "negative")]
    clauses = make_dataset([annotate_document(Document("Good but bad"), Layer.CLAUSES, spans)], "clauses")
    assert [instance.span for instance in clauses.train] == [(0, 4), (9, 12)]
    assert (clauses.classes, clauses.is_ordered) == (["negative", "positive"], True)
    assert clauses.excluded_counts == {"clauses without a label": 1}


def test_unrelated_entities_of_a_sentence_are_negatives_if_the_layer_is_finished():
    document = make_entity_document("Tim joined Apple. Oslo slept.", {"Tim": "PER", "Apple": "ORG", "Oslo": "LOC"})
    relation = Relation((0, 3), (11, 16), "works for", Layer.ENTITIES)
    finished = annotate_document(document, Layer.RELATIONS, [relation])
    pairs = [
        (instance.span, instance.target_span, instance.target)
        for instance in make_dataset([finished], "relations").train
    ]
    assert pairs == [((0, 3), (11, 16), "works for"), ((11, 16), (0, 3), NEGATIVE_CLASS)]
    used_label_added, unused_label_added = (
        finished.with_annotation_set(
            replace(finished.get_annotation_set(Layer.RELATIONS), labels_added_later=frozenset({name}))
        )
        for name in ("works for", "owns")
    )
    assert get_targets([unused_label_added], "relations") == ["works for", NEGATIVE_CLASS]
    for incomplete_document in (used_label_added, finished.with_status(Layer.RELATIONS, Status.STARTED)):
        assert get_targets([incomplete_document], "relations") == ["works for"]
