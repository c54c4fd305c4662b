"""The Team page, with tabs for the annotators, their agreement, and adjudication."""

from typing import Any

from PySide6.QtWidgets import QTabWidget

from ....engine.domain import GOLD, Layer
from ....engine.storage.undo_stack import Change, ChangeScope
from ...project_session import ProjectSession
from ...widgets.controls import create_button
from ...widgets.panels import EmptyState
from ..base import Page
from .adjudication import AdjudicationTab
from .agreement import AgreementTab
from .assignment import distribute_documents
from .members import MembersTab
from .merging import merge_files


class TeamPage(Page):
    change_scopes = ChangeScope.ALL & ~ChangeScope.MODELS

    def __init__(self, session: ProjectSession) -> None:
        distribute_button = create_button("Share out", self._distribute_documents, "users-three")
        merge_button = create_button("Merge files", self._merge_files, "git-merge", "primary")
        super().__init__(session, "Team", distribute_button, merge_button)
        self.members = MembersTab(session)
        self.agreement = AgreementTab(session)
        self.adjudication = AdjudicationTab(session)
        self._tab_widgets = self.members, self.agreement, self.adjudication
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Team")
        self.tabs.tabBar().setAccessibleName("Part of the Team page")
        for title, widget in zip(("Annotators", "Agreement", "Adjudicate"), self._tab_widgets, strict=True):
            self.tabs.addTab(widget, title)
        self.tabs.currentChanged.connect(lambda _: self.refresh_page(None))
        self.body.addWidget(self.tabs, 1)
        self._empty_state = EmptyState(
            "users-three",
            "Annotate as a team",
            "Each annotator gets a project file with their share of the texts. Merge them back as often as you like.",
            ("Share out", self._distribute_documents),
        )
        self._empty_state.add_action_button(("Merge files", self._merge_files))

    def apply_arguments(self, **arguments: Any) -> None:
        """Merge the paths in `merge`, or open the dispute on `layer` of the id `document`."""
        if paths := arguments.get("merge"):
            merge_files(self, self.session, paths)
        if document_id := arguments.get("document"):
            self.tabs.setCurrentWidget(self.adjudication)
            self.adjudication.open_dispute(document_id, Layer(arguments["layer"]))
            self.adjudication.setFocus()

    def refresh_page(self, change: Change | None) -> None:
        self.set_empty_state(None if self.project.team.list_annotators() else self._empty_state)
        annotator = self.project.settings.get().annotator
        self.subtitle.setText("" if annotator == GOLD else f"This is the file of {annotator}")
        self._tab_widgets[self.tabs.currentIndex()].refresh(change)

    def _distribute_documents(self) -> None:
        distribute_documents(self, self.session)

    def _merge_files(self) -> None:
        merge_files(self, self.session)
