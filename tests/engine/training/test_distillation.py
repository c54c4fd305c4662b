import pytest

from corpora import make_entity_documents, make_reviews, make_topic_documents
from softmargin.engine.domain import Document, SoftmarginError, Split
from softmargin.engine.formats import write_documents
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.inspection import Inspection

DOCUMENT_FACTORIES = {
    "categories": make_topic_documents,
    "entities": make_entity_documents,
    "score": lambda count, split: make_reviews([1, 3, 5] * (count // 3), split),
    "stars": lambda count, split: make_reviews([1, 3, 5] * (count // 3), split),
}


def import_documents(project, documents):
    path = project.path.with_suffix(".jsonl")
    write_documents(documents, path)
    project.import_files(path)


def remove_labels(documents):
    return [Document(document.text, document.id, document.split) for document in documents]


def train_teacher(project, task, unlabeled_count=60, test_count=30):
    """Each split has 30 other texts: labeled ones for training, and unlabeled ones for testing."""
    train = DOCUMENT_FACTORIES[task](30 + unlabeled_count, Split.TRAIN)
    test = DOCUMENT_FACTORIES[task](30 + test_count, Split.TEST)
    import_documents(project, [*train[:30], *remove_labels(train[30:] + test[:30]), *test[30:]])
    return project.train(Recipe(task, "quick"))


@pytest.mark.parametrize("task", DOCUMENT_FACTORIES)
def test_student_learns_from_unlabeled_training_texts_and_is_measured_on_gold_only(project, task):
    teacher_id = train_teacher(project, task)
    teacher, student = map(project.models.load, (teacher_id, project.distill(teacher_id)))
    assert student.title.endswith("standard, distilled")
    assert 55 < int(student.notes[0].split()[-3]) <= 60  # Some are near-duplicates of labeled texts.
    assert student.split_sizes == teacher.split_sizes
    assert not student.out_of_fold and not student.trials
    metric, value = student.primary_metric
    assert value < 1 if metric.is_error else value > 0.8
    inspection = Inspection.of(project)
    assert not inspection.is_stale
    assert all(inspection.view(view.name) for view in inspection.list_views())


def test_student_without_test_labels_has_unknown_quality(project, softmargin, tmp_path):
    teacher_id = train_teacher(project, "score", test_count=0)
    outcome = softmargin("train", project.path, "--distill", teacher_id, "-o", tmp_path / "student.smodel")
    assert outcome.out.startswith("Quality unknown")
    student, teacher = Model.load(tmp_path / "student.smodel"), project.models.load(teacher_id)
    assert student.is_distilled
    assert student.pipeline.decision_rule.interval_half_width > teacher.pipeline.decision_rule.interval_half_width
    assert "omit all options" in softmargin("train", project.path, "--distill", teacher_id, "--seed", 0).err


def test_near_duplicates_of_labeled_test_texts_are_not_distilled_on(project):
    teacher_id = train_teacher(project, "score", unlabeled_count=0)
    test_documents = [document for document in project.load_gold_documents() if document.split is Split.TEST]
    import_documents(project, [Document(f"{item.text}!", f"copy {item.id}", Split.TRAIN) for item in test_documents])
    with pytest.raises(SoftmarginError, match="needs 20 unlabelled training texts and has 0"):
        project.distill(teacher_id)


def test_teacher_that_lacks_a_labeled_class_is_refused(project):
    teacher_id = train_teacher(project, "stars")
    import_documents(project, make_reviews([2] * 120, seed=1)[-3:])
    with pytest.raises(SoftmarginError, match="train it again"):
        project.distill(teacher_id)
