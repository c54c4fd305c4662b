"""The tool for layers of non-overlapping segments, such as clauses: labels them and corrects their boundaries."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from .....engine.active_learning.suggestions import get_annotation_offsets
from .....engine.domain import Annotation, Layer, Span, SpanOffsets
from .....engine.editing import edits
from .....engine.editing.word_boundaries import WordBoundaries
from .....engine.utils.pluralize import pluralize
from ....widgets.text_view import Focus, Hit
from .base import Command, Handler, Tool


def find_span_index(spans: Sequence[Span], offset: int) -> int:
    """Return the index of the last element of `spans` that starts at or before `offset`, or 0 if there is none."""
    return max(bisect_right(spans, offset, key=lambda span: span.start) - 1, 0)


class SegmentTool(Tool):
    """The current segment is the one that contains the caret."""

    def reset_state(self) -> None:
        self._caret: int | None = None
        """None until the user moves it; the caret is then at the first unlabeled segment."""
        self._selection_anchor: int | None = None
        """The offset at which a selection of several segments started."""

    @property
    def segment_layer(self) -> Layer:
        return self.layer

    @property
    def segments(self) -> Sequence[Span]:
        return self.document.get_spans(self.layer)

    @property
    def caret(self) -> int:
        if self._caret is not None:
            return self._caret
        segments = self.segments
        return next((segment.start for segment in segments if not segment.label), segments[0].start if segments else 0)

    @property
    def selected_segments(self) -> Sequence[Span]:
        segments, caret = self.segments, self.caret
        anchor = caret if self._selection_anchor is None else self._selection_anchor
        first_index, last_index = sorted(find_span_index(segments, offset) for offset in (caret, anchor))
        return segments[first_index : last_index + 1]

    def get_handlers(self) -> dict[str, Handler]:
        return super().get_handlers() | {
            "delete_annotation": self.clear_labels,
            "split_segment": self.split_segment,
            "merge_segments": self.merge_segments,
            "cancel": partial(self.move_by_line, 0),
            "move_by_word": self.move_by_word,
            "move_by_character": partial(self.move_by_word, by_character=True),
            "select_by_word": partial(self.move_by_line, extend_selection=True),
            "select_by_line": partial(self.move_by_line, extend_selection=True),
            "set_caret": self.set_caret,
        }

    def get_focused_offsets(self) -> tuple[SpanOffsets, ...]:
        return tuple(segment.offsets for segment in self.selected_segments)

    def focus_annotation(self, annotation: Annotation) -> None:
        self.set_caret(get_annotation_offsets(annotation)[0][0])

    def on_document_changed(self, changed_offsets: SpanOffsets | None) -> None:
        if changed_offsets:
            self.set_caret(changed_offsets[0])
        elif self._caret is None:
            self.scroll_target = self.caret

    def get_focus(self) -> Focus:
        return Focus(mark_offsets=self._get_selection_offsets(), caret=self.caret if self._can_split() else None)

    def get_hint(self) -> str:
        noun = self.layer.spec.noun
        if not self.segments:
            return f"Finding the {pluralize(noun)}…" if self.document.text.strip() else "This text is empty."
        if self._can_split():
            return f"Space or a double click starts a new {noun} at the cursor."
        if len(self.selected_segments) > 1:
            return f"A digit labels all of these {pluralize(noun)}, and M makes them one."
        if self.document.get_annotation_set(self.layer).is_finished:
            return f"This text's {pluralize(noun)} are finished. Enter opens the next text."
        return f"A digit labels the {noun} and moves on. To split it, move to a word with ← → or double-click one."

    def get_commands(self) -> list[Command]:
        merge_title = "Merge" if len(self.selected_segments) > 1 else "Merge up"
        return [
            Command("split_segment", "Split", self._can_split()),
            Command("merge_segments", merge_title, len(self._get_segments_to_merge()) > 1),
            Command("delete_annotation", "Clear", any(self.get_focused_labels())),
        ]

    def get_focused_labels(self) -> set[str | None]:
        return {segment.label for segment in self.selected_segments}

    def apply_label(self, label_name: str) -> None:
        if offsets := self._get_selection_offsets():
            self.edit_document(
                f"Label {self.layer.spec.noun} as {label_name}",
                lambda document: edits.label_segments(document, offsets, label_name, self.layer),
                len(self.selected_segments),
            )
            self.set_caret(offsets[1] - 1)
            self.move_by_line(1)

    def clear_labels(self) -> None:
        if (offsets := self._get_selection_offsets()) and any(self.get_focused_labels()):
            self._caret = self.caret
            self.edit_document(
                f"Clear the {self.layer.spec.noun}'s label",
                lambda document: edits.label_segments(document, offsets, None, self.layer),
            )

    def split_segment(self) -> None:
        if self._can_split():
            caret, segment = self.caret, self.selected_segments[0]
            self.edit_document(
                f"Split {self.layer.spec.noun}", lambda document: edits.split_segment(document, caret, self.layer)
            )
            self.set_caret(caret if segment.label or caret < segment.start else segment.start)

    def merge_segments(self) -> None:
        if len(segments := self._get_segments_to_merge()) > 1:
            start, end = segments[0].start, segments[-1].end
            self.edit_document(
                f"Merge {pluralize(self.layer.spec.noun)}",
                lambda document: edits.merge_segments(document, (start, end), self.layer),
            )
            self.set_caret(start)

    def move_by_word(self, direction: int, by_character: bool = False) -> None:
        boundaries, caret = WordBoundaries(self.document.text, by_character), self.caret
        current_word = boundaries.find_next(caret)
        if direction < 0:
            target_word = boundaries.find_previous(caret)
        else:
            target_word = current_word and boundaries.find_next(current_word[1])
        if target_word:
            self.set_caret(target_word[0])

    def move_by_line(self, direction: int, extend_selection: bool = False) -> None:
        if segments := self.segments:
            index = min(max(find_span_index(segments, self.caret) + direction, 0), len(segments) - 1)
            self.set_caret(segments[index].start, extend_selection)

    def move_to_boundary(self, direction: int) -> None:
        self.move_by_line(direction * len(self.segments))

    def set_caret(self, offset: int, extend_selection: bool = False) -> None:
        if not extend_selection:
            self._selection_anchor = None
        elif self._selection_anchor is None:
            self._selection_anchor = self.caret
        self._caret = self.scroll_target = offset

    def on_mouse_press(self, hit: Hit) -> None:
        if hit.is_on_chip and hit.mark:
            self.set_caret(hit.mark.start, hit.extend_selection)
        elif word := WordBoundaries(self.document.text, hit.by_character).find_previous(hit.character_offset + 1):
            self.set_caret(word[0], hit.extend_selection)
        self.scroll_target = None

    def on_mouse_drag(self, hit: Hit) -> None:
        if hit.mark and (self._selection_anchor is not None or hit.mark.offsets != self._get_selection_offsets()):
            self.set_caret(hit.mark.start, extend_selection=True)

    def on_mouse_release(self, hit: Hit) -> None:
        self.is_popup_requested = hit.is_on_chip or len(self.selected_segments) > 1

    def on_double_click(self, hit: Hit) -> None:
        self.split_segment()

    def _get_selection_offsets(self) -> SpanOffsets | None:
        segments = self.selected_segments
        return (segments[0].start, segments[-1].end) if segments else None

    def _can_split(self) -> bool:
        segments = self.selected_segments
        return len(segments) == 1 and self.caret != segments[0].start

    def _get_segments_to_merge(self) -> Sequence[Span]:
        """Return the selected segments or, if only one is selected, that segment and its predecessor."""
        segments, selected_segments = self.segments, self.selected_segments
        index = find_span_index(segments, self.caret)
        return selected_segments if len(selected_segments) > 1 else segments[max(index - 1, 0) : index + 1]
