import errno
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub.hf_api
import numpy as np
import pytest

from files import round_trip_archive
from softmargin.engine.analysis.embeddings.model_hub import MissingEncoderError
from softmargin.engine.analysis.embeddings.pretrained_models import (
    ModelRole,
    check_model_is_trusted,
    find_transformer,
    get_default_model_name,
    get_text_prefix,
    is_downloaded,
    list_missing_models,
    load_transformer,
)
from softmargin.engine.domain import Cancelled, Progress, SoftmarginError
from softmargin.engine.features import Feature
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.models.required_models import list_required_models

HUB_ID = "example/tiny-bert"
COMMIT = "a" * 40
TEXTS = ["a b c", "a b d", "x y z"]


@pytest.fixture
def hub(copy_checkpoint, tmp_path, monkeypatch):
    """A local mock of the hub that serves `HUB_ID` from `directory` into an empty cache."""
    state = SimpleNamespace(directory=copy_checkpoint(), requests=[], truncates_weights=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self)
            if self.path.startswith("/api/"):
                files = [{"rfilename": path.name, "size": path.stat().st_size} for path in state.directory.iterdir()]
                metadata = {"id": HUB_ID, "sha": COMMIT, "siblings": files, "cardData": {"license": "cc-by-4.0"}}
                content = json.dumps(metadata).encode()
            else:
                content = (state.directory / Path(self.path).name).read_bytes()
            self.send_response(200 if HUB_ID in self.path else 404)
            for name, value in {"X-Repo-Commit": COMMIT, "ETag": len(content), "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET" and not (state.truncates_weights and self.path.endswith(".safetensors")):
                self.wfile.write(content)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", endpoint)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        yield state
        server.shutdown()


def has_requested_weights(hub):
    return any(request.path.endswith(".safetensors") for request in hub.requests)


def test_defaults_depend_on_role_and_language():
    assert get_text_prefix(get_default_model_name(ModelRole.EMBEDDING, "en")) == "query: "
    assert get_text_prefix(get_default_model_name(ModelRole.EMBEDDING, "ja")) == ""
    assert get_text_prefix(r"C:\models\e5-base") == "query: "
    assert get_default_model_name(ModelRole.SENTIMENT, "es") and not get_default_model_name(ModelRole.SENTIMENT, "ja")
    assert get_default_model_name(ModelRole.TAGGING, "en") and not get_default_model_name(ModelRole.TAGGING, "de")


def test_model_is_described_then_downloaded_once_without_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "private")
    [model] = list_missing_models([HUB_ID, str(hub.directory)])
    assert model.description == f"{HUB_ID} (1 MB, cc-by-4.0 licence)" and not has_requested_weights(hub)
    fractions = []
    transformer = load_transformer(HUB_ID, Progress(lambda stage, fraction: fractions.append(fraction)))
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert not any("Authorization" in request.headers for request in hub.requests)
    hub.requests.clear()
    assert load_transformer(HUB_ID) is find_transformer(HUB_ID, transformer.checkpoint.checksum) is transformer
    assert not list_missing_models([HUB_ID]) and not hub.requests


def test_unsupported_architecture_is_rejected_before_the_weights(hub):
    (hub.directory / "config.json").write_text('{"model_type": "gpt2"}')
    for function in (load_transformer, lambda name: list_missing_models([name])):
        with pytest.raises(SoftmarginError, match=r"not supported.*got 'gpt2'"):
            function(HUB_ID)
    assert not has_requested_weights(hub)


def test_missing_repository_or_weights_are_reported(hub):
    with pytest.raises(SoftmarginError, match="no public model of that name"):
        load_transformer("example/misspelled")
    (hub.directory / "model.safetensors").unlink()
    with pytest.raises(SoftmarginError, match=r"must contain config\.json, model\.safetensors"):
        load_transformer(HUB_ID)


def test_interrupted_or_cancelled_download_can_be_repeated(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # The hub client waits between its retries.
    with pytest.raises(Cancelled):
        load_transformer(HUB_ID, Progress(cancelled=lambda: has_requested_weights(hub)))
    hub.truncates_weights = True
    with pytest.raises(SoftmarginError, match="was interrupted"):
        load_transformer(HUB_ID)
    assert not is_downloaded(HUB_ID)
    hub.truncates_weights = False
    assert load_transformer(HUB_ID).encode_texts(TEXTS).vectors.shape == (3, 8)


def test_full_disk_is_reported(hub, monkeypatch):
    def raise_disk_full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("huggingface_hub.file_download.http_get", raise_disk_full)
    with pytest.raises(SoftmarginError, match=r"No space left on device.*free space"):
        load_transformer(HUB_ID)


def test_offline_download_is_reported(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(SoftmarginError, match=r"Check the network.*standard preset"):
        load_transformer(HUB_ID)


@pytest.mark.parametrize("feature_type", ["embedding", "encoder"])
def test_stored_model_name_triggers_no_download(feature_type, hub, tmp_path, softmargin):
    fitted = Feature(feature_type, {"model": HUB_ID}).build().fit(TEXTS)
    expected = fitted.transform(TEXTS)
    shutil.rmtree(tmp_path / "hub")
    hub.requests.clear()
    for function in (lambda: round_trip_archive(fitted).transform(TEXTS), lambda: check_model_is_trusted(HUB_ID)):
        with pytest.raises(MissingEncoderError, match=f"softmargin encoder {HUB_ID}"):
            function()
    assert not hub.requests
    assert softmargin("encoder", HUB_ID).code == 0
    np.testing.assert_array_equal(fitted.transform(TEXTS), expected)


def test_stored_directory_is_opened_only_after_registration(copy_checkpoint, sample_project, tmp_path, softmargin):
    directory, recipe_path, model_path = copy_checkpoint(), tmp_path / "recipe.json", tmp_path / "trained.smodel"
    Recipe("polarity", "quick", features=(Feature("embedding"),)).save(recipe_path)
    options = "--recipe", recipe_path, "--model", directory, "-o", model_path
    assert softmargin("train", sample_project.path, *options).code == 0
    expected = Model.load(model_path).predict(TEXTS).outputs
    shutil.rmtree(tmp_path / "encoders")
    model = Model.load(model_path)
    assert list_required_models(model.recipe) == [str(directory)]
    with pytest.raises(SoftmarginError, match="softmargin encoder DIRECTORY"):
        model.predict(TEXTS)
    assert "not registered" in softmargin("inspect", sample_project.path, "learning-curve").err
    assert softmargin("encoder", directory).code == 0
    check_model_is_trusted(str(directory))
    np.testing.assert_array_equal(model.predict(TEXTS).outputs, expected)


def test_changed_weights_are_rejected(copy_checkpoint):
    directory = copy_checkpoint()
    checksum = load_transformer(str(directory)).checkpoint.checksum
    shutil.copy(copy_checkpoint("roberta") / "model.safetensors", directory)
    with pytest.raises(SoftmarginError, match="differs from the one used in training"):
        find_transformer(str(directory), checksum)


def test_recipe_model_replaces_only_the_main_model():
    features = Feature("encoder", {"folder": "onnx"}), Feature("embedding"), Feature("token_unigrams")
    assert list_required_models(Recipe("polarity", features=features)) == ["onnx", "intfloat/e5-small-v2"]
    assert list_required_models(Recipe("polarity", features=features, model=HUB_ID)) == ["onnx", HUB_ID]
    assert list_required_models(Recipe("polarity", features=features[:1], model=HUB_ID)) == [HUB_ID]
    assert list_required_models(Recipe("relations", "best", model=HUB_ID)) == [HUB_ID]
    with pytest.raises(SoftmarginError, match="choose the preset best"):
        list_required_models(Recipe("polarity", "quick", model=HUB_ID))


def test_embedding_is_centered_on_the_given_mean(copy_checkpoint):
    embedding = Feature("embedding", {"model": str(copy_checkpoint())}).build().fit(TEXTS[:2])
    first, second = embedding.transform(TEXTS[:2])
    np.testing.assert_allclose([first @ first, first @ second], [1, -1], atol=1e-4)
    embedding.set_mean(np.zeros((1, 8), np.float32))
    first, second = embedding.transform(TEXTS[:2])
    assert first @ second > 0


def test_cached_graph_is_loaded_without_slow_imports(copy_checkpoint):
    script = f"""
import sys
from softmargin.engine.analysis.embeddings.pretrained_models import is_downloaded, load_transformer
is_downloaded({HUB_ID!r})
load_transformer({str(copy_checkpoint())!r}).encode_texts([sys.argv[1]])
print(*sorted({{"onnx", "httpx2", "safetensors"}} & set(sys.modules)))
"""
    outputs = [subprocess.check_output([sys.executable, "-c", script, text], text=True) for text in "ab"]
    assert outputs[1].strip() == ""
