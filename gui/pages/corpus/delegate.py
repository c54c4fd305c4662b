"""The columns and the cell contents of the document table, and the delegate that paints them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from msgspec import json
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap, QTextCharFormat, QTextLayout, QTextOption
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....engine.domain import Document, Layer, SpanOffsets, Status
from ....engine.storage.query.filters import GROUP_COLUMN, Order
from ....engine.storage.query.search_query import SearchQuery
from ....engine.utils.text_offsets import Utf16Converter
from ... import theme
from ...widgets.tables import ModelIndex, format_single_line

CELL_ROLE = Qt.ItemDataRole.UserRole

_LEFT_CONTEXT_LENGTH = 28
_ICONS_BY_STATUS = {Status.FINISHED: "check-circle", Status.STARTED: "circle-half"}


class Column(NamedTuple):
    title: str
    order: Order
    width: int


class Cell(NamedTuple):
    text: str = ""
    icon: str = ""
    description: str = ""
    """Replaces `text` in the tooltip and for screen readers."""
    highlights: Sequence[SpanOffsets] = ()
    is_muted: bool = False


TEXT_COLUMN = Column("Text", Order(), 300)


def create_columns(layers: Sequence[Layer], metadata_keys: Sequence[str]) -> list[Column]:
    widths_by_layer = {Layer.SCORE: 64, Layer.CATEGORIES: 124}
    return [
        Column("Flag", Order("flag"), 46),
        Column("Id", Order("id"), 76),
        TEXT_COLUMN,
        *(Column(layer.title(), Order(layer), widths_by_layer.get(layer, 78)) for layer in layers),
        Column("Split", Order("split"), 76),
        *(Column(key, Order("metadata", column=key), 96) for key in metadata_keys),
    ]


def create_cell(document: Document, order: Order, query: SearchQuery) -> Cell:
    """Create the cell of `document` for the column that sorts by `order`."""
    match order.by:
        case Layer():
            return _create_layer_cell(document, order.by)
        case "flag":
            description = "\n".join(filter(None, ("Flagged" * document.flag, document.note)))
            return Cell(icon="flag-fill" if document.flag else "note" if document.note else "", description=description)
        case "id":
            return Cell(document.id, is_muted=True)
        case "split":
            return Cell(document.split or "", is_muted=True)
        case "metadata":
            value = document.group if order.column == GROUP_COLUMN else document.metadata.get(order.column)
            text = "" if value is None else value if isinstance(value, str) else json.encode(value).decode()
            return Cell(format_single_line(text), is_muted=True)
    return _create_text_cell(document.text, query)


def _create_text_cell(text: str, query: SearchQuery) -> Cell:
    """Create a cell with the snippet of `text` around the first match of `query`, or with the start of `text`."""
    match_start = min(query.find_offsets(text), default=(0, 0))[0]
    snippet_start = max(match_start - _LEFT_CONTEXT_LENGTH, 0)
    if snippet_start:
        snippet_start = max(text.find(" ", snippet_start, match_start) + 1, snippet_start)
    snippet = "… " * bool(snippet_start) + format_single_line(text[snippet_start:])
    return Cell(snippet, highlights=query.find_offsets(snippet))


def _create_layer_cell(document: Document, layer: Layer) -> Cell:
    annotation_set = document.get_annotation_set(layer)
    if annotation_set.status is Status.UNSEEN:
        return Cell(description="unseen")
    if layer is Layer.SCORE:
        text = "" if document.score is None else f"{document.score:.4g}"
    else:
        text = ", ".join(document.categories) if layer is Layer.CATEGORIES else str(len(annotation_set.annotations))
    return Cell(text, _ICONS_BY_STATUS[annotation_set.status], f"{text or 'none'} ({annotation_set.status})")


class DocumentItemDelegate(QStyledItemDelegate):
    """Paints a cell with one call of the model's `data`; the default delegate makes seven calls into Python."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        cell: Cell = index.data(CELL_ROLE)()
        colors, content_rect = theme.get_colors(), option.rect.adjusted(8, 0, -4, 0)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(colors.accent_soft))
        if cell.icon:
            icon_color = {"flag-fill": colors.danger, "check-circle": colors.accent_text}.get(cell.icon)
            pixmap = _get_icon_pixmap(cell.icon, icon_color, painter.device().devicePixelRatioF())
            painter.drawPixmap(content_rect.left(), content_rect.center().y() - 7, pixmap)
            content_rect.adjust(21, 0, 0, 0)
        # Ids and metadata values often differ only in their suffix.
        elide_mode = Qt.TextElideMode.ElideMiddle if cell.is_muted else Qt.TextElideMode.ElideRight
        text = option.fontMetrics.elidedText(cell.text, elide_mode, content_rect.width())
        text_layout = QTextLayout(text, option.font)
        text_option = QTextOption()
        text_option.setWrapMode(QTextOption.WrapMode.NoWrap)
        text_layout.setTextOption(text_option)
        text_layout.beginLayout()
        text_layout.createLine()
        text_layout.endLayout()
        painter.setPen(QColor(colors.muted if cell.is_muted else colors.text))
        text_top = content_rect.top() + (content_rect.height() - option.fontMetrics.height()) / 2
        format_ranges = [_create_highlight_range(text, offsets) for offsets in cell.highlights]
        text_layout.draw(painter, QPointF(content_rect.left(), text_top), format_ranges)


@cache
def _get_icon_pixmap(icon: str, color: str | None, pixel_ratio: float) -> QPixmap:
    return theme.get_icon(icon, color).pixmap(QSize(16, 16), pixel_ratio)


def _create_highlight_range(text: str, offsets: SpanOffsets) -> QTextLayout.FormatRange:
    start, end = map(Utf16Converter(text).to_utf16, offsets)
    char_format = QTextCharFormat()
    char_format.setBackground(QColor("#FFD966"))
    char_format.setForeground(QColor(theme.LIGHT.text))
    format_range = QTextLayout.FormatRange()
    format_range.start, format_range.length, format_range.format = start, end - start, char_format
    return format_range
