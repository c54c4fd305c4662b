"""Suggestions from no labels, background encoding and the representative order."""

import pytest
from msgspec.structs import replace

from projects import import_records
from softmargin.engine.active_learning import scheduler, vector_prefetcher
from softmargin.engine.active_learning.suggestions import QueryStrategy, format_label
from softmargin.engine.analysis.embeddings.transformer import Transformer
from softmargin.engine.domain import Layer, SoftmarginError
from softmargin.engine.services.suggestions import SuggestionRequest
from suggestion_corpora import NEWS_TEXTS, make_news_records, make_topic_records

NEWS_IDS = tuple(record["id"] for record in make_news_records())


@pytest.fixture
def news_project(project):
    import_records(project, *make_news_records())
    for name in NEWS_TEXTS:
        project.labels.add(Layer.CATEGORIES, name)
    return project


@pytest.fixture
def encoded_texts(pretrained_suggestions, monkeypatch):
    """Limit each time slice to one text, and return the distinct texts that the model reads, in order."""
    monkeypatch.setattr(scheduler, "_FIRST_SLICE_SECONDS", 0)
    monkeypatch.setattr(scheduler, "_SLICE_SECONDS", 0)
    monkeypatch.setattr(vector_prefetcher, "_BATCH_CHARACTERS", 1)
    recorded_texts, encode_texts = {}, Transformer.encode_texts

    def record_texts(transformer, texts, *args):
        recorded_texts.update(dict.fromkeys(text.removeprefix("query: ") for text in texts))
        return encode_texts(transformer, texts, *args)

    monkeypatch.setattr(Transformer, "encode_texts", record_texts)
    return recorded_texts


def get_labels_by_id(response):
    return {
        document_id: [format_label(suggestion.annotation) for suggestion in suggestions]
        for document_id, suggestions in response.suggestions.items()
    }


def drain_backlog(project, request):
    for _ in range(50):
        response = project.assistant.get_suggestions(replace(request, retrain=False, encode_backlog=True))
        if not response.has_backlog:
            return response
    pytest.fail("the backlog does not shrink")


def test_category_names_suffice_and_test_texts_are_never_encoded(news_project, encoded_texts):
    import_records(news_project, {"id": "held out", "text": "A secret recipe.", "split": "test"})
    response = drain_backlog(news_project, SuggestionRequest(Layer.CATEGORIES, ("held out", *NEWS_IDS)))
    assert get_labels_by_id(response) == {document_id: document_id.split()[:1] for document_id in NEWS_IDS}
    assert not response.missing_models and not response.validation_score
    assert "A secret recipe." not in encoded_texts


def test_open_and_next_texts_are_encoded_first_and_a_fit_reads_no_other_text(news_project, encoded_texts):
    text_by_id = {record["id"]: record["text"] for record in make_news_records()}
    request = SuggestionRequest(Layer.CATEGORIES, NEWS_IDS[::-4])
    response = news_project.assistant.get_suggestions(request)
    assert response.has_backlog and response.suggestions[NEWS_IDS[-1]]
    assert next(iter(encoded_texts)) == text_by_id[NEWS_IDS[-1]]
    assert len(encoded_texts.keys() & text_by_id.values()) == 2  # The first slice adds one text of the pool.
    for _ in request.document_ids[1:]:
        response = news_project.assistant.get_suggestions(replace(request, retrain=False, encode_backlog=True))
    assert response.has_backlog and set(response.suggestions) == set(request.document_ids)


def test_standard_preset_answers_until_the_labeled_texts_are_encoded(project, encoded_texts):
    records = make_topic_records(12)
    texts = {"known": "The soup was salty.", "unknown": "Delicious pizza!"}
    import_records(project, *records, *({"id": key, "text": text, "split": "train"} for key, text in texts.items()))
    request = SuggestionRequest(Layer.CATEGORIES, tuple(texts))
    response = project.assistant.get_suggestions(request)
    assert get_labels_by_id(response)["known"] == ["food"] and response.validation_score.label_count == 12
    assert len(encoded_texts) == 2
    assert get_labels_by_id(drain_backlog(project, request)) == {"known": ["food"], "unknown": ["food"]}
    assert "food" in encoded_texts


def test_unusable_model_is_reported_and_standard_preset_answers(project, pretrained_suggestions, monkeypatch):
    def raise_error(*args):
        raise SoftmarginError("The model is damaged.")

    monkeypatch.setattr(Transformer, "encode_texts", raise_error)
    import_records(project, *make_topic_records(12), {"id": "new", "text": "The soup was salty.", "split": "train"})
    response = project.assistant.get_suggestions(SuggestionRequest(Layer.CATEGORIES, ("new",)))
    assert (response.model_error, response.has_backlog) == ("The model is damaged.", False)
    assert get_labels_by_id(response) == {"new": ["food"]}


def test_keywords_give_suggestions_without_a_model(news_project):
    request = SuggestionRequest(Layer.CATEGORIES, ("sports 0", "finance 1"))
    response = news_project.assistant.get_suggestions(request)
    assert not response.is_ready and response.missing_models == ["intfloat/e5-small-v2"]
    news_project.labels.update(Layer.CATEGORIES, "sports", keywords=("goal",))
    news_project.labels.update(Layer.CATEGORIES, "finance", keywords=("bank",))
    response = news_project.assistant.get_suggestions(request)
    assert get_labels_by_id(response) == {"sports 0": ["sports"], "finance 1": ["finance"]}


def test_score_is_suggested_for_the_first_text(project):
    texts = {"good": "A wonderful, lovely stay.", "bad": "A terrible, dirty room."}
    import_records(project, *({"id": key, "text": text, "split": "train"} for key, text in texts.items()))
    labels = get_labels_by_id(project.assistant.get_suggestions(SuggestionRequest(Layer.SCORE, tuple(texts))))
    assert float(labels["bad"][0]) < 3 < float(labels["good"][0])


def test_representative_order_starts_with_the_largest_unlabeled_clusters(project):
    size_by_word = {"apple": 20, "river": 12, "train": 6, "piano": 3}
    import_records(
        project,
        *(
            {"id": f"{word} {index}", "text": f"{word} {word}s {word}{index}", "split": "train"}
            for word, size in size_by_word.items()
            for index in range(size)
        ),
        {"text": "apple apples", "split": "train", "categories": ["food"]},
    )
    request = SuggestionRequest(Layer.CATEGORIES, strategy=QueryStrategy.REPRESENTATIVE)
    upcoming_ids = project.assistant.get_suggestions(request).upcoming_ids
    assert [document_id.split()[0] for document_id in upcoming_ids[:3]] == ["river", "train", "piano"]
    planned_ids = tuple(upcoming_ids[-2:])
    extended_ids = project.assistant.get_suggestions(replace(request, planned_ids=planned_ids)).upcoming_ids
    assert tuple(extended_ids[:2]) == planned_ids and len(set(extended_ids)) == len(extended_ids) > 2
