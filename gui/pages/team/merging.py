"""Merges annotators' project files, and lets the user resolve label and scale conflicts."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from ....engine.domain import GOLD
from ....engine.project import PROJECT_SUFFIX, Project
from ....engine.storage.importing.project_merge import LabelMatch
from ...dialogs.import_options import create_conversion_combo_box
from ...project_session import ProjectSession
from ...widgets.controls import ComboBox, create_label
from ...widgets.dialogs import Dialog, select_files
from ...widgets.forms import FormLayout, create_line_edit
from ...widgets.progress import run_modal_job
from .assignment import iter_team_directories

_CHANGE_DESCRIPTIONS = {
    "new": "is new",
    "renamed": "has another name here",
    "merged": "stands for another here",
    "deleted": "is no longer here",
}


class MergeDialog(Dialog):
    def __init__(self, parent: QWidget, project: Project, paths: Sequence[Path]) -> None:
        super().__init__(parent, "Merge Files", accept_text="Merge")
        previews = {path: project.team.preview_merge(path) for path in paths}
        self._annotator_edits: dict[Path, QLineEdit] = {
            path: create_line_edit(f"Annotator of {path.name}", path.stem, placeholder="Empty: take it as gold")
            for path, (annotator, _) in previews.items()
            if annotator == GOLD
        }
        matches = {match.label.uid: match for _, file_matches in previews.values() for match in file_matches}
        # Labels with the same name that several annotators added share one combo box.
        conflict_keys = {uid: (_format_conflict(match), match.target) for uid, match in matches.items()}
        unique_matches = {conflict_keys[uid]: match for uid, match in matches.items()}
        combo_boxes = {key: _create_target_combo_box(project, match) for key, match in unique_matches.items()}
        self._target_combos = {uid: combo_boxes[key] for uid, key in conflict_keys.items()}
        if annotators := sorted({annotator for annotator, _ in previews.values()} - {GOLD}):
            summary = f"This takes in the work of {', '.join(annotators)}, where it is newer than what is here."
            self.body.addWidget(create_label(summary, wrap=True))
        if self._annotator_edits:
            self.body.addWidget(create_label("Whose work is this?", "heading"))
            self.body.addLayout(FormLayout(*((path.name, edit) for path, edit in self._annotator_edits.items())))
        if matches:
            self.body.addWidget(create_label("Labels that differ", "heading"))
            self.body.addLayout(FormLayout(*((title, combo_box) for (title, _), combo_box in combo_boxes.items())))
        self.conversion_combo = create_conversion_combo_box(self._update_accept_button)
        self.has_scale_conflict = len(project.documents) > 0 and any(map(project.team.has_scale_conflict, paths))
        if self.has_scale_conflict:
            self.body.addWidget(create_label("Scales that differ", "heading"))
            explanation = (
                f"This project's scale is {project.settings.get().scale}. Convert the imported scores to it, or the "
                "project's scores to the scale of the file."
            )
            self.body.addWidget(create_label(explanation, wrap=True))
            self.body.addLayout(FormLayout(("Convert scores", self.conversion_combo)))
        self._update_accept_button()

    @property
    def label_targets(self) -> dict[str, str | None]:
        """The target label name by label uid; None drops that label's annotations."""
        return {uid: combo_box.value for uid, combo_box in self._target_combos.items()}

    @property
    def annotators_by_path(self) -> dict[Path, str]:
        """The entered annotator for each file that does not name one."""
        return {path: edit.text().strip() for path, edit in self._annotator_edits.items()}

    def _update_accept_button(self) -> None:
        self.accept_button.setEnabled(not self.has_scale_conflict or self.conversion_combo.value is not None)


def merge_files(parent: QWidget, session: ProjectSession, paths: Sequence[Path] = ()) -> None:
    """Merge the project files `paths` into the open project. If `paths` is empty, the user selects them."""
    project = session.project
    *_, directory = project.path.parent, *takewhile(Path.is_dir, iter_team_directories(project))
    selected_paths = paths or select_files(parent, "Merge Files", directory, f"Softmargin projects (*{PROJECT_SUFFIX})")
    if not selected_paths:
        return
    dialog = MergeDialog(parent, project, selected_paths)
    # Always confirm for `paths`: dropped or imported files may not be intended for a merge, which cannot be undone.
    if not (paths or dialog.annotators_by_path or dialog.label_targets or dialog.has_scale_conflict):
        dialog.deleteLater()
    elif not dialog.run_modal():
        return
    merge = partial(
        project.team.merge,
        selected_paths,
        dialog.label_targets,
        dialog.annotators_by_path,
        convert_scores=dialog.conversion_combo.value,
    )
    summary = run_modal_job(parent, "Merging", merge)
    session.notifications.show_message(str(summary), "warning" if summary.warnings else "info")


def _format_conflict(match: LabelMatch) -> str:
    return f"“{match.label.name}” ({match.label.layer}) {_CHANGE_DESCRIPTIONS[match.change_type]}"


def _create_target_combo_box(project: Project, match: LabelMatch) -> ComboBox:
    name = match.label.name
    keep_title = f"Rename “{match.target}” to “{name}”" if match.change_type == "renamed" else f"Add “{name}”"
    existing_options: dict[str | None, str] = {
        label.name: f"Use “{label.name}”" for label in project.labels.of(match.label.layer)
    }
    options: dict[str | None, str] = {name: keep_title, **existing_options, None: "Leave its annotations out"}
    combo_box = ComboBox(f"What “{name}” becomes", options)
    combo_box.set_value(match.target)
    return combo_box
