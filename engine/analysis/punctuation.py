"""Sentence and clause boundaries from punctuation, for languages other than English. Masks have a row per token."""

import numpy as np
import regex

from ..domain.languages import MIXED
from ..utils.ragged import Segments
from .tokenizer import Tokens

_ORDINAL_PERIOD_LANGUAGES = {
    *("bs", "cs", "da", "de", "et", "eu", "fi", "fo", "hr", "hu", "is", "lb"),
    *("lv", "nb", "nn", "no", "pl", "sk", "sl", "sr", "tr", MIXED),
}
_ABBREVIATIONS = {
    *("abs", "bspw", "bzgl", "bzw", "ca", "dr", "evtl", "fr", "ggf", "hr", "inkl", "mio", "mrd", "nr", "prof", "sog"),
    *("st", "str", "vgl", "zzgl", "aprox", "av", "avda", "dra", "ej", "pág", "sr", "sra", "srta", "ud", "uds", "cf"),
    *("ex", "mlle", "mme", "dott", "sig", "bijv", "dhr", "mevr", "np", "tzw", "ul", "např", "tzv", "ул", "им", "डॉ"),
}
_TERMINATOR = regex.compile(r"[\p{Sentence_Terminal}…។]+")
_QUOTE = regex.compile(r"\p{Quotation_Mark}")
_CLOSING_PUNCTUATION = regex.compile(r"[\p{Pf}\p{Pe}]")
_SEPARATOR = regex.compile(r"[,;:，；：、،؛]")
_DASH = regex.compile(r"\p{Pd}+")
_WORD = regex.compile(r"[\p{L}\p{N}]")
_INITIAL = regex.compile(r"\p{Cased}")
_ORDINAL = regex.compile(r"\d{1,3}|\d{1,2}\.\d{1,2}|[IVX]+")
_UNSPACED_LETTER = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
"""In these scripts a token is a letter, and a space separates clauses."""
_UNSPACED_LETTERS_PER_WORD = 4
_MIN_CLAUSE_WORD_COUNT = 3


def find_sentences(tokens: Tokens, language: str) -> Segments:
    """Split `tokens` into sentences. `language` determines whether a period can mark an ordinal."""
    is_terminator = tokens.map_types(_TERMINATOR.fullmatch) & ~_find_inner_periods(tokens, language)
    return Segments.from_start_mask(_find_starts_after(tokens, is_terminator) | tokens.line_starts, tokens.indptr)


def find_clause_starts(tokens: Tokens, sentences: Segments) -> np.ndarray:
    """Split `sentences` at separators that have at least `_MIN_CLAUSE_WORD_COUNT` words on both sides."""
    is_unspaced, follows_space = tokens.map_types(_UNSPACED_LETTER.match), ~tokens.has_no_leading_space
    is_separator = tokens.map_types(_SEPARATOR.fullmatch) | (tokens.map_types(_DASH.fullmatch) & follows_space)
    is_candidate = _find_starts_after(tokens, is_separator) | (is_unspaced & np.roll(is_unspaced, 1) & follows_space)
    segments = Segments.from_start_mask(is_candidate, np.append(sentences.starts, [len(tokens)]))
    token_weights = tokens.map_types(_WORD.match) / np.where(is_unspaced, _UNSPACED_LETTERS_PER_WORD, 1)
    has_min_length = segments.sum_token_values(token_weights) >= _MIN_CLAUSE_WORD_COUNT
    start_mask = np.zeros(len(tokens), bool)
    start_mask[segments.starts[1:]] = has_min_length[:-1] & has_min_length[1:]
    start_mask[sentences.starts] = True
    return start_mask


def _find_inner_periods(tokens: Tokens, language: str) -> np.ndarray:
    """Return a mask of the periods that end no sentence: in abbreviations, initials and ordinals, or within a word."""
    is_abbreviation = tokens.map_types(lambda token: token.lower() in _ABBREVIATIONS or _INITIAL.fullmatch(token))
    if language in _ORDINAL_PERIOD_LANGUAGES:
        is_abbreviation |= tokens.map_types(_ORDINAL.fullmatch)
    is_lowercase = tokens.map_types(lambda token: token[0].islower())
    # A lowercase word continues the sentence, unless the text also starts in lowercase.
    is_continuation = is_lowercase & (tokens.has_no_leading_space | ~is_lowercase[tokens.indptr[tokens.text_indices]])
    is_attached_period = tokens.map_types(".".__eq__) & tokens.has_no_leading_space
    return np.asarray(is_attached_period & (np.roll(is_abbreviation, 1) | np.roll(is_continuation, -1)))


def _find_starts_after(tokens: Tokens, is_delimiter: np.ndarray) -> np.ndarray:
    """Return a mask of the first token after each delimiter and its trailing punctuation."""
    is_attached = tokens.has_no_leading_space
    no_word_follows = ~np.roll(is_attached & tokens.map_types(_WORD.match), -1)
    is_trailing = tokens.map_types(_QUOTE.match) & is_attached & no_word_follows
    is_trailing |= tokens.map_types(_CLOSING_PUNCTUATION.match) & (is_attached | no_word_follows)
    previous_indices = np.roll(np.maximum.accumulate(np.where(is_trailing, 0, np.arange(len(tokens)))), 1)
    is_punctuation = is_trailing | tokens.map_types(
        lambda token: _TERMINATOR.match(token) or _SEPARATOR.fullmatch(token)
    )
    return np.asarray(is_delimiter[previous_indices] & ~is_punctuation)
