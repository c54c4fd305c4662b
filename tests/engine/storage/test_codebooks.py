"""Label descriptions and keywords, and their import and export as a codebook."""

import openpyxl
import pytest

from projects import import_records
from softmargin.engine.domain import Layer, SoftmarginError
from softmargin.engine.project import Project
from softmargin.engine.services.report.builder import write_report

CODEBOOK = 'layer,name,description,keywords\ncategories,feedback,"Praise, or blame",thanks | rude\ncategories,food,,\n'


def import_codebook(project, content, encoding="utf-8"):
    path = project.path.with_name("codebook.csv")
    path.write_bytes(content.encode(encoding))
    return project.labels.import_codebook(path)


def list_categories(project):
    return [(label.name, label.description, label.keywords) for label in project.labels.of(Layer.CATEGORIES)]


def test_an_import_replaces_the_starter_labels_of_its_layers_in_one_undo_step(project):
    starter_labels, entity_labels = project.labels.all(), project.labels.of(Layer.ENTITIES)
    summary = import_codebook(project, CODEBOOK)
    assert str(summary) == "Added 1 label and updated 0. Removed 4 unused starter labels."
    expected = [("feedback", "Praise, or blame", ("thanks", "rude")), ("food", "", ())]
    assert (list_categories(project), project.labels.of(Layer.ENTITIES)) == (expected, entity_labels)
    project.history.undo()
    assert project.labels.all() == starter_labels
    project.history.redo()
    assert list_categories(project) == expected


def test_used_labels_and_omitted_columns_are_kept(project):
    import_records(project, {"text": "A fine room.", "categories": ["room"]})
    project.labels.update(Layer.CATEGORIES, "food", description="Meals", keywords=["lunch"])
    summary = import_codebook(project, "layer,name,keywords\ncategories,food,dinner\n")
    assert (summary.added, summary.updated, summary.removed) == (0, 1, 0)
    assert list_categories(project)[::3] == [("room", "", ()), ("food", "Meals", ("dinner",))]


def test_a_corpus_import_keeps_described_starter_labels(project):
    project.labels.update(Layer.CATEGORIES, "room", description="The bedroom")
    import_records(project, {"text": "A fine pool.", "categories": ["pool"]})
    assert list_categories(project)[0] == ("room", "The bedroom", ())


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("Name;Layer;Description\r\nreview;Categories;Für Gäste\r\n", "utf-8-sig"),
        ("layer\tname\tdescription\ncategories\treview\tFür Gäste\n", "utf-16"),
        ("My codebook,,\n\nlayer, name, description\ncategories, review , Für Gäste\n,,\n", "utf-8"),
    ],
)
def test_csv_dialects_are_detected(project, content, encoding):
    import_codebook(project, content, encoding)
    assert list_categories(project) == [("review", "Für Gäste", ())]


def test_the_worksheet_with_the_codebook_is_selected(project, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["name", "text"])
    worksheet = workbook.create_sheet("Labels")
    for row in [("layer", "name", "keywords", "parent"), ("categories", 2024, "a|b", "years"), ("categories", "old")]:
        worksheet.append(row)
    workbook.save(tmp_path / "codebook.xlsx")
    summary = project.labels.import_codebook(tmp_path / "codebook.xlsx")
    assert list_categories(project) == [("2024", "", ("a", "b")), ("old", "", ())]
    assert "Ignored the parent of 1 label" in str(summary)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("layer,name\ncategories,a\nscore,b\n", "line 3: layer must be one of"),
        ("layer,name\ncategories,a\ncategories, \n", "line 3: name must not be empty"),
        ("layer,name\ncategories,a\ncategories, a\n", "line 3: .* occurs twice"),
        ("layer,name,color\ncategories,a,red\n", "line 2: color must be a hex code"),
        ("name,description\na,b\n", "The header lacks “layer”"),
        ("layer,name\n", "There are no labels"),
        ("", "There are no labels"),
    ],
)
def test_an_invalid_codebook_changes_nothing(project, content, message):
    expected = project.labels.all()
    with pytest.raises(SoftmarginError, match=message):
        import_codebook(project, content)
    assert project.labels.all() == expected


def test_an_export_is_escaped_and_imports_unchanged(project, tmp_path):
    project.labels.add(Layer.CATEGORIES, "=1+1", description='@"A",\nB', keywords=["-a|b", "null"], color="#123456")
    project.labels.export_codebook(path := tmp_path / "export.csv")
    assert "categories,'=1+1,\"'@" in path.read_text("utf-8")
    project.labels.import_codebook(path)
    assert project.history.next_undo.description == "Add label “=1+1”"
    with Project.create(tmp_path / "other.softmargin") as other_project:
        other_project.labels.import_codebook(path)
        assert list_categories(other_project) == list_categories(project)


def test_keywords_must_not_be_a_string(project):
    with pytest.raises(SoftmarginError, match="sequence of strings"):
        project.labels.update(Layer.CATEGORIES, "food", keywords="lunch")


def test_merging_labels_combines_their_fields(project):
    import_codebook(project, CODEBOOK)
    project.labels.update(Layer.CATEGORIES, "food", keywords=["lunch", "rude"])
    expected = list_categories(project)
    project.labels.merge(Layer.CATEGORIES, "feedback", "food")
    assert list_categories(project) == [("food", "Praise, or blame", ("lunch", "rude", "thanks"))]
    project.history.undo()
    assert list_categories(project) == expected


def test_fields_are_shared_out_and_a_merge_fills_only_empty_ones(project, tmp_path):
    import_codebook(project, CODEBOOK)
    import_records(project, {"text": "A fine room."})
    [path] = project.team.share_out(["Ann"], tmp_path / "team")
    with Project.open(path) as annotator_project:
        assert list_categories(annotator_project) == list_categories(project)
        annotator_project.labels.update(Layer.CATEGORIES, "feedback", description="Ann's", keywords=["ann"])
        annotator_project.labels.update(Layer.CATEGORIES, "food", description="Meals")
        annotator_project.labels.add(Layer.CATEGORIES, "pool", keywords=["swim"])
    project.team.merge([path])
    assert list_categories(project) == [
        ("feedback", "Praise, or blame", ("thanks", "rude")),
        ("food", "Meals", ()),
        ("pool", "", ("swim",)),
    ]


def test_keywords_with_another_separator_get_a_note(project):
    assert "separate keywords with “|”" in str(import_codebook(project, "layer,name,keywords\ncategories,a,b; c\n"))


def test_the_report_shows_the_escaped_codebook(project, tmp_path):
    project.labels.update(Layer.CATEGORIES, "food", description="<b>Meals</b>", keywords=["lunch", "dinner"])
    write_report(project, path := tmp_path / "report.html")
    assert "<td>food</td><td>&lt;b&gt;Meals&lt;/b&gt;</td><td>lunch, dinner</td>" in path.read_text("utf-8")
