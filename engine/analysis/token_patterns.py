"""The token regular expression, token normalization and word shapes."""

import re
from collections.abc import Sequence
from operator import itemgetter

import regex

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD_START = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED_SCRIPTS}]]"
_WORD_CONTINUE = rf"[[\p{{L}}\p{{N}}\p{{M}}_\u200c\u200d]--[{_UNSPACED_SCRIPTS}]]"
_ABBREVIATIONS = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rev|Lt|Col|Capt|Sgt|Inc|Corp|Ltd|Co|Bros|vs|approx|al"

# Every quantifier is bounded or possessive, so matching takes linear time on adversarial input too.
TOKEN_PATTERN = regex.compile(
    rf"""(?xV1)
      \ | [A-Za-z]++(?=[\ ,!?)/]) | [,.](?=\ )              # Fast path for the most frequent tokens.
    | (?:https?://|www\.)[!-~]{{0,2000}}[A-Za-z0-9/]
    | [A-Za-z0-9][A-Za-z0-9_.+\-]{{0,63}}+@[A-Za-z0-9\-]{{1,63}}+(?:\.[A-Za-z0-9\-]{{1,63}}+)++
    | (?:[A-Za-z]\.){{2,}}+(?![A-Za-z]) | (?:{_ABBREVIATIONS})\. | (?<=\ )[A-HJ-Z]\.(?=\ )
    | [0-9]++(?:[.,:][0-9]++)++
    | [A-Za-z]{{1,6}}?(?=[nN]['’][tT]\b) | [nN]['’][tT]\b
    | ['’](?i:s|m|d|ll|re|ve)\b
    | {_WORD_START}{_WORD_CONTINUE}*+
    | (?<=\ )[:;]-?[()DPp]++(?=\ )
    | \.\.++ | [!?]++ | --++ | \*\*++ | ==++ | `` | ''
    | \p{{Regional_Indicator}}{{2}}                         # A flag emoji. \X takes quadratic time on a run of flags.
    | [^\ ](?:\u200d\p{{Extended_Pictographic}}|[\p{{M}}\p{{GCB=Extend}}\u200d])*+
    """
)
"""Matches each token and each space of a string whose only whitespace is single spaces. It skips no character."""

_REPEATED_CHARACTER = re.compile(r"(\S)\1\1+")
_MAX_SHAPE_LENGTH = 40


def normalize_token(token: str) -> str:
    return token.lower().replace("’", "'")


def compute_word_shapes(tokens: Sequence[str]) -> list[str]:
    """Return the shape of each of `tokens`: `Xxx` for "Hotel", `d.dd` for "4.50".

    The tokens are translated as one string, which is several times faster than one call per token.
    """
    joined_tokens = " ".join(map(itemgetter(slice(_MAX_SHAPE_LENGTH)), tokens))
    translation_table = {
        ord(char): "X" if char.isupper() else "x" if char.isalpha() else "d" if char.isdigit() else char
        for char in set(joined_tokens)
    }
    return _REPEATED_CHARACTER.sub(lambda match: match[0][:2], joined_tokens.translate(translation_table)).split()
