"""Renaming and merging the classes of a fitted pipeline."""

from collections.abc import Mapping

Renames = Mapping[str, str]
"""The current name for each name at training time. The first of several with one current name is the merge target."""


class ClassRenamer:
    """Applies `renames` to `classes`. A merged class keeps its output column, under a name that is never predicted."""

    def __init__(self, classes: list[str], renames: Renames) -> None:
        self._renames = renames
        self.merged_classes: dict[str, str] = {}
        self._column_names: dict[str, str] = {}
        ranks = {name: rank for rank, name in enumerate(renames)}
        for name in sorted(classes, key=lambda name: ranks.get(name, -1)):
            column_name = new_name = self.get_name(name)
            if new_name in self._column_names.values():
                column_name = f"{name} (merged into {new_name})"
                self.merged_classes[column_name] = new_name
            self._column_names[name] = column_name

    def get_name(self, name: str) -> str:
        return self._renames.get(name, name)

    def get_column_name(self, name: str) -> str:
        return self._column_names.get(name, name)


def rename_keys[T](values: Mapping[str, T], renames: Renames) -> dict[str, T]:
    """Return `values` under the current names. A merge keeps the value of its target, or none if that has none."""
    merge_targets = {new: old for old, new in reversed(list(renames.items()))}
    unchanged = {name: value for name, value in values.items() if name not in renames}
    return unchanged | {new: values[old] for new, old in merge_targets.items() if old in values}
