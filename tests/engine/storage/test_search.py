import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects import import_records
from softmargin.engine.domain import Cancelled, Progress
from softmargin.engine.project import Project
from softmargin.engine.storage.query import search_index
from softmargin.engine.storage.query.filters import Filter
from softmargin.engine.storage.query.search_query import SearchQuery
from softmargin.engine.utils.worker_process import WorkerProcess

TEXTS = {
    "cafe": "The Café was naïve, and the STRASSE loud.",
    "combining": "A cafe\u0301 on the Straße.",
    "chinese": "这家酒店的早餐很好，WiFi也快。",
    "signs": 'He said "NEAR" <b>100%</b> for $x$ in C++ :) 👍🏽',
    "room": "The room was clean.\r\nWe didn’t   sleep.",
    "bedroom": "A bedroom; was the snake_case clean?",
}


SPECIAL_CHARACTERS = '\0\t"*^-:(_é\u0301ß²店\u200d'


def import_texts(project, texts):
    import_records(project, *({"id": document_id, "text": text} for document_id, text in texts.items()))
    return project


def search_ids(project, query):
    return project.corpus.ids(Filter(search=query))


def count_indexed_documents(project):
    with project.history.database.read_transaction() as connection:
        return connection.execute("SELECT count(*) FROM searchable").fetchone()[0]


@pytest.fixture(scope="module", autouse=True)
def index_small_corpora():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(search_index, "MIN_INDEXING_DOCUMENT_COUNT", 1)
        yield


@pytest.fixture(scope="module")
def project_pair(tmp_path_factory):
    """Yield two projects with the same texts: one unindexed and one indexed."""
    directory = tmp_path_factory.mktemp("search")
    with (
        Project.create(directory / "a.softmargin") as unindexed_project,
        Project.create(directory / "b.softmargin") as indexed_project,
    ):
        import_texts(indexed_project, TEXTS).corpus.index.update()
        assert (
            count_indexed_documents(import_texts(unindexed_project, TEXTS)),
            count_indexed_documents(indexed_project),
        ) == (0, len(TEXTS))
        yield unindexed_project, indexed_project


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("cafe", "cafe combining"),
        ("CAFÉ", "cafe combining"),
        ("naive straße", "cafe"),
        ("早餐", "chinese"),
        ("店", "chinese"),
        ("餐早", ""),
        ("wifi", "chinese"),
        ("room", "room"),
        ("cle was", "room bedroom"),
        ("cl", ""),
        ('"was clean"', "room"),
        ('"clean. we didn\'t sleep"', "room"),
        ("cafe OR room", ""),
        ("NEAR", "signs"),
        ('"', "signs"),
        ("<b> 100% $x$ c++ :)", "signs"),
        ("👍", "signs"),
        ("%", "signs"),
        ("caf*", ""),
        ("snake_case", "bedroom"),
        ("'); DROP TABLE texts; --", ""),
        (" \0 ", " ".join(TEXTS)),
    ],
)
def test_search_results_are_equal_with_and_without_the_index(project_pair, query, expected_ids):
    assert [search_ids(project, query) for project in project_pair] == [expected_ids.split()] * 2


@given(
    st.sampled_from(list(TEXTS.values())), st.integers(0, 45), st.integers(1, 12), st.sampled_from(SPECIAL_CHARACTERS)
)
def test_random_queries_are_equal_with_and_without_the_index(project_pair, text, start, length, special_character):
    substring = text[start : start + length]
    for query in (substring, f'"{substring}"', substring + special_character):
        assert search_ids(project_pair[0], query) == search_ids(project_pair[1], query)


@pytest.mark.parametrize(
    ("text", "query", "expected_match"),
    [
        ("Straße 😀 cafe\u0301!", "café", "cafe\u0301"),
        ("ﬁne Straße", "strasse", "Straße"),
        ("的早餐很", "早餐", "早餐"),
    ],
)
def test_offsets_refer_to_the_unnormalized_text(text, query, expected_match):
    [(start, end)] = SearchQuery(query).find_offsets(text)
    assert text[start:end] == expected_match


@pytest.mark.parametrize("is_indexed", [False, True])
def test_results_stay_correct_after_remove_and_undo(project, is_indexed):
    import_texts(project, TEXTS)
    if is_indexed:
        project.corpus.index.update()
    project.documents.remove(["cafe", "bedroom"])
    import_texts(project, {"new": "Another café"}).corpus.index.update()
    assert search_ids(project, "cafe") == ["combining", "new"]
    project.history.undo()
    assert search_ids(project, "cafe") == ["cafe", "combining", "new"]
    project.corpus.index.update()
    assert search_ids(project, "cafe") == ["cafe", "combining", "new"]


def test_cancelled_indexing_resumes_in_a_worker(project):
    import_texts(project, {f"t{index}": f"text {'even' if index % 2 == 0 else 'odd'}" for index in range(500)})
    with pytest.raises(Cancelled):
        project.corpus.index.update(Progress(cancelled=lambda: count_indexed_documents(project) > 0))
    assert 0 < count_indexed_documents(project) < 500
    assert len(search_ids(project, "even")) == 250
    worker = WorkerProcess()
    project.corpus.index.update(worker=worker)
    worker.close()
    assert (count_indexed_documents(project), len(search_ids(project, "even"))) == (500, 250)


@pytest.mark.parametrize("phrase", ['said "NEAR" <b>', '"NEAR"', "room was"])
def test_occurrences_are_found_for_phrases_with_punctuation(project_pair, phrase):
    assert [
        [occurrence.text for occurrence in project.corpus.find_occurrences(phrase, "PER")] for project in project_pair
    ] == [[phrase]] * 2


def test_a_match_is_found_across_a_normalization_chunk_boundary():
    for padding_length in range(990, 1001):
        text = " " * padding_length + "Cafe\u0301 STRASSE" + " é" * 1000
        assert SearchQuery('"café straße"').find_offsets(text) == [(padding_length, padding_length + 13)]
