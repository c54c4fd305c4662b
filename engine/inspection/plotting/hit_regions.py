"""The interactive regions of a rendered chart."""

from msgspec import Struct

from ..charts import Link


class HitRegion(Struct, frozen=True):
    """The bounding box of a bar, cell or point, with its tooltip and the link that a click opens."""

    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""
    tooltip: str
    link: Link | None = None


class RenderedChart(Struct, frozen=True):
    png: bytes
    hit_regions: list[HitRegion]
    """Their boxes are fractions of the image's width and height."""
