"""Convert the published sentiment lexicons to compact arrays."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from softmargin.engine.analysis.lexicons import MISSING_SCORE, QUANTIZATION_STEPS, OpinionLexicon, SenseLexicon
from softmargin.engine.analysis.token_patterns import normalize_token

_POS_CODES = "nvar"


def read_sense_lexicon(directory: Path, verb_forms: Iterable[tuple[str, str]]) -> SenseLexicon:
    """Read SentiWordNet. The (form, lemma) pairs of `verb_forms` add entries for irregular forms such as "broke"."""
    senses: defaultdict[tuple[str, str], list[tuple[int, float, float]]] = defaultdict(list)
    for line in (directory / "SentiWordNet_3.0.0.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(tuple(_POS_CODES)):
            pos_code, _, positivity, negativity, terms, _ = line.split("\t")
            for word, rank in (term.split("#") for term in terms.split()):
                senses[word, pos_code].append((int(rank), float(positivity), float(negativity)))
    for form, lemma in verb_forms:
        if (lemma, "v") in senses:
            senses.setdefault((form, "v"), senses[lemma, "v"])
    word_indices = {word: index for index, word in enumerate(sorted({word for word, _ in senses if word.isalpha()}))}
    table = np.full((len(word_indices) + 1, len(_POS_CODES), 4), MISSING_SCORE, np.uint8)
    for (word, pos_code), word_senses in senses.items():
        if word in word_indices:
            scores = np.array(sorted(word_senses))[:, 1:]
            table[word_indices[word], _POS_CODES.index(pos_code)] = np.round(
                np.append(scores[0], scores.mean(0)) * QUANTIZATION_STEPS
            )
    return SenseLexicon(list(word_indices), table)


def read_opinion_lexicon(directory: Path) -> OpinionLexicon:
    entries: defaultdict[str, list[float]] = defaultdict(lambda: [0, 0])
    for line in (directory / "vader_lexicon.txt").read_text(encoding="utf-8").splitlines():
        word, valence, *_ = line.split("\t")
        entries[normalize_token(word)][0] = float(valence)
    for file_name, polarity in (("negative-words.txt", -1), ("positive-words.txt", 1)):
        for line in (directory / file_name).read_text(encoding="latin-1").splitlines():
            if line and not line.startswith(";"):
                entries[line][1] += polarity
    words = sorted(entries)
    return OpinionLexicon(words, np.array([*map(entries.get, words), [0, 0]], np.float32))
