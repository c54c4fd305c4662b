"""Adding a feature type takes one module."""

import importlib
import json
import sys

import numpy as np
import pytest

from softmargin.engine import SAMPLE, cli, features
from softmargin.engine.domain import SoftmarginError
from softmargin.engine.features import FEATURE_TYPES, AnalyzedBatch, Feature, FeatureUnion, registry
from softmargin.engine.serialization.registry import CLASSES_BY_TAG, TAGS_BY_CLASS

PLUGIN_SOURCE = """
import numpy as np
from . import FeatureType, feature_type, setting

@feature_type("marks")
class Marks(FeatureType):
    title = "Marks"
    mark: str = setting(default="!", title="Mark")
    max_count_: int = 0

    def learn(self, instances, targets):
        self.max_count_ = max(text.count(self.mark) for text in instances.texts)

    def values(self, instances):
        return np.array([text.count(self.mark) / self.max_count_ for text in instances.texts]).reshape(-1, 1)

    def names(self):
        return [f"number of {self.mark}"]
"""


@pytest.fixture
def plugin_class(tmp_path, monkeypatch):
    (tmp_path / "marks.py").write_text(PLUGIN_SOURCE)
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(tmp_path)])
    importlib.reload(registry)
    yield FEATURE_TYPES["marks"]
    del CLASSES_BY_TAG[TAGS_BY_CLASS.pop(FEATURE_TYPES["marks"])]
    del FEATURE_TYPES["marks"], sys.modules[f"{features.__name__}.marks"]


def test_cli_trains_and_inspects_a_model_with_the_plugin(plugin_class, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recipe = {"task": "score", "learner": "ridge", "features": [{"type": "marks", "parameters": {"mark": ","}}]}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    assert not cli.run_command(["import", "a.softmargin", str(SAMPLE)])
    assert not cli.run_command(["train", "a.softmargin", "--recipe", "recipe.json", "-o", "a.smodel"])
    assert not cli.run_command(["inspect", "a.smodel", "weights"])
    assert "number of ," in capsys.readouterr().out


@pytest.mark.parametrize(
    ("method_name", "faulty_method", "message"),
    [
        ("learn", lambda self, *_: vars(self).update(max_count_=1, min_count_=0), "“min_count_” .* not be saved"),
        ("values", lambda self, instances: np.ones(len(instances)), r"shape \(2,\).*\(2, 1\)"),
        ("names", lambda self: ["one", "too many"], r"shape \(2, 1\).*\(2, 2\)"),
    ],
)
def test_faulty_plugin_is_rejected_during_fit(plugin_class, method_name, faulty_method, message):
    setattr(plugin_class, method_name, faulty_method)
    with pytest.raises(SoftmarginError, match=message):
        FeatureUnion.fit([Feature("marks")], AnalyzedBatch.from_texts(["a!", "b"]))
