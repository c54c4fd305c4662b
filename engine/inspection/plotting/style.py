"""Chart colors and fonts. Blue and orange are color-blind safe, and no information is encoded by color alone."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib import font_manager

_FALLBACK_FONTS = ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


@dataclass(frozen=True)
class PlotStyle:
    background: str
    foreground: str
    muted: str
    grid: str
    blue: str
    orange: str

    @property
    def rc_params(self) -> dict[Any, Any]:
        return {
            "text.parse_math": False,  # Labels are user input and must not be parsed as mathtext.
            "text.usetex": False,
            "font.family": _get_font_families(),
            "font.size": 9,
            "text.color": self.foreground,
            "figure.facecolor": self.background,
            "savefig.facecolor": self.background,
            "axes.facecolor": self.background,
            "axes.edgecolor": self.grid,
            "axes.labelcolor": self.muted,
            "axes.labelpad": 6,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.axisbelow": True,
            "grid.color": self.grid,
            "grid.linewidth": 0.6,
            "legend.frameon": False,
            "xtick.color": self.grid,
            "ytick.color": self.grid,
            "xtick.labelcolor": self.foreground,
            "ytick.labelcolor": self.foreground,
        }


LIGHT = PlotStyle(
    background="#FFFFFF", foreground="#1C2330", muted="#5C6675", grid="#E1E4EA", blue="#2B6CC4", orange="#D9700F"
)
DARK = PlotStyle(
    background="#1F232B", foreground="#E6E9EF", muted="#9BA4B3", grid="#383E4A", blue="#5B9BF0", orange="#F0A04B"
)


@cache
def _get_font_families() -> list[str]:
    installed_fonts = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed_fonts)]
