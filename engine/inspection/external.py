"""Evaluation of a model on a corpus other than the one it was trained on."""

from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

from msgspec.structs import replace

from ..agreement.consensus import resolve_gold_annotations
from ..datasets.dataset import has_suggested_labels
from ..domain import Document, Scale, SoftmarginError
from ..models.model import Model
from ..models.predictions import Predictions


class ExternalEvaluation(NamedTuple):
    name: str
    documents: dict[str, Document]
    """The evaluated documents, by id."""
    model: Model
    """The model, with the corpus's scale as its source scale."""
    results: Predictions
    seen_count: int
    """The number of texts excluded as training texts or their near-duplicates."""
    suggested_count: int = 0
    """The number of other texts excluded because they have labels accepted from suggestions."""


def evaluate_external_corpus(
    model: Model, documents: Iterable[Document], name: str, scale: Scale | None
) -> ExternalEvaluation:
    """Predict the labeled `documents` that can give an unbiased estimate. Missing and duplicate ids get a suffix."""
    gold_documents = resolve_gold_annotations(documents)
    unseen_documents = filter_unseen_documents(model, gold_documents)
    if gold_documents and not unseen_documents:
        raise SoftmarginError(f"The model was trained on every text of {name}; evaluate it on another corpus.")
    eligible_documents = [document for document in unseen_documents if not has_suggested_labels(document, model.task)]
    documents_by_id = dict[str, Document]()
    for position, document in enumerate(eligible_documents, 1):
        unique_id = document.id if document.id and document.id not in documents_by_id else f"{document.id}#{position}"
        documents_by_id[unique_id] = replace(document, id=unique_id)
    seen_count = len(gold_documents) - len(unseen_documents)
    suggested_count = len(unseen_documents) - len(eligible_documents)
    if scale:
        model = model.with_source_scale(scale)
    if not len(results := model.predict_labeled(documents_by_id.values())):
        qualifier = ", except by accepted suggestions" if suggested_count else ""
        raise SoftmarginError(
            f"No new text of {name} is labelled for {model.task.title.lower()}{qualifier}; choose a labelled corpus."
        )
    return ExternalEvaluation(name, documents_by_id, model, results, seen_count, suggested_count)


def filter_unseen_documents(model: Model, documents: Iterable[Document]) -> list[Document]:
    """Return the `documents` that are neither training texts of `model` nor near-duplicates of one."""
    documents = list(documents)
    return list(compress(documents, ~model.training_index.find_seen_texts([document.text for document in documents])))
