"""Locating a model's files, on the model hub or in a directory. Only this package uses the network."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any, Self

from platformdirs import user_cache_path

from ...domain import NULL_PROGRESS, Cancelled, Progress, SoftmarginError
from ...utils.atomic_write import atomic_write
from .checkpoint import TOKENIZER_FILE

_ONNX_FILENAMES = ("model_quantized.onnx", "model.onnx", "onnx/model_quantized.onnx", "onnx/model.onnx")


@dataclass(frozen=True)
class HubModel(ABC):
    """A model repository on Hugging Face."""

    repository: str
    revision: str = "main"
    megabytes: int | None = None
    """The size of the download, if it is known."""
    license: str | None = None

    @property
    def name(self) -> str:
        """The argument of `softmargin encoder` that downloads this model."""
        return self.repository

    @property
    def description(self) -> str:
        size = f"{self.megabytes:,} MB" if self.megabytes else "unknown size"
        return f"{self.repository} ({size}, {self.license or 'unknown'} licence)"

    @abstractmethod
    def is_downloaded(self) -> bool:
        """Return whether all files are cached. Raise `SoftmarginError` if this platform could not run them."""

    @abstractmethod
    def download(self, progress: Progress = NULL_PROGRESS) -> object:
        """Download the files that are not cached."""

    def fetch_details(self) -> Self:
        """Return this model with `megabytes` and `license`, which may need a request to the hub."""
        return self

    def _download_file(self, filename: str, progress: Progress) -> Path:
        from tqdm import tqdm

        stage = f"Downloading {self.repository.rpartition('/')[2]}"

        class ProgressAdapter(tqdm):  # type: ignore[misc]
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

            def update(self, n: float = 1) -> None:
                super().update(n)
                progress(stage, min(self.n / self.total, 1) if self.total else 0)

        ProgressAdapter.set_lock(RLock())  # The default lock is a semaphore, which a killed worker would leak.
        progress(stage, 0)
        with self._translate_errors():
            path = import_hub().hf_hub_download(
                self.repository, filename, revision=self.revision, token=False, tqdm_class=ProgressAdapter
            )
        return Path(path)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert the errors of the hub client, which include those of its HTTP library, to `SoftmarginError`."""
        hub = import_hub()
        from huggingface_hub.errors import HfHubHTTPError

        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
                cause = "Hugging Face has no public model of that name. Correct the name"
            elif isinstance(error, OSError) and error.errno:
                cause = f"{error.strerror}. Check the free space and permissions of {hub.constants.HF_HUB_CACHE}"
            else:
                cause = "the connection failed or was interrupted. Check the network and try again"
            raise SoftmarginError(
                f"Cannot download {self.repository}: {cause}, name a directory that contains the model, or use the "
                "standard preset."
            ) from error


@dataclass(frozen=True, kw_only=True)
class HubEncoder(HubModel):
    """A model that is published as an ONNX graph, for the feature type `encoder`."""

    title: str
    onnx_filename: str

    @property
    def name(self) -> str:
        return next(name for name, encoder in ENCODERS.items() if encoder == self)

    def find_cached_files(self) -> tuple[Path, Path] | None:
        """Return the paths of the tokenizer and the graph, if both are cached."""
        require_onnxruntime()
        tokenizer, graph = (
            import_hub().try_to_load_from_cache(self.repository, filename, revision=self.revision)
            for filename in (TOKENIZER_FILE, self.onnx_filename)
        )
        return (Path(tokenizer), Path(graph)) if isinstance(tokenizer, str) and isinstance(graph, str) else None

    def is_downloaded(self) -> bool:
        return self.find_cached_files() is not None

    def download(self, progress: Progress = NULL_PROGRESS) -> tuple[Path, Path]:
        return self.find_cached_files() or (
            self._download_file(TOKENIZER_FILE, progress.create_subrange(0, 0.05)),
            self._download_file(self.onnx_filename, progress.create_subrange(0.05, 1)),
        )


ENCODERS = {
    "english": HubEncoder(
        "Xenova/all-MiniLM-L6-v2",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        24,
        "Apache-2.0",
        title="English (MiniLM)",
        onnx_filename="onnx/model_quantized.onnx",
    ),
    "multilingual": HubEncoder(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        128,
        "Apache-2.0",
        title="Over 50 languages (multilingual MiniLM)",
        onnx_filename="onnx/model_quint8_avx2.onnx",
    ),
}


class MissingEncoderError(SoftmarginError):
    """Raised instead of a download where the model's name may come from an untrusted model file."""

    def __init__(self, encoder: HubModel) -> None:
        super().__init__(encoder)
        self.encoder = encoder

    def __str__(self) -> str:
        return (
            f"This needs the pretrained model {self.encoder.description} from Hugging Face, which runs on this "
            f"computer; download it once, in the window or with “softmargin encoder {self.encoder.name}”."
        )


def download_models(models: Sequence[HubModel], progress: Progress) -> None:
    for index, model in enumerate(models):
        model.download(progress.create_subrange(index / len(models), (index + 1) / len(models)))


def require_onnxruntime() -> None:
    if not find_spec("onnxruntime"):
        raise SoftmarginError(
            "The pretrained encoder of the “best” preset needs onnxruntime, which is not installed (it has no build "
            "for Intel Macs); use the standard preset."
        )


def register_encoder_directory(checksum: str, directory: Path) -> None:
    """Record in the user's cache that the encoder with `checksum` is in `directory`."""
    registration_path = _get_registration_path(checksum)
    registration_path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(registration_path) as temporary_path:
        temporary_path.write_bytes(os.fsencode(directory))


def get_registered_directory(checksum: str) -> Path | None:
    """Return the directory that this user registered for `checksum`. A path from a model file is never opened."""
    registration_path = _get_registration_path(checksum)
    return Path(os.fsdecode(registration_path.read_bytes())) if registration_path.is_file() else None


def is_registered_directory(name: str) -> bool:
    """Return whether this user registered the directory `name`, without accessing it."""
    expected_content = os.fsencode(Path(name).expanduser().absolute())
    return any(path.read_bytes() == expected_content for path in _get_registry_directory().glob("*"))


def _get_registration_path(checksum: str) -> Path:
    return _get_registry_directory() / checksum.encode().hex()[:64]


def _get_registry_directory() -> Path:
    return user_cache_path("softmargin") / "encoders"


def has_onnx_encoder(directory: Path) -> bool:
    return bool(_list_onnx_files(directory)) and (directory / TOKENIZER_FILE).is_file()


def find_encoder_files(directory: Path) -> tuple[Path, Path]:
    """Return the tokenizer path and the ONNX path in `directory`, which is a copy of a model repository."""
    if not has_onnx_encoder(directory):
        raise SoftmarginError(
            f"“{directory}” contains no encoder; specify a directory with {TOKENIZER_FILE} and model.onnx."
        )
    return directory / TOKENIZER_FILE, _list_onnx_files(directory)[0]


def _list_onnx_files(directory: Path) -> list[Path]:
    filenames = (*_ONNX_FILENAMES, *(encoder.onnx_filename for encoder in ENCODERS.values()))
    return [directory / filename for filename in filenames if (directory / filename).is_file()]


def import_hub() -> ModuleType:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # huggingface_hub reads this at import time.
    import huggingface_hub.constants

    return huggingface_hub
