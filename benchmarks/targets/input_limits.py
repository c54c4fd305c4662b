"""Check that a file that exceeds a documented input limit is rejected quickly, within `MEMORY_LIMIT`."""

import resource
from collections.abc import Callable, Iterable
from io import BytesIO
from itertools import repeat
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

from ..context import BenchmarkContext
from ..processes import SOFTMARGIN_EXECUTABLE, run_unchecked

MEGABYTE = 1_000_000
MEMORY_LIMIT = 500 * MEGABYTE


def measure_rejection_time(context: BenchmarkContext) -> None:
    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))

    project_path = context.temporary_directory / "limits.softmargin"
    for file_name, write_file in OVERSIZED_FILE_WRITERS.items():
        write_file(path := context.temporary_directory / file_name)
        usage, result = run_unchecked(SOFTMARGIN_EXECUTABLE, "import", project_path, path, preexec_fn=limit_memory)
        path.unlink()
        names_limit = "past the limit" in result.stderr or "DTD" in result.stderr
        is_rejected = result.returncode == 1 and "Traceback" not in result.stderr and names_limit
        details = {"MB": usage.megabytes} if is_rejected else {"stderr": result.stderr[-200:]}
        seconds = usage.seconds if is_rejected else float("inf")
        context.report_measurement(f"seconds to reject {file_name}", seconds, details, maximum=2)


def _generate_chunks(prefix: str, pattern: str, megabytes: int) -> Iterable[bytes]:
    return [prefix.encode(), *repeat(pattern.encode() * (MEGABYTE // len(pattern)), megabytes)]


def _create_text_writer(prefix: str, pattern: str, megabytes: int) -> Callable[[Path], None]:
    def write_file(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(_generate_chunks(prefix, pattern, megabytes))

    return write_file


def _create_zip_writer(member_name: str, pattern: str, megabytes: int) -> Callable[[Path], None]:
    def write_file(path: Path) -> None:
        with ZipFile(path, "w", ZIP_DEFLATED) as archive, archive.open(member_name, "w") as file:
            file.writelines(_generate_chunks("", pattern, megabytes))

    return write_file


def _write_oversized_workbook(path: Path) -> None:
    """Write a workbook that is valid except for its worksheet, which has 30 MB of XML elements."""
    Workbook().save(buffer := BytesIO())
    worksheet_chunks = _generate_chunks("<worksheet>", "<a/>", 30)
    with ZipFile(buffer) as template, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name in template.namelist():
            with archive.open(name, "w") as file:
                file.writelines(worksheet_chunks if "worksheets/" in name else [template.read(name)])


OVERSIZED_FILE_WRITERS = {
    "long-line.jsonl": _create_text_writer('{"text": "', "a", 200),
    "long-record.json": _create_text_writer('[{"text": "', "a", 200),
    "many-values.jsonl": _create_text_writer('{"text": "a", "b": [', "{},", 30),
    "many-values.json": _create_text_writer('[{"text": "a", "b": [', "{},", 30),
    "deep.json": _create_text_writer("", "[", 1),
    "open-quote.csv": _create_text_writer('text,score\n"', "A line of a review that never ends.\n", 200),
    "many-cells.csv": _create_text_writer("text,score\n", "ab,", 30),
    "many-cells-on-many-lines.csv": _create_text_writer(
        'text,score\n"', 'ab\n",ab,ab,ab,ab,ab,ab,ab,ab,ab,ab,ab,ab,ab,ab,"', 100
    ),
    "long.txt": _create_text_writer("", "A long text. ", 200),
    "endless-sentence.conll": _create_text_writer("", "word O\n", 100),
    "many-spans.tsv": _create_text_writer("#FORMAT=WebAnno TSV 3.3\n#T_SP=S|value\n#Text=a\n1-1\t0-1\ta\t", "ab|", 30),
    "many-elements.xmi": _create_text_writer("<a>", "<b/>", 30),
    "entities.xmi": _create_text_writer('<!DOCTYPE a [<!ENTITY b "c">]><a>', "&b;", 1),
    "packed.zip": _create_zip_writer("a.csv", "a\n", 600),
    "packed.xlsx": _create_zip_writer("xl/sharedStrings.xml", "a", 600),
    "many-elements.xlsx": _write_oversized_workbook,
}
