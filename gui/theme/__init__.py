"""The light and the dark theme: color schemes, style sheet and icons."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from ...engine.utils.paths import RESOURCES_DIRECTORY
from .icons import GRAY
from .icons import get_icon as get_icon

APPEARANCES = ("system", "light", "dark")


@dataclass(frozen=True)
class ColorScheme:
    window: str
    surface: str
    hover: str
    border: str
    text: str
    muted: str
    accent: str
    accent_text: str
    accent_soft: str
    warning: str
    warning_soft: str
    danger: str
    danger_soft: str


LIGHT = ColorScheme(
    window="#F5F6F8",
    surface="#FFFFFF",
    hover="#EBEDF1",
    border="#D9DDE4",
    text="#1C2330",
    muted="#5C6675",
    accent="#2563EB",
    accent_text="#1D4FC4",
    accent_soft="#E1EBFD",
    warning="#8A5A00",
    warning_soft="#FDF3DA",
    danger="#B3261E",
    danger_soft="#FCE8E6",
)
DARK = ColorScheme(
    window="#16191F",
    surface="#1F232B",
    hover="#2B303A",
    border="#383E4A",
    text="#E6E9EF",
    muted="#9BA4B3",
    accent="#2F6FEB",
    accent_text="#8AB4FF",
    accent_soft="#223555",
    warning="#F0C060",
    warning_soft="#3A3018",
    danger="#FF9A90",
    danger_soft="#45221F",
)


def get_appearance() -> str:
    return str(QSettings().value("appearance", "system"))


def set_appearance(appearance: str) -> None:
    """Save and apply `appearance`, which is one of `APPEARANCES`."""
    QSettings().setValue("appearance", appearance)
    apply_theme()


def get_colors() -> ColorScheme:
    """Return the active color scheme. Call it in each paint event; a theme change sends a PaletteChange event."""
    return DARK if QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128 else LIGHT


def apply_theme() -> None:
    """Set the application's palette and style sheet from the saved appearance."""
    is_system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colors = DARK if get_appearance() == "dark" or (get_appearance() == "system" and is_system_dark) else LIGHT
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setPalette(_create_palette(colors))
    template = Template((RESOURCES_DIRECTORY / "style.qss").read_text("utf-8"))
    application.setStyleSheet(template.substitute(asdict(colors), icons=(RESOURCES_DIRECTORY / "icons").as_posix()))


def _create_palette(colors: ColorScheme) -> QPalette:
    color_role = QPalette.ColorRole
    palette = QPalette(QColor(colors.surface), QColor(colors.window))
    for color, roles in (
        (colors.surface, (color_role.Base, color_role.ToolTipBase)),
        (colors.window, (color_role.AlternateBase,)),
        (colors.text, (color_role.WindowText, color_role.Text, color_role.ButtonText, color_role.ToolTipText)),
        (colors.muted, (color_role.PlaceholderText,)),
        (colors.accent, (color_role.Highlight, color_role.Accent)),
        (colors.accent_text, (color_role.Link,)),
        ("#FFFFFF", (color_role.HighlightedText,)),
    ):
        for role in roles:
            palette.setColor(role, QColor(color))
    for role in (color_role.WindowText, color_role.Text, color_role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(GRAY))
    return palette
