"""Distillation of a stored model on the unlabeled texts of its project."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..domain import Progress
from .stores import ProjectStores

if TYPE_CHECKING:
    from ..models.model import Model


def distill_stored_model(project: ProjectStores, model_id: int, progress: Progress) -> Model:
    """Return a `standard` model that is distilled from the model with `model_id`."""
    from ..training.distillation import MAX_TEXT_COUNT, build_student_recipe, distill_model

    teacher, label_uids = project.models.load(model_id), project.models.get_label_uids()
    documents, labels, scale = project.load_training_data(build_student_recipe(teacher))
    annotated_ids = {document.id for document in documents}
    sample = project.documents.sample_training_texts(MAX_TEXT_COUNT)
    unlabeled = [document for document in sample if document.id not in annotated_ids]
    model = distill_model(teacher, documents, labels, scale, unlabeled, progress)
    return replace(model, text_columns=teacher.text_columns, label_uids=label_uids)
