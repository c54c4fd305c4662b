"""Measure suggestions with a simulated annotator, who enters the gold labels of the public corpora."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from itertools import batched, cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from softmargin.engine import formats
from softmargin.engine.active_learning.label_issues import find_label_issues
from softmargin.engine.active_learning.query_strategy import (
    NGRAM_FEATURES,
    select_by_uncertainty,
    select_representatives,
)
from softmargin.engine.active_learning.scheduler import SuggestionScheduler
from softmargin.engine.active_learning.suggester import LayerSuggester
from softmargin.engine.active_learning.suggestions import QueryStrategy, format_label
from softmargin.engine.domain import STARTER_LABELS, Category, Document, Label, Layer, Scale, Score, Split, Status
from softmargin.engine.domain.languages import ENGLISH
from softmargin.engine.metrics.scores import compute_metric
from softmargin.engine.models.recipe import Metric
from softmargin.engine.project import Project, import_into
from softmargin.engine.services.suggestions import SuggestionRequest
from softmargin.engine.utils.worker_process import WorkerProcess

from ..context import BenchmarkContext
from .key_presses import count_key_presses

CORPUS_FILES = {
    Layer.ENTITIES: "wikigold.jsonl",
    Layer.CLAUSES: "spot-yelp.jsonl",
    Layer.RELATIONS: "gum-discourse.jsonl",
    Layer.SCORE: "hotel-reviews.csv",
    Layer.CATEGORIES: "reuters.jsonl",
}
BATCH_SIZES = {
    Layer.ENTITIES: 6000,
    Layer.CLAUSES: 8000,
    Layer.RELATIONS: 20_000,
    Layer.SCORE: 50,
    Layer.CATEGORIES: 50,
}
"""The amount annotated between two retrainings: texts for document-level layers, otherwise characters."""
BATCH_COUNT, SEED_COUNT = 4, 5
LABELED_COUNT, TEXT_COUNT = 1000, 2000
POLARITY_SCORES = {"negative": (1.0, 2.0), "neutral": (3.0,), "positive": (4.0, 5.0)}
CLAUSES_PER_PASSAGE = 8
FEW_SHOT_CORPUS_FILE = "few-shot/banking77.jsonl"
FEW_SHOT_POOL_SIZE, FEW_SHOT_BATCH_SIZE = 2500, 6
"""The numbers of unlabeled texts that the suggestion service ranks, and that it selects at once."""


def measure_latency(context: BenchmarkContext) -> None:
    for layer in CORPUS_FILES:
        seconds = _measure_max_latency(context, layer)
        context.report_measurement(f"seconds to new suggestions of {layer}", seconds, maximum=2)


def measure_key_presses(context: BenchmarkContext) -> None:
    for layer in CORPUS_FILES:
        manual_count, assisted_count = _compute_mean_key_presses(context, layer)
        details = {"without suggestions": manual_count, "% saved": 100 * (1 - assisted_count / manual_count)}
        maximum = math.nextafter(manual_count, 0)  # equal counts miss the target
        context.report_measurement(f"key presses per text, {layer}", assisted_count, details, maximum=maximum)


def compare_query_strategies(context: BenchmarkContext) -> None:
    """Require each layer's default strategy to match or outperform random sampling; else report uncertainty's."""
    for layer in CORPUS_FILES:
        is_default = QueryStrategy.get_default(layer).ranks_documents
        strategy = QueryStrategy.get_default(layer) if is_default else QueryStrategy.UNCERTAINTY
        metric, score, random_score = _evaluate_query_strategy(context, layer, strategy)
        target = {"maximum" if metric.is_error else "minimum": random_score} if is_default else {}
        title = f"{metric} with {strategy.name.lower()} sampling, {layer}"
        context.report_measurement(title, score, {"random sampling": random_score}, **target)


def compare_few_shot_order(context: BenchmarkContext, label_count: int = 308, seed_count: int = 3) -> None:
    """Require the default strategy for categories to exceed random sampling's accuracy by 8 points with `best`."""
    seeds = range(context.seed, context.seed + seed_count)
    accuracy, random_accuracy = (
        fmean(_evaluate_few_shot_order(context, strategy, label_count, seed) for seed in seeds)
        for strategy in (QueryStrategy.get_default(Layer.CATEGORIES), QueryStrategy.RANDOM)
    )
    title = f"{Path(FEW_SHOT_CORPUS_FILE).stem} accuracy with the default order, {label_count} labels"
    context.report_measurement(title, accuracy, {"random sampling": random_accuracy}, minimum=random_accuracy + 8)


def measure_label_issue_detection(context: BenchmarkContext) -> None:
    for layer in (Layer.CATEGORIES, Layer.SCORE):
        detected_count = _count_detected_flips(context, layer)
        context.report_measurement(f"flipped labels in the top 50 label issues, {layer}", detected_count, minimum=25)


@cache
def _read_corpus(path: Path) -> list[Document]:
    documents = list(formats.read(path))
    if not documents[0].relations:
        return documents
    return [passage for document in documents for passage in _split_into_passages(document)]


def _split_into_passages(document: Document) -> list[Document]:
    """Split `document` into passages of `CLAUSES_PER_PASSAGE` clauses, about the length of a review."""
    passages = []
    for index, clauses in enumerate(batched(document.clauses, CLAUSES_PER_PASSAGE, strict=False)):
        start, end = clauses[0].start, clauses[-1].end
        shifted = {
            clause.offsets: replace(clause, start=clause.start - start, end=clause.end - start) for clause in clauses
        }
        relations = (
            replace(relation, source=shifted[relation.source].offsets, target=shifted[relation.target].offsets)
            for relation in document.relations
            if relation.source in shifted and relation.target in shifted
        )
        passage_id = f"{document.id}/{index * CLAUSES_PER_PASSAGE}"
        passage = Document(document.text[start:end], passage_id, document.split, document.id)
        passage = passage.with_annotations(Layer.CLAUSES, shifted.values()).with_annotations(Layer.RELATIONS, relations)
        passages.append(passage.with_status(Layer.RELATIONS, Status.FINISHED))
    return passages


def _load_splits(context: BenchmarkContext, file_name: str, seed: int) -> tuple[list[Document], list[Document]]:
    """Return the shuffled annotation pool and the held-out texts: the test split, or else a subset of the pool."""
    documents = _read_corpus(context.corpora_directory / file_name)
    pool = [document for document in documents if document.split in (None, Split.TRAIN)]
    test = [document for document in documents if document.split is Split.TEST]
    for split in (pool, test):
        Random(seed).shuffle(split)
    size = min(len(pool) // 3, 600)
    return (pool[size:], pool[:size]) if context.use_validation or not test else (pool, test[:600])


def _remove_labels(document: Document) -> Document:
    """Return `document` without annotations, except for its clause boundaries."""
    unlabeled = replace(document, annotation_sets=())
    clauses = [replace(clause, label=None) for clause in document.clauses]
    return unlabeled.with_annotations(Layer.CLAUSES, clauses) if clauses else unlabeled


def _take_batches(documents: Sequence[Document], layer: Layer, batch_count: int = 1) -> list[Document]:
    is_document_level = layer in (Layer.SCORE, Layer.CATEGORIES)
    cumulative_sizes = np.cumsum([1 if is_document_level else len(document.text) for document in documents])
    return list(documents[: int(np.searchsorted(cumulative_sizes, BATCH_SIZES[layer] * batch_count)) + 1])


def _evaluate_query_strategy(
    context: BenchmarkContext, layer: Layer, evaluated_strategy: QueryStrategy
) -> tuple[Metric, float, float]:
    """Return the metric and its means over all batches for `evaluated_strategy` and for random sampling."""
    scores: dict[QueryStrategy, list[float]] = {evaluated_strategy: [], QueryStrategy.RANDOM: []}
    for seed in range(context.seed, context.seed + SEED_COUNT):
        pool, held_out = _load_splits(context, CORPUS_FILES[layer], seed)
        initial_batch = _take_batches(pool, layer)
        for strategy, strategy_scores in scores.items():
            suggester, labeled, rng = LayerSuggester(layer), initial_batch, Random(seed)
            suggester.update(initial_batch, STARTER_LABELS, Scale())
            for _ in range(BATCH_COUNT):
                labeled_ids = {document.id for document in labeled}
                candidates = [document for document in pool if document.id not in labeled_ids]
                candidates = rng.sample(candidates, min(len(candidates), 800))
                if strategy.ranks_documents and (model := suggester.model):
                    candidates_by_id = {document.id: document for document in candidates}
                    unlabeled = list(map(_remove_labels, candidates))
                    if strategy is QueryStrategy.UNCERTAINTY:
                        ranking = select_by_uncertainty(model, unlabeled, 200, rng)
                    else:
                        ranking = select_representatives(unlabeled, labeled, 200, NGRAM_FEATURES, ENGLISH, model)
                    candidates = [candidates_by_id[document.id] for document in ranking]
                labeled = _take_batches(candidates, layer) + labeled
                suggester.update(labeled, STARTER_LABELS, Scale())
                assert suggester.model and suggester.validation_score
                metric, predictions = suggester.model.primary_metric[0], suggester.model.predict_labeled(held_out)
                strategy_scores.append(compute_metric(metric, predictions.gold, predictions.predicted))
    return metric, fmean(scores[evaluated_strategy]), fmean(scores[QueryStrategy.RANDOM])


def _evaluate_few_shot_order(context: BenchmarkContext, strategy: QueryStrategy, label_count: int, seed: int) -> float:
    """Return the top suggestion's held-out accuracy in percent, after `strategy` has selected `label_count` texts."""
    layer, rng = Layer.CATEGORIES, Random(seed)
    pool, held_out = _load_splits(context, FEW_SHOT_CORPUS_FILE, seed)
    labels = [Label(layer, name) for name in sorted(set(map(_get_category, pool)))]
    remaining_by_id = {document.id: document for document in pool[:FEW_SHOT_POOL_SIZE]}
    scheduler = SuggestionScheduler(layer, None, ENGLISH)
    labeled: list[Document] = []
    while True:
        unlabeled = list(map(_remove_labels, remaining_by_id.values()))
        scheduler.set_corpus(labeled, unlabeled)
        while scheduler.prefetcher.has_backlog:
            scheduler.encode_backlog()
        scheduler.update(labels, Scale(), None)
        if not scheduler.suggester.uses_pretrained:
            raise RuntimeError(f"The preset best is unavailable: {scheduler.prefetcher.error_message}")
        if len(labeled) == label_count:
            break
        random_sample = rng.sample(unlabeled, min(FEW_SHOT_BATCH_SIZE, label_count - len(labeled)))
        batch = scheduler.select_documents(strategy, random_sample, frozenset(), rng)
        labeled = [remaining_by_id.pop(document.id) for document in batch] + labeled
    suggestions = scheduler.suggester.suggest(list(map(_remove_labels, held_out)))
    return 100 * fmean(
        any(format_label(top.annotation) == _get_category(document) for top in suggestions[document.id][:1])
        for document in held_out
    )


def _get_category(document: Document) -> str:
    [category] = document.get_annotation_set(Layer.CATEGORIES).annotations
    return format_label(category)


def _compute_mean_key_presses(context: BenchmarkContext, layer: Layer) -> tuple[float, float]:
    """Return the key presses per held-out text without and with suggestions, after training on five batches."""
    pool, held_out = _load_splits(context, CORPUS_FILES[layer], context.seed)
    suggester, labeled = LayerSuggester(layer), _take_batches(pool, layer, 5)
    suggester.update(labeled, STARTER_LABELS, Scale())
    suggestions = suggester.suggest(list(map(_remove_labels, held_out)))
    label_counts = Counter(
        format_label(annotation)
        for document in labeled
        for annotation in document.get_annotation_set(layer).annotations
    )
    shortcut_labels = {name for name, _ in label_counts.most_common(10)}
    return (
        fmean(count_key_presses(document, layer, [], shortcut_labels) for document in held_out),
        fmean(count_key_presses(document, layer, suggestions[document.id], shortcut_labels) for document in held_out),
    )


def _measure_max_latency(context: BenchmarkContext, layer: Layer) -> float:
    """Return the longest time from finishing a text to the retrained model's suggestions.

    The corpus is repeated to `TEXT_COUNT` texts if it is smaller. If the models of `best` are downloaded, the
    backlog is encoded before the measurement, as the window does when it is idle.
    """
    pool, _ = _load_splits(BenchmarkContext(context.corpora_directory), CORPUS_FILES[layer], seed=0)
    documents = [
        replace(document, id=str(index), text=f"{document.text} {index}", split=Split.TRAIN, group=None)
        for index, document in enumerate(islice(cycle(pool), TEXT_COUNT))
    ]
    corpus_path = context.temporary_directory / "texts.jsonl"
    project_path = context.temporary_directory / f"{layer}.softmargin"
    formats.write_documents([*documents[:LABELED_COUNT], *map(_remove_labels, documents[LABELED_COUNT:])], corpus_path)
    import_into(project_path, corpus_path)
    with Project.open(project_path) as project, closing(WorkerProcess()) as worker:
        request = SuggestionRequest(layer, strategy=QueryStrategy.UNCERTAINTY)
        response, latencies = project.assistant.get_suggestions(request, worker=worker), []
        while response.has_backlog:
            backlog_request = replace(request, retrain=False, encode_backlog=True)
            response = project.assistant.get_suggestions(backlog_request, worker=worker)
        for _ in range(3):
            start_time = time.perf_counter()
            _finish_document(project, documents[int(response.upcoming_ids[0])], layer)
            response = project.assistant.get_suggestions(request, worker=worker)
            latencies.append(time.perf_counter() - start_time)
    return max(latencies)


def _finish_document(project: Project, gold_document: Document, layer: Layer) -> None:
    if layer is not Layer.SCORE:
        existing_names = {label.name for label in project.labels.of(layer)}
        for name in set(map(format_label, gold_document.get_annotation_set(layer).annotations)) - existing_names:
            project.labels.add(layer, name)
    project.documents.edit("Finish", gold_document.id, lambda _: gold_document)


def _count_detected_flips(context: BenchmarkContext, layer: Layer) -> int:
    """Change the polarity of 5% of the reviews, and return how many of them are in the top 50 issues of `layer`."""
    split = Split.VALIDATION if context.use_validation else Split.TRAIN
    corpus = _read_corpus(context.corpora_directory / CORPUS_FILES[Layer.SCORE])
    reviews = [replace(review, split=None) for review in corpus if review.split is split]
    rng = Random(context.seed)
    flipped_ids = {review.id for review in rng.sample(reviews, len(reviews) // 20)}

    def add_noisy_label(review: Document) -> Document:
        polarity = Scale().get_polarity(review.score or 0)
        if review.id in flipped_ids:
            polarity = rng.choice([name for name in POLARITY_SCORES if name != polarity])
            review = review.with_annotations(Layer.SCORE, [Score(rng.choice(POLARITY_SCORES[polarity]))])
        review = review.with_annotations(Layer.CATEGORIES, [Category(polarity)])
        return review.with_status(Layer.CATEGORIES, Status.FINISHED)

    issues = find_label_issues(list(map(add_noisy_label, reviews)), (), Scale(), layer)
    return sum(issue.document in flipped_ids for issue in issues[:50])
