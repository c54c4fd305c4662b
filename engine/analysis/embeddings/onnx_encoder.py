"""Local inference with a pretrained ONNX transformer, which encodes clauses and tokens as vectors."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...domain import NULL_PROGRESS, Progress, SoftmarginError
from ...utils.parallel import map_in_threads
from ...utils.ragged import Segments, average_groups, concatenate_ranges, get_group_indices, sizes_to_indptr
from ..tokenizer import Tokens
from .cache import VectorCache
from .model_hub import (
    ENCODERS,
    HubEncoder,
    MissingEncoderError,
    find_encoder_files,
    get_registered_directory,
    register_encoder_directory,
    require_onnxruntime,
)
from .transformer import create_session

_MAX_SUBWORD_COUNT = 240
"""The maximum input length. Longer clauses are truncated, and longer sentences are split into windows."""
_MAX_SUBWORDS_PER_TOKEN = 12
_SEQUENCES_PER_BATCH = 1024


def load_encoder(name: str = "english", directory: str = "", progress: Progress = NULL_PROGRESS) -> Encoder:
    """Load the encoder in `directory` or, if that is empty, `ENCODERS[name]`, which is downloaded if necessary."""
    if not directory:
        return _load_files(*ENCODERS[name].download(progress))
    absolute_directory = Path(directory).expanduser().absolute()
    encoder = _load_files(*find_encoder_files(absolute_directory))
    register_encoder_directory(encoder.checksum, absolute_directory)
    return encoder


def find_encoder(checksum: str, hub_encoder: HubEncoder | None) -> Encoder:
    """Load the encoder with `checksum` from the cached files of `hub_encoder` or from a registered directory."""
    paths, directory = hub_encoder.find_cached_files() if hub_encoder else None, get_registered_directory(checksum)
    if directory and not paths:
        paths = find_encoder_files(directory)
    if paths and (encoder := _load_files(*paths)).checksum == checksum:
        return encoder
    if hub_encoder and not paths:
        raise MissingEncoderError(hub_encoder)
    raise SoftmarginError(
        "The installed encoder is not the one that the model was trained with; register that encoder's directory with "
        "“softmargin encoder FOLDER”, or retrain the model."
    )


def _load_files(tokenizer_path: Path, onnx_path: Path) -> Encoder:
    return _load_files_cached(tokenizer_path, onnx_path, onnx_path.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _load_files_cached(tokenizer_path: Path, onnx_path: Path, mtime_ns: int) -> Encoder:
    """Reuse the inference session across folds and batches. `mtime_ns` only invalidates the cache entry."""
    return Encoder(tokenizer_path, onnx_path)


class Encoder:
    """A BERT-like model with output size `dimension`. `checksum` is the SHA-256 of its two files."""

    def __init__(self, tokenizer_path: Path, onnx_path: Path) -> None:
        require_onnxruntime()
        from tokenizers import Tokenizer

        try:
            tokenizer = Tokenizer.from_file(str(tokenizer_path))
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._session = create_session(onnx_path)
            self._input_names = [model_input.name for model_input in self._session.get_inputs()]
            self._cls_id, self._sep_id = self._tokenizer.encode("").ids
            _, self.dimension = self._compute_hidden_states(np.zeros(0, np.int64)).shape
        except Exception as error:  # onnxruntime's exceptions have no common base class.
            raise SoftmarginError(
                f"“{onnx_path}” is not a supported text encoder; use a BERT-like model in ONNX format."
            ) from error
        self.checksum = hashlib.sha256(tokenizer_path.read_bytes() + onnx_path.read_bytes()).hexdigest()

    def encode_texts(self, texts: Sequence[str], progress: Progress = NULL_PROGRESS) -> np.ndarray:
        """Return a unit vector for each of `texts`, which are short, such as clauses."""
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        sequences = self._split_subwords(texts, _MAX_SUBWORD_COUNT)
        for row, vector in enumerate(self._encode_sequences(sequences, True, progress)):
            vectors[row] = vector
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def encode_tokens(self, tokens: Tokens, progress: Progress = NULL_PROGRESS) -> np.ndarray:
        """Return a vector for each of `tokens` in the context of its sentence: the mean of its subword vectors."""
        if not len(tokens):
            return np.zeros((0, self.dimension), np.float32)
        type_subwords = self._split_subwords(tokens.types, _MAX_SUBWORDS_PER_TOKEN)
        type_indptr = sizes_to_indptr(list(map(len, type_subwords)))
        subword_counts = np.diff(type_indptr)[tokens.ids]
        subword_ids = np.concatenate(type_subwords)[concatenate_ranges(type_indptr[tokens.ids], subword_counts)]
        subword_indptr = sizes_to_indptr(subword_counts)
        windows = list(pairwise(_find_window_boundaries(tokens.sentences, subword_indptr).tolist()))
        sequences = [subword_ids[subword_indptr[start] : subword_indptr[end]] for start, end in windows]
        vectors = np.zeros((len(tokens), self.dimension), np.float32)
        for (start, end), states in zip(windows, self._encode_sequences(sequences, False, progress), strict=True):
            vectors[start:end] = average_groups(states, sizes_to_indptr(subword_counts[start:end]))
        return vectors

    def _split_subwords(self, texts: Sequence[str], max_count: int) -> list[np.ndarray]:
        """Return the first `max_count` subword ids of each of `texts`."""
        sanitized_texts = [text[: max_count * 20].encode(errors="replace").decode() for text in texts]
        encodings = (self._tokenizer.encode(text, add_special_tokens=False) for text in sanitized_texts)
        return [np.array(encoding.ids[:max_count], np.int64) for encoding in encodings]

    def _encode_sequences(self, sequences: list[np.ndarray], pooled: bool, progress: Progress) -> Iterator[np.ndarray]:
        """Yield the subword vectors of each of `sequences` or, if `pooled`, their mean.

        A cache hit and a cache miss give bit-identical results.
        """

        def encode_sequence(subword_ids: np.ndarray) -> bytes:
            progress.raise_if_cancelled()
            states = self._compute_hidden_states(subword_ids)
            return (states.mean(axis=0) if pooled else states[1:-1]).astype(np.float16).tobytes()

        cache, salt = VectorCache(), f"{self.checksum} {pooled}".encode()
        for start in progress.track_items("Encoding texts", range(0, len(sequences), _SEQUENCES_PER_BATCH)):
            batch = sequences[start : start + _SEQUENCES_PER_BATCH]
            keys = [hashlib.blake2b(salt + subword_ids.tobytes(), digest_size=16).digest() for subword_ids in batch]
            entries = cache.get_vectors(keys)
            if misses := {key: subword_ids for key, subword_ids in zip(keys, batch, strict=True) if key not in entries}:
                new_entries = dict(zip(misses, map_in_threads(encode_sequence, misses.values()), strict=True))
                cache.put_vectors(new_entries)
                entries |= new_entries
            yield from (np.frombuffer(entries[key], np.float16).reshape(-1, self.dimension) for key in keys)

    def _compute_hidden_states(self, subword_ids: np.ndarray) -> np.ndarray:
        """Run the model on one sequence of `subword_ids`.

        Dynamic quantization depends on the value range of the batch, so batching would change the result.
        """
        ids = np.concatenate([[self._cls_id], subword_ids, [self._sep_id]], dtype=np.int64)[None]
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0])


def _find_window_boundaries(sentences: Segments, subword_indptr: np.ndarray) -> np.ndarray:
    """Return the token indices of the boundaries of `sentences`, and of splits every `_MAX_SUBWORD_COUNT` subwords."""
    sentence_indices = get_group_indices(sizes_to_indptr(sentences.sizes))
    window_indices = (subword_indptr[:-1] - subword_indptr[sentences.starts][sentence_indices]) // _MAX_SUBWORD_COUNT
    return np.unique(np.concatenate([sentences.starts, np.flatnonzero(np.diff(window_indices)) + 1, sentences.ends]))
