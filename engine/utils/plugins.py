"""Module discovery for the registries of formats, feature types and learners."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def import_submodules(package_name: str) -> list[ModuleType]:
    """Import and return the direct submodules of the package `package_name`, in alphabetical order.

    Subpackages are skipped.
    """
    submodules = iter_modules(import_module(package_name).__path__, f"{package_name}.")
    return [import_module(submodule.name) for submodule in submodules if not submodule.ispkg]
