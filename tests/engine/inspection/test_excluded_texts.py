import pytest
from msgspec.structs import replace

from corpora import annotate_document, make_reviews, train_quick_model
from softmargin.engine.domain import Layer, Origin, Score, SoftmarginError, Split
from softmargin.engine.models.training_index import TrainingTextIndex
from softmargin.engine.services.inspection import Inspection

TRAIN_DOCUMENTS, TEST_DOCUMENTS = make_reviews([1, 5] * 15), make_reviews([1, 5] * 15, Split.TEST)
NEAR_DUPLICATES = [
    replace(document, id=f"copy {document.id}", text=document.text.upper(), split=Split.TEST)
    for document in TRAIN_DOCUMENTS[:3]
]
SUGGESTED_DOCUMENTS = [
    annotate_document(document, Layer.SCORE, [Score(5, Origin.SUGGESTED)]) for document in TEST_DOCUMENTS[:2]
]


@pytest.fixture(scope="module")
def inspection():
    return Inspection(
        train_quick_model([*TRAIN_DOCUMENTS, *NEAR_DUPLICATES, *SUGGESTED_DOCUMENTS, *TEST_DOCUMENTS[2:]])
    )


def test_the_summary_counts_excluded_test_texts(inspection):
    summary = " ".join(str(inspection.view("summary")).split())
    assert "validation texts: 3." in summary and "accepted from suggestions: 2." in summary


def test_evaluation_excludes_and_counts_near_duplicates_and_accepted_suggestions(inspection):
    evaluation = inspection.evaluate_on([*NEAR_DUPLICATES, *SUGGESTED_DOCUMENTS, *TEST_DOCUMENTS[2:]])
    assert evaluation.results.document_ids == [document.id for document in TEST_DOCUMENTS[2:]]
    summary = " ".join(str(evaluation.view("summary")).split())
    assert "near-duplicates: 3 of the texts" in summary and "suggestions: 2 of the texts" in summary
    with pytest.raises(SoftmarginError, match="except by accepted suggestions"):
        inspection.evaluate_on(SUGGESTED_DOCUMENTS)


def test_a_format_1_model_recognizes_exact_copies_only(inspection):
    training_index = inspection.model.training_index
    format_1_index = TrainingTextIndex(
        training_index.digests, training_index.has_out_of_fold, training_index.text_indices
    )
    assert format_1_index.find_seen_texts([TRAIN_DOCUMENTS[0].text, NEAR_DUPLICATES[0].text]).tolist() == [True, False]
