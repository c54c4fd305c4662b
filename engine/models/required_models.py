"""The pretrained models that a recipe needs."""

from ..features.model_settings import get_model_name
from .presets import apply_preset_defaults
from .recipe import Recipe


def list_required_models(recipe: Recipe) -> list[str]:
    """Return the distinct names of the pretrained models of `recipe`: hub ids, directories or keys of `ENCODERS`."""
    return list(dict.fromkeys(filter(None, map(get_model_name, apply_preset_defaults(recipe).features or ()))))
