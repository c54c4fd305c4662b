"""Language detection on a bounded sample of a project's texts."""

import re
from collections import Counter
from functools import lru_cache
from sqlite3 import Connection

from ..domain.languages import ENGLISH, LANGUAGE_CODES, MIXED

_SAMPLE_SIZE = 200
_EXCERPT_LENGTH = 400
_MIN_CONFIDENCE = 0.5
_MAJORITY_FRACTION = 0.8
"""The fraction of the sample's characters from which a corpus is monolingual."""
_NON_LINGUISTIC = "zxx"
_ENGLISH_FUNCTION_WORD = re.compile(
    r"\b(?:the|and|with|that|this|you|your|were|have|from|they|what|it|not|but|would|there|which|how|very"
    r"|been|about|just|when|who|she|his|out|said|its|their|after|get|our|than|why)\b",
    re.IGNORECASE,
)
_MAX_CHARACTERS_PER_FUNCTION_WORD = 100


def detect_language(connection: Connection) -> str:
    """Classify the middle of each text in a sample. Sampling by digest is independent of the import order."""
    rows = connection.execute(
        """SELECT substr(text, max(1, (length(text) - :length) / 2), :length) FROM texts
           WHERE document IN (SELECT number FROM documents ORDER BY digest LIMIT :size)""",
        {"length": _EXCERPT_LENGTH, "size": _SAMPLE_SIZE},
    )
    return classify_sample(tuple(excerpt for [excerpt] in rows))


@lru_cache(4)
def classify_sample(texts: tuple[str, ...]) -> str:
    """Return `ENGLISH` unless texts confidently classified as other languages hold over 20% of the characters."""
    max_minority_length = (1 - _MAJORITY_FRACTION) * sum(map(len, texts))
    undecided_texts = list(texts)
    for is_english in (_has_english_function_words, _has_english_bigrams):  # Loading py3langid takes 0.6 s.
        undecided_texts = [text for text in undecided_texts if not is_english(text)]
        if sum(map(len, undecided_texts)) <= max_minority_length:
            return ENGLISH
    lengths = _count_characters_by_language(texts)
    if lengths.total() - lengths[ENGLISH] <= max_minority_length:
        return ENGLISH
    [(language, length)] = lengths.most_common(1)
    return language if length >= _MAJORITY_FRACTION * lengths.total() else MIXED


def _has_english_function_words(text: str) -> bool:
    return len(_ENGLISH_FUNCTION_WORD.findall(text)) * _MAX_CHARACTERS_PER_FUNCTION_WORD >= len(text)


def _has_english_bigrams(text: str) -> bool:
    """Classify `text` with chardet, which loads quickly but supports too few languages to replace py3langid."""
    import chardet

    return text.isascii() and chardet.detect(text.encode())["language"] == ENGLISH


def _count_characters_by_language(texts: tuple[str, ...]) -> Counter[str]:
    """Sum the lengths of `texts` by language, skipping texts without a confident classification."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([_NON_LINGUISTIC, *LANGUAGE_CODES.intersection(identifier.labels)])
    lengths = Counter[str]()
    for text in texts:
        language, confidence = identifier.classify(text)
        if confidence >= _MIN_CONFIDENCE and language != _NON_LINGUISTIC:
            lengths[language] += len(text)
    return lengths
