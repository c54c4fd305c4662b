import pytest

from projects import finish_layer
from softmargin.engine import Layer, Recipe, Score
from softmargin.engine.domain import Origin


def test_report_counts_accepted_suggestions_and_quotes_no_document(sample_project, softmargin, tmp_path):
    for task in ("score", "polarity", "entities"):
        sample_project.train(Recipe(task, "quick"))
    for document_id in [document.id for document in sample_project.documents if document.score is None]:
        finish_layer(sample_project, document_id, Layer.SCORE, [Score(3, Origin.SUGGESTED)])
    assert softmargin("report", sample_project.path, "-o", tmp_path / "report.html").code == 0
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "16.7%" in report
    assert report.count('<h2 id="model') == 3
    assert 'id="agreement"' not in report
    assert not [document.id for document in sample_project.documents if document.text[:25] in report]


@pytest.mark.parametrize("file_name", ["corpus.csv", "corpus.dat"])
def test_report_does_not_replace_a_corpus(softmargin, sample_project, tmp_path, file_name):
    (corpus_path := tmp_path / file_name).write_text("text\nFine\n")
    assert softmargin("report", sample_project.path, "-o", corpus_path).code == 1
    assert corpus_path.read_text() == "text\nFine\n"
