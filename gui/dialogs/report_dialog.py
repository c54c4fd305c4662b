"""The dialog that selects the models for an HTML report, and the job that writes it."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ...engine.domain import Progress
from ...engine.project import Project
from ..notifications import create_open_path_action
from ..project_session import ProjectSession
from ..widgets.controls import create_label
from ..widgets.dialogs import Dialog, select_output_path


def export_report(parent: QWidget, session: ProjectSession) -> None:
    model_ids = _ask_model_ids(parent, session.project)
    if model_ids is None:
        return
    default_path = session.project.path.with_suffix(".html")
    if output_path := select_output_path(parent, "Export a Report", default_path, "Web pages (*.html)"):
        _submit_report_job(session, output_path, model_ids)


def _submit_report_job(session: ProjectSession, output_path: Path, model_ids: list[int]) -> None:
    queue, notifications = session.user_queue, session.notifications
    queue.submit_job(
        "Writing the report",
        lambda progress: session.project.run_in_worker(
            queue.worker, _write_report, output_path, model_ids, progress=progress
        ),
        lambda _: notifications.show_message(
            f"Wrote {output_path.name}.", action=create_open_path_action("Show it", output_path)
        ),
    )


def _write_report(project: Project, output_path: Path, model_ids: list[int], progress: Progress) -> None:
    """Call `write_report` in the worker process, which keeps its slow imports out of the GUI process."""
    from ...engine.services.report.builder import write_report

    write_report(project, output_path, model_ids, progress)


def _ask_model_ids(parent: QWidget, project: Project) -> list[int] | None:
    """Return the ids of the checked models of `project`, or None if the user cancels."""
    entries, latest_ids = project.models.list(), project.models.list_latest_ids()
    if not entries:
        return []
    model_list = QListWidget()
    model_list.setAccessibleName("Models")
    items_by_id = {entry.id: QListWidgetItem(entry.title, model_list) for entry in entries}
    for model_id, item in items_by_id.items():
        item.setCheckState(Qt.CheckState.Checked if model_id in latest_ids else Qt.CheckState.Unchecked)
    caption = create_label("The report covers the corpus, the guidelines, the agreement and these models.", wrap=True)
    if not Dialog(parent, "Export a Report", caption, model_list, accept_text="Export").run_modal():
        return None
    return [model_id for model_id, item in items_by_id.items() if item.checkState() == Qt.CheckState.Checked]
