"""Adjustments to the garbage collector, the C allocator and imports, each with the measured reason for it."""

import ctypes
import gc
import sys
from importlib import import_module

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BLOCK_BYTES = 2 << 20


def raise_gc_threshold() -> None:
    """Make garbage collections less frequent, which saves about 0.2 s of CPU time in a short command.

    A collection also pauses all threads, delaying key presses and prolonging the read transactions that block a writer.
    """
    gc.set_threshold(20_000, 20, 100)


def freeze_existing_objects() -> None:
    """Exclude all existing objects from later collections; scanning the imported libraries takes about 0.1 s."""
    gc.freeze()


def trim_heap() -> None:
    """Return freed memory to the operating system. glibc retains it: about 20 MB even after fits on a small corpus."""
    gc.collect()
    _call_glibc("malloc_trim", 0)


def set_malloc_thresholds() -> None:
    """Make glibc release freed large blocks. Its per-thread arenas retain about 20 MB after clause segmentation."""
    for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        _call_glibc("mallopt", parameter, _LARGE_BLOCK_BYTES)


def import_sklearn_without_pandas() -> None:
    """Import scikit-learn without its optional import of pandas, which takes 30 MB. pandas remains importable."""
    if "sklearn" in sys.modules or "pandas" in sys.modules:
        return
    sys.modules["pandas"] = None  # type: ignore[assignment]  # This entry makes the import raise ImportError.
    try:
        import_module("sklearn")
    finally:
        del sys.modules["pandas"]


def _call_glibc(function_name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), function_name, None)):
        function(*arguments)
