"""Digests of texts and of training data."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from zlib import crc32

import msgspec
import numpy as np

from ..datasets.tasks import TASKS
from ..domain import Document, Label, Layer, Split


def compute_text_digests(texts: Iterable[str]) -> np.ndarray:
    """Return the 64-bit BLAKE2b digest of each of `texts`."""
    digests = b"".join(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8")


def compute_fingerprint(
    documents: Sequence[Document], task: str, with_analysis: bool = True, codebook: Sequence[Label] | None = None
) -> str:
    """Return a digest of the texts and labels that `task` trains on, independent of their order and of test texts.

    `with_analysis` appends a digest of the layers that adapt the analyzers, which only some models use.
    `codebook` appends a digest of the definitions of the task's labels, which a prior reads.
    """
    layers, analysis_layers = TASKS[task].layers, TASKS[task].analysis_layers
    layer_groups = [layers, analysis_layers] if with_analysis and analysis_layers else [layers]
    fingerprint = " ".join(_compute_layer_digest(documents, layer_group) for layer_group in layer_groups)
    return fingerprint if codebook is None else f"{fingerprint}+{_compute_codebook_digest(codebook, layers)}"


def get_fingerprint_scope(fingerprint: str) -> tuple[bool, bool]:
    """Return whether `fingerprint` covers the analysis layers, and whether it covers the codebook."""
    return " " in fingerprint, "+" in fingerprint


def _compute_codebook_digest(labels: Iterable[Label], layers: Sequence[Layer]) -> str:
    definitions = sorted(
        (label.name, label.description, sorted(label.keywords), label.value)
        for label in labels
        if label.layer in layers
    )
    return blake2b(ascii(definitions).encode(), digest_size=8).hexdigest()


def _compute_layer_digest(documents: Iterable[Document], layers: Sequence[Layer]) -> str:
    """Return the sum of the digests of the non-test `documents` that are annotated in any of `layers`."""
    digest_sum = 0
    for document in documents:
        annotation_sets = [document.get_annotation_set(layer) for layer in layers]
        if document.split is not Split.TEST and any(
            annotation_set.annotations or annotation_set.is_finished for annotation_set in annotation_sets
        ):
            layer_states = [
                (
                    sorted(map(repr, annotation_set.annotation_keys)),
                    annotation_set.is_finished,
                    sorted(annotation_set.disputed_ranges),
                )
                for annotation_set in annotation_sets
            ]
            text_checksum = crc32(document.text.encode(errors="surrogatepass"))
            content = msgspec.json.encode([text_checksum, document.split or Split.TRAIN, document.group, layer_states])
            digest_sum += int.from_bytes(blake2b(content, digest_size=8).digest())
    return f"{digest_sum % 2**64:016x}"
