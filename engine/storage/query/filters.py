"""Filtering and sorting of documents.

Queries read only the visible annotation sets: those of the project's annotator. If that annotator is gold, an unseen
set falls back to the first other annotator's, so that imported annotations are visible. A named annotator never sees
another annotator's sets.
"""

from collections import defaultdict
from itertools import chain
from sqlite3 import Connection
from typing import Any, Literal

from msgspec import Struct, json

from ...domain import AnnotationType, Layer, Split, Status
from ..settings import read_settings

GROUP_COLUMN = "group"
"""The name under which `Document.group` is filtered and sorted like a metadata column."""

IS_VISIBLE_SET = """(sheets.status != 'unseen' AND (
    sheets.annotator = :annotator_id OR :annotator_id = 1 AND NOT EXISTS (
        SELECT 1 FROM sheets AS earlier
        WHERE (earlier.document, earlier.layer) = (sheets.document, sheets.layer)
        AND earlier.annotator < sheets.annotator AND earlier.status != 'unseen')))"""
"""An SQL condition on a row of `sheets`."""

IS_VISIBLE_LABEL_USE = f"""(label_uses.annotator = :annotator_id OR EXISTS (
    SELECT 1 FROM sheets WHERE (document, layer, annotator) = (label_uses.document, labels.layer, label_uses.annotator)
    AND {IS_VISIBLE_SET}))"""
"""An SQL condition on a row of `label_uses` joined to `labels`."""

IS_UNFINISHED = """NOT EXISTS (
    SELECT 1 FROM sheets
    WHERE (document, layer, annotator) = (number, :layer, :annotator_id) AND status = 'finished')"""
"""An SQL condition on a row of `documents`: the annotator has not finished `:layer`."""

_VALUE_SORT_KEYS = {
    # SQLite formats integers much faster than reals.
    AnnotationType.SCORE: "iif(score = CAST(score AS INT), CAST(score AS INT), score)",
    AnnotationType.CATEGORY: "json_extract(annotations, '$[0][0]')",
}
"""The SQL sort key of the annotation types that sort by value. The other types sort by status."""


class Filter(Struct, frozen=True):
    """Conditions on documents. A document matches if it satisfies all conditions that are set.

    Attributes:
        search: Search terms, each of which the text must contain. Double quotes enclose a phrase.
        status: A layer and its required status.
        label: A layer and a label name that the document must use.
        scores: The inclusive lower bound and the exclusive upper bound of the score.
        split: The required split.
        flagged: Whether only flagged documents match.
        metadata: A column name and its required value, as a string.
        finished_before: A layer and a label name that was added after the annotator finished that layer.
    """

    search: str = ""
    status: tuple[Layer, Status] | None = None
    label: tuple[Layer, str] | None = None
    scores: tuple[float, float] | None = None
    split: Split | None = None
    flagged: bool = False
    metadata: tuple[str, str] | None = None
    finished_before: tuple[Layer, str] | None = None


class Order(Struct, frozen=True):
    """A sort order. Documents without a value are last in both directions, and ties keep the import order.

    Attributes:
        by: The sort key. A layer sorts by its score, by its first category, or otherwise by its status.
        descending: Whether to sort in descending order.
        column: The name of the metadata column, if `by` is "metadata".
    """

    by: Layer | Literal["import", "id", "split", "flag", "metadata"] = "import"
    descending: bool = False
    column: str = ""


def read_annotator_id(connection: Connection) -> int:
    """Return the value of `:annotator_id`: the id of the project's annotator, or 0 if that annotator has no row yet."""
    name = read_settings(connection).annotator
    row = connection.execute("SELECT number FROM annotators WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def build_metadata_expression(column: str, parameter_name: str) -> str:
    """Return an SQL expression for a document's value in `column`, which the caller binds to `parameter_name`."""
    if column == GROUP_COLUMN:
        return '"group"'
    return (
        f"(SELECT iif(type IN ('true', 'false'), type, value) FROM json_each(metadata) WHERE key = :{parameter_name})"
    )


def list_ids(connection: Connection, filter: Filter, order: Order, matching_row_ids: list[int] | None) -> list[str]:
    """Return the ids that match `filter`, in `order`. `matching_row_ids` is the result of `filter.search`, if set."""
    conditions, parameters = _build_conditions(filter)
    if matching_row_ids is not None:
        conditions.append("number IN (SELECT value FROM json_each(:matching_row_ids))")
    parameters |= {
        "annotator_id": read_annotator_id(connection),
        "matching_row_ids": json.encode(matching_row_ids).decode(),
        "sort_column": order.column,
    }
    # NOT INDEXED: scanning the index on `id` would access `sheets` in random order.
    from_clause = f"FROM documents NOT INDEXED WHERE {' AND '.join(conditions) or 1}"
    if not isinstance(order.by, Layer):
        sorted_from_clause = f"FROM (SELECT id {from_clause} ORDER BY {_build_order_clause(order)})"
        [ids] = _fetch_columns(connection, ["id"], sorted_from_clause, parameters)
        return ids
    # One scan of `sheets` takes half the time of a lookup per document. Few distinct keys allow a bucket sort.
    sort_keys = _read_sort_keys(connection, order.by, parameters)
    unseen_key = None if order.by.spec.annotation_type in _VALUE_SORT_KEYS else 0
    buckets = defaultdict[Any, list[str]](list)
    for row_id, document_id in zip(*_fetch_columns(connection, ["number", "id"], from_clause, parameters), strict=True):
        buckets[sort_keys.get(row_id, unseen_key)].append(document_id)
    ids_without_key = buckets.pop(None, [])
    return [*chain.from_iterable(buckets[key] for key in sorted(buckets, reverse=order.descending)), *ids_without_key]


def _read_sort_keys(connection: Connection, layer: Layer, parameters: dict[str, Any]) -> dict[int, Any]:
    """Return a key by row id for each visible set of `layer`: its score, first category, or 1 (started) or 2."""
    annotation_type = layer.spec.annotation_type
    expression = _VALUE_SORT_KEYS.get(annotation_type, "1 + (status = 'finished')")
    from_clause = f"FROM sheets WHERE layer = '{layer}' AND {IS_VISIBLE_SET}"
    row_ids, sort_keys = _fetch_columns(connection, ["document", expression], from_clause, parameters)
    if annotation_type is AnnotationType.CATEGORY:
        sort_keys = list(map(dict(connection.execute("SELECT number, name FROM labels")).get, sort_keys))
    return dict(zip(row_ids, sort_keys, strict=True))


def _fetch_columns(
    connection: Connection, expressions: list[str], from_clause: str, parameters: dict[str, Any]
) -> list[list[Any]]:
    """Fetch each of `expressions` as one JSON array. Fetching rows takes twice as long and contends for the GIL."""
    aggregates = ", ".join(f"json_group_array({expression})" for expression in expressions)
    arrays = connection.execute(f"SELECT {aggregates} {from_clause}", parameters).fetchone()
    return [json.decode(array) for array in arrays]


def _build_conditions(filter: Filter) -> tuple[list[str], dict[str, Any]]:
    conditions: list[str] = []
    parameters: dict[str, Any] = {}

    def add_condition(condition: str, **values: object) -> None:
        conditions.append(condition)
        parameters.update(values)

    if filter.flagged:
        add_condition("flag")
    if filter.split:
        add_condition("split = :split", split=filter.split)
    if filter.label:
        layer, label = filter.label
        add_condition(
            f"""number IN (SELECT document FROM labels JOIN label_uses ON label = labels.number
                           WHERE layer = '{Layer(layer)}' AND name = :label AND {IS_VISIBLE_LABEL_USE})""",
            label=label,
        )
    if filter.status:
        layer, status = filter.status
        add_condition(f"coalesce({_build_set_subquery(layer, 'status')}, 'unseen') = :status", status=status)
    if filter.scores:
        low, high = filter.scores
        add_condition(_build_set_subquery(Layer.SCORE, "score >= :low AND score < :high"), low=low, high=high)
    if filter.metadata:
        column, value = filter.metadata
        expression = build_metadata_expression(column, "column")
        add_condition(f"CAST({expression} AS TEXT) = :value", column=column, value=value)
    if filter.finished_before:
        layer, later_label = filter.finished_before
        add_condition(
            f"""EXISTS (SELECT 1 FROM sheets
                WHERE (document, layer, annotator) = (number, '{Layer(layer)}', :annotator_id) AND asked IN (
                    SELECT label_sets.number FROM label_sets, labels
                    WHERE labels.layer = '{Layer(layer)}' AND name = :later_label
                    AND labels.number NOT IN (SELECT value FROM json_each(members))))""",
            later_label=later_label,
        )
    return conditions, parameters


def _build_order_clause(order: Order) -> str:
    direction = "DESC" if order.descending else "ASC"
    if order.by == "import":
        return f"number {direction}"
    expressions = {
        "id": "id",
        "split": "split",
        "flag": "nullif(flag, 0)",
        "metadata": build_metadata_expression(order.column, "sort_column"),
    }
    return f"{expressions[order.by]} {direction} NULLS LAST, number"


def _build_set_subquery(layer: Layer, expression: str) -> str:
    """Return a scalar subquery that evaluates `expression` on a document's visible annotation set in `layer`."""
    return f"""(SELECT {expression} FROM sheets
                WHERE document = documents.number AND layer = '{Layer(layer)}' AND {IS_VISIBLE_SET})"""
