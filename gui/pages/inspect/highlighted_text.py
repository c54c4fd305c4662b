"""A widget that colors the words of a text by their contribution to a prediction."""

import html
from itertools import pairwise

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QFrame, QTextBrowser

from ....engine.inspection.results import HighlightedText
from ... import theme

_POSITIVE_COLOR, _NEGATIVE_COLOR = QColor("#3B82F6"), QColor("#F08C1E")
_MIN_INTENSITY = 0.12  # Relative to the largest absolute contribution; smaller ones are not highlighted.
_MAX_HEIGHT = 420


class HighlightedTextView(QTextBrowser):
    """Words with a negative contribution are also underlined, so that the sign is not encoded by color alone."""

    def __init__(self, content: HighlightedText) -> None:
        super().__init__()
        self._content = content
        self.setAccessibleName("The text, coloured by each word's part")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._update_html()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        frame_height = self.height() - self.viewport().height()
        self.setFixedHeight(min(round(self.document().size().height()) + frame_height + 2, _MAX_HEIGHT))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._update_html()

    def _update_html(self) -> None:
        paragraph = f"<p style='white-space: pre-wrap; line-height: 135%'>{_render_text(self._content)}</p>"
        self.setHtml((_render_legend(self._content) if self._content.word_contributions else "") + paragraph)
        self.scrollToAnchor("focus")


def _render_legend(content: HighlightedText) -> str:
    positive_label, negative_label = content.legend_labels
    entries = f"{_render_segment(positive_label, 0.6)} &nbsp; {_render_segment(negative_label, -0.6)}"
    return f"<p align='right'><small>{entries}</small></p>"


def _render_text(content: HighlightedText) -> str:
    """Return the text as HTML, with the focus spans in bold and the anchor "focus" before the first."""
    words = content.word_contributions
    max_contribution = max((abs(contribution) for _, _, contribution in words), default=0) or 1
    intensities = {start: contribution / max_contribution for start, _, contribution in words}
    boundaries = {0, len(content.text)}.union(*(word[:2] for word in words), *content.focus_spans)
    segments, anchor = [], "<a name='focus'></a>"
    for start, end in pairwise(sorted(boundaries)):
        segment = _render_segment(content.text[start:end], intensities.get(start, 0))
        if any(focus_start <= start < focus_end for focus_start, focus_end in content.focus_spans):
            segment, anchor = f"{anchor}<b>{segment}</b>", ""
        segments.append(segment)
    return "".join(segments)


def _render_segment(text: str, intensity: float) -> str:
    """Return `text` as escaped HTML, highlighted according to `intensity`, which is between -1 and 1."""
    if abs(intensity) < _MIN_INTENSITY:
        return html.escape(text)
    color = QColor(_POSITIVE_COLOR if intensity > 0 else _NEGATIVE_COLOR)
    color.setAlphaF((0.1 + 0.6 * abs(intensity)) * (0.85 if theme.get_colors() is theme.DARK else 1))
    underline = "; text-decoration: underline" if intensity < 0 else ""
    return f"<span style='background: {color.name(QColor.NameFormat.HexArgb)}{underline}'>{html.escape(text)}</span>"
