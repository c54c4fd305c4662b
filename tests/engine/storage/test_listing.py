import pytest

from projects import import_records
from softmargin.engine.domain import Layer, Scale, Split, Status
from softmargin.engine.storage.query import pagination
from softmargin.engine.storage.query.filters import Filter, Order

TIM_ENTITIES = [{"start": 0, "end": 3, "label": "PER"}]
RECORDS = [
    {
        "id": "c",
        "score": 4.4,
        "entities": TIM_ENTITIES,
        "categories": ["room"],
        "split": "test",
        "group": "x",
        'a".b': 10,
    },
    {
        "id": "a",
        "score": 2,
        "entities": TIM_ENTITIES,
        "unfinished": ["entities"],
        "categories": ["food"],
        "flag": True,
        'a".b': 9,
    },
    {
        "id": "d",
        "paid": True,
        "annotators": {"ann": {"score": 1, "entities": TIM_ENTITIES}, "bob": {"score": 5, "entities": []}},
    },
    {"id": "b"},
    {"id": "e", "score": 3, "annotators": {"bob": {"score": 5, "categories": ["room"]}}},
]


@pytest.fixture
def corpus(project, monkeypatch):
    monkeypatch.setattr(pagination, "_BATCH_SIZE", 2)
    import_records(project, *({"text": f"Tim {record['id']}", "split": "train"} | record for record in RECORDS))
    return project.corpus


@pytest.mark.parametrize(
    ("document_filter", "expected_ids"),
    [
        (Filter(), "cadbe"),
        (Filter(status=(Layer.ENTITIES, Status.FINISHED)), "cd"),
        (Filter(status=(Layer.ENTITIES, Status.STARTED)), "a"),
        (Filter(status=(Layer.ENTITIES, Status.UNSEEN)), "be"),
        (Filter(label=(Layer.ENTITIES, "PER")), "cad"),
        (Filter(label=(Layer.CATEGORIES, "room")), "ce"),
        (Filter(scores=(1, 3)), "ad"),
        (Filter(scores=(4.5, 6)), ""),
        (Filter(split=Split.TEST), "c"),
        (Filter(flagged=True), "a"),
        (Filter(metadata=('a".b', "9")), "a"),
        (Filter(metadata=("paid", "true")), "d"),
        (Filter(metadata=("group", "x")), "c"),
        (Filter(search="tim", label=(Layer.ENTITIES, "PER"), split=Split.TRAIN), "ad"),
    ],
)
def test_filter_selects_the_matching_ids(corpus, document_filter, expected_ids):
    assert corpus.ids(document_filter) == list(expected_ids)


@pytest.mark.parametrize(
    ("order", "expected_ids"),
    [
        (Order("id"), "abcde"),
        (Order(descending=True), "ebdac"),
        (Order(Layer.SCORE), "daecb"),
        (Order(Layer.SCORE, descending=True), "ceadb"),
        (Order(Layer.ENTITIES), "beacd"),
        (Order(Layer.CATEGORIES), "acedb"),
        (Order("flag"), "acdbe"),
        (Order("split", descending=True), "adbec"),
        (Order("metadata", column='a".b'), "acdbe"),
    ],
)
def test_order_sorts_the_ids(corpus, order, expected_ids):
    assert corpus.ids(order=order) == list(expected_ids)


def test_statistics_count_the_visible_annotations(corpus):
    statistics = corpus.statistics()
    assert (statistics.texts, statistics.flagged, statistics.splits[Split.TEST]) == (5, 1, 1)
    assert statistics.statuses[Layer.ENTITIES] == {Status.UNSEEN: 2, Status.STARTED: 1, Status.FINISHED: 2}
    assert statistics.labels[Layer.ENTITIES] == {"PER": (3, 3), "LOC": (0, 0), "ORG": (0, 0)}
    assert [score_bin.texts for score_bin in statistics.scores] == [1, 1, 1, 1, 0]
    assert [document.score for document in corpus.get_display_documents(corpus.ids())] == [4.4, 2, 1, None, 3]
    assert statistics.columns == ["group", 'a".b', "paid"]
    assert corpus.count_values('a".b') == {"10": 1, "9": 1}


def test_histogram_of_a_fine_scale_has_11_bins_that_match_the_score_filter(project, corpus):
    project.settings.update(scale=Scale(0, 5, 0.001))
    bins = corpus.statistics().scores
    assert (len(bins), sum(score_bin.texts for score_bin in bins)) == (11, 4)
    for score_bin in bins:
        assert len(corpus.ids(Filter(scores=(score_bin.low, score_bin.high)))) == score_bin.texts


@pytest.mark.parametrize(
    ("annotator", "expected_scores"), [("bob", [None, None, 5, None, 5]), ("newcomer", [None] * 5)]
)
def test_a_named_annotator_sees_no_other_annotators_sets(project, corpus, annotator, expected_scores):
    project.settings.update(annotator=annotator)
    assert [document.score for document in corpus.get_display_documents(corpus.ids())] == expected_scores
    assert len(corpus.ids(Filter(scores=(0, 9)))) == expected_scores.count(5)
    assert corpus.ids(Filter(label=(Layer.ENTITIES, "PER"))) == []
    assert corpus.statistics().statuses[Layer.SCORE][Status.FINISHED] == expected_scores.count(5)


def test_status_queries_use_the_sets_of_the_project_annotator(project, corpus):
    assert corpus.count_statuses()[Layer.SCORE] == {Status.UNSEEN: 2, Status.STARTED: 0, Status.FINISHED: 3}
    assert [corpus.find_next_unfinished(Layer.SCORE, ids) for ids in ([*"cbd"], [])] == ["b", None]
    assert [corpus.find_first_unfinished(Layer.SCORE, limit) for limit in (5, 1)] == ["d", None]
    project.documents.remove(["d"])
    assert corpus.find_next_unfinished(Layer.SCORE, [*"cd"]) is None
    assert corpus.list_started_layers() == [Layer.ENTITIES, Layer.SCORE, Layer.CATEGORIES]


def test_finishing_again_clears_the_finished_before_filter(project, corpus):
    project.labels.add(Layer.CATEGORIES, "pool")
    assert corpus.find_finished_before_label(Layer.CATEGORIES, "pool") == ["c", "a"]
    assert corpus.find_finished_before_label(Layer.CATEGORIES, "room") == []
    project.documents.edit("Finish", "c", lambda document: document.with_status(Layer.CATEGORIES, Status.FINISHED))
    assert corpus.find_finished_before_label(Layer.CATEGORIES, "pool") == ["a"]
