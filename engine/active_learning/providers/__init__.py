"""The sources of suggestions. To add one, implement `SuggestionProvider` in a module and list it below."""

from .base import SuggestionProvider
from .trained_model import TrainedModelProvider

PROVIDER_TYPES: tuple[type[SuggestionProvider], ...] = (TrainedModelProvider,)
"""In update order, which also breaks ties. `TrainedModelProvider` is last, as it reads `has_ready_provider`."""
