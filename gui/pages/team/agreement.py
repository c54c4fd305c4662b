"""The Agreement tab: one card of inter-annotator agreement metrics per layer."""

from PySide6.QtWidgets import QWidget

from ....engine.agreement.results import LayerAgreement
from ....engine.domain import Layer, Progress
from ....engine.project import Project
from ....engine.storage.undo_stack import Change
from ...jobs import LatestRequest
from ...project_session import ProjectSession
from ...widgets.controls import clear_layout, create_column, create_label
from ...widgets.panels import Card, Notice, create_scroll_area
from ...widgets.tables import Table


class AgreementTab(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._agreement_request = LatestRequest(session.view_queue)
        self._notice = Notice()
        self._card_layout = create_column(spacing=12)
        layout = create_column(self._notice, create_scroll_area(create_column(self._card_layout, None)), spacing=12)
        layout.setContentsMargins(0, 12, 0, 0)
        self.setLayout(layout)

    def refresh(self, change: Change | None) -> None:
        self._notice.show_message("Comparing the annotators…", "info")
        project, worker = self._session.project, self._session.view_queue.worker
        self._agreement_request.submit_request(
            "Comparing",
            lambda progress: project.run_in_worker(worker, _compute_agreement, progress=progress),
            self._show_agreement,
        )

    def _show_agreement(self, agreements: dict[Layer, LayerAgreement]) -> None:
        clear_layout(self._card_layout)
        comparable_agreements = {layer: agreement for layer, agreement in agreements.items() if agreement.texts}
        message = "" if comparable_agreements else f"Agreement is {agreements[Layer.SCORE].summary}"
        self._notice.show_message(message, "info")
        for layer, agreement in comparable_agreements.items():
            table = Table(f"Agreement on {layer}")
            table.show_rows(*agreement.build_table())
            table.fit_height(max_row_count=30)
            description = " ".join([agreement.summary, agreement.method, *agreement.undefined_reasons])
            self._card_layout.addWidget(Card(layer.title(), create_label(description, "muted", wrap=True), table))


def _compute_agreement(project: Project, progress: Progress) -> dict[Layer, LayerAgreement]:
    return project.team.agreement(progress)
