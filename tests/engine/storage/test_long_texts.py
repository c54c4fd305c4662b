from projects import import_records
from softmargin.engine.domain import Layer
from softmargin.engine.editing import edits
from softmargin.engine.storage import annotation_sets, documents

CLAUSE_COUNT = 3000


def test_cached_reads_of_a_long_document_equal_uncached_reads(project):
    clauses = [{"start": start, "end": start + 9, "label": "positive"} for start in range(0, 10 * CLAUSE_COUNT, 10)]
    relations = [{"source": index, "target": index - 1, "label": "joint"} for index in range(1, CLAUSE_COUNT)]
    record = {"id": "long", "text": "Very nice " * CLAUSE_COUNT, "clauses": clauses[::-1], "relations": relations}
    operations = (
        lambda: import_records(project, record),
        lambda: project.documents.edit("Split", "long", lambda document: edits.split_segment(document, 25)),
        lambda: project.documents.edit("Merge", "long", lambda document: edits.merge_segments(document, (100, 130))),
        lambda: project.labels.update(Layer.CLAUSES, "positive", name="good"),
        project.history.undo,
        project.history.undo,
    )
    for run_operation in operations:
        run_operation()
        cached_document = project.documents["long"]
        annotation_sets._get_cache_entry.cache_clear()
        documents._validation_cache.clear()
        assert cached_document == project.documents["long"]
    assert len(cached_document.clauses) == CLAUSE_COUNT + 1
