"""Queries and bulk conversion of all scores in a project."""

from sqlite3 import Connection

from ..domain import NULL_PROGRESS, Layer, Progress, Scale
from .annotation_sets import ANNOTATION_SETS, AnnotationSetCodec
from .undo_stack import UndoStep

SCORES_QUERY = "SELECT document, annotator, score FROM sheets WHERE score IS NOT NULL ORDER BY document, annotator"


def has_scores(connection: Connection) -> bool:
    return connection.execute("SELECT 1 FROM sheets WHERE score IS NOT NULL").fetchone() is not None


def convert_stored_scores(step: UndoStep, source: Scale, target: Scale, progress: Progress = NULL_PROGRESS) -> None:
    """Map the scores of all annotators linearly from `source` to `target`."""
    codec = AnnotationSetCodec(step.connection)
    rows = step.connection.execute(
        "SELECT document, annotator, status, asked, annotations, revision FROM sheets WHERE score IS NOT NULL"
    ).fetchall()
    for row_id, *columns in progress.track_items("Converting scores", rows):
        annotation_set = codec.decode_row(Layer.SCORE, *columns).convert_scores(source, target)
        step.put(ANNOTATION_SETS, codec.encode_key(row_id, annotation_set), codec.encode_row(annotation_set))
