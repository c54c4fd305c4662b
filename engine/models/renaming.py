"""Applying the renames and merges of a project's labels to a model that was trained before them."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from ..domain import Layer
from .class_renamer import Renames, rename_keys
from .model import Model


def rename_labels(model: Model, renames_by_layer: Mapping[str, Renames]) -> Model:
    """Return a copy of `model` that predicts, reads and reports the labels under their current names."""
    if all(old == new for renames in renames_by_layer.values() for old, new in renames.items()):
        return model
    renames = renames_by_layer.get(model.task.layers[-1], {})
    if model.task.layer.spec.has_labels:
        class_renames, mapping_names = _rename_mapping(model.targets.mapping.names, renames)
    else:
        class_renames, mapping_names = {}, _map_categories_to_polarities(model, renames)
    # Files that were labeled before the rename still use the previous names.
    previous_names = {old: mapping_names.get(new, new) for old, new in renames.items() if old not in renames.values()}
    targets = structs.replace(
        model.targets,
        mapping=structs.replace(model.targets.mapping, names=previous_names | mapping_names),
        layer_labels=tuple(sorted({renames.get(name, name) for name in model.targets.layer_labels})),
        clause_values=rename_keys(model.targets.clause_values, renames_by_layer.get(Layer.CLAUSES, {})),
    )
    dataset_options = model.recipe.dataset
    recipe_mapping = structs.replace(dataset_options.mapping, names=mapping_names)
    return replace(
        model,
        recipe=structs.replace(model.recipe, dataset=structs.replace(dataset_options, mapping=recipe_mapping)),
        targets=targets,
        pipeline=model.pipeline.rename_labels(class_renames, targets, renames_by_layer.get(Layer.ENTITIES, {})),
        out_of_fold=model.out_of_fold.rename_classes(class_renames),
        validation=model.validation.rename_classes(class_renames),
        test=model.test.rename_classes(class_renames),
        reversed_relation_labels=list(rename_keys(dict.fromkeys(model.reversed_relation_labels), class_renames)),
    )


def _rename_mapping(names: Mapping[str, str | None], renames: Renames) -> tuple[Renames, dict[str, str | None]]:
    """Return the renames of the classes and the updated `Mapping.names`. A class that only `names` creates stays."""
    renamed_names = rename_keys(names, renames)
    class_renames = {old: new for old, new in renames.items() if names.get(old, old) == old}
    mapping_names = {label: name and class_renames.get(name, name) for label, name in renamed_names.items()}
    return {old: mapping_names.get(new) or new for old, new in class_renames.items()}, mapping_names


def _map_categories_to_polarities(model: Model, renames: Renames) -> dict[str, str | None]:
    """Return `Mapping.names` in which a renamed category still maps to its polarity class."""
    names = model.targets.mapping.names
    return names | {
        new: names.get(old, old)
        for old, new in renames.items()
        if new not in renames and names.get(old, old) in model.classes
    }
