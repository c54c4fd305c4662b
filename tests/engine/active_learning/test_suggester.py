from random import Random

import pytest

from corpora import annotate_document
from softmargin.engine.active_learning import suggester as suggester_module
from softmargin.engine.active_learning.label_issues import find_label_issues
from softmargin.engine.active_learning.providers import PROVIDER_TYPES
from softmargin.engine.active_learning.providers.base import SuggestionProvider
from softmargin.engine.active_learning.query_strategy import compute_uncertainty, select_by_uncertainty
from softmargin.engine.active_learning.suggester import LayerSuggester
from softmargin.engine.active_learning.suggestions import Suggestion
from softmargin.engine.datasets.tasks import TASKS
from softmargin.engine.domain import Category, Document, Label, Layer, Origin, Scale, Split
from suggestion_corpora import make_topic_records


def make_topic_documents(count):
    return [
        annotate_document(Document(record["text"], record["id"]), Layer.CATEGORIES, map(Category, record["categories"]))
        for record in make_topic_records(count)
    ]


@pytest.mark.parametrize(
    ("keyword", "document_count", "is_selected"),
    [("soup", 0, True), ("today", 20, True), ("soup", 100, True), ("today", 100, False)],
)
def test_added_provider_is_selected_until_the_trained_model_outperforms_it(
    monkeypatch, keyword, document_count, is_selected
):
    class KeywordProvider(SuggestionProvider):
        is_ready = False

        def update(self, context):
            self.is_ready = context.layer is Layer.CATEGORIES

        def suggest(self, documents):
            for document in documents:
                category = Category("food" if keyword in document.text else "room", Origin.SUGGESTED)
                yield document.id, Suggestion(category, 0.25)

    monkeypatch.setattr(suggester_module, "PROVIDER_TYPES", (KeywordProvider, *PROVIDER_TYPES))
    suggester = LayerSuggester(Layer.CATEGORIES)
    suggester.update(make_topic_documents(document_count), [Label(Layer.CATEGORIES, "food")], Scale())
    [suggestion] = suggester.suggest([Document("The soup was salty today.", "new")])["new"]
    assert (suggestion.annotation.label, suggestion.confidence == 0.25) == ("food", is_selected)


def test_layer_without_a_task_has_no_suggestions_and_no_label_issues(monkeypatch):
    monkeypatch.delitem(TASKS, "categories")
    suggester, documents = LayerSuggester(Layer.CATEGORIES), make_topic_documents(20)
    suggester.update(documents, (), Scale())
    assert not suggester.is_ready
    assert suggester.suggest([Document("The soup was salty.", "new")]) == {"new": []}
    assert find_label_issues(documents, (), Scale(), Layer.CATEGORIES) == []


def test_uncertainty_sampling_prefers_uncertain_documents_and_keeps_the_test_fraction():
    suggester = LayerSuggester(Layer.CATEGORIES)
    suggester.update(make_topic_documents(20), (), Scale())
    texts = ["The soup was salty."] * 4 + ["Nothing that it knows."]
    pool = [
        Document(texts[index // 4 % 5], str(index), Split.TEST if index % 4 == 0 else Split.TRAIN)
        for index in range(400)
    ]
    selection = select_by_uncertainty(suggester.model, pool, 60, Random(0))
    assert [document.split for document in selection] == [document.split for document in pool[:60]]
    assert len({document.id for document in selection}) == 60
    uncertainty_by_id = compute_uncertainty(suggester.model, pool)
    assert uncertainty_by_id["17"] > uncertainty_by_id["1"]
    assert 30 < sum(document.text == texts[-1] for document in selection if document.split is Split.TRAIN) < 45
