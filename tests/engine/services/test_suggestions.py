import pytest

from projects import import_records, make_span_records, set_entities
from softmargin.engine.active_learning.suggestions import (
    QueryStrategy,
    accept_suggestions,
    filter_pending_suggestions,
    format_label,
)
from softmargin.engine.domain import Category, Layer, Origin, SoftmarginError, Span, Split
from softmargin.engine.editing.clause_boundaries import propose_clauses
from softmargin.engine.editing.edits import apply_proposed_clauses
from softmargin.engine.project import Project
from softmargin.engine.services.suggestions import SuggestionRequest
from suggestion_corpora import ENTITY_TEXT, make_entity_records, make_topic_records


def make_record(text, split="train", **fields):
    return {"text": text, "split": split, **fields}


def get_suggestions(project, layer, document_id, **request_fields):
    response = project.assistant.get_suggestions(SuggestionRequest(layer, (document_id,), **request_fields))
    return project.assistant.filter_rejected(document_id, layer, response.suggestions.get(document_id, []))


def get_suggested_labels(project, layer, document_id):
    return [format_label(suggestion.annotation) for suggestion in get_suggestions(project, layer, document_id)]


@pytest.mark.parametrize("layer", [Layer.CLAUSES, Layer.RELATIONS, Layer.SCORE, Layer.CATEGORIES])
def test_suggestions_are_not_stored_until_accepted(sample_project, layer):
    documents = list(sample_project.documents)
    unlabeled_ids = tuple(
        document.id for document in documents if not document.annotation_sets and document.split is not Split.TEST
    )
    response = sample_project.assistant.get_suggestions(SuggestionRequest(layer, unlabeled_ids))
    document_id, suggestions = max(response.suggestions.items(), key=lambda item: len(item[1]))
    assert suggestions and all(0 < suggestion.confidence <= 1 for suggestion in suggestions)
    assert response.validation_score.label_count > 0
    assert list(sample_project.documents) == documents

    document = sample_project.documents[document_id]
    if layer in (Layer.CLAUSES, Layer.RELATIONS):
        document = apply_proposed_clauses(document, propose_clauses(document.text))
    assert filter_pending_suggestions(suggestions, document, layer) == suggestions
    document = accept_suggestions(document, layer, [suggestion.annotation for suggestion in suggestions])
    document.validate()
    origins = [annotation.origin for annotation in document.get_annotation_set(layer).annotations]
    assert origins == [Origin.SUGGESTED] * len(suggestions)
    assert not filter_pending_suggestions(suggestions, document, layer)


def test_pretrained_sentiment_uses_the_project_clause_labels(project):
    import_records(project, make_record("The room was wonderful. The food was terrible.", id="new"))
    project.labels.update(Layer.CLAUSES, "positive", name="praise")
    assert get_suggested_labels(project, Layer.CLAUSES, "new") == ["praise", "negative"]


def test_test_documents_are_not_trained_on_and_get_no_suggestions(project):
    import_records(project, *make_topic_records(12, split="test"), make_record("The soup was salty.", id="new"))
    assert not project.assistant.get_suggestions(SuggestionRequest(Layer.CATEGORIES, ("new",))).is_ready
    import_records(project, *make_topic_records(12, 12), make_record("The soup was cold.", "test", id="held out"))
    response = project.assistant.get_suggestions(SuggestionRequest(Layer.CATEGORIES, ("new", "held out")))
    assert response.validation_score.label_count == 12 and list(response.suggestions) == ["new"]


def test_team_overlap_gets_no_suggestions(project, tmp_path):
    import_records(project, make_record("The room was wonderful.", id="new"))
    [path] = project.team.share_out(["Ann"], tmp_path / "team", overlap=1)
    with Project.open(path) as annotator_project:
        assert not get_suggestions(annotator_project, Layer.CLAUSES, "new")
        assert "several people" in annotator_project.assistant.get_disabled_reason(annotator_project.documents["new"])


def test_new_annotations_take_effect_immediately_and_growth_triggers_revalidation(project):
    import_records(project, *make_topic_records(30), make_record("Zork zork.", id="new"))
    request = SuggestionRequest(Layer.CATEGORIES, ("new",))
    project.assistant.get_suggestions(request)
    for index, label in enumerate(["food"] * 2 + ["room"] * 8):
        import_records(project, make_record(f"Zork zork {index}.", categories=[label]))
        if index in (1, 9):
            response = project.assistant.get_suggestions(request)
            assert [suggestion.annotation.label for suggestion in response.suggestions["new"]] == [label]
            assert (response.validation_score.label_count, response.needs_revalidation) == (30, index == 9)
    response = project.assistant.get_suggestions(SuggestionRequest(Layer.CATEGORIES, cross_validate=True))
    assert response.validation_score.label_count == 40


def test_new_label_is_suggested_once_it_has_a_negative_instance_and_follows_a_rename(project):
    multilabel_record = make_record("Soup and bed.", categories=["food", "room"])
    import_records(project, *make_topic_records(12), multilabel_record, make_record("Zork zork.", id="new"))
    get_suggestions(project, Layer.CATEGORIES, "new")
    import_records(project, *(make_record(f"Zork zork {index}.", categories=["games"]) for index in range(3)))
    # The older documents predate "games", so it cannot be learned yet. No other label may be suggested instead.
    assert get_suggested_labels(project, Layer.CATEGORIES, "new") == []
    import_records(project, *make_topic_records(2, 12))
    assert get_suggested_labels(project, Layer.CATEGORIES, "new") == ["games"]
    project.labels.update(Layer.CATEGORIES, "games", name="play")
    assert get_suggested_labels(project, Layer.CATEGORIES, "new") == ["play"]


def test_categories_named_like_polarities_use_sentiment_features(project):
    words_by_label = {"Pos": ("lovely", "great", "superb", "perfect"), "Neg": ("awful", "dirty", "rude", "horrible")}
    import_records(
        project,
        *(
            make_record(f"It was {word}.", categories=[label])
            for label, words in words_by_label.items()
            for word in words
        ),
    )
    import_records(project, *(make_record(f"It was {word}.", id=word) for word in ("wonderful", "terrible")))
    assert get_suggested_labels(project, Layer.CATEGORIES, "wonderful") == ["Pos"]
    assert get_suggested_labels(project, Layer.CATEGORIES, "terrible") == ["Neg"]


def test_rejection_is_undoable_and_persists_across_retraining_renaming_and_reopening(project):
    import_records(project, *make_entity_records(12), make_record(ENTITY_TEXT, id="new"))
    person_suggestion, _ = get_suggestions(project, Layer.ENTITIES, "new")
    project.assistant.reject_suggestion("new", Layer.ENTITIES, person_suggestion.annotation)
    project.history.undo()
    assert get_suggested_labels(project, Layer.ENTITIES, "new") == ["PER", "LOC"]
    project.history.redo()
    project.labels.update(Layer.ENTITIES, "PER", name="person")
    with Project.open(project.path) as reopened_project:
        assert get_suggested_labels(reopened_project, Layer.ENTITIES, "new") == ["LOC"]


def test_relations_between_entities_are_suggested(project):
    relation = {"source": 0, "target": 1, "label": "visits", "between": "entities"}
    *training_records, new_record = make_entity_records(13)
    import_records(project, *({**record, "relations": [relation]} for record in training_records), new_record)
    [suggestion] = get_suggestions(project, Layer.RELATIONS, new_record["id"], span_layer=Layer.ENTITIES)
    assert suggestion.annotation.label == "visits" and suggestion.annotation.source < suggestion.annotation.target


@pytest.mark.parametrize("strategy", [QueryStrategy.UNCERTAINTY, QueryStrategy.RANDOM])
def test_upcoming_documents_are_unfinished_and_not_skipped(project, strategy):
    unlabeled_records = ({"id": noun, "text": f"The {noun} was fine."} for noun in ("soup", "bed", "view"))
    import_records(project, *make_topic_records(12), *unlabeled_records)
    request = SuggestionRequest(Layer.CATEGORIES, strategy=strategy, skipped_ids=frozenset({"view"}))
    assert sorted(project.assistant.get_suggestions(request).upcoming_ids) == ["bed", "soup"]


def test_incorrect_category_is_reported_and_can_be_corrected_or_kept(project):
    import_records(
        project,
        *make_topic_records(30),
        make_record("The soup was salty again.", id="wrong", categories=["room"]),
        make_record("The soup was salty too.", "test", categories=["room"]),
    )
    [issue] = project.assistant.doubts("categories")
    project.assistant.correct(issue)
    annotation_set = project.documents["wrong"].get_annotation_set(Layer.CATEGORIES)
    assert annotation_set.is_finished and annotation_set.annotations == (Category("food", Origin.SUGGESTED),)
    with pytest.raises(SoftmarginError, match="changed since"):
        project.assistant.correct(issue)
    project.history.undo()
    project.assistant.keep(issue)
    assert project.documents["wrong"].categories == ("room",) and not project.assistant.doubts(Layer.CATEGORIES)


def test_missing_and_spurious_multilabel_categories_are_reported(project):
    import_records(
        project,
        *make_topic_records(30),
        *(make_record(f"Soup and bed {index}.", categories=["food", "room"]) for index in range(10)),
        make_record("The soup was salty.", id="wrong", categories=["room"]),
    )
    for issue in project.assistant.doubts(Layer.CATEGORIES):
        project.assistant.correct(issue)
    assert project.documents["wrong"].categories == ("food",)


def test_incorrect_score_is_reported_first(project):
    text_by_score = {1: "Dirty, rude and awful", 5: "Lovely, clean and friendly"}
    import_records(
        project,
        *(make_record(f"{text} {index}.", score=score) for index in range(15) for score, text in text_by_score.items()),
    )
    import_records(project, make_record(f"{text_by_score[5]}!", id="wrong", score=1))
    project.assistant.correct(project.assistant.doubts(Layer.SCORE)[0])
    assert project.documents["wrong"].score == 5


def test_inconsistent_phrase_and_missing_entity_are_reported(project):
    inconsistent_record = make_record("OSLO!", id="inconsistent", entities=make_span_records((0, 4, "ORG")))
    import_records(project, *make_entity_records(24), inconsistent_record)
    set_entities(project, "m0", (0, 3, "PER"))
    issues = {issue.document: issue for issue in project.assistant.doubts(Layer.ENTITIES)}
    assert "same phrase is LOC" in issues["inconsistent"].reason
    assert (issues["m0"].given, issues["m0"].primary_annotation.label) == ((), "LOC")
    project.assistant.correct(issues["inconsistent"])
    assert project.documents["inconsistent"].entities == (Span(0, 4, "LOC", Origin.SUGGESTED),)


def test_label_check_without_annotations_names_the_remedy(project):
    with pytest.raises(SoftmarginError, match="give some texts a score"):
        project.assistant.doubts(Layer.SCORE)
