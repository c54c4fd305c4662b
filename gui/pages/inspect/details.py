"""The pane that opens links: from a cell to its texts, from a text to its explanation, and to the Annotate page."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from ....engine.inspection.charts import Link
from ....engine.inspection.results import ViewResult
from ....engine.services.inspection_worker import InspectionKey
from ...jobs import JobQueue
from ...project_session import ProjectSession
from ...widgets.controls import create_button, create_icon_button, create_row
from .pane import ViewPane


class DetailsPane(ViewPane):
    def __init__(self, session: ProjectSession, queue: JobQueue) -> None:
        back_button = create_icon_button("arrow-left", "Back", self._navigate_back)
        annotate_button = create_button("Annotate", self._open_annotate_page, "highlighter-circle")
        close_button = create_icon_button("x", "Close the details", self.close_pane)
        super().__init__(session, queue, create_row(back_button), create_row(annotate_button, close_button))
        self._back_button, self._annotate_button = back_button, annotate_button
        self._navigation_stack: list[tuple[InspectionKey, Link]] = []
        annotate_button.setAccessibleName("Open in Annotate")
        self.setMinimumWidth(420)
        self.link_activated.connect(self._on_link_activated)
        self.result_displayed.connect(self._on_result_displayed)
        self.hide()

    def open_link(self, key: InspectionKey, link: Link) -> None:
        """Show the pane with the view of `link` as the only entry of its navigation stack."""
        self._set_navigation_stack([(key, link)])
        self.show()

    def close_pane(self) -> None:
        self._navigation_stack = []
        self.clear_content()
        self.title_label.clear()
        self._annotate_button.hide()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._navigate_back()
        else:
            super().keyPressEvent(event)

    def _set_navigation_stack(self, stack: list[tuple[InspectionKey, Link]]) -> None:
        if stack[-2:-1] != stack[-1:]:  # A double click activates its link twice.
            self._navigation_stack = stack
            self._back_button.setVisible(len(stack) > 1)
            self.request_view(*stack[-1])

    def _navigate_back(self) -> None:
        if len(self._navigation_stack) > 1:
            self._set_navigation_stack(self._navigation_stack[:-1])
        else:
            self.close_pane()

    def _on_link_activated(self, link: Link) -> None:
        key, _ = self._navigation_stack[-1]
        self._set_navigation_stack([*self._navigation_stack, (key, link)])

    def _on_result_displayed(self, result: ViewResult) -> None:
        self._annotate_button.setVisible(bool(result.locations))

    def _open_annotate_page(self) -> None:
        if self.result and self.result.locations:
            first_location = self.result.locations[0]
            document_ids = list(dict.fromkeys(location.document_id for location in self.result.locations))
            self.session.navigate_to(
                "annotate",
                document=first_location.document_id,
                layer=first_location.layer,
                span=first_location.span,
                queue=document_ids if len(document_ids) > 1 else None,
                queue_title=self.result.title,
            )
