"""The display of labels' descriptions and keywords."""

from collections.abc import Iterable
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from ...engine.domain import Label

_MAX_KEYWORD_COUNT = 20


def describe_label(label: Label) -> str:
    """Return the description and the first keywords of `label` as plain text, which is empty if it has neither."""
    keywords = ", ".join(label.keywords[:_MAX_KEYWORD_COUNT]) + ", …" * (len(label.keywords) > _MAX_KEYWORD_COUNT)
    return "\n".join(filter(None, (label.description, keywords and f"Keywords: {keywords}")))


class LabelDescriptionList(QLabel):
    """Lists the labels that have a description or keywords. It is hidden if there are none."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)

    def show_labels(self, labels: Iterable[Label]) -> None:
        self.setText(
            "".join(
                f"<p style='white-space: pre-wrap; margin: 0 0 6px 0'><b>{escape(label.name)}</b>: {escape(text)}</p>"
                for label in labels
                if (text := describe_label(label))
            )
        )
        self.setVisible(bool(self.text()))
