import json
from pathlib import Path

import numpy as np
import pytest

from softmargin.engine.analysis.embeddings.checkpoint import Checkpoint
from softmargin.engine.analysis.embeddings.pretrained_models import load_transformer
from softmargin.engine.analysis.embeddings.transformer import MAX_TEXT_SUBWORDS, Transformer, create_session
from softmargin.engine.analysis.embeddings.transformer_graph import build_float_graph
from softmargin.engine.analysis.tokenizer import tokenize
from softmargin.engine.domain import Cancelled, Progress, SoftmarginError

REFERENCE = json.loads((Path(__file__).parent / "reference" / "outputs.json").read_bytes())


def create_float_session(checkpoint):
    return create_session(build_float_graph(checkpoint.config, checkpoint.load_weights())[0])


def compute_cosines(first, second):
    first, second = np.asarray(first, float), np.asarray(second, float)
    return np.vecdot(first, second) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)


@pytest.mark.parametrize("name", REFERENCE["tiny"])
def test_float_graph_matches_reference(name, copy_checkpoint):
    reference = REFERENCE["tiny"][name]
    session = create_float_session(Checkpoint(copy_checkpoint(name)))
    for output_name, expected in reference["outputs"].items():
        [actual] = session.run([output_name], {"ids": np.array([reference["ids"]])})
        np.testing.assert_allclose(actual.squeeze(), expected, atol=1e-4)


@pytest.mark.parametrize("name", REFERENCE["tiny"])
def test_int8_graph_approximates_reference(name, copy_checkpoint):
    transformer, reference = Transformer(Checkpoint(copy_checkpoint(name))), REFERENCE["tiny"][name]
    expected = {output_name: np.array(values) for output_name, values in reference["outputs"].items()}
    texts = transformer.encode_texts([reference["text"]])
    tokens = transformer.encode_tokens(tokenize([reference["text"]]), (1, 2))
    assert compute_cosines(texts.vectors, expected["hidden_2"].mean(0)).mean() >= 0.99
    assert compute_cosines(tokens.vectors, np.hstack([expected["hidden_1"], expected["hidden_2"]])[1:-1]).mean() >= 0.99
    if transformer.config.classifies_texts:
        np.testing.assert_allclose(texts.logits[0], expected["logits"], atol=0.1)
    else:
        np.testing.assert_allclose(tokens.logits, expected["logits"][1:-1], atol=0.1)


def test_e5_matches_reference_in_float32_and_approximates_it_in_int8():
    transformer = load_transformer("intfloat/e5-small-v2")
    session, tokenizer = create_float_session(transformer.checkpoint), transformer.checkpoint.load_tokenizer()
    float_vectors = []
    for reference in REFERENCE["e5"]:
        assert tokenizer.encode(reference["text"]).ids == reference["ids"]
        [hidden] = session.run(["hidden_12"], {"ids": np.array([reference["ids"]])})
        float_vectors.append(hidden[0].mean(0))
        np.testing.assert_allclose(float_vectors[-1], reference["vector"], atol=1e-4)
    int8_vectors = transformer.encode_texts([reference["text"] for reference in REFERENCE["e5"]]).vectors
    assert compute_cosines(int8_vectors, float_vectors).mean() >= 0.99
    # E5's vectors share a large component, so the cosine is also checked without it.
    mean = np.mean(float_vectors, axis=0)
    assert compute_cosines(int8_vectors - mean, float_vectors - mean).mean() >= 0.98


def test_result_is_independent_of_batch_and_cache(copy_checkpoint, tmp_path):
    transformer, texts = Transformer(Checkpoint(copy_checkpoint())), ["a b c", "z z z", "", "x y w", "d e f g"]
    individual = np.vstack([np.hstack(transformer.encode_texts([text])) for text in texts])
    np.testing.assert_array_equal(np.hstack(transformer.encode_texts(texts)), individual)
    (tmp_path / "vectors.sqlite").unlink()
    np.testing.assert_array_equal(np.hstack(transformer.encode_texts(texts)), individual)


def test_long_text_is_reduced_to_its_start_and_end(copy_checkpoint):
    transformer = Transformer(Checkpoint(copy_checkpoint()))
    start, end = "a " * (MAX_TEXT_SUBWORDS // 2), "z " * (MAX_TEXT_SUBWORDS // 2)
    texts = [
        start + end,
        start + "m " + end,
        start + "m " * 9000 + end,
        start[2:] + "m m " + end,
        start + "m m " + end[2:],
    ]
    expected, *actual = transformer.encode_texts(texts).vectors
    assert [np.array_equal(vector, expected) for vector in actual] == [True, True, False, False]


def test_every_token_of_a_long_sentence_is_encoded(copy_checkpoint):
    tokens = tokenize(["a b \x00 " * 300, "", "c"])
    encoding = Transformer(Checkpoint(copy_checkpoint("bert-tokens"))).encode_tokens(tokens, (2,))
    assert encoding.logits.shape == (len(tokens), 3) and encoding.vectors.any(axis=1).all()


def test_pooling_file_selects_first_subword(copy_checkpoint):
    directory, reference = copy_checkpoint(), REFERENCE["tiny"]["bert-sequences"]
    Transformer(Checkpoint(directory)).encode_texts([reference["text"]])  # Caches the mean-pooled vector.
    (directory / "1_Pooling").mkdir()
    (directory / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    [vector] = Transformer(Checkpoint(directory)).encode_texts([reference["text"]]).vectors
    np.testing.assert_allclose(vector, reference["outputs"]["hidden_2"][0], atol=0.1)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_missing_or_truncated_graph_is_rebuilt_offline(damage, copy_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    checkpoint = Checkpoint(copy_checkpoint())
    expected = Transformer(checkpoint).encode_texts(["a b"]).vectors
    [graph_path] = (tmp_path / "graphs").iterdir()
    expected_graph = graph_path.read_bytes()
    damage(graph_path)
    (tmp_path / "vectors.sqlite").unlink()
    np.testing.assert_array_equal(Transformer(checkpoint).encode_texts(["a b"]).vectors, expected)
    assert graph_path.read_bytes() == expected_graph


def test_unwritable_graph_cache_is_not_an_error(copy_checkpoint, tmp_path):
    (tmp_path / "graphs").touch()
    assert Transformer(Checkpoint(copy_checkpoint())).encode_texts(["a"]).vectors.any()


@pytest.mark.parametrize("filename", ["model.safetensors", "vocab.txt", "config.json"])
def test_damaged_checkpoint_raises_user_error(filename, copy_checkpoint):
    directory = copy_checkpoint()
    (directory / filename).write_text("damaged")
    with pytest.raises(SoftmarginError, match="not supported"):
        load_transformer(str(directory)).encode_texts(["a"])


def test_encoding_can_be_cancelled(copy_checkpoint):
    with pytest.raises(Cancelled):
        Transformer(Checkpoint(copy_checkpoint())).encode_texts(["a"], Progress(cancelled=lambda: True))
