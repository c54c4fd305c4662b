"""The expected duration of jobs that run pretrained models, extrapolated from a random sample of their texts."""

import heapq
import random
from collections.abc import Callable, Iterable
from time import perf_counter

from ..domain import Document, Progress
from ..models.recipe import Recipe
from .prediction import PredictionJob
from .stores import ProjectStores

_MIN_CHARACTER_COUNT = 50_000  # A smaller job is not measured.
_MIN_REPORTED_SECONDS = 30
_MEASUREMENT_SECONDS = 2
_MAX_SAMPLE_SIZE = 512
_FIRST_BATCH_SIZE = 8
_STAGE = "Estimating the time"


def estimate_prediction_seconds(job: PredictionJob, progress: Progress) -> float | None:
    """Return the expected duration of `job`, or None if it is short or its model runs no pretrained model."""
    if not job.model.pipeline.required_assets:
        return None
    with job.open_inputs(progress.with_stage(_STAGE)) as (model, documents):
        return estimate_seconds(model.predict, documents)


def estimate_training_seconds(project: ProjectStores, recipe: Recipe, progress: Progress) -> float | None:
    """Return the expected time for which training runs the pretrained models of `recipe`, or None if it is short."""
    from ..models.presets import apply_preset_defaults
    from ..training.pretrained_features import create_encoding_function

    recipe = project.resolve_language(recipe)
    if not apply_preset_defaults(recipe).uses_encoder:
        return None
    progress(_STAGE, 0)
    documents, labels, scale = project.load_training_data(recipe, with_analysis=False)
    encode_documents = create_encoding_function(labels, scale, apply_preset_defaults(recipe), progress)
    return estimate_seconds(encode_documents, documents)


def estimate_seconds(process: Callable[[list[Document]], object], documents: Iterable[Document]) -> float | None:
    """Return the expected duration of `process` for all `documents`, or None if it is short.

    Cached texts count in proportion, as they occur in the sample. The sample is unseeded, because measuring caches it.
    """
    document_count = character_count = 0

    def draw_sort_key(document: Document) -> float:
        nonlocal document_count, character_count
        document_count += 1
        character_count += len(document.text)
        return random.random()

    sample = heapq.nsmallest(_MAX_SAMPLE_SIZE, documents, draw_sort_key)
    if character_count < _MIN_CHARACTER_COUNT or len(sample) < 2:
        return None
    process([sample.pop()])  # Loads the models.
    start_time, elapsed_seconds, measured_count = perf_counter(), 0.0, 0
    while measured_count < len(sample) and elapsed_seconds < _MEASUREMENT_SECONDS:
        batch = sample[measured_count : max(2 * measured_count, _FIRST_BATCH_SIZE)]
        process(batch)
        elapsed_seconds, measured_count = perf_counter() - start_time, measured_count + len(batch)
    seconds = elapsed_seconds / measured_count * (document_count - measured_count - 1)
    return seconds if seconds >= _MIN_REPORTED_SECONDS else None


def format_expected_time(seconds: float) -> str:
    """Return a sentence with `seconds`, rounded to a suitable unit."""
    if seconds < 90:
        duration = f"{round(seconds, -1):.0f} seconds"
    else:
        duration = f"{seconds / 60:.0f} minutes" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"
    return f"The pretrained model needs about {duration} for these texts on this computer."
