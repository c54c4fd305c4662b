"""Readers for the files that Softmargin writes."""

import csv
from io import BytesIO

from softmargin.engine.serialization.archive import read_archive, write_archive


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def serialize_to_buffer(value):
    write_archive(archive := BytesIO(), value)
    return archive


def round_trip_archive(value):
    return read_archive(serialize_to_buffer(value))
