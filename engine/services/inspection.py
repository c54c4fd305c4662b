"""The public interface for inspecting a trained model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self

from ..domain import NULL_PROGRESS, Document, Progress, Scale, SoftmarginError
from ..inspection.context import InspectionContext
from ..inspection.external import evaluate_external_corpus
from ..inspection.registry import build_view, list_views
from ..inspection.results import ViewDescriptor, ViewResult
from .prediction import PredictionJob
from .stores import ProjectStores


class Inspection(InspectionContext):
    """The tables and charts of a trained model: `Inspection.of(project).view("weights", {"class": "negative"})`.

    Args:
        model: The model to inspect.
        project: The open project in which `model` was trained. Without it, only the views that need no texts apply.
        model_id: The id of `model` in `project`.
        external: The results on another corpus, as `evaluate_on` sets them.
        common_metric: A metric name that overrides the primary metric of `model`.
    """

    @classmethod
    def of(cls, project: ProjectStores, model: int | None = None) -> Self:
        """Load a model of a project for inspection.

        Args:
            project: An open project. It must stay open while views are built.
            model: The model's id, as `Project.train` returns it. By default, the newest model.

        Returns:
            The inspection of the model on its held-out data.

        Raises:
            SoftmarginError: If the project has no such model.
        """
        if model is None:
            if not (entries := project.models.list()):
                raise SoftmarginError("The project has no model yet; train one first.")
            model = entries[0].id
        return cls(project.models.load(model), project, model)

    def evaluate_on(
        self, documents: Iterable[Document], name: str = "the other corpus", scale: Scale | None = None
    ) -> Self:
        """Evaluate the model on another labeled corpus.

        Args:
            documents: The corpus. Training texts, their near-duplicates, and texts with labels accepted from
                suggestions are excluded and counted.
            name: The name of the corpus in titles and messages.
            scale: The scale of the corpus's scores. By default, that of the training data.

        Returns:
            A new inspection whose views report the results on `documents`.

        Raises:
            SoftmarginError: If no document remains that is labeled for the model's task.
        """
        return replace(self, external=evaluate_external_corpus(self.model, documents, name, scale))

    def evaluate_on_input(self, job: PredictionJob, progress: Progress = NULL_PROGRESS) -> Self:
        """Call `evaluate_on` with the documents of a project or of files.

        Args:
            job: A prediction job for this model, which specifies the input paths and the read options.
            progress: Receives the progress of reading, and can cancel it.

        Returns:
            A new inspection whose views report the results on the input of `job`.
        """
        with job.open_inputs(progress) as (rescaled_model, documents):
            inspection = replace(self, model=job.apply_label_renames(self.model))
            name = ", ".join(path.name for path in job.input_paths)
            return inspection.evaluate_on(documents, name, rescaled_model.targets.source_scale)

    def list_views(self) -> list[ViewDescriptor]:
        """List the views that apply to the model, except the detail views that only links open.

        Returns:
            The name, title and options of each view, in display order.
        """
        return list_views(self)

    def view(
        self,
        name: str,
        options: Mapping[str, str] | None = None,
        limit: int | None = 200,
        progress: Progress = NULL_PROGRESS,
    ) -> ViewResult:
        """Build one view of the model.

        Args:
            name: The name of the view, such as "summary", "confusion" or "weights".
            options: The view's options by name, such as `{"class": "negative"}`. Omitted options take their defaults.
            limit: The maximum row count of tables that list instances or features, or `None` for all rows.
            progress: Receives the progress of long-running views, and can cancel them.

        Returns:
            The view's `notes`, `statistics`, `tables` and `charts`. `print` displays all but the charts.

        Raises:
            SoftmarginError: If the view does not apply to the model, or an option's name or value is invalid.
        """
        return build_view(self, name, options or {}, limit, progress)
