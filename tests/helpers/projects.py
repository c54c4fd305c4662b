"""Functions that fill, edit and compare projects in tests."""

import json
from uuid import uuid4

from softmargin.engine.domain import Layer, Score, Span, Status
from softmargin.engine.formats import ReadOptions


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def import_records(project, *records, **options):
    """Import native JSON records."""
    return project.import_files(
        write_json_lines(project.path.with_name(f"{uuid4().hex}.jsonl"), records), ReadOptions(**options)
    )


def make_span_records(*triples):
    return [{"start": start, "end": end, "label": label} for start, end, label in triples]


def finish_layer(project, document_id, layer, annotations, annotator=None):
    project.documents.edit(
        "Annotate",
        document_id,
        lambda document: document.with_annotations(layer, annotations).with_status(layer, Status.FINISHED),
        annotator,
    )


def set_entities(project, document_id, *triples, annotator=None):
    finish_layer(project, document_id, Layer.ENTITIES, [Span(*triple) for triple in triples], annotator)


def set_score(project, document_id, score, annotator=None):
    finish_layer(project, document_id, Layer.SCORE, [Score(score)], annotator)


def snapshot_project(project):
    """Return the labels, documents and annotations of `project` in a form that can be compared."""
    return (
        {(label.layer, label.name, label.color, label.value) for label in project.labels.all()},
        {
            (document.id, document.text, document.split, document.note, document.flag): {
                (annotation_set.layer, annotation_set.annotator): (
                    annotation_set.status,
                    set(annotation_set.annotations),
                    annotation_set.labels_added_later,
                )
                for annotation_set in document.annotation_sets
                if annotation_set.status is not Status.UNSEEN
            }
            for document in project.documents
        },
    )
