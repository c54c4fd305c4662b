"""The grid's results as CSV. The full grid takes hours, so a partial run replaces only the rows that it measures."""

import csv
from pathlib import Path
from typing import NamedTuple

from ..context import SIZES


class ResultRow(NamedTuple):
    case: str
    step: str
    interface: str
    size: str
    seconds: str = ""
    megabytes: str = ""
    longest_stall_ms: str = ""
    outcome: str = ""
    """Empty if the step completed."""


def upsert_row(csv_path: Path, new_row: ResultRow) -> None:
    """Add `new_row` to `csv_path`, replacing the row with the same case, step, interface and size."""
    lines = csv_path.read_text(encoding="utf-8").splitlines()[1:] if csv_path.exists() else []
    rows_by_key = {row[:4]: row for row in (*map(ResultRow._make, csv.reader(lines)), new_row)}
    steps = list(dict.fromkeys(key[:2] for key in rows_by_key))
    rows = sorted(rows_by_key.values(), key=lambda row: (steps.index(row[:2]), row.interface, SIZES.index(row.size)))
    with csv_path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([ResultRow._fields, *rows])
