"""Fit the pretrained analyzers: python -m scripts.fit_analysers CORPORA LEXICONS

resources/README.md names the files that the two directories must contain. No test split is used.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from softmargin.engine.analysis import Analysis, AnalysisComponents
from softmargin.engine.analysis.components import PRETRAINED_DIRECTORY
from softmargin.engine.analysis.relations import ClausePairs
from softmargin.engine.analysis.sentiment import SentimentModel
from softmargin.engine.analysis.window_classifier import WindowModel
from softmargin.engine.analysis.window_features import WindowVocabulary
from softmargin.engine.domain import Span
from softmargin.engine.serialization.archive import write_archive
from softmargin.engine.training.analyzers.clause_models import RELATION_TEMPLATES, fit_sentiment
from softmargin.engine.training.analyzers.window_svm import MIN_WEIGHT, build_pooled_matrix, fit_window_model
from softmargin.engine.utils.atomic_write import atomic_write
from softmargin.engine.utils.ragged import Segments

from .corpora import analyze_pretokenized, get_coarse_label, read_cebab, read_gum, read_review_clauses
from .lexicon_tables import read_opinion_lexicon, read_sense_lexicon
from .treebank import compute_chunk_tags, read_paragraphs

TAG_TEMPLATES = [
    *("spelling@0", "word@0", "shape@0", "dictionary_entry@0"),
    *(f"first_{size}@0" for size in (1, 2, 3, 4)),
    *(f"last_{size}@0" for size in (1, 2, 3, 4, 5)),
    *(
        f"{attribute}@{offset}"
        for attribute in ("word", "last_2", "last_3", "shape", "dictionary_entry")
        for offset in (-1, 1)
    ),
    *("word@-2", "word@2", "last_2@2"),
    *("word@-1 word@0", "word@0 word@1", "shape@-1 shape@0 shape@1", "dictionary_entry@0 shape@0 opening@0"),
]
_TAG_NGRAM_TEMPLATES = ["tag@-2 tag@-1 tag@0", "tag@-1 tag@0 tag@1", "tag@0 tag@1 tag@2", "tag@-1 tag@0", "tag@0 tag@1"]
_CONTEXT_WORD_TEMPLATES = ["word@-1", "word@0", "word@1", "shape@0", "word@-1 tag@0", "word@0 tag@1"]
PHRASE_TEMPLATES = [*_TAG_NGRAM_TEMPLATES, *_CONTEXT_WORD_TEMPLATES]
CLAUSE_TEMPLATES = [
    *PHRASE_TEMPLATES,
    *("word@-2", "word@2", "shape@-1", "tag@0", "tag@-1 word@0", "word@-1 word@0", "word@0 word@1"),
    *("place@0", "place@0 shape@-1 shape@0", "last_verb@0 tag@0", "word@0 steps_to_verb@0"),
    *("last_stop@0 tag@0 next_stop@0", "last_stop@0 word@0 next_stop@0", "last_stop@0 tag@-1 tag@0 next_stop@0"),
    *("steps_from_verb@0 tag@0 steps_to_verb@0", "steps_from_verb@0 tag@-1 steps_to_verb@0"),
]
VALENCE_TEMPLATES = [
    *("word@0", "word@-1 word@0", "word@-1 opinion@0"),
    *(f"{attribute}@0 negation@0" for attribute in ("word", "first_5", "opinion", "valence")),
]


def fit_clause_boundaries(gum: Analysis) -> WindowModel:
    labels = np.full(len(gum.tokens), "inside")
    labels[gum.clauses.starts] = "opens"
    model = fit_window_model(gum, CLAUSE_TEMPLATES, labels.tolist(), cost=0.06, min_weight=0.003)
    return replace(model, bias=model.bias + np.array([0, 0.1], np.float32))  # balances precision and recall


def fit_relation_types(gum: Analysis, relations: list[str | None]) -> WindowModel:
    """Fit one class per subtype and direction, whose features differ, and add the coarse type's weights to each."""
    fit_model = partial(fit_window_model, ClausePairs(gum), RELATION_TEMPLATES, min_count=1, min_weight=0)
    fine_model, coarse_model = (
        fit_model(relations, cost=0.03),
        fit_model([name and get_coarse_label(name) for name in relations], cost=0.02),
    )
    names = list(map(get_coarse_label, fine_model.classes))
    coarse_indices = list(map(coarse_model.classes.index, names))
    weights = (fine_model.weights + coarse_model.weights[:, coarse_indices])[:-1]
    return WindowModel.from_dense_weights(
        fine_model.vocabulary, names, weights, fine_model.bias + coarse_model.bias[coarse_indices], 2 * MIN_WEIGHT
    )


def fit_valence(texts: list[str], ratings: np.ndarray, neutral_corpus: Analysis) -> WindowModel:
    """Fit token valences that sum to `ratings` over `texts`, and to zero over each sentence of `neutral_corpus`."""
    reviews = Analysis(texts, neutral_corpus.components)
    vocabulary = WindowVocabulary.fit(
        reviews, VALENCE_TEMPLATES, np.arange(len(reviews.tokens)), min_count=2, hash_singletons=False
    )
    review_segments = Segments.from_start_mask(np.zeros(len(reviews.tokens), bool), reviews.indptr)
    matrix = sparse.vstack(
        [
            build_pooled_matrix(vocabulary, reviews, review_segments),
            build_pooled_matrix(vocabulary, neutral_corpus, neutral_corpus.sentences),
        ]
    )
    neutral_ratings = np.zeros(len(neutral_corpus.sentences))
    ridge = Ridge(10, fit_intercept=False)
    ridge.fit(matrix, np.append(ratings, neutral_ratings), np.append(np.ones(len(ratings)), neutral_ratings + 0.5))
    return WindowModel.from_dense_weights(
        vocabulary, ["valence"], 2 * ridge.coef_[:, None], np.zeros(1), min_weight=0.01
    )


def fit_clause_sentiment(reviews: list[list[tuple[str, str]]], components: AnalysisComponents) -> SentimentModel:
    """Fit on `reviews` and on shuffled clauses: most reviews have one polarity, which would overweight context."""
    clauses = [clause for review in reviews for clause in review]
    shuffled_clauses = random.Random(0).sample(clauses, len(clauses))
    reviews = reviews + [shuffled_clauses[index :: len(reviews)] for index in range(len(reviews))]
    clause_offsets = [accumulate((len(text) + 1 for text, _ in review), initial=0) for review in reviews]
    spans = [[Span(start, end - 1) for start, end in pairwise(offsets)] for offsets in clause_offsets]
    analysis = Analysis([" ".join(text for text, _ in review) for review in reviews], components, spans)
    polarities = [polarity for review in reviews for _, polarity in review]
    return fit_sentiment(analysis, polarities, hash_singletons=False)


def fit_components(
    corpora_directory: Path, lexicon_directory: Path, components: AnalysisComponents
) -> Iterator[tuple[str, object]]:
    """Yield the name and model of each component. Later ones read the earlier ones from `components`."""
    paragraphs = [
        paragraph
        for split in ("train", "dev")
        for paragraph in read_paragraphs(corpora_directory / f"ewt-{split}.conllu")
    ]
    sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
    words = [word for sentence in sentences for word in sentence]
    yield "opinions", read_opinion_lexicon(lexicon_directory)
    yield (
        "senses",
        read_sense_lexicon(
            lexicon_directory, sorted({(word.form.lower(), word.lemma) for word in words if word.upos == "VERB"})
        ),
    )

    ewt = analyze_pretokenized(
        ((word.form for sentence in paragraph for word in sentence) for paragraph in paragraphs), components
    )
    yield "tags", fit_window_model(ewt, TAG_TEMPLATES, [word.xpos for word in words], cost=0.08, min_weight=0.03)
    chunk_tags = [tag for sentence in sentences for tag in compute_chunk_tags(sentence)]
    yield "phrases", fit_window_model(ewt, PHRASE_TEMPLATES, chunk_tags, cost=0.03, min_weight=0.02)

    gum = read_gum(corpora_directory, {"train", "validation"}, components, fine=True)
    yield "clauses", fit_clause_boundaries(gum.analysis)
    yield "relations", fit_relation_types(*gum)
    yield "valence", fit_valence(*read_cebab(corpora_directory), gum.analysis)
    yield "sentiment", fit_clause_sentiment(read_review_clauses(corpora_directory), components)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("lexicons", type=Path)
    arguments = parser.parse_args()
    components = AnalysisComponents()
    for name, component in fit_components(arguments.corpora, arguments.lexicons, components):
        components.pretrained[name] = component
        output_path = PRETRAINED_DIRECTORY / f"{name}.zip"
        with atomic_write(output_path) as temporary_path:
            write_archive(temporary_path, component)
        print(f"{output_path.name}: {output_path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
