"""The locations of the bundled files, valid both in a checkout and in an installation."""

from pathlib import Path

_PACKAGE_ROOT = Path(__file__).resolve().parents[2]
RESOURCES_DIRECTORY = _PACKAGE_ROOT / "resources"
SAMPLE = _PACKAGE_ROOT / "data" / "hotel-reviews.jsonl"
