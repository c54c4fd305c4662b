"""Corpus statistics. Counts are summed over batches of documents, so that they do not block edits."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from ...domain import NULL_PROGRESS, Layer, Progress, Scale, Split, Status
from ..database import Database, Row
from ..labels import LabelUsage
from ..settings import read_settings
from .filters import GROUP_COLUMN, IS_VISIBLE_LABEL_USE, IS_VISIBLE_SET, build_metadata_expression
from .pagination import query_in_batches

_MAX_BIN_COUNT = 11


class ScoreBin(NamedTuple):
    """A histogram bin for the scores that are nearest to one point of the scale.

    Attributes:
        point: The point of the scale.
        low: The inclusive lower bound.
        high: The exclusive upper bound.
        texts: The number of documents.
    """

    point: float
    low: float
    high: float
    texts: int


@dataclass(frozen=True)
class Statistics:
    """Counts over all documents. The field names are the keys of `softmargin info --json`.

    Attributes:
        texts: The number of documents.
        flagged: The number of flagged documents.
        splits: The number of documents by split.
        statuses: The number of documents by layer and status.
        labels: The usage of every label by layer, in display order and including unused labels.
        scores: The histogram of the scores.
        columns: The names of the metadata columns.
    """

    texts: int
    flagged: int
    splits: dict[Split, int]
    statuses: dict[Layer, dict[Status, int]]
    labels: dict[Layer, dict[str, LabelUsage]]
    scores: list[ScoreBin]
    columns: list[str]


@dataclass(frozen=True)
class StatisticsQuery:
    """Aggregate queries on `database`, which `progress` can cancel."""

    database: Database
    progress: Progress = NULL_PROGRESS

    def compute_statistics(self) -> Statistics:
        split_counts = self._sum_counts("SELECT split, count(*) FROM documents WHERE number {} GROUP BY 1")
        flag_counts = self._sum_counts("SELECT flag, count(*) FROM documents WHERE number {} GROUP BY 1")
        return Statistics(
            texts=split_counts.total(),
            flagged=flag_counts[1,],
            splits={split: split_counts[split,] for split in Split},
            statuses=self.count_statuses(IS_VISIBLE_SET),
            labels=self._count_labels(),
            scores=self._compute_score_histogram(),
            columns=self.list_columns(),
        )

    def count_statuses(self, condition: str) -> dict[Layer, dict[Status, int]]:
        """Count the annotation sets that satisfy the SQL `condition`. All other documents count as unseen."""
        with self.database.read_transaction() as connection:
            [document_count] = connection.execute("SELECT count(*) FROM documents").fetchone()
        set_counts = self._sum_counts(
            f"SELECT layer, status, count(*) FROM sheets WHERE document {{}} AND {condition} GROUP BY 1, 2"
        )
        counts_by_layer = {layer: {status: set_counts[layer, status] for status in Status} for layer in Layer}
        return {
            layer: counts | {Status.UNSEEN: document_count - counts[Status.STARTED] - counts[Status.FINISHED]}
            for layer, counts in counts_by_layer.items()
        }

    def list_columns(self) -> list[str]:
        """Return the metadata column names, preceded by `GROUP_COLUMN` if any document has a group."""
        has_groups = self._sum_counts('SELECT count("group") FROM documents WHERE number {}').total() > 0
        rows = self._fetch_rows("SELECT DISTINCT key FROM documents, json_each(metadata) WHERE number {}")
        return [GROUP_COLUMN] * has_groups + list(dict.fromkeys(key for [key] in rows if key != GROUP_COLUMN))

    def count_values(self, column: str, limit: int) -> dict[str, int]:
        """Return the document counts of the `limit` most frequent values in `column`."""
        expression = build_metadata_expression(column, "column")
        query = f"SELECT CAST({expression} AS TEXT), count(*) FROM documents WHERE number {{}} GROUP BY 1"
        counts = self._sum_counts(query, column=column)
        del counts[None,]
        return {value: count for [value], count in counts.most_common(limit)}

    def _count_labels(self) -> dict[Layer, dict[str, LabelUsage]]:
        with self.database.read_transaction() as connection:
            rows = connection.execute("SELECT number, layer, name FROM labels ORDER BY position, number").fetchall()
        annotation_counts, document_counts = Counter[int](), Counter[int]()
        for label_id, annotation_count, document_count in self._fetch_rows(
            f"""SELECT number, sum(count), count(*) FROM labels CROSS JOIN label_uses ON label = number
                WHERE document {{}} AND {IS_VISIBLE_LABEL_USE} GROUP BY number"""
        ):
            annotation_counts[label_id] += annotation_count
            document_counts[label_id] += document_count
        return {
            layer: {
                name: LabelUsage(annotation_counts[label_id], document_counts[label_id])
                for label_id, label_layer, name in rows
                if label_layer == layer
            }
            for layer in Layer
        }

    def _compute_score_histogram(self) -> list[ScoreBin]:
        with self.database.read_transaction() as connection:
            scale = read_settings(connection).scale
        score_counts = self._sum_counts(
            f"""SELECT score, count(*) FROM sheets
                WHERE document {{}} AND typeof(score) = 'real' AND {IS_VISIBLE_SET} GROUP BY 1"""
        )
        centers = _compute_bin_centers(scale)
        edges = [-math.inf, *((left + right) / 2 for left, right in pairwise(centers)), math.inf]
        return [
            ScoreBin(center, low, high, sum(count for [score], count in score_counts.items() if low <= score < high))
            for center, low, high in zip(centers, edges, edges[1:], strict=False)
        ]

    def _sum_counts(self, query: str, **parameters: object) -> Counter[Row]:
        """Sum the last column of `query` over all batches, grouped by the other columns."""
        counts = Counter[Row]()
        for *key, count in self._fetch_rows(query, **parameters):
            counts[(*key,)] += count
        return counts

    def _fetch_rows(self, query: str, **parameters: Any) -> Iterator[Row]:
        return query_in_batches(self.database, query, self.progress, **parameters)


def _compute_bin_centers(scale: Scale) -> list[float]:
    width = scale.high - scale.low
    if width / scale.step < _MAX_BIN_COUNT:
        return scale.points
    return Scale(scale.low, scale.high, width / (_MAX_BIN_COUNT - 1)).points
