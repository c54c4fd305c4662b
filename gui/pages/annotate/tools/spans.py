"""The tool for layers of labeled spans, such as entities: selects words and labels them."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QPointF

from .....engine.active_learning.suggestions import get_annotation_offsets
from .....engine.domain import Annotation, Span, SpanOffsets
from .....engine.editing import edits
from .....engine.editing.word_boundaries import WordBoundaries
from .....engine.utils.pluralize import pluralize
from ....actions import format_modifier
from ....widgets.text_view import Focus, Hit, Scene
from .base import Command, Handler, Tool
from .occurrences import label_all_occurrences

_MAX_AUTO_FOCUS_OFFSET = 500
"""The first suggestion of a newly opened document gets the focus only before this offset, where it is visible."""


class SpanTool(Tool):
    """A span is in focus if the selection has exactly its offsets."""

    def reset_state(self) -> None:
        self._anchor_word: SpanOffsets | None = None
        """The word at which the selection started."""
        self._cursor_word: SpanOffsets = (0, 0)
        self._preferred_label: str | None = None
        """Selects among several spans with equal offsets."""
        self._press_hit: Hit | None = None
        self._pending_resize: tuple[Span, Span] | None = None
        """The span whose handle is being dragged, and the resized span."""
        self._is_dragging = False
        self._should_auto_focus = True
        """True only for the first refresh, so that suggestions that arrive later do not move the selection."""

    @property
    def spans(self) -> Sequence[Span]:
        return self.document.get_spans(self.layer)

    @property
    def selection(self) -> SpanOffsets | None:
        anchor_word, cursor_word = self._anchor_word, self._cursor_word
        return anchor_word and (min(anchor_word[0], cursor_word[0]), max(anchor_word[1], cursor_word[1]))

    @property
    def focused_span(self) -> Span | None:
        selection = self.selection or (0, 0)
        matches = [span for span in edits.get_spans_within(self.spans, selection) if span.offsets == selection]
        return min(matches, key=lambda span: span.label != self._preferred_label, default=None)

    def get_handlers(self) -> dict[str, Handler]:
        return super().get_handlers() | {
            "delete_annotation": self.delete_span,
            "label_all_occurrences": self.label_all_occurrences,
            "select_next_name": self.select_next_name,
            "cancel": self.clear_selection,
            "move_by_word": self.move_by_word,
            "move_by_character": self.move_by_character,
            "select_by_word": self.select_by_word,
            "select_by_character": partial(self.select_by_word, by_character=True),
            "select_by_line": partial(self.move_by_line, extend_selection=True),
            "move_to_span": self.move_to_span,
            "move_span_start": self.move_span_start,
            "move_span_end": self.move_span_end,
        }

    def get_focused_offsets(self) -> tuple[SpanOffsets, ...]:
        return (self.selection,) if self.selection else ()

    def focus_annotation(self, annotation: Annotation) -> None:
        self._select_span(get_annotation_offsets(annotation)[0])

    def on_document_changed(self, changed_offsets: SpanOffsets | None) -> None:
        if changed_offsets:
            self._select_span(changed_offsets)
        elif self._should_auto_focus and self.suggestions:
            start, _ = get_annotation_offsets(self.suggestions[0].annotation)[0]
            if start < _MAX_AUTO_FOCUS_OFFSET:
                self.focus_next_suggestion(())
        self._should_auto_focus = False

    def decorate_scene(self, scene: Scene) -> Scene:
        if not self._pending_resize:
            return scene
        span, resized_span = self._pending_resize
        marks = (
            replace(mark, start=resized_span.start, end=resized_span.end)
            if (mark.offsets, mark.title) == (span.offsets, span.label)
            else mark
            for mark in scene.marks
        )
        return Scene(scene.text, sorted(marks, key=lambda mark: mark.start), layer=self.layer)

    def get_focus(self) -> Focus:
        span = self._pending_resize[1] if self._pending_resize else self.focused_span
        return Focus(mark_offsets=span.offsets, handle_offsets=span.offsets) if span else Focus(self.selection)

    def get_hint(self) -> str:
        noun = self.layer.spec.noun
        if self.focused_span:
            ctrl_key = format_modifier("Ctrl")
            return f"A digit relabels this {noun}. Drag its handles, or use {ctrl_key}+arrows, to move its borders."
        if self.focused_suggestion:
            return "A digit gives it another label. For other borders, change the selection first."
        if self.selection:
            alt_key = format_modifier("Alt")
            return (
                f"Press a label's digit to mark the selection. Shift+arrows extend it; with {alt_key}, by characters."
            )
        finish_hint = "Enter when all are marked." if self.spans else f"No {pluralize(noun)}? Enter, or D to stay."
        return f"Select words with the mouse, the arrows or Space, then press a digit. {finish_hint}"

    def get_commands(self) -> list[Command]:
        has_focused_span = self.focused_span is not None
        return [
            Command("select_next_name", "Next name"),
            Command("label_all_occurrences", "Label all occurrences…", has_focused_span),
            Command("delete_annotation", "Delete", has_focused_span),
        ]

    def get_focused_labels(self) -> set[str | None]:
        return {span.label} if (span := self.focused_span) else set()

    def apply_label(self, label_name: str) -> None:
        if not self.selection:
            return
        old_span, new_span = self.focused_span, Span(*self.selection, label_name)
        self._preferred_label = label_name
        if not old_span:
            replaces_suggestion = self.focused_suggestion is not None
            self.edit_document(
                f"Mark as {label_name}",
                lambda document: edits.add_spans(document, [new_span], self.layer),
                label_count=1,
            )
            if replaces_suggestion:
                self.focus_next_suggestion(self.get_focused_offsets())
        elif old_span.label != label_name:
            self.edit_document(
                f"Relabel as {label_name}",
                lambda document: edits.replace_span(document, old_span, new_span, self.layer),
                label_count=1,
            )

    def delete_span(self) -> None:
        """Delete the focused span or, if there is none, the shortest span that contains the selection."""
        if selection := self.selection:
            enclosing_spans = (span for span in self.spans if span.start <= selection[0] and selection[1] <= span.end)
            if target := self.focused_span or min(
                enclosing_spans, key=lambda span: span.end - span.start, default=None
            ):
                self.edit_document(
                    f"Delete {target.label}", lambda document: edits.remove_annotations(document, [target], self.layer)
                )

    def label_all_occurrences(self) -> None:
        if (span := self.focused_span) and span.label:
            phrase = self.document.text[span.start : span.end]
            label_all_occurrences(self.view, self.state.session, phrase, span.label, self.layer)

    def select_next_name(self) -> None:
        offset = self.selection[1] if self.selection else self.view.get_first_visible_offset()
        self._move_cursor(self._get_boundaries().find_next_name(offset))

    def clear_selection(self) -> None:
        self.reset_state()
        self._should_auto_focus = False

    def move_by_word(self, direction: int, by_character: bool = False) -> None:
        self._move_cursor(self._find_adjacent_word(self.selection, direction, by_character))

    def move_by_character(self, direction: int) -> None:
        """Move by one character in `direction`. A longer selection first collapses to the character at its edge."""
        if selection := self.selection:
            boundaries = self._get_boundaries(by_character=True)
            edge = boundaries.find_next(selection[0]) if direction > 0 else boundaries.find_previous(selection[1])
            if edge != selection:
                self._move_cursor(edge)
                return
        self.move_by_word(direction, by_character=True)

    def select_by_word(self, direction: int, by_character: bool = False) -> None:
        if not self._anchor_word:
            self.move_by_word(direction, by_character)
            return
        boundaries, (start, end) = self._get_boundaries(by_character), self.selection or self._anchor_word
        first_word = boundaries.find_next(start) or (start, end)
        last_word = boundaries.find_previous(end) or (start, end)
        edges = (start, min(first_word[1], end)), (max(last_word[0], start), end)
        self._anchor_word, self._cursor_word = edges if self._cursor_word >= self._anchor_word else edges[::-1]
        self._move_cursor(self._find_adjacent_word(self._cursor_word, direction, by_character), extend_selection=True)

    def move_by_line(self, direction: int, extend_selection: bool = False) -> None:
        if not self._anchor_word:
            self.move_by_word(1)
            return
        caret_rect, boundaries = self.view.get_caret_rect(self._cursor_word[0]), self._get_boundaries()
        for distance in range(int(caret_rect.height()), 2000, 12):
            hit = self.view.hit_test(caret_rect.center() + QPointF(2, direction * distance))
            word = boundaries.find_previous(hit.character_offset + 1)
            if word and (self.view.get_caret_rect(word[0]).top() - caret_rect.top()) * direction > 0:
                self._move_cursor(word, extend_selection)
                return

    def move_to_boundary(self, direction: int) -> None:
        boundaries = self._get_boundaries()
        self._move_cursor(
            boundaries.find_previous(len(self.document.text)) if direction > 0 else boundaries.find_next(0)
        )

    def move_to_span(self, direction: int) -> None:
        """Focus the next span in `direction`."""
        spans, focused_span = self.spans[::direction], self.focused_span
        origin = self.selection or ((-1, -1) if direction > 0 else (len(self.document.text), 0))
        if focused_span:
            candidates = spans[spans.index(focused_span) + 1 :]
        else:
            candidates = [span for span in spans if (span.offsets > origin) == (direction > 0)]
        if candidates:
            self._select_span(candidates[0].offsets, candidates[0].label)

    def move_span_start(self, direction: int) -> None:
        if span := self.focused_span:
            origin = self._get_boundaries().find_next(span.start) if direction > 0 else span.offsets
            if (word := self._find_adjacent_word(origin, direction)) and word[0] < span.end:
                self._resize_span(span, replace(span, start=word[0]))

    def move_span_end(self, direction: int) -> None:
        if span := self.focused_span:
            origin = self._get_boundaries().find_previous(span.end) if direction < 0 else span.offsets
            if (word := self._find_adjacent_word(origin, direction)) and word[1] > span.start:
                self._resize_span(span, replace(span, end=word[1]))

    def on_mouse_press(self, hit: Hit) -> None:
        self._press_hit, self._is_dragging = hit, False
        if hit.handle_index is not None and (span := self.focused_span):
            self._pending_resize = span, span

    def on_mouse_drag(self, hit: Hit) -> None:
        if not self._press_hit:
            return
        self._is_dragging, boundaries = True, self._get_boundaries(hit.by_character)
        if self._pending_resize:
            span, _ = self._pending_resize
            is_end_handle = bool(self._press_hit.handle_index)
            start, end = (span.start, hit.caret_offset) if is_end_handle else (hit.caret_offset, span.end)
            if start < end and (snapped := boundaries.snap_range(start, end)):
                resized_span = replace(span, end=snapped[1]) if is_end_handle else replace(span, start=snapped[0])
                self._pending_resize = span, resized_span
        else:
            self._anchor_word = boundaries.snap_range(self._press_hit.caret_offset, hit.caret_offset)
            self._cursor_word = self._anchor_word or self._cursor_word

    def on_mouse_release(self, hit: Hit) -> None:
        if self._is_dragging:
            self.on_mouse_drag(hit)
        pending_resize, self._pending_resize = self._pending_resize, None
        if pending_resize and self._is_dragging:
            self._resize_span(*pending_resize)
        elif self._is_dragging:
            self.is_popup_requested = bool(self.selection)
        elif hit.mark and not (hit.extend_selection or hit.by_character):
            self._select_span(hit.mark.offsets, hit.mark.title)
            self.is_popup_requested = hit.is_on_chip
        else:
            self._move_cursor(self._find_hit_word(hit), hit.extend_selection)
            self.is_popup_requested = hit.extend_selection
        self._press_hit = self.scroll_target = None

    def on_double_click(self, hit: Hit) -> None:
        if not hit.is_on_chip:
            self._move_cursor(self._find_hit_word(hit))
        self.is_popup_requested, self.scroll_target = bool(self.selection), None

    def _get_boundaries(self, by_character: bool = False) -> WordBoundaries:
        return WordBoundaries(self.document.text, by_character)

    def _find_hit_word(self, hit: Hit) -> SpanOffsets | None:
        return self._get_boundaries(hit.by_character).find_previous(hit.character_offset + 1)

    def _find_adjacent_word(
        self, offsets: SpanOffsets | None, direction: int, by_character: bool = False
    ) -> SpanOffsets | None:
        """Return the word next to `offsets` in `direction`, or the first visible word if `offsets` is None."""
        boundaries = self._get_boundaries(by_character)
        if not offsets:
            return boundaries.find_next(self.view.get_first_visible_offset())
        return boundaries.find_next(offsets[1]) if direction > 0 else boundaries.find_previous(offsets[0])

    def _move_cursor(self, word: SpanOffsets | None, extend_selection: bool = False) -> None:
        if word:
            self._anchor_word = self._anchor_word if extend_selection and self._anchor_word else word
            self._cursor_word, self.scroll_target = word, word[0]

    def _select_span(self, offsets: SpanOffsets, label: str | None = None) -> None:
        self._move_cursor(offsets)
        self._preferred_label = label

    def _resize_span(self, span: Span, resized_span: Span) -> None:
        self.edit_document(
            f"Move the border of {span.label}",
            lambda document: edits.replace_span(document, span, resized_span, self.layer),
        )
        self._select_span(resized_span.offsets, resized_span.label)
