"""Reading and writing CSV and TSV."""

import csv

import pytest

from softmargin.engine.domain import Layer, Scale
from softmargin.engine.formats import write_csv

EXPECTED_ROWS = [("Schönes Café, sehr süß", 3.5), ("NA", 2.0)]
DIALECT_SAMPLES = {
    "semicolons": "text;score\nSchönes Café, sehr süß;3,5\nNA;2\n",
    "padded title": "Reviews;;\n;;\nReview Text;STARS;\nSchönes Café, sehr süß;3,5 Sterne;\n;;\nNA;2/5;\n",
    "Excel sep directive": "sep=;\ntext;score\nSchönes Café, sehr süß;3.5\nNA;★★☆☆☆\n",
    "spaces after commas": 'text, score\n"Schönes Café, sehr süß", "3,5"\nNA, 2 out of 5 stars\n',
    "spaces, unquoted": "score; text\n3.5; Schönes Café, sehr süß\n2; NA\n",
    "CR line endings": "text\tscore\rSchönes Café, sehr süß\t3.5\rNA\t2\r",
    "concatenated files": "text|score\nSchönes Café, sehr süß|3.5\n\ufefftext|score\nNA|2",
}


@pytest.mark.parametrize("content", DIALECT_SAMPLES.values(), ids=DIALECT_SAMPLES)
def test_dialect_is_detected(write_file, read_file, content):
    documents, _ = read_file(write_file("a.csv", content))
    assert [(document.text, document.score) for document in documents] == EXPECTED_ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encoding_is_detected(write_file, read_file, encoding):
    documents, _ = read_file(write_file("a.csv", DIALECT_SAMPLES["semicolons"].encode(encoding)))
    assert [(document.text, document.score) for document in documents] == EXPECTED_ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_detected_after_a_long_ascii_prefix(write_file, read_file, encoding):
    content = "text\n" + f"{'A plain review. ' * 100}\n" * 200 + "The café was lovely\n"
    documents, _ = read_file(write_file("a.csv", content.encode(encoding)))
    assert documents[-1].text == "The café was lovely"


@pytest.mark.parametrize(
    ("content", "expected_phrases"),
    [
        ("text,score\nFine,4\nGood, but small,3\n", ["line 3", "`delimiter`"]),
        ('text,score\nFine,4\n"Open,3\nGood,5\n', ["line 3", "quotation"]),
        ('text,score\n"Two\nlines",4\nGood,great\n', ["line 4", "`score_column`"]),
        ("text,score\nFine,7\n", ["line 2", "`scale`"]),
        ("text,score\nFine,4/10\n", ["`scale`"]),
        ("text,split\nFine,holdout\n", ["`split_column`"]),
        ("review,comment\nFine,Thanks\n", ["`text_columns`"]),
        ("text,rating,stars\nFine,4,3\n", ["`score_column`"]),
        ("Fine,4\nreview,3\nPoor,1\n", ["`text_columns`"]),
        ("text,score\n", ["no texts"]),
    ],
)
def test_ambiguous_or_invalid_table_is_rejected_with_a_remedy(write_file, get_read_error, content, expected_phrases):
    message = get_read_error(write_file("a.csv", content), scale=Scale())
    assert all(phrase in message for phrase in expected_phrases), message


def test_decoding_error_reports_its_line(write_file, get_read_error):
    assert "line 3" in get_read_error(write_file("a.csv", "text\nFine\nCafé\n".encode("cp1252")), encoding="utf-8")


def test_single_column_keeps_its_commas(write_file, read_file):
    documents, _ = read_file(write_file("a.csv", 'review\nGood, but small\n"Quiet, clean"\n'))
    assert [document.text for document in documents] == ["Good, but small", "Quiet, clean"]


def test_unquoted_tsv_keeps_quotation_marks_and_rows(write_file, read_file):
    documents, notes = read_file(write_file("a.tsv", 'score\ttext\n4\t"Best ever\n2\tA screen of 12"\n'))
    assert [document.text for document in documents] == ['"Best ever', 'A screen of 12"'] and "quotation" in notes


def test_columns_without_a_header_are_numbered(write_file, read_file):
    path = write_file("a.csv", "Fine;4\nPoor;1\n")
    documents, _ = read_file(path, header=False, text_columns=("1",), score_column="2")
    assert [(document.text, document.score) for document in documents] == [("Fine", 4), ("Poor", 1)]


def test_categories_metadata_and_long_cells_are_read(write_file, read_file):
    content = (
        f"text,Label,hotel,hotel\n{'x' * 200_000},room | food,007,b\nBare,,c,d\nListed,\"['a', 'b']\",e,f\n,x,y,z\n"
    )
    [long_document, unlabeled_document, list_document], notes = read_file(write_file("a.csv", content))
    assert (len(long_document.text), long_document.categories) == (200_000, ("room", "food"))
    assert long_document.metadata == {"hotel": "007", "hotel (2)": "b"}
    assert list_document.categories == ("a", "b")
    assert not unlabeled_document.get_annotation_set(Layer.CATEGORIES).is_finished
    assert "1 record without text" in notes


def test_formulas_are_escaped_and_negative_numbers_are_not(tmp_path):
    write_csv(tmp_path / "a.csv", ["=h"], [["=1+1", "@x", "-1+1", "\tx", -1.5, "-2", "'tis", None]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=h"], ["'=1+1", "'@x", "'-1+1", "'\tx", "-1.5", "-2", "'tis", ""]]
