"""Download a pretrained model, or register a directory with one, for models that were trained on another machine."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..domain import Progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="NAME_OR_FOLDER", help="a Hugging Face id, a model directory, english or multilingual"
    )


def run_command(arguments: Namespace, progress: Progress) -> None:
    from ..analysis.embeddings.checkpoint import Checkpoint
    from ..analysis.embeddings.model_hub import ENCODERS, has_onnx_encoder
    from ..analysis.embeddings.onnx_encoder import load_encoder
    from ..analysis.embeddings.pretrained_models import load_transformer

    source = arguments.source
    directory = Path(source).expanduser()
    if source in ENCODERS:
        load_encoder(source, progress=progress)
    else:
        # A copy of a repository may contain both formats, which have different checksums.
        if has_onnx_file := has_onnx_encoder(directory):
            load_encoder(directory=source)
        if not has_onnx_file or Checkpoint(directory).is_complete():
            load_transformer(source, progress).encode_texts([""])  # Builds the graph, which validates the weights.
    print(f"The encoder “{source}” is ready.", file=sys.stderr)
