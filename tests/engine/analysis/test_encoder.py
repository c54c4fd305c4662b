import shutil
import threading
import tracemalloc
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import numpy as np
import pytest

from softmargin.engine.analysis.embeddings.cache import VectorCache
from softmargin.engine.analysis.embeddings.model_hub import ENCODERS, MissingEncoderError
from softmargin.engine.analysis.embeddings.onnx_encoder import Encoder, load_encoder
from softmargin.engine.analysis.embeddings.pretrained_models import list_missing_models
from softmargin.engine.analysis.tokenizer import tokenize
from softmargin.engine.domain import Cancelled, Progress, SoftmarginError
from softmargin.engine.features import Feature

ENGLISH_ENCODER = ENCODERS["english"]


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    """Return the real encoder, with an empty vector cache."""
    if not find_spec("onnxruntime"):
        pytest.skip("onnxruntime is not installed")
    loaded_encoder = load_encoder()
    monkeypatch.setattr("softmargin.engine.analysis.embeddings.cache.user_cache_path", lambda name: tmp_path)
    return loaded_encoder


@pytest.fixture
def empty_hub_cache(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def hub_requests(empty_hub_cache, monkeypatch):
    """Serve a mock model hub on the loopback interface, and yield the list of its requests."""
    requests = []

    class HubRequestHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self)
            self.send_response(200)
            headers = {"X-Repo-Commit": ENGLISH_ENCODER.revision, "ETag": len(self.path), "Content-Length": 4}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"data")

    with HTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url_template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url_template)
        yield requests
        server.shutdown()


def copy_encoder_files(directory):
    tokenizer_path, onnx_path = ENGLISH_ENCODER.find_cached_files()
    shutil.copy(tokenizer_path, directory / "tokenizer.json")
    shutil.copy(onnx_path, directory / "model.onnx")


def test_paraphrases_have_high_cosine_similarity(encoder):
    texts = ["the room was dirty", "a filthy suite", "the train left at noon"]
    original, paraphrase, unrelated = encoder.encode_texts(texts)
    assert original @ paraphrase > original @ unrelated + 0.3
    assert np.linalg.norm(original) == pytest.approx(1)


def test_vectors_are_independent_of_batching_and_caching(encoder, monkeypatch, tmp_path):
    single_vectors = encoder.encode_texts(["a quiet room"])
    (tmp_path / "vectors.sqlite").unlink()
    batch_vectors = encoder.encode_texts(["loud music all night long", "a quiet room"])
    monkeypatch.delattr(Encoder, "_compute_hidden_states")
    np.testing.assert_array_equal(single_vectors[0], batch_vectors[1])
    np.testing.assert_array_equal(single_vectors, encoder.encode_texts(["a quiet room"]))


def test_token_vectors_depend_on_the_sentence_context(encoder):
    texts = [
        "We sat on the river bank.",
        "",
        "Fish swam near the muddy bank. \x00",
        "The bank raised its interest rate.",
    ]
    tokens = tokenize([*texts, "unpronounceable " * 130])
    vectors = encoder.encode_tokens(tokens)
    assert vectors.shape == (len(tokens), 384) and np.abs(vectors[-130:]).sum(axis=1).all()
    reference, same_sense, other_sense = vectors[tokens.map_types("bank".__eq__)]
    assert np.linalg.norm(reference - same_sense) < np.linalg.norm(reference - other_sense)


def test_memory_is_bounded_for_many_tokens_without_subwords(encoder):
    tokens = tokenize(["\x00 " * 10_000 + "bank"])
    tracemalloc.start()
    vectors = encoder.encode_tokens(tokens)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.flatnonzero(vectors.any(axis=1)).tolist() == [10_000] and peak_bytes < 10 * vectors.nbytes


def test_encoding_can_be_cancelled(encoder):
    cancellation_flags = iter([False, False])
    with pytest.raises(Cancelled):
        encoder.encode_texts(["one", "two", "three"], Progress(cancelled=lambda: next(cancellation_flags, True)))


def test_encoder_from_a_directory_is_validated_on_transform(encoder, tmp_path, monkeypatch):
    copy_encoder_files(tmp_path)
    with monkeypatch.context() as scoped_patch:
        scoped_patch.chdir(tmp_path)
        extractor = Feature("encoder", {"folder": "."}).build().fit([])
    np.testing.assert_allclose(extractor.transform(["nice view"]), encoder.encode_texts(["nice view"]), atol=1e-6)
    with pytest.raises(SoftmarginError, match="not the one that the model was trained with"):
        replace(extractor, identity_="another").transform(["nice view"])
    (tmp_path / "model.onnx").write_text("invalid content")
    with pytest.raises(SoftmarginError, match="is not a supported text encoder"):
        extractor.transform(["nice view"])
    with pytest.raises(SoftmarginError, match="contains no encoder"):
        load_encoder(directory=str(tmp_path / "missing"))


def test_model_reads_only_directories_that_the_user_registered(encoder, tmp_path, monkeypatch, softmargin):
    copy_encoder_files(tmp_path)
    extractor = Feature("encoder", {"folder": str(tmp_path)}).build().fit([])
    monkeypatch.setattr(
        "softmargin.engine.analysis.embeddings.model_hub.user_cache_path", lambda name: tmp_path / "other"
    )
    with pytest.raises(SoftmarginError, match="softmargin encoder FOLDER"):
        extractor.transform(["nice view"])
    assert softmargin("encoder", tmp_path).code == 0
    assert extractor.transform(["nice view"]).any()


def test_transform_never_downloads(encoder, request, tmp_path, monkeypatch):
    extractor, hub_requests = Feature("encoder").build().fit([]), request.getfixturevalue("hub_requests")
    monkeypatch.setattr("softmargin.engine.analysis.embeddings.model_hub.user_cache_path", lambda name: tmp_path)
    with pytest.raises(MissingEncoderError, match="softmargin encoder english"):
        extractor.transform(["nice view"])
    assert not hub_requests


def test_download_runs_once_reports_progress_and_sends_no_token(hub_requests, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "private")
    assert list_missing_models(["english"]) == [ENGLISH_ENCODER]
    assert list_missing_models(["here"]) == []
    assert not hub_requests
    fractions = []
    ENGLISH_ENCODER.download(Progress(lambda stage, fraction: fractions.append(fraction)))
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert hub_requests
    for request in hub_requests:
        assert ENGLISH_ENCODER.revision in request.path and "Authorization" not in request.headers
    hub_requests.clear()
    assert ENGLISH_ENCODER.download() == ENGLISH_ENCODER.find_cached_files()
    assert not list_missing_models(["english"])
    assert not hub_requests


def test_download_can_be_cancelled(hub_requests):
    with pytest.raises(Cancelled):
        ENGLISH_ENCODER.download(Progress(cancelled=lambda: bool(hub_requests)))
    assert not ENGLISH_ENCODER.find_cached_files()


def test_offline_error_names_the_missing_encoder(empty_hub_cache, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(SoftmarginError, match=r"all-MiniLM-L6-v2: the connection failed.*standard preset"):
        load_encoder()


def test_cache_evicts_the_least_recently_used_entries(tmp_path):
    cache = VectorCache(tmp_path / "cache", max_bytes=300_000)
    for batch_index in range(30):
        cache.put_vectors({bytes([batch_index, entry_index]): bytes(1000) for entry_index in range(20)})
        assert cache.get_vectors([bytes([0, 0])])
    assert cache.path.stat().st_size < 350_000
    assert list(cache.get_vectors([bytes([0, 1]), bytes([29, 1])])) == [bytes([29, 1])]


def test_corrupt_cache_is_ignored(encoder, tmp_path):
    (tmp_path / "vectors.sqlite").write_text("no database" * 100)
    assert encoder.encode_texts(["a quiet room"]).any()
