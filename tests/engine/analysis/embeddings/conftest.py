import shutil
from pathlib import Path

import pytest

pytest.importorskip("onnxruntime")


@pytest.fixture
def copy_checkpoint(tmp_path, monkeypatch):
    """Return a function that copies a tiny checkpoint to `tmp_path`, which also becomes the cache directory."""
    for module in ("cache", "model_hub", "transformer"):
        monkeypatch.setattr(f"softmargin.engine.analysis.embeddings.{module}.user_cache_path", lambda _: tmp_path)
    return lambda name="bert-sequences": shutil.copytree(Path(__file__).parent / "reference" / name, tmp_path / name)
