"""A safetensors checkpoint on Hugging Face, and its copy in the Hugging Face cache."""

import re
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import Any, Self

from ...domain import NULL_PROGRESS, Progress, SoftmarginError
from .checkpoint import (
    CONFIG_FILE,
    POOLING_FILE,
    REQUIRED_FILES,
    TOKENIZER_CONFIG_FILE,
    TOKENIZER_FILE,
    VOCABULARY_FILE,
    WEIGHTS_FILE,
    Checkpoint,
    has_required_files,
    parse_config,
)
from .model_hub import HubModel, import_hub, require_onnxruntime

_HUB_ID_PATTERN = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_TIMEOUT_SECONDS = 30


def is_hub_id(name: str) -> bool:
    """Return whether `name` has the form owner/model."""
    return bool(_HUB_ID_PATTERN.fullmatch(name))


@dataclass(frozen=True)
class HubCheckpoint(HubModel):
    """The cache is read directly, because the hub client is slow to import."""

    def list_snapshots(self) -> list[Path]:
        """Return the directories of all completely downloaded revisions, starting with that of `revision`."""
        directories = sorted((self._cache_directory / "snapshots").glob("*"), key=self._snapshot_directory.__ne__)
        return [directory for directory in directories if Checkpoint(directory).is_complete()]

    def is_downloaded(self) -> bool:
        require_onnxruntime()
        return Checkpoint(self._snapshot_directory).is_complete()

    def download(self, progress: Progress = NULL_PROGRESS) -> Path:
        """Return the snapshot directory. The weights are downloaded last, and only for a supported model."""
        if self.is_downloaded():
            return self._snapshot_directory
        filenames = self._select_files(self._fetch_metadata())
        initial_progress = progress.create_subrange(0, 0)
        self._check_config(initial_progress)
        for filename in filenames[:-1]:
            self._download_file(filename, initial_progress)
        return self._download_file(WEIGHTS_FILE, progress).parent

    def fetch_details(self) -> Self:
        if self.megabytes:
            return self
        metadata = self._fetch_metadata()
        filenames = self._select_files(metadata)
        self._check_config(NULL_PROGRESS)
        byte_count = sum(file.size or 0 for file in metadata.siblings if file.rfilename in filenames)
        model_license = metadata.card_data and metadata.card_data.license
        return replace(self, megabytes=ceil(byte_count / 1e6), license=model_license)

    def _fetch_metadata(self) -> Any:
        with self._translate_errors():
            return import_hub().model_info(
                self.repository, revision=self.revision, files_metadata=True, token=False, timeout=_TIMEOUT_SECONDS
            )

    def _select_files(self, metadata: Any) -> list[str]:
        """Return the required files among those that `metadata` lists, ending with the weights."""
        available = {file.rfilename for file in metadata.siblings}
        if not has_required_files(available.__contains__):
            raise SoftmarginError(f"The model {self.repository} is not supported: it must contain {REQUIRED_FILES}.")
        tokenizer_files = [TOKENIZER_FILE] if TOKENIZER_FILE in available else [TOKENIZER_CONFIG_FILE, VOCABULARY_FILE]
        return [name for name in (POOLING_FILE, *tokenizer_files, WEIGHTS_FILE) if name in available]

    def _check_config(self, progress: Progress) -> None:
        """Download the configuration, and raise `SoftmarginError` if the architecture is not supported."""
        parse_config(self._download_file(CONFIG_FILE, progress).read_bytes(), self.repository)

    @property
    def _cache_directory(self) -> Path:
        return Path(import_hub().constants.HF_HUB_CACHE) / f"models--{self.repository.replace('/', '--')}"

    @property
    def _snapshot_directory(self) -> Path:
        reference_path = self._cache_directory / "refs" / self.revision
        commit = reference_path.read_text("utf-8") if reference_path.is_file() else self.revision
        return self._cache_directory / "snapshots" / commit
