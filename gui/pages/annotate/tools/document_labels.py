"""The tools for the document-level annotations: the score and the categories."""

import time

from .....engine.domain import Category, Scale, Score
from .....engine.editing import edits
from .....engine.editing.score_input import parse_score_key
from .base import MAX_OPTION_COUNT, Command, Handler, LabelOption, Tool

_INPUT_TIMEOUT_SECONDS = 1.5
_SYMBOLS = "..-"
"""The character for each key of the action `enter_score_symbol`. The decimal comma maps to a decimal point."""


class ScoreTool(Tool):
    accept_all_title = "Accept and next"

    def reset_state(self) -> None:
        self._input_buffer, self._last_input_time = "", 0.0

    @property
    def scale(self) -> Scale:
        return self.state.settings.scale

    def get_handlers(self) -> dict[str, Handler]:
        return super().get_handlers() | {
            "enter_score_symbol": self.on_symbol_key,
            "move_by_word": self.step_score,
            "delete_annotation": self.clear_score,
            "cancel": self.clear_input,
        }

    def get_hint(self) -> str:
        score, scale = self.document.score, self.scale
        if self._input_buffer and self._input_buffer != f"{score or 0:g}":
            return f"Typed so far: {self._input_buffer}. The scale runs from {scale.low:g} to {scale.high:g}."
        if score is not None:
            return f"Scored {score:g}. Enter opens the next text."
        return f"Read the text, then type or click its score from {scale.low:g} to {scale.high:g}."

    def get_commands(self) -> list[Command]:
        return [Command("delete_annotation", "Clear", self.document.score is not None)]

    def get_label_options(self) -> list[LabelOption]:
        """Return one option per scale point, or none above `MAX_OPTION_COUNT` steps, where the editor has a slider."""
        points = self.scale.points if self.scale.step_count <= MAX_OPTION_COUNT else []
        return [LabelOption(f"{point:.12g}", is_selected=point == self.document.score) for point in points]

    def apply_label(self, label_name: str) -> None:
        self.clear_input()
        self._set_score(float(label_name))

    def on_digit_key(self, key_index: int) -> None:
        self._append_input(str((key_index + 1) % 10))

    def on_symbol_key(self, key_index: int) -> None:
        self._append_input(_SYMBOLS[key_index])

    def step_score(self, direction: int) -> None:
        """Move the score one step in `direction`, or set it to the middle of the scale if there is none."""
        self.clear_input()
        score, scale = self.document.score, self.scale
        step_index = scale.step_count // 2 if score is None else scale.get_step_index(score) + direction
        self._set_score(scale.get_point(step_index))

    def clear_score(self) -> None:
        self.clear_input()
        self.edit_document("Clear the score", lambda document: edits.set_score(document, None))

    def clear_input(self) -> None:
        self._input_buffer = ""

    def _append_input(self, key: str) -> None:
        if time.monotonic() - self._last_input_time >= _INPUT_TIMEOUT_SECONDS:
            self.clear_input()
        self._input_buffer, score = parse_score_key(self._input_buffer, key, self.scale)
        self._last_input_time = time.monotonic()
        if score is not None:
            self._set_score(score)

    def _set_score(self, score: float) -> None:
        label_count = int(self.document.score is None)
        self.edit_document(f"Score {score:g}", lambda document: edits.set_score(document, Score(score)), label_count)


class CategoryTool(Tool):
    def get_handlers(self) -> dict[str, Handler]:
        return super().get_handlers() | {"delete_annotation": self.clear_categories}

    def get_hint(self) -> str:
        if self.state.settings.multilabel:
            return "Press or click every category that fits, then Enter. Again takes one off."
        return "Press or click the one category that fits."

    def get_commands(self) -> list[Command]:
        return [Command("delete_annotation", "Clear", bool(self.document.categories))]

    def get_focused_labels(self) -> set[str | None]:
        return set(self.document.categories)

    def apply_label(self, label_name: str) -> None:
        is_added, multilabel = label_name not in self.document.categories, self.state.settings.multilabel
        self.edit_document(
            f"{'Give' if is_added else 'Take off'} the category {label_name}",
            lambda document: edits.toggle_category(document, Category(label_name), multilabel),
            label_count=int(is_added),
        )

    def clear_categories(self) -> None:
        self.edit_document("Clear the categories", lambda document: edits.clear_layer(document, self.layer))
