"""The default pretrained models, and the loading of any model by its name: a hub id or a directory."""

from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from threading import Lock

from ...domain import NULL_PROGRESS, Progress, SoftmarginError
from ...domain.languages import ENGLISH
from .checkpoint import WEIGHTS_FILE, Checkpoint
from .hub_checkpoint import HubCheckpoint, is_hub_id
from .model_hub import (
    ENCODERS,
    HubModel,
    MissingEncoderError,
    get_registered_directory,
    is_registered_directory,
    register_encoder_directory,
    require_onnxruntime,
)
from .transformer import Transformer


class ModelRole(StrEnum):
    EMBEDDING = "embedding"
    SENTIMENT = "sentiment"
    TAGGING = "tagging"


_E5_SMALL = HubCheckpoint("intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52", 135, "MIT")
_MULTILINGUAL_MINILM = HubCheckpoint(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    480,
    "Apache-2.0",
)
_MINILM = HubCheckpoint(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 92, "Apache-2.0"
)
_SENTIMENT_BERT = HubCheckpoint(
    "nlptown/bert-base-multilingual-uncased-sentiment", "8f6f4e3a8f70be4b65d3a4a8762b6d781cda240d", 671, "MIT"
)
_NER_BERT = HubCheckpoint("dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc", 434, "MIT")
_ROBERTA = HubCheckpoint("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", 501, "MIT")

PINNED_MODELS = {
    role: {model.repository: model for model in models}
    for role, models in {
        ModelRole.EMBEDDING: (_E5_SMALL, _MULTILINGUAL_MINILM, _MINILM, _ROBERTA),
        ModelRole.SENTIMENT: (_SENTIMENT_BERT,),
        ModelRole.TAGGING: (_NER_BERT,),
    }.items()
}
"""The models with a known revision, size and licence, by role and hub id."""

_SENTIMENT_LANGUAGES = ("en", "nl", "de", "fr", "es", "it")
_LOAD_LOCK = Lock()


def get_default_model_name(role: ModelRole, language: str) -> str | None:
    """Return the hub id of the default model for `role` and the ISO 639-1 code `language`, or None if there is none."""
    match role:
        case ModelRole.EMBEDDING:
            return (_E5_SMALL if language == ENGLISH else _MULTILINGUAL_MINILM).repository
        case ModelRole.SENTIMENT:
            return _SENTIMENT_BERT.repository if language in _SENTIMENT_LANGUAGES else None
        case ModelRole.TAGGING:
            return _NER_BERT.repository if language == ENGLISH else None


def get_text_prefix(name: str) -> str:
    """Return the prefix that the model `name` expects before each text. Only the E5 family has one."""
    base_name = PureWindowsPath(name).name  # Accepts both separators, so a model file means the same everywhere.
    return "query: " if "e5" in base_name.lower().split("-") else ""


def get_hub_model(name: str) -> HubModel | None:
    """Return the hub model that `name` refers to, which may be a key of `ENCODERS`, or None for a directory."""
    return ENCODERS.get(name) or _get_hub_checkpoint(name)


def is_downloaded(name: str) -> bool:
    """Return whether `name` can be loaded without the network, which is true of any directory."""
    model = get_hub_model(name)
    return model is None or model.is_downloaded()


def list_missing_models(names: Iterable[str]) -> list[HubModel]:
    """Return the models among `names` that need a download, with their sizes and licences."""
    return [model.fetch_details() for model in map(get_hub_model, names) if model and not model.is_downloaded()]


def check_model_is_trusted(name: str) -> None:
    """Raise `SoftmarginError` if loading `name`, from a model file, would download it or open an unregistered path."""
    if model := get_hub_model(name):
        if not model.is_downloaded():
            raise MissingEncoderError(model)
    elif not is_registered_directory(name):
        raise SoftmarginError(
            f"The model was trained with the directory “{name}”, which is not registered on this computer; register "
            "it with “softmargin encoder DIRECTORY”, or train again."
        )


def load_transformer(name: str, progress: Progress = NULL_PROGRESS) -> Transformer:
    """Load the hub id or directory `name`, which the user has chosen. A missing hub model is downloaded."""
    require_onnxruntime()
    if model := _get_hub_checkpoint(name):
        return _load_directory(model.download(progress))
    directory = Path(name).expanduser().absolute()
    transformer = _load_directory(directory)
    register_encoder_directory(transformer.checkpoint.checksum, directory)
    return transformer


def find_transformer(name: str, checksum: str) -> Transformer:
    """Load the model with `checksum` from the hub cache or a registered directory.

    `name` may come from an untrusted model file, so it is neither downloaded nor opened as a directory.
    """
    require_onnxruntime()
    model = _get_hub_checkpoint(name)
    directories = model.list_snapshots() if model else []
    if (registered_directory := get_registered_directory(checksum)) and Checkpoint(registered_directory).is_complete():
        directories.append(registered_directory)
    for directory in directories:
        if (transformer := _load_directory(directory)).checkpoint.checksum == checksum:
            return transformer
    if model and not model.is_downloaded():
        raise MissingEncoderError(model)
    raise SoftmarginError(
        f"The pretrained model {name} is missing or differs from the one used in training; register the directory "
        "that contains it with “softmargin encoder DIRECTORY”, or train again."
    )


def _get_hub_checkpoint(name: str) -> HubCheckpoint | None:
    if not is_hub_id(name) or Path(name).is_dir():
        return None
    return next((models[name] for models in PINNED_MODELS.values() if name in models), HubCheckpoint(name))


def _load_directory(directory: Path) -> Transformer:
    Checkpoint(directory).validate()
    with _LOAD_LOCK:  # Concurrent folds must share one instance.
        return _load_cached(directory, (directory / WEIGHTS_FILE).stat().st_mtime_ns)


@lru_cache(maxsize=3)
def _load_cached(directory: Path, modification_time: int) -> Transformer:
    return Transformer(Checkpoint(directory))
