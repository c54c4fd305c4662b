"""The dense features of the sequence tagger, which are computed in chunks and stored on disk for training."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from ...analysis.embeddings.transformer_encoder import normalize_rows
from ...analysis.token_chunks import iter_sentence_chunks
from ...analysis.tokenizer import Tokens
from ...domain import NULL_PROGRESS, Progress, SoftmarginError
from ...features.encoder import EncoderVectors
from ...features.tagger import PretrainedTagger
from .decoding import list_tag_names
from .keywords import KeywordMatcher

_FIXED_POINT_SCALE = np.float32(32_000)  # Values are in [-1, 1]. numpy converts int16 much faster than float16.
_MIN_VARIANCE = 0.01
_MAX_IN_MEMORY_VALUE_COUNT = 25_000_000


class TokenVectorizer(NamedTuple):
    """Concatenates the columns of its components. The columns of predicted tags, which a prior reads, come last."""

    encoder: EncoderVectors | None = None
    pretrained_tagger: PretrainedTagger | None = None
    keyword_matcher: KeywordMatcher | None = None

    @property
    def names_by_group(self) -> dict[str, list[str]]:
        """The column names of each component, by its title."""
        names = {source.title: source.names() for source in (self.encoder, self.pretrained_tagger) if source}
        if self.keyword_matcher:
            names["Keywords"] = [f"keyword tag {tag}" for tag in list_tag_names(self.keyword_matcher.labels)]
        return names

    @property
    def dimension(self) -> int:
        return sum(map(len, self.names_by_group.values()))

    @property
    def centered_column_count(self) -> int:
        """The number of leading columns that training centers: the hidden states, if there is a pretrained tagger."""
        if not self.pretrained_tagger:
            return 0
        return self.pretrained_tagger.width_ + (self.encoder.width_ if self.encoder else 0)

    def iter_chunks(self, tokens: Tokens, progress: Progress = NULL_PROGRESS) -> Iterator[np.ndarray]:
        """Yield the vectors of consecutive ranges of `tokens`, or nothing if there are no components."""
        if not self.names_by_group:
            return
        matcher = self.keyword_matcher
        keyword_tags = matcher.compute_tags(tokens) if matcher else np.zeros(0)
        for token_range, chunk, subrange in iter_sentence_chunks(tokens, progress):
            blocks = []
            if self.encoder:
                blocks.append(normalize_rows(self.encoder.encode_tokens(chunk, subrange)))
            if self.pretrained_tagger:
                blocks.append(self.pretrained_tagger.encode_tokens(chunk, subrange))
            if matcher:
                blocks.append(keyword_tags[token_range, None] == np.arange(4 * len(matcher.labels) + 1))
            yield np.hstack(blocks, dtype=np.float32)

    @contextmanager
    def store_vectors(self, tokens: Tokens, progress: Progress) -> Iterator[TokenVectors | None]:
        """Provide the vectors of `tokens` for random access, or None if there are no components."""
        shape, chunks = (len(tokens), self.dimension), self.iter_chunks(tokens, progress)
        if not self.dimension:
            yield None
        elif len(tokens) * self.dimension <= _MAX_IN_MEMORY_VALUE_COUNT:
            yield np.vstack([np.zeros((0, self.dimension), np.float32), *chunks])
        else:
            with _write_temporary_file(chunks) as file:
                yield FileMatrix(file, shape)


@dataclass(frozen=True)
class FileMatrix:
    """A fixed-point matrix in `file`. Each read maps the file anew, so its pages do not accumulate in memory."""

    file: IO[bytes]
    shape: tuple[int, int]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        values = np.memmap(self.file, np.int16, "r", shape=self.shape)[rows]
        return np.asarray(values / _FIXED_POINT_SCALE)


@dataclass(frozen=True)
class CenteredMatrix:
    """`matrix` after subtracting `mean` and multiplying by `scales`, which have one value per column."""

    matrix: TokenVectors
    mean: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, matrix: TokenVectors, rows: np.ndarray, column_count: int) -> CenteredMatrix:
        """Give the first `column_count` columns of `rows` a zero mean and a unit mean squared norm.

        Hidden states share a large common component, along which subgradient steps would overshoot.
        """
        mean, scales = np.zeros(matrix.shape[1], np.float32), np.ones(matrix.shape[1], np.float32)
        states = matrix[rows][:, :column_count]
        mean[:column_count] = states.mean(axis=0)
        scales[:column_count] = max(states.var(axis=0).sum(), _MIN_VARIANCE) ** -0.5
        return cls(matrix, mean, scales)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        values = self.matrix[rows]
        values -= self.mean
        values *= self.scales
        return np.asarray(values)


type TokenVectors = np.ndarray | FileMatrix | CenteredMatrix


@contextmanager
def _write_temporary_file(chunks: Iterable[np.ndarray]) -> Iterator[IO[bytes]]:
    """Write `chunks` in fixed point to the cache directory, since the system's temporary directory may be in memory."""
    directory = user_cache_path("softmargin")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=directory) as file:
            file.writelines((chunk * _FIXED_POINT_SCALE).astype(np.int16).tobytes() for chunk in chunks)
            file.flush()
            yield file
    except OSError as error:
        raise SoftmarginError(
            f"Cannot write the token vectors to {directory} ({error.strerror}); free disk space or make it writable."
        ) from None
