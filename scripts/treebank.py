"""Read a Universal Dependencies treebank, and derive phrase chunks from its dependency trees."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_NOMINAL_TAGS = {"NOUN", "PROPN", "PRON", "NUM", "SYM", "DET"}
_PREMODIFIER_RELATIONS = {"det", "det:predet", "amod", "compound", "nummod", "nmod:desc", "nmod:poss"}
_POSTMODIFIER_RELATIONS = {"flat", "nummod", "compound", "goeswith"}
_PHRASE_TYPES_BY_UPOS = {"ADP": "PP", "SCONJ": "SBAR", "ADJ": "ADJP", "ADV": "ADVP"}


class Word(NamedTuple):
    """The CoNLL-U fields of a word; `head` is a zero-based index."""

    form: str
    lemma: str
    upos: str
    xpos: str
    head: int
    deprel: str


Sentence = list[Word]


def read_paragraphs(path: Path) -> list[list[Sentence]]:
    paragraphs: list[list[Sentence]] = []
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        if "# newpar" in block or not paragraphs:
            paragraphs.append([])
        rows = (line.split("\t") for line in block.splitlines())
        word_rows = (row for row in rows if row[0].isdecimal())
        words = [Word("".join(row[1].split()), row[2], row[3], row[4], int(row[6]) - 1, row[7]) for row in word_rows]
        paragraphs[-1].append(words)
    return paragraphs


def compute_chunk_tags(sentence: Sentence) -> list[str]:
    """Return a BIO tag, such as `B-NP`, for each word of `sentence`, following the CoNLL-2000 chunking task."""
    tags = ["O"] * len(sentence)
    noun_phrases = sorted(_find_noun_phrases(sentence), key=lambda phrase: phrase[1] - phrase[2])
    for phrase_type, start, end in (*noun_phrases, *_find_verb_phrases(sentence), *_find_other_phrases(sentence)):
        if set(tags[start:end]) == {"O"}:
            tags[start:end] = [f"B-{phrase_type}"] + [f"I-{phrase_type}"] * (end - start - 1)
    return tags


def _find_dependents(sentence: Sentence, head: int) -> list[int]:
    return [index for index, word in enumerate(sentence) if word.head == head]


def _find_left_edge(sentence: Sentence, head: int) -> int:
    return min(
        [head, *(_find_left_edge(sentence, index) for index in _find_dependents(sentence, head) if index < head)]
    )


def _find_noun_phrases(sentence: Sentence) -> Iterator[tuple[str, int, int]]:
    """Yield each noun with its premodifiers. A possessive marker starts the phrase of the possessed noun."""
    for head, word in enumerate(sentence):
        dependents = _find_dependents(sentence, head)
        if word.upos not in _NOMINAL_TAGS and not any(sentence[index].deprel == "det" for index in dependents):
            continue
        premodifiers = (index for index in dependents if sentence[index].deprel in _PREMODIFIER_RELATIONS)
        start, end = min([head, *(_find_left_edge(sentence, index) for index in premodifiers)]), head + 1
        start = max([start, *(index for index in range(start, head) if sentence[index].xpos == "POS")])
        for index in dependents:
            if index > head and sentence[index].deprel in _POSTMODIFIER_RELATIONS:
                end = index + 1
        yield "NP", start, end


def _find_verb_phrases(sentence: Sentence) -> Iterator[tuple[str, int, int]]:
    """Yield each verb group, including the adverbs and the "to" between its verbs."""
    start = 0
    while start < len(sentence):
        end = start + 1
        if sentence[start].upos in ("VERB", "AUX") or sentence[start].xpos == "TO":
            for index in range(end, len(sentence)):
                word = sentence[index]
                continues_group = sentence[end - 1].upos != "VERB" or word.deprel in ("xcomp", "aux:pass", "cop")
                if word.upos in ("VERB", "AUX") and continues_group:
                    end = index + 1
                elif word.xpos not in ("RB", "TO"):
                    break
            yield "VP", start, end
        start = end


def _find_other_phrases(sentence: Sentence) -> Iterator[tuple[str, int, int]]:
    for head, word in reversed(list(enumerate(sentence))):
        if word.upos in _PHRASE_TYPES_BY_UPOS:
            start = head
            while start and sentence[start - 1].head == head and sentence[start - 1].upos == "ADV":
                start -= 1
            yield "PRT" if word.xpos == "RP" else _PHRASE_TYPES_BY_UPOS[word.upos], start, head + 1
