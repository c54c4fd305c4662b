import pytest

from corpora import make_entity_documents, make_reviews, make_topic_documents, train_quick_model
from label_free import install_synthetic_prior
from softmargin.engine.domain import Document, Layer, Split
from softmargin.engine.formats import write_documents
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project
from softmargin.engine.services.inspection import Inspection

TASK_NAMES = ["categories", "score", "polarity", "entities"]


def make_test_documents(task, count):
    if task == "categories":
        return make_topic_documents(count, Split.TEST, max_topic_count=1)
    if task == "entities":
        return make_entity_documents(count, Split.TEST)
    return make_reviews(([1, 3, 5] * count)[:count], Split.TEST)


@pytest.fixture
def create_project(tmp_path, monkeypatch):
    install_synthetic_prior(monkeypatch)

    def create_task_project(task, test_count):
        documents = [Document("The room was clean.", "unlabeled", Split.TRAIN), *make_test_documents(task, test_count)]
        write_documents(documents, tmp_path / "corpus.jsonl")
        project = Project.create(tmp_path / "corpus.softmargin")
        project.import_files(tmp_path / "corpus.jsonl")
        return project

    return create_task_project


def build_all_views(inspection):
    return {view.name: inspection.view(view.name) for view in inspection.list_views() if view.name != "compare"}


@pytest.mark.parametrize("test_count", [0, 3])
@pytest.mark.parametrize("task", TASK_NAMES)
def test_model_without_enough_test_labels_has_unknown_quality(create_project, tmp_path, task, test_count):
    with create_project(task, test_count) as project:
        assert project.preview(Recipe(task)).validation_error is None
        model_id = project.train(Recipe(task))
        [entry] = project.models.list_comparable()
        views = build_all_views(Inspection.of(project))
        project.models.export(model_id, tmp_path / "model.smodel")
    assert entry.score is None
    assert entry.summary.startswith("Quality unknown")
    assert [note.text for note in views["summary"].notes] == [entry.summary]
    assert not views["summary"].statistics
    assert "unknown" in views["history"].tables[0].rows[0]
    assert not {"errors", "tuning", "margins", "learning-curve", "learners"} & set(views)
    model = Model.load(tmp_path / "model.smodel")
    assert model.summary == entry.summary
    assert len(model.predict(["Tim works in Paris as a cook."]))


@pytest.mark.parametrize("task", TASK_NAMES)
def test_label_free_model_is_evaluated_on_enough_test_labels(create_project, task):
    with create_project(task, 45) as project:
        project.train(Recipe(task))
        [entry], inspection = project.models.list(), Inspection.of(project)
        summary = build_all_views(inspection)["summary"]
    assert entry.score == inspection.model.primary_metric[1]
    assert "test" in entry.summary
    assert summary.statistics
    assert "never predicted" not in str(summary)
    assert "Too few examples" not in str(summary)


def test_few_cross_validated_labels_give_no_metric():
    assert train_quick_model(make_reviews([1, 5] * 9)).summary.startswith("Quality unknown")
    assert "20 cross-validated texts" in train_quick_model(make_reviews([1, 5] * 10)).summary


def test_commands_accept_a_label_free_model(create_project, tmp_path, softmargin):
    with create_project("score", 0) as project:
        project_path, model_path = str(project.path), str(tmp_path / "model.smodel")
    for count in (3, 30):
        write_documents(make_test_documents("score", count), tmp_path / f"{count}.jsonl")
    for arguments, expected_text in (
        (["train", project_path, "--task", "score", "-o", model_path], "label a random sample"),
        (["info", project_path], "Quality unknown"),
        (["info", project_path, "--json"], '"score": null'),
        (["inspect", model_path], "Quality unknown"),
        (["evaluate", model_path, str(tmp_path / "3.jsonl")], "Quality unknown"),
        (["evaluate", model_path, str(tmp_path / "30.jsonl")], "clearly better"),
    ):
        assert expected_text in softmargin(*arguments)[1]
    softmargin("predict", model_path, project_path, "-o", tmp_path / "predictions.csv")
    assert "unlabeled" in (tmp_path / "predictions.csv").read_text("utf-8")
    softmargin("report", project_path, "-o", tmp_path / "report.html")
    assert "Quality unknown" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("preset", "expected_stale"), [("standard", True), ("quick", False)])
def test_codebook_change_makes_only_a_model_with_a_prior_stale(create_project, tmp_path, preset, expected_stale):
    with create_project("categories", 0) as project:
        write_documents(make_topic_documents(12, max_topic_count=1), tmp_path / "train.jsonl")
        project.import_files(tmp_path / "train.jsonl")
        project.train(Recipe("categories", preset))
        project.labels.add(Layer.ENTITIES, "DATE")
        assert not Inspection.of(project).is_stale
        project.labels.add(Layer.CATEGORIES, "parking")
        assert Inspection.of(project).is_stale is expected_stale
