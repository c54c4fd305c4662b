"""The Annotate page: edits a queue of documents, one layer at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ....engine.active_learning.suggestions import QueryStrategy
from ....engine.domain import Layer, Status
from ....engine.editing.edits import find_first_difference
from ....engine.storage.query.filters import Filter
from ....engine.storage.undo_stack import Change, ChangeScope
from ....engine.utils.pluralize import format_count
from ...actions import bind_action, bind_indexed_action
from ...project_session import ProjectSession
from ...widgets.controls import create_column, create_row
from ...widgets.panels import EmptyState, NotificationAction
from ...widgets.progress import run_modal_job
from ..base import Page
from .document_queue import DocumentQueue
from .editor.annotator_notice import AnnotatorNotice
from .editor.completion_bar import CompletionBar
from .editor.editor import Editor
from .header import Header
from .label_review_dialog import review_label_issues
from .sidebar.panel import Sidebar
from .state import AnnotationState, DocumentChange
from .tools.segments import SegmentTool, find_span_index

_MAX_STORED_QUEUE_LENGTH = 20_000
_UNFINISHED_SEARCH_LIMIT = 10_000
"""If a layer is nearly finished, an unbounded search for its first unfinished document would delay startup."""
_PREFETCH_COUNT = 2


class AnnotatePage(Page):
    change_scopes = ChangeScope.ALL & ~ChangeScope.MODELS

    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session, "Annotate")
        self.state, self.queue = AnnotationState(self, session), DocumentQueue()
        self._empty_state = EmptyState(
            "highlighter-circle",
            "No texts to annotate yet",
            "Import a spreadsheet, JSON Lines or a folder of text files.",
            ("Import texts…", lambda: session.trigger_action("import")),
        )
        self._header = Header()
        self.subtitle.hide()
        self.header.insertWidget(1, self._header, 1000)
        self.body.setContentsMargins(20, 12, 16, 12)
        self.editor = Editor(self.state, self)
        self._completion_bar = CompletionBar(self.editor, self._advance_queue)
        self.editor.footer_layout.addWidget(self._completion_bar)
        self.sidebar = Sidebar(self.state, self._open_started_queue, self._review_label_issues)
        self._annotator_notice = AnnotatorNotice(self.state)
        self.body.addLayout(create_row(create_column(self._annotator_notice, self.editor), self.sidebar, spacing=12), 1)
        self.setMinimumSize(1000, 400)
        self.setFocusProxy(self.editor.view)
        self._bind_actions()
        self._connect_signals()
        self._restore_view_state()

    @property
    def layer(self) -> Layer:
        return self.editor.tool.layer

    def apply_arguments(self, **arguments: Any) -> None:
        """Open the id `document` in `layer` at the offsets `span`; all arguments are optional.

        `queue` lists the ids to annotate under the name `queue_title`; `queue=None` selects the whole corpus.
        """
        document_id, layer, offsets = (arguments.get(name) for name in ("document", "layer", "span"))
        self.sidebar.note_editor.save_note()
        if queue_ids := arguments.get("queue"):
            self._set_queue(queue_ids, arguments.get("queue_title") or "Chosen texts")
        elif "queue" in arguments and self.queue.title:
            self._set_queue()
            self.queue.set_current(self.state.document.id)
        if document_id and not self.queue.set_current(document_id):
            if not any(self.project.documents.select([document_id])):
                self.editor.show_message("That text has been removed from the project.")
                document_id = self.state.document.id
            self._set_queue()
            self.queue.set_current(document_id)
        if layer:
            self._set_layer(Layer(layer))
        self._show_current_document()
        if offsets and self.queue.current_id:
            self.editor.show_document(tuple(offsets))
        self.editor.view.setFocus()

    def refresh_page(self, change: Change | None) -> None:
        scope = change.scope if change else ChangeScope.ALL
        if scope & (ChangeScope.LABELS | ChangeScope.SETTINGS):
            self.state.reload_labels_and_settings()
            self.sidebar.show_guidelines()
        if ChangeScope.CORPUS in scope:
            self.state.suggestion_controller.discard_suggestions()  # An import may have brought suggestions.
            self._sync_queue()
        self.set_empty_state(None if self.queue.current_id else self._empty_state)
        for action in self.actions():
            action.setEnabled(bool(self.queue.current_id))
        document_id = self.state.document.id
        is_open_document_only = change is not None and change.document_ids == (document_id,)
        if self.queue.current_id == document_id:
            self.state.reload_document(change.layer if change and is_open_document_only else None)
        else:
            self._show_current_document()
        if not (is_open_document_only and scope == ChangeScope.ANNOTATIONS):
            self.sidebar.layer_progress.request_counts()

    def _bind_actions(self) -> None:
        for layer in Layer:
            bind_action(self, f"layer_{layer}", partial(self._on_layer_shortcut, layer))
        bind_indexed_action(self, "step_document", lambda key_index: self._step_document(1 if key_index else -1))
        bind_action(self, "finish_and_advance", self._completion_bar.finish_and_advance).setAutoRepeat(False)
        bind_action(self, "toggle_finished", self._completion_bar.toggle_finished)
        bind_action(self, "open_next_unfinished", self._open_next_unfinished)
        bind_action(self, "toggle_flag", self.sidebar.toggle_flag)
        bind_action(self, "edit_note", self.sidebar.note_editor.setFocus)
        bind_action(self, "check_labels", self._review_label_issues)
        bind_action(self, "cancel", self._on_cancel)

    def _connect_signals(self) -> None:
        self._header.layer_selected.connect(self._on_layer_selected)
        self._header.step_requested.connect(self._step_document)
        self._header.next_unfinished_requested.connect(self._open_next_unfinished)
        self._header.leave_queue_requested.connect(self._leave_queue)
        self._header.strategy_selected.connect(self._set_query_strategy)
        self.state.document_changed.connect(self._on_document_changed)
        self.state.clauses_ready.connect(self.editor.show_document)
        self.state.suggestion_controller.changed.connect(self.editor.show_suggestions)
        self.editor.document_completed.connect(self._completion_bar.finish_and_advance)
        self.editor.refreshed.connect(self._on_editor_refreshed)
        self.editor.label_added.connect(self._on_label_added)
        self.sidebar.sentiment_plot.clause_clicked.connect(partial(self.editor.dispatch_action, "set_caret"))

    def _restore_view_state(self) -> None:
        if isinstance(stored_queue := self.session.get_view_state("queue"), dict):
            self.queue = DocumentQueue(stored_queue["ids"], stored_queue["title"])
        stored_layer = self.session.get_view_state("layer")
        self._set_layer(Layer(stored_layer) if stored_layer in tuple(Layer) else Layer.ENTITIES)

    def _sync_queue(self) -> None:
        corpus = self.project.corpus
        corpus_ids = corpus.ids()
        self.queue.sync_with_corpus(corpus_ids)
        if not self.queue.document_ids:
            self.queue = DocumentQueue(corpus_ids)
        if not self.state.document.id:
            last_open_id = self.session.get_view_state("document")
            self.queue.set_current(last_open_id or corpus.find_first_unfinished(self.layer, _UNFINISHED_SEARCH_LIMIT))

    def _set_queue(self, document_ids: Sequence[str] = (), title: str = "") -> None:
        self.queue = DocumentQueue(list(dict.fromkeys(document_ids)), title)
        self._sync_queue()
        queue = self.queue
        should_store = queue.title and len(queue.document_ids) <= _MAX_STORED_QUEUE_LENGTH
        self.session.set_view_state(
            "queue", {"ids": queue.document_ids, "title": queue.title} if should_store else None
        )

    def _leave_queue(self) -> None:
        self.apply_arguments(queue=None)

    def _show_current_document(self) -> None:
        if not (document_id := self.queue.current_id):
            return
        next_index = self.queue.current_index + 1
        prefetch_ids = self.queue.document_ids[next_index : next_index + _PREFETCH_COUNT]
        self.state.suggestion_controller.prefetch_ids = prefetch_ids
        if document_id == self.state.document.id:
            self.editor.show_document()
        else:
            self.state.load_document(document_id)
            self.editor.on_document_opened()
            self.sidebar.show_document()
            self.session.set_view_state("document", document_id)

    def _set_layer(self, layer: Layer) -> None:
        self.editor.set_layer(layer)
        self.sidebar.show_layer(layer)
        self.session.set_view_state("layer", layer)

    def _step_document(self, step: int) -> None:
        if self.queue.can_step(step):
            self._open_document(self.queue.document_ids[self.queue.current_index + step])

    def _open_next_unfinished(self) -> None:
        if document_id := self._find_next_unfinished():
            self._open_document(document_id)
        else:
            message = f"{self.layer.title()}: every other text here is finished."
            self.editor.show_message(message, self._create_train_action())

    def _find_next_unfinished(self) -> str | None:
        layer, corpus, other_ids = self.layer, self.project.corpus, self.queue.get_other_ids()
        next_id: str | None = run_modal_job(self, "Looking", lambda _: corpus.find_next_unfinished(layer, other_ids))
        return next_id

    def _open_document(self, document_id: str) -> None:
        self._completion_bar.warn_if_unfinished()
        self.apply_arguments(document=document_id)

    def _set_query_strategy(self, strategy: QueryStrategy) -> None:
        self._leave_queue()  # This restores the import order.
        self.state.suggestion_controller.set_query_strategy(strategy)

    def _review_label_issues(self) -> None:
        review_label_issues(self, self.state, self.layer)

    def _advance_queue(self) -> None:
        if not self.queue.title and (upcoming_ids := self.state.suggestion_controller.upcoming_ids):
            self.queue.move_after_current(upcoming_ids[0])
        if self.queue.can_step(1):
            self._step_document(1)
            return
        self.editor.show_document()
        if self.queue.title:
            self.editor.show_message("That was the last text of this queue.", ("Back to all texts", self._leave_queue))
        elif self._find_next_unfinished():
            self.editor.show_message("That was the last text.", ("Open an unfinished one", self._open_next_unfinished))
        else:
            self.editor.show_message(f"{self.layer.title()}: every text is finished.", self._create_train_action())

    def _open_started_queue(self) -> None:
        started_filter = Filter(status=(self.layer, Status.STARTED))
        document_ids = run_modal_job(self, "Looking", lambda _: self.project.corpus.ids(started_filter))
        self.apply_arguments(queue=document_ids, queue_title="Left unfinished")

    def _create_train_action(self) -> NotificationAction:
        return "Train a model", partial(self.session.navigate_to, "train", task=self.layer.value)

    def _on_document_changed(self, change: DocumentChange) -> None:
        previous_document, document = change.previous_document, self.state.document
        self.sidebar.layer_progress.apply_document_change(previous_document, document)
        if change.is_local:
            self.editor.update_scene()  # The action that made the edit refreshes the editor after it moves the focus.
        else:
            if change.layer:
                self._set_layer(change.layer)
            self.editor.show_document(find_first_difference(previous_document, document, self.layer))
        self.sidebar.show_document()

    def _on_layer_selected(self, layer: Layer) -> None:
        self.apply_arguments(layer=layer)

    def _on_layer_shortcut(self, layer: Layer) -> None:
        if layer is self.layer:
            self.editor.switch_span_layer()
        else:
            self._on_layer_selected(layer)

    def _on_cancel(self) -> None:
        if self.editor.view.hasFocus():
            self.editor.dispatch_action("cancel")
        self.editor.view.setFocus()

    def _on_label_added(self, label_name: str) -> None:
        """Offer a queue of the documents that were finished before the label `label_name` existed."""
        layer, corpus = self.layer, self.project.corpus
        if document_ids := run_modal_job(
            self, "Looking", lambda _: corpus.find_finished_before_label(layer, label_name)
        ):
            queue_title, count_text = f"Finished before “{label_name}”", format_count(len(document_ids), "text")
            open_queue = partial(self.apply_arguments, queue=document_ids, queue_title=queue_title, layer=layer)
            message = f"Added “{label_name}”. Finished before it existed, and silent about it: {count_text}."
            self.editor.show_message(message, ("Go through them", open_queue))

    def _on_editor_refreshed(self) -> None:
        tool, controller = self.editor.tool, self.state.suggestion_controller
        strategy = controller.query_strategy if controller.is_enabled else None
        self._header.show_state(self.state.document, self.layer, self.queue, strategy)
        self._annotator_notice.show_layer(self.layer)
        self.sidebar.model_panel.show_model()
        self.sidebar.show_labeling_rate()
        if isinstance(tool, SegmentTool) and self.layer is Layer.CLAUSES:
            clauses, labels = tool.segments, self.state.get_labels(self.layer)
            self.sidebar.sentiment_plot.show_clauses(clauses, labels, find_span_index(clauses, tool.caret))
