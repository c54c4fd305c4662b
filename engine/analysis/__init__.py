"""Batch text analysis: part-of-speech tags, phrases, clauses, clause sentiment and discourse relations.

The names in `__init__.pyi` are imported on first use. Eager imports here could deadlock with another thread
that imports a submodule directly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
