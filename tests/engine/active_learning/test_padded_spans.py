"""Suggestions and label checks refer to the stored offsets of spans that have whitespace at their edges."""

from corpora import annotate_document
from softmargin.engine.active_learning.label_issues import find_label_issues
from softmargin.engine.active_learning.suggester import LayerSuggester
from softmargin.engine.active_learning.suggestions import apply_correction, filter_pending_suggestions
from softmargin.engine.domain import Document, Layer, Relation, Scale, Span

SOURCE, TARGET = (0, 9), (9, 24)


def create_document(index, connective, label=None):
    document = Document(f"We left, {connective} it was cold {index}", str(index))
    document = annotate_document(document, Layer.CLAUSES, [Span(*SOURCE), Span(*TARGET)])
    return annotate_document(document, Layer.RELATIONS, [Relation(SOURCE, TARGET, label)]) if label else document


DOCUMENTS = [create_document(index, *[("but", "contrast"), ("for", "cause")][index % 2]) for index in range(40)]


def test_suggested_relation_joins_the_stored_clauses():
    suggester, document = LayerSuggester(Layer.RELATIONS, Layer.CLAUSES), create_document(40, "but")
    suggester.update(DOCUMENTS, (), Scale())
    [suggestion] = filter_pending_suggestions(suggester.suggest([document])["40"], document, Layer.RELATIONS)
    assert (suggestion.annotation.source, suggestion.annotation.target) == (SOURCE, TARGET)


def test_correction_applies_to_the_stored_relation():
    mislabeled_document = create_document(40, "but", "cause")
    [issue] = find_label_issues([*DOCUMENTS, mislabeled_document], (), Scale(), Layer.RELATIONS)
    [relation] = apply_correction(mislabeled_document, issue).relations
    assert (relation.source, relation.target, relation.label) == (SOURCE, TARGET, "contrast")
