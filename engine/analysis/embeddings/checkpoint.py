"""A BERT-family model as its publisher stores it: configuration, tokenizer and safetensors weights."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from ...domain import SoftmarginError

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
TOKENIZER_FILE, VOCABULARY_FILE, TOKENIZER_CONFIG_FILE = "tokenizer.json", "vocab.txt", "tokenizer_config.json"
POOLING_FILE = "1_Pooling/config.json"
REQUIRED_FILES = f"{CONFIG_FILE}, {WEIGHTS_FILE} and either {TOKENIZER_FILE} or {VOCABULARY_FILE}"

_MODEL_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")
_CHECKSUM_BLOCK_COUNT, _CHECKSUM_BLOCK_SIZE = 256, 4096

_DISTILBERT_CONFIG_KEYS = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}
_WEIGHT_NAME_REPLACEMENTS = {
    r"^(bert|distilbert|roberta)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^transformer\.": "encoder.",
    r"\.q_lin\.": ".self.query.",
    r"\.k_lin\.": ".self.key.",
    r"\.v_lin\.": ".self.value.",
    r"\.out_lin\.": ".output.dense.",
    r"\.sa_layer_norm\.": ".attention.output.LayerNorm.",
    r"\.ffn\.lin1\.": ".intermediate.dense.",
    r"\.ffn\.lin2\.": ".output.dense.",
    r"\.output_layer_norm\.": ".output.LayerNorm.",
    r"^(pre_classifier|classifier\.dense)\.": "pooler.dense.",
    r"^classifier\.out_proj\.": "classifier.",
}
"""Patterns that convert the weight names of every supported architecture to those of BERT."""


class TransformerConfig(msgspec.Struct, frozen=True):
    """The keys of `config.json` that determine the graph."""

    model_type: str
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"
    layer_norm_eps: float = 1e-12
    architectures: tuple[str, ...] = ()
    id2label: dict[int, str] = {}

    @property
    def first_position(self) -> int:
        """The row of the position embeddings for the first subword. RoBERTa reserves two rows for padding."""
        return 0 if self.model_type in ("bert", "distilbert") else 2

    @property
    def classifies_texts(self) -> bool:
        return any(name.endswith("ForSequenceClassification") for name in self.architectures)

    @property
    def classifies_tokens(self) -> bool:
        return any(name.endswith("ForTokenClassification") for name in self.architectures)

    @property
    def class_names(self) -> list[str]:
        """The outputs of the classification head, or an empty list if the model has none."""
        has_head = self.classifies_texts or self.classifies_tokens
        return [name for _, name in sorted(self.id2label.items())] if has_head else []


def parse_config(content: bytes, source: str) -> TransformerConfig:
    """Parse the `content` of a `config.json`, and refuse an unsupported architecture with an error naming `source`."""
    try:
        values = msgspec.json.decode(content, type=dict[str, object])
        if (model_type := values.get("model_type")) not in _MODEL_TYPES:
            raise ValueError(f"model_type must be one of {', '.join(_MODEL_TYPES)}, got {model_type!r}")
        values = {_DISTILBERT_CONFIG_KEYS.get(key, key): value for key, value in values.items() if value is not None}
        config = msgspec.convert(values, TransformerConfig, str_keys=True)
        if (config.hidden_act, config.position_embedding_type) != ("gelu", "absolute"):
            raise ValueError(
                "hidden_act must be 'gelu' and position_embedding_type 'absolute', "
                f"got {config.hidden_act!r} and {config.position_embedding_type!r}"
            )
    except ValueError as error:
        raise SoftmarginError(f"The model {source} is not supported: {error}. Choose a BERT-family model.") from None
    return config


def has_required_files(exists: Callable[[str], bool]) -> bool:
    """Return whether the predicate `exists` is true for `REQUIRED_FILES`."""
    return exists(CONFIG_FILE) and exists(WEIGHTS_FILE) and (exists(TOKENIZER_FILE) or exists(VOCABULARY_FILE))


@dataclass(frozen=True)
class Checkpoint:
    directory: Path

    def is_complete(self) -> bool:
        return has_required_files(lambda filename: (self.directory / filename).is_file())

    def validate(self) -> None:
        if not self.is_complete():
            raise SoftmarginError(
                f"“{self.directory}” contains no model; name a hub id of the form owner/model, or a directory with "
                f"{REQUIRED_FILES}."
            )

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Convert the errors of tokenizers, safetensors and onnxruntime, which have no common base class."""
        try:
            yield
        except SoftmarginError:
            raise
        except Exception as error:
            raise SoftmarginError(
                f"The model in “{self.directory}” is damaged or not supported ({type(error).__name__}: {error}); "
                "delete it and download it again, or choose another."
            ) from error

    @cached_property
    def config(self) -> TransformerConfig:
        return parse_config((self.directory / CONFIG_FILE).read_bytes(), str(self.directory))

    @cached_property
    def checksum(self) -> str:
        """A hash of the configuration and of evenly spaced blocks of the weights, which is quick for large files."""
        digest, path = hashlib.sha256(msgspec.json.encode(self.config)), self.directory / WEIGHTS_FILE
        with path.open("rb") as file:
            for offset in np.linspace(0, path.stat().st_size, _CHECKSUM_BLOCK_COUNT, endpoint=False, dtype=np.int64):
                file.seek(int(offset))
                digest.update(file.read(_CHECKSUM_BLOCK_SIZE))
        if self.pools_first_subword:
            digest.update(POOLING_FILE.encode())
        return digest.hexdigest()

    @cached_property
    def pools_first_subword(self) -> bool:
        """Whether a text's vector is that of its first subword ([CLS]) instead of the mean over its subwords."""
        return bool(self._read_json(POOLING_FILE).get("pooling_mode_cls_token"))

    def load_weights(self) -> dict[str, np.ndarray]:
        """Return the weights as float32 arrays under BERT's names."""
        import ml_dtypes  # noqa: F401  (registers bfloat16 with numpy)
        from safetensors.numpy import load_file

        weights = {}
        for name, values in load_file(self.directory / WEIGHTS_FILE).items():
            for pattern, replacement in _WEIGHT_NAME_REPLACEMENTS.items():
                name = re.sub(pattern, replacement, name)
            weights[name] = values.astype(np.float32, copy=False)
        return weights

    def load_tokenizer(self) -> CompiledTokenizer:
        """Load `tokenizer.json`, or else build BERT's WordPiece tokenizer from `vocab.txt`."""
        from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

        if (path := self.directory / TOKENIZER_FILE).is_file():
            tokenizer = Tokenizer.from_file(str(path))
            tokenizer.padding = tokenizer.truncation = None
            return tokenizer.compile()
        subwords = (self.directory / VOCABULARY_FILE).read_text("utf-8").removesuffix("\n").split("\n")
        vocabulary = {subword: index for index, subword in enumerate(subwords)}
        tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
        lowercase = bool(self._read_json(TOKENIZER_CONFIG_FILE).get("do_lower_case", True))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.TemplateProcessing(
            [{"ids": [vocabulary["[CLS]"]]}, {"seq": "A"}, {"ids": [vocabulary["[SEP]"]]}]
        )
        return tokenizer.compile()

    def _read_json(self, name: str) -> dict[str, object]:
        """Return the content of the optional file `name`."""
        path = self.directory / name
        return msgspec.json.decode(path.read_bytes(), type=dict[str, object]) if path.is_file() else {}
