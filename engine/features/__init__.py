"""Feature types, one module per family. Names are imported lazily, so that reading a recipe does not load numpy."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
