"""Evaluate the pretrained analyzers on the test splits."""

from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from softmargin.engine.analysis import Analysis
from softmargin.engine.analysis.segmentation import decode_phrases
from softmargin.engine.utils.ragged import SymbolSequences, factorize
from softmargin.scripts.corpora import analyze_pretokenized, analyze_with_gold_clauses, read_gum, read_records
from softmargin.scripts.treebank import read_paragraphs

from ..context import BenchmarkContext
from .baseline_comparison import compute_set_f1


def measure_analyzers(context: BenchmarkContext) -> None:
    for name, evaluate_analyzer, minimum in (
        ("tags", _evaluate_tags, 94),
        ("noun phrases", _evaluate_noun_phrases, 83),
        ("clause boundaries", _evaluate_clause_boundaries, 83),
        ("relations", _evaluate_relations, 72),
        ("sentiment", _evaluate_sentiment, 57),
    ):
        context.report_measurement(name, evaluate_analyzer(context.corpora_directory), minimum=minimum)


def _decode_symbols(symbols: SymbolSequences) -> np.ndarray:
    return np.asarray(np.take(symbols.names, symbols.ids))


def _evaluate_tags(corpora_directory: Path) -> float:
    """Return the tagging accuracy on the treebank's gold tokens and sentences."""
    paragraphs = read_paragraphs(corpora_directory / "ewt-test.conllu")
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    analysis = analyze_pretokenized([word.form for word in sentence] for sentence in sentences)
    gold_tags = [word.xpos for sentence in sentences for word in sentence]
    return 100 * float(np.mean(_decode_symbols(analysis.tags) == gold_tags))


def _evaluate_noun_phrases(corpora_directory: Path) -> float:
    """Return the exact-span F1 on gold tokens with predicted tags."""
    blocks = (corpora_directory / "conll2000-test.txt").read_text().strip().split("\n\n")
    sentences = [[line.split() for line in block.splitlines()] for block in blocks]
    analysis = analyze_pretokenized([word for word, _, _ in sentence] for sentence in sentences)
    bio_tags = SymbolSequences(*factorize(tag for sentence in sentences for _, _, tag in sentence), analysis.indptr)

    span_sets = []
    for phrases, phrase_types in ((analysis.phrases, analysis.phrase_types), decode_phrases(bio_tags)):
        is_noun_phrase = _decode_symbols(phrase_types) == "NP"
        span_sets.append(set(zip(phrases.starts[is_noun_phrase], phrases.ends[is_noun_phrase], strict=True)))
    return compute_set_f1(*span_sets)


def _evaluate_clause_boundaries(corpora_directory: Path) -> float:
    """Return the F1 of clause start offsets in raw text, excluding the first clause of each text."""
    gold_analysis = read_gum(corpora_directory, {"test"}).analysis
    predicted, gold = (
        {(text_index, span.start) for text_index, spans in enumerate(analysis.clause_spans()) for span in spans[1:]}
        for analysis in (Analysis(gold_analysis.texts), gold_analysis)
    )
    return compute_set_f1(predicted, gold)


def _evaluate_relations(corpora_directory: Path) -> float:
    """Return the accuracy on related adjacent clauses. The input is in text order, without the direction."""
    analysis, gold_labels = read_gum(corpora_directory, {"test"})
    pairs = zip(_decode_symbols(analysis.relations), gold_labels, strict=True)
    return 100 * float(np.mean([predicted == gold for predicted, gold in pairs if gold]))


def _evaluate_sentiment(corpora_directory: Path) -> float:
    """Return the macro-F1 on gold clauses."""
    records = read_records(corpora_directory / "spot-yelp.jsonl")
    gold = [clause["label"] for record in records for clause in record["clauses"]]
    predicted = _decode_symbols(analyze_with_gold_clauses(records).polarities)
    return 100 * float(f1_score(gold, predicted, average="macro"))
