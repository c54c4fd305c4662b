"""The dialog that assigns a project's documents to annotators, and writes one project file per annotator."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ....engine.domain import Layer, SoftmarginError
from ....engine.project import Project
from ....engine.services.assignment import compute_assignment_sizes
from ....engine.utils.pluralize import format_count
from ...notifications import create_open_path_action
from ...project_session import ProjectSession
from ...widgets.controls import STRETCH, ComboBox, create_button, create_label, create_row
from ...widgets.dialogs import Dialog, select_directory
from ...widgets.forms import FormLayout, SpinBox, create_line_edit
from ...widgets.progress import run_modal_job


def iter_team_directories(project: Project) -> Iterator[Path]:
    """Yield the default output directory for each successive assignment of the documents of `project`."""
    directory_name = f"{project.path.stem} team"
    yield project.path.with_name(directory_name)
    for suffix in count(2):
        yield project.path.with_name(f"{directory_name} {suffix}")


class AssignmentDialog(Dialog):
    def __init__(self, parent: QWidget, project: Project) -> None:
        super().__init__(parent, "Share Out", accept_text="Write the Files")
        self._team = project.team
        self._annotators_edit = create_line_edit(
            "Annotators", ", ".join(project.team.list_annotators()), placeholder="Names, with commas between"
        )
        self._annotators_edit.textChanged.connect(self._update_summary)
        layer_options = {layer: f"Those whose {layer} nobody has finished" for layer in Layer}
        self._layer_combo = ComboBox("Texts", {None: "All", **layer_options}, self._load_document_ids)
        self._overlap_spin_box = SpinBox(
            "Overlap in percent", 20, self._update_summary, minimum=0, maximum=100, step=5, is_integer=True
        )
        default_directory = next(path for path in iter_team_directories(project) if not path.exists())
        self._directory_edit = create_line_edit("Folder", str(default_directory))
        self._summary_label = create_label(role="muted", wrap=True)
        self._summary_label.setMinimumHeight(2 * self._summary_label.fontMetrics().lineSpacing())
        overlap_hint = create_label("% go to everyone, to measure agreement on", "muted")
        self.body.addLayout(
            FormLayout(
                ("Annotators", self._annotators_edit),
                ("Texts", self._layer_combo),
                ("Overlap", create_row(self._overlap_spin_box, overlap_hint, STRETCH)),
                ("Folder", create_row(self._directory_edit, create_button("Choose", self._select_directory))),
            )
        )
        self.body.addWidget(self._summary_label)
        self._load_document_ids()

    @property
    def annotators(self) -> list[str]:
        return [name.strip() for name in self._annotators_edit.text().split(",") if name.strip()]

    @property
    def overlap_fraction(self) -> float:
        return self._overlap_spin_box.value() / 100

    @property
    def output_directory(self) -> Path:
        return Path(self._directory_edit.text()).expanduser()

    def _load_document_ids(self) -> None:
        layer = self._layer_combo.value
        self.document_ids: list[str] = run_modal_job(self, "Counting", lambda _: self._team.list_assignable_ids(layer))
        self._update_summary()

    def _update_summary(self) -> None:
        try:
            overlap_count, max_count = compute_assignment_sizes(
                len(self.document_ids), self.annotators, self.overlap_fraction
            )
        except SoftmarginError as error:
            self._summary_label.setText(
                str(error) if self.annotators else "Name the annotators. Each gets a project file of their own."
            )
            self.accept_button.setEnabled(False)
        else:
            self._summary_label.setText(
                f"Each gets up to {format_count(max_count, 'text')}, {overlap_count:,} of them in common, with your "
                "labels, guidelines and test set, and with nobody else's annotations."
            )
            self.accept_button.setEnabled(True)

    def _select_directory(self) -> None:
        if directory := select_directory(self, "Folder for the Files", Path(self._directory_edit.text()).parent):
            self._directory_edit.setText(str(directory))


def distribute_documents(parent: QWidget, session: ProjectSession) -> None:
    """Run `AssignmentDialog` and, if it is accepted, write the annotators' project files."""
    dialog = AssignmentDialog(parent, session.project)
    if dialog.run_modal():
        directory = dialog.output_directory
        write_files = partial(
            session.project.team.share_out, dialog.annotators, directory, dialog.overlap_fraction, dialog.document_ids
        )
        paths = run_modal_job(parent, "Sharing out", lambda progress: write_files(progress=progress))
        session.notifications.show_message(
            f"Wrote {format_count(len(paths), 'file')} to {directory}. Give each annotator theirs.",
            action=create_open_path_action("Show them", directory),
        )
