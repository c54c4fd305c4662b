"""All feature types by name: those in this package, and those in the entry point group `softmargin.features`."""

from importlib.metadata import entry_points

from ..utils.plugins import import_submodules
from .base import REGISTERED_TYPES

FEATURE_TYPES = REGISTERED_TYPES

import_submodules(__package__)
for _entry_point in entry_points(group="softmargin.features"):
    _entry_point.load()
