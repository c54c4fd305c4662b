"""Team annotation: assigning documents, merging the annotators' files, agreement and adjudication."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..agreement import adjudication
from ..agreement.adjudication import AdjudicationRule, AdjudicationStatus
from ..agreement.counts import AgreementCounts
from ..agreement.results import LayerAgreement
from ..domain import GOLD, NULL_PROGRESS, Document, Layer, Progress, SoftmarginError, Status
from ..formats import ReadOptions, ScoreConversion
from ..storage.annotators import AnnotatorStore
from ..storage.importing.project_merge import LabelChoices, LabelMatch, SourceProject
from ..storage.importing.summary import ImportSummary
from ..storage.query.document_ids import list_ids_finished_by_nobody
from .assignment import assign_documents, write_assignment_files
from .importing import import_files
from .stores import PathName, ProjectStores

if TYPE_CHECKING:
    from ..utils.worker_process import WorkerProcess

_DOCUMENTS_PER_PROGRESS_REPORT = 100


@dataclass(frozen=True)
class TeamService:
    """Assignment, merging, agreement and adjudication, available as `project.team`."""

    _project: ProjectStores

    def list_annotators(self) -> list[str]:
        """Return the sorted names of the annotators, without gold."""
        return self._annotators.list_names()

    def count_finished_documents(self) -> dict[str, dict[Layer, int]]:
        """Return the number of finished documents per layer, for each annotator and for gold."""
        return self._annotators.count_finished_documents()

    def build_finished_table(self) -> tuple[list[str], list[list[str | int]]]:
        """Return the result of `count_finished_documents` as headers and rows."""
        headers = ["Annotator", *(layer.title() for layer in Layer)]
        return headers, [[name, *counts.values()] for name, counts in self.count_finished_documents().items()]

    def is_in_overlap(self, document_id: str) -> bool:
        """Return whether the document `document_id` is assigned to all annotators, to measure their agreement."""
        return self._annotators.is_in_overlap(document_id)

    def rename_annotator(self, old_name: str, new_name: str) -> None:
        """Rename an annotator, as one undo step. Their existing files are merged under the new name.

        Args:
            old_name: The name of an existing annotator.
            new_name: A non-empty name that no annotator has.
        """
        new_name, names = new_name.strip(), self.list_annotators()
        if old_name not in names or not new_name or new_name in (GOLD, *names):
            raise SoftmarginError(
                f"Cannot rename “{old_name}” to “{new_name}”; give an annotator a name that nobody else has."
            )
        self._annotators.rename_annotator(old_name, new_name)

    def share_out(
        self,
        annotators: Sequence[str],
        output_directory: PathName,
        overlap: float = 0.2,
        ids: Sequence[str] | None = None,
        seed: int = 0,
        progress: Progress = NULL_PROGRESS,
    ) -> list[Path]:
        """Assign documents to annotators, and write a project file for each annotator.

        Args:
            annotators: The distinct names of the annotators.
            output_directory: The directory for the files; it is created if necessary.
            overlap: The fraction of the documents that all annotators get. The others are distributed evenly.
            ids: The documents to assign; all by default.
            seed: The seed of the random assignment.
            progress: Receives progress reports, and can cancel the call.

        Returns:
            The paths of the files, in the order of `annotators`.
        """
        assignment = assign_documents(self.list_assignable_ids() if ids is None else ids, annotators, overlap, seed)
        return write_assignment_files(self._project, assignment, Path(output_directory), progress)

    def list_assignable_ids(self, unfinished_in: Layer | None = None) -> list[str]:
        """List the documents to pass to `share_out`.

        Args:
            unfinished_in: If given, documents that anyone has finished in this layer are excluded.

        Returns:
            The document ids in import order.
        """
        return list_ids_finished_by_nobody(self._project.history.database, unfinished_in)

    def preview_merge(self, path: Path) -> tuple[str, list[LabelMatch]]:
        """Compare a project file with this project before merging it.

        Args:
            path: The project file.

        Returns:
            The annotator of the file, and the differences between its labels and this project's.
        """
        with SourceProject.open(path) as source, self._project.history.database.read_transaction() as connection:
            return source.settings.annotator, source.match_labels(connection)

    def has_scale_conflict(self, path: Path) -> bool:
        """Return whether the project file at `path` has scores on another scale than this project's."""
        with SourceProject.open(path) as source:
            return source.has_scores and source.settings.scale.bounds != self._project.settings.get().scale.bounds

    def merge(
        self,
        files: Sequence[PathName],
        choices: LabelChoices | None = None,
        authors: Mapping[Path, str] | None = None,
        progress: Progress = NULL_PROGRESS,
        convert_scores: ScoreConversion | None = None,
    ) -> ImportSummary:
        """Import other project files in one transaction.

        Args:
            files: The project files.
            choices: How to resolve the label differences that `preview_merge` lists.
            authors: For each file that holds gold annotations, the annotator to attribute them to.
            progress: Receives progress reports, and can cancel the merge.
            convert_scores: Which scores to convert if the scales differ. By default, such a merge is refused.

        Returns:
            The counts of what was added or changed, and any warnings.
        """
        options = ReadOptions(convert_scores=convert_scores)
        return import_files(self._project.history, list(map(Path, files)), options, progress, choices, authors)

    def agreement(
        self, progress: Progress = NULL_PROGRESS, worker: WorkerProcess | None = None
    ) -> dict[Layer, LayerAgreement]:
        """Compute the inter-annotator agreement.

        Args:
            progress: Receives progress reports, and can cancel the call.
            worker: The process to read the documents in; by default, a thread of this process.

        Returns:
            For each layer, the metrics overall, per label and per pair of annotators.
        """
        # Importing NLTK takes as long as counting a large project, so the two run concurrently.
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(self._project.run_in_worker, worker, _count_agreement, progress=progress)
            from ..agreement.layer_agreement import compute_layer_agreement

            return {counts.layer: compute_layer_agreement(counts) for counts in future.result()}

    def standings(self, progress: Progress = NULL_PROGRESS) -> dict[Layer, dict[AdjudicationStatus, list[str]]]:
        """Group the documents that have several annotation sets by adjudication status.

        Args:
            progress: Receives progress reports, and can cancel the call.

        Returns:
            For each layer, the document ids under "settled", "agreed" and "disputed".
        """
        document_ids: dict[Layer, dict[AdjudicationStatus, list[str]]] = {
            layer: {status: [] for status in AdjudicationStatus} for layer in Layer
        }
        for document in _iter_comparable_documents(self._project, "Finding disagreements", progress):
            for layer in Layer:
                if status := adjudication.get_adjudication_status(document, layer):
                    document_ids[layer][status].append(document.id)
        return document_ids

    def pick(self, document_id: str, layer: Layer, annotator: str | None, status: Status = Status.FINISHED) -> None:
        """Set the gold annotations of one layer of a document, as one undo step.

        Args:
            document_id: The document to adjudicate.
            layer: The layer to adjudicate.
            annotator: The annotator whose annotations become gold; None selects the annotations that all agree on.
            status: The status of the gold set. `Status.STARTED` leaves it open for editing.
        """
        document = self._project.documents[document_id]
        annotation_set = (
            document.get_annotation_set(layer, annotator)
            if annotator
            else adjudication.get_agreed_annotations(document, layer)
        )
        gold_document = adjudication.build_gold_document(document, annotation_set, status)
        self._project.documents.edit(f"Adjudicate {layer}", document_id, lambda _: gold_document, GOLD, layer=layer)

    def accept_agreed(self, *layers: Layer, progress: Progress = NULL_PROGRESS) -> int:
        """Set the gold annotations wherever all annotators agree, as one undo step.

        Args:
            layers: The layers to adjudicate; all by default.
            progress: Receives progress reports, and can cancel the call.

        Returns:
            The number of documents changed.
        """
        return self._apply_rule("Accept what all agree on", adjudication.resolve_unanimous, layers, progress)

    def accept_majority(self, *layers: Layer, progress: Progress = NULL_PROGRESS) -> int:
        """Set the gold annotations wherever a majority vote resolves all disagreements, as one undo step.

        Args:
            layers: The layers to adjudicate; all by default.
            progress: Receives progress reports, and can cancel the call.

        Returns:
            The number of documents changed.
        """
        return self._apply_rule("Settle by majority", adjudication.resolve_by_majority, layers, progress)

    @property
    def _annotators(self) -> AnnotatorStore:
        return AnnotatorStore(self._project.history)

    def _apply_rule(self, description: str, rule: AdjudicationRule, layers: Sequence[Layer], progress: Progress) -> int:
        updates: dict[str, tuple[Document, Document]] = {}
        for document in _iter_comparable_documents(self._project, description, progress.create_subrange(0, 0.4)):
            if gold_document := adjudication.adjudicate_layers(document, rule, layers or tuple(Layer)):
                updates[document.id] = document.select_annotator(GOLD), gold_document
        conflicting_ids = []

        def apply_update(stored_document: Document) -> Document:
            expected_document, updated_document = updates[stored_document.id]
            if stored_document == expected_document:
                return updated_document
            conflicting_ids.append(stored_document.id)  # Another window has edited it since it was read.
            return stored_document

        self._project.documents.edit(description, list(updates), apply_update, GOLD, progress.create_subrange(0.4, 1))
        return len(updates) - len(conflicting_ids)


def _iter_comparable_documents(project: ProjectStores, stage: str, progress: Progress) -> Iterator[Document]:
    document_count = len(project.documents)
    for index, document in enumerate(AnnotatorStore(project.history).iter_comparable_documents()):
        if index % _DOCUMENTS_PER_PROGRESS_REPORT == 0:
            progress(stage, min(index / document_count, 1))
        yield document


def _count_agreement(project: ProjectStores, progress: Progress) -> list[AgreementCounts]:
    annotators = AnnotatorStore(project.history).list_names()
    counts_per_layer = [AgreementCounts(layer, annotators) for layer in Layer]
    for document in _iter_comparable_documents(project, "Comparing the annotators", progress):
        for counts in counts_per_layer:
            counts.add_document(document)
    return counts_per_layer
