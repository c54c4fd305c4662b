"""A pretrained BERT-family model that encodes and classifies texts and tokens on this machine."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import batched, pairwise
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from ...domain import NULL_PROGRESS, Progress, SoftmarginError
from ...utils.atomic_write import atomic_write
from ...utils.parallel import map_in_threads
from ...utils.ragged import average_groups, concatenate_ranges, get_group_indices, sizes_to_indptr
from ..tokenizer import Tokens
from .cache import VectorCache
from .checkpoint import Checkpoint

MAX_TEXT_SUBWORDS = 256
"""Of a longer text, the first and the last half of this number are read."""
_MAX_WINDOW_SUBWORDS = 240
"""Tokens are encoded within their sentence; a longer sentence is cut into windows."""
_MAX_SUBWORDS_PER_TOKEN = 12
_MAX_CHARACTERS_PER_SUBWORD = 20
_SUBWORDS_PER_BATCH = 256
_SEQUENCES_PER_CACHE_QUERY = 1024
_GRAPH_VERSION = 1
"""Part of every cache key; increment it when the graph's results change."""
_SESSION_LOCK = Lock()
"""Keeps concurrent folds from building the same graph, which takes several times the memory of the weights."""
_CALIBRATION_TEXT = (
    "The waiter brought our soup quickly, but it was cold and far too salty. On 3 May 2019, Maria Lopez opened an "
    "office of Northwind Ltd. in Lisbon! how do i change my password? :( Die Regierung hat ein Gesetz beschlossen. "
    "Es muy interesante, aunque caro."
)


class Encoding(NamedTuple):
    """One row per text or token."""

    vectors: np.ndarray
    logits: np.ndarray
    """One column per name in `config.class_names`; no columns if the model has no head for this unit."""


def create_session(graph: Path | bytes) -> Any:
    """Return a single-threaded onnxruntime session for `graph`; callers run sequences in parallel instead."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Transformer:
    """A result is bit-identical whether it is cached or not, and whatever other texts are encoded with it."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        with checkpoint.translate_errors():
            self.checkpoint, self.config = checkpoint, checkpoint.config
            self._tokenizer = checkpoint.load_tokenizer()
            self._start_id, self._end_id = self._tokenizer.encode("").ids
            self._cache_key = f"{checkpoint.checksum}-{_GRAPH_VERSION}"

    def encode_texts(self, texts: Sequence[str], progress: Progress = NULL_PROGRESS) -> Encoding:
        """Return each text's pooled last hidden state, and its logits if the model classifies texts."""
        has_logits = self.config.classifies_texts
        output_names = [f"hidden_{self.config.num_hidden_layers}", *["logits"] * has_logits]

        def pool(index: int, outputs: list[np.ndarray]) -> np.ndarray:
            hidden, *logits = outputs
            return np.concatenate([hidden[0] if self.checkpoint.pools_first_subword else hidden.mean(0), *logits], None)

        sequences = [self._tokenize_text(text) for text in texts]
        rows = np.zeros((len(texts), self.config.hidden_size + len(self.config.class_names) * has_logits), np.float32)
        for index, values in enumerate(self._run_cached(sequences, output_names, pool, progress)):
            rows[index] = values
        return Encoding(*np.hsplit(rows, [self.config.hidden_size]))

    def encode_tokens(self, tokens: Tokens, layers: Sequence[int], progress: Progress = NULL_PROGRESS) -> Encoding:
        """Return each token's concatenated hidden states of `layers` (from 1), as float16 means over its subwords.

        If the model classifies tokens, a token's logits are those of its first subword.
        """
        has_logits = self.config.classifies_tokens
        output_names = [*(f"hidden_{layer}" for layer in layers), *["logits"] * has_logits]
        width = self.config.hidden_size * len(layers)
        rows = np.zeros((len(tokens), width + len(self.config.class_names) * has_logits), np.float16)
        if len(tokens):
            subword_ids, indptr = self._tokenize_tokens(tokens)
            windows = list(pairwise(_find_window_boundaries(tokens, indptr).tolist()))
            window_indptrs = [indptr[start : end + 1] - indptr[start] for start, end in windows]

            def pool(index: int, outputs: list[np.ndarray]) -> np.ndarray:
                hidden = average_groups(np.hstack(outputs[: len(layers)])[1:-1], window_indptrs[index])
                return np.hstack(
                    [hidden, *(logits[window_indptrs[index][:-1] + 1] for logits in outputs[len(layers) :])]
                )

            sequences = [subword_ids[indptr[start] : indptr[end]] for start, end in windows]
            results = self._run_cached(sequences, output_names, pool, progress, window_indptrs)
            for (start, end), values in zip(windows, results, strict=True):
                rows[start:end] = values.reshape(end - start, -1)
        return Encoding(*np.hsplit(rows, [width]))

    def _get_subword_ids(self, text: str) -> list[int]:
        encodable = text.encode(errors="replace").decode()
        return self._tokenizer.encode(encodable, add_special_tokens=False, encode_special_tokens=True).ids

    def _tokenize_text(self, text: str) -> np.ndarray:
        half = min(MAX_TEXT_SUBWORDS, self.config.max_position_embeddings - self.config.first_position - 2) // 2
        if len(text) > 2 * (character_count := half * _MAX_CHARACTERS_PER_SUBWORD):
            text = f"{text[:character_count]} {text[-character_count:]}"
        ids = self._get_subword_ids(text)
        return np.array(ids if len(ids) <= 2 * half else ids[:half] + ids[-half:], np.int64)

    def _tokenize_tokens(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return the subword ids of all tokens, and the index pointer that assigns at least one to each token."""
        # RoBERTa's subwords include the space before a word; other tokenizers ignore it.
        type_subwords = [
            self._get_subword_ids(f" {token[: _MAX_SUBWORDS_PER_TOKEN * _MAX_CHARACTERS_PER_SUBWORD]}")
            or [self._end_id]
            for token in tokens.types
        ]
        type_indptr = sizes_to_indptr(list(map(len, type_subwords)))
        counts = np.diff(type_indptr).clip(max=_MAX_SUBWORDS_PER_TOKEN)[tokens.ids]
        return np.concatenate(type_subwords)[concatenate_ranges(type_indptr[tokens.ids], counts)], sizes_to_indptr(
            counts
        )

    def _run_cached(
        self,
        sequences: Sequence[np.ndarray],
        output_names: list[str],
        pool: Callable[[int, list[np.ndarray]], np.ndarray],
        progress: Progress,
        indptrs: Sequence[np.ndarray] = (),
    ) -> Iterator[np.ndarray]:
        """Yield `pool(index, outputs)` for each sequence as flat float16, from the cache where possible.

        `indptrs` has, for each sequence, the token boundaries that `pool` depends on.
        """

        def run_batch(indices: tuple[int, ...]) -> list[tuple[int, bytes]]:
            progress.raise_if_cancelled()
            ids = np.array([[self._start_id, *sequences[index], self._end_id] for index in indices], np.int64)
            outputs = session.run(output_names, {"ids": ids})
            return [
                (index, pool(index, [output[row] for output in outputs]).astype(np.float16).tobytes())
                for row, index in enumerate(indices)
            ]

        def compute_key(index: int) -> bytes:
            content = (self._cache_key, output_names, sequences[index].tolist(), indptrs and indptrs[index].tolist())
            return hashlib.blake2b(repr(content).encode(), digest_size=16).digest()

        cache = VectorCache()
        for indices in batched(range(len(sequences)), _SEQUENCES_PER_CACHE_QUERY, strict=False):
            keys = {index: compute_key(index) for index in indices}
            results = cache.get_vectors(list(keys.values()))
            if missing := {key: index for index, key in keys.items() if key not in results}:
                with _SESSION_LOCK:
                    session = self._session
                computed: dict[bytes, bytes] = {}
                try:
                    for batch in map_in_threads(run_batch, _batch_by_length(sequences, list(missing.values()))):
                        computed |= {keys[index]: values for index, values in batch}
                        progress("Encoding texts", (indices[0] + len(results) + len(computed)) / len(sequences))
                finally:
                    cache.put_vectors(computed)
                results |= computed
            yield from (np.frombuffer(results[key], np.float16) for key in keys.values())

    @cached_property
    def _session(self) -> Any:
        """The int8 graph is kept in the user's cache directory, and built again if it is missing or damaged."""
        path = user_cache_path("softmargin") / "graphs" / f"{self._cache_key}.onnx"
        with suppress(Exception):  # onnxruntime's errors share no base class.
            return create_session(path)
        with self.checkpoint.translate_errors():
            graph = self._build_graph()
        with suppress(OSError, SoftmarginError):  # A full or read-only cache costs only time.
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as temporary_path:
                temporary_path.write_bytes(graph)
        return create_session(graph)

    def _build_graph(self) -> bytes:
        from .transformer_graph import build_float_graph, build_int8_graph

        weights, name = self.checkpoint.load_weights(), "embeddings.word_embeddings.weight"
        # The calibration graph needs only the embeddings of its text, which saves copying the largest table.
        ids = self._tokenizer.encode(_CALIBRATION_TEXT).ids
        graph, range_names = build_float_graph(self.config, weights | {name: weights[name][ids]})
        input_ranges = create_session(graph).run(range_names, {"ids": np.arange(len(ids), dtype=np.int64)[None]})
        return build_int8_graph(self.config, weights, dict(zip(range_names, input_ranges, strict=True)))


def _batch_by_length(sequences: Sequence[np.ndarray], indices: list[int]) -> Iterator[tuple[int, ...]]:
    """Group the `indices` of `sequences` into batches of equal length, which need no padding."""
    indices_by_length = defaultdict(list)
    for index in indices:
        indices_by_length[len(sequences[index]) + 2].append(index)
    for length, group in indices_by_length.items():
        yield from batched(group, max(1, _SUBWORDS_PER_BATCH // length), strict=False)


def _find_window_boundaries(tokens: Tokens, subword_indptr: np.ndarray) -> np.ndarray:
    """Return the token indices at which a sentence starts or ends, or exceeds `_MAX_WINDOW_SUBWORDS`."""
    sentences = tokens.sentences
    sentence_offsets = subword_indptr[sentences.starts][get_group_indices(sizes_to_indptr(sentences.sizes))]
    window_indices = (subword_indptr[:-1] - sentence_offsets) // _MAX_WINDOW_SUBWORDS
    return np.unique(np.concatenate([sentences.starts, np.flatnonzero(np.diff(window_indices)) + 1, sentences.ends]))
