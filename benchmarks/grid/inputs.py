"""Generate the grid's texts, labeled in every layer, and write them in every format.

A text is two sentences of film reviews and a restaurant query, about 45 words. They are sampled by seed, so a run can
use texts that the code was not tuned on. The labels correlate with the words, so learners converge as on real data.
"""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from xml.sax.saxutils import quoteattr
from zipfile import ZipFile

from softmargin.engine import formats

from ..baselines import TOKEN_PATTERN, get_polarity, read_records
from ..context import MEGABYTE, BenchmarkContext, Record, write_records

Writer = Callable[[Sequence[Record], Path], None]

_SHORT_TEXT_COUNT = 100


def generate_records(context: BenchmarkContext, size: str, id_prefix: str) -> list[Record]:
    """Return `size` records, seeded by `context.seed` and `id_prefix`.

    For `MEGABYTE`, return one text of that length, followed by `_SHORT_TEXT_COUNT` short training texts.
    """
    rng = random.Random(f"{context.seed} {id_prefix}")
    sentences = context.read_csv("sst5.csv")
    queries = read_records(context.corpora_directory / "restaurant-queries.jsonl")

    def sample_segments() -> Iterator[Record]:
        for sentence in rng.sample(sentences, 2):
            words = sentence["text"].split()
            words[rng.randrange(len(words))] = rng.choice(rng.choice(sentences)["text"].split())  # avoids duplicates
            yield {"text": " ".join(words), "score": int(sentence["score"]), "entities": []}
        query = rng.choice(queries)
        yield {"text": f"{query['text']} .", "score": 3, "entities": query["entities"]}

    record_count = _SHORT_TEXT_COUNT if size == MEGABYTE else int(size)
    records = [_join_segments(f"{id_prefix}-{index}", list(sample_segments())) for index in range(record_count)]
    if size == MEGABYTE:
        segments: list[Record] = []
        length = 0
        while length < 1_000_000:
            segments += sample_segments()
            length += sum(len(segment["text"]) + 1 for segment in segments[-3:])
        records.insert(0, _join_segments(f"{id_prefix}-long", segments) | {"split": "train"})
    return records


def _join_segments(record_id: str, segments: Sequence[Record]) -> Record:
    clauses, entities, offset = [], [], 0
    for segment in segments:
        clauses.append({"start": offset, "end": offset + len(segment["text"]), "label": get_polarity(segment["score"])})
        entities += [
            entity | {"start": offset + entity["start"], "end": offset + entity["end"]}
            for entity in segment["entities"]
        ]
        offset += len(segment["text"]) + 1
    return {
        "id": record_id,
        "text": " ".join(segment["text"] for segment in segments),
        "score": round(fmean(segment["score"] for segment in segments[:2]) + 0.01),
        "categories": sorted({entity["label"] for entity in entities}),
        "entities": entities,
        "clauses": clauses,
        "relations": [
            {"source": index + 1, "target": index, "label": "joint" if left["label"] == right["label"] else "contrast"}
            for index, (left, right) in enumerate(pairwise(clauses))
        ],
        "length": str(min(offset // 100, 5)),
    }


def write_in_format(records: Sequence[Record], format_name: str, directory: Path) -> Path:
    """Write `records` to a file in `directory`, with Softmargin's writer if the format has one, and return its path."""
    if format_name in _IMPORT_ONLY_WRITERS:
        suffix, write_file = _IMPORT_ONLY_WRITERS[format_name]
        write_file(records, path := directory / f"{format_name}{suffix}")
    else:
        native_path = write_records(directory / "native.jsonl", records)
        path = directory / f"{format_name}{formats.get_formats()[format_name].suffixes[0]}"
        formats.write_documents(list(formats.read(native_path)), path, format_name)
    return path


def _write_label_studio(records: Sequence[Record], path: Path) -> None:
    def create_task(task_id: int, record: Record) -> Record:
        values = (
            {"start": entity["start"], "end": entity["end"], "labels": [entity["label"]]}
            for entity in record["entities"]
        )
        result = [{"id": str(index), "type": "labels", "value": value} for index, value in enumerate(values)]
        return {"id": task_id, "data": {"text": record["text"]}, "annotations": [{"result": result}]}

    path.write_text(json.dumps([create_task(index, record) for index, record in enumerate(records)]))


def _write_prodigy(records: Sequence[Record], path: Path) -> None:
    examples = ({"text": record["text"], "spans": record["entities"], "answer": "accept"} for record in records)
    write_records(path, examples)


def _write_lines(records: Sequence[Record], path: Path) -> None:
    path.write_text("".join(f"{record['text']}\n" for record in records), encoding="utf-8")


def _format_xmi(record: Record) -> str:
    spans = (
        f'<custom:Span xmi:id="{xmi_id}" sofa="1" begin="{span["start"]}" end="{span["end"]}" value="{span["label"]}"/>'
        for xmi_id, span in enumerate(record["entities"], 2)
    )
    return (
        '<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore" '
        f'xmlns:custom="http:///webanno/custom.ecore">{"".join(spans)}'
        f'<cas:Sofa xmi:id="1" sofaID="_InitialView" sofaString={quoteattr(record["text"])}/></xmi:XMI>'
    )


def _format_webanno(record: Record) -> str:
    """Return `record` as WebAnno TSV, with only the first token of each entity labeled."""
    labels = {entity["start"]: entity["label"] for entity in record["entities"]}
    text = record["text"].replace("\\", "/")
    lines = ["#FORMAT=WebAnno TSV 3.3", "#T_SP=webanno.custom.Span|value", ""]
    for sentence_id, clause in enumerate(record["clauses"], 1):
        lines += ["", f"#Text={text[clause['start'] : clause['end']]}"]
        for token_id, token in enumerate(TOKEN_PATTERN.finditer(text, clause["start"], clause["end"]), 1):
            label = labels.get(token.start(), "_")
            lines.append(f"{sentence_id}-{token_id}\t{token.start()}-{token.end()}\t{token[0]}\t{label}")
    return "\n".join(lines)


def _create_zip_writer(member_suffix: str, format_record: Callable[[Record], str]) -> Writer:
    def write_zip(records: Sequence[Record], path: Path) -> None:
        with ZipFile(path, "w") as archive:
            for record in records:
                archive.writestr(record["id"] + member_suffix, format_record(record))

    return write_zip


_IMPORT_ONLY_WRITERS: dict[str, tuple[str, Writer]] = {
    "label-studio": (".json", _write_label_studio),
    "prodigy": (".jsonl", _write_prodigy),
    "lines": (".txt", _write_lines),
    "text": (".zip", _create_zip_writer(".txt", lambda record: record["text"])),
    "xmi": (".zip", _create_zip_writer(".xmi", _format_xmi)),
    "webanno": (".zip", _create_zip_writer(".tsv", _format_webanno)),
}
