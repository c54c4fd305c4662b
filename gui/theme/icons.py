"""Phosphor icons, rendered from the font that QtAwesome installs.

QtAwesome itself is not imported, because loading all its fonts would add a third to the startup time and 40 MB.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPainterPath, QPixmap, QRawFont

# Both colors have enough contrast in the light and the dark theme, so icons stay valid after a theme change.
GRAY = "#7C8696"
_BLUE = "#3B82F6"

_PIXMAP_SIZES = (16, 18, 24, 36, 56, 112)
"""The sizes in use are rendered exactly. On a high-DPI screen, Qt scales down the next larger size."""
_EM_SIZE = 256
_GLYPH_SCALE = 0.875  # The em square relative to the pixmap.


@cache
def get_icon(name: str, color: str | None = None) -> QIcon:
    """Return the Phosphor icon `name` in `color`. The default is gray, and blue on a checked button."""
    icon, glyph_path = QIcon(), _create_glyph_path(name)
    for size in _PIXMAP_SIZES:
        icon.addPixmap(_render_pixmap(glyph_path, size, color or GRAY))
        if color == "white":  # Qt would keep it white on the gray background of a disabled button.
            icon.addPixmap(_render_pixmap(glyph_path, size, GRAY), QIcon.Mode.Disabled)
        elif not color:
            icon.addPixmap(_render_pixmap(glyph_path, size, _BLUE), state=QIcon.State.On)
    return icon


@cache
def _load_font() -> tuple[QRawFont, dict[str, str]]:
    """Return the Phosphor font, and its hexadecimal code points by icon name."""
    module_spec = find_spec("qtawesome")
    assert module_spec and module_spec.origin
    font_directory = Path(module_spec.origin).with_name("fonts")
    font_path, charmap_path = (next(font_directory.glob(f"phosphor*.{suffix}")) for suffix in ("ttf", "json"))
    return QRawFont(str(font_path), _EM_SIZE), json.loads(charmap_path.read_bytes())


def _create_glyph_path(name: str) -> QPainterPath:
    """Return the outline of the icon `name`, centered on the origin."""
    font, code_points = _load_font()
    (glyph_index,) = font.glyphIndexesForString(chr(int(code_points[name], 16)))
    return font.pathForGlyph(glyph_index).translated(-_EM_SIZE / 2, (font.ascent() - font.descent()) / 2)


def _render_pixmap(glyph_path: QPainterPath, size: int, color: str) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(size / 2, size / 2)
        painter.scale(size * _GLYPH_SCALE / _EM_SIZE, size * _GLYPH_SCALE / _EM_SIZE)
        painter.fillPath(glyph_path, QColor(color))
    return pixmap
