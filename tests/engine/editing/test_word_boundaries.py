import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from softmargin.engine.analysis.tokenizer import tokenize
from softmargin.engine.editing.word_boundaries import WordBoundaries
from strategies import TEXTS


def list_words(boundaries):
    words, offset = [], 0
    while word := boundaries.find_next(offset):
        words.append(word)
        offset = word[1]
    return words


def test_words_equal_the_tokenizer_output():
    text = "Dr. O'Neil's café (4.5 stars) can't be beaten!!\r\n北京 is far\u00a0away."
    tokens = tokenize([text])
    assert list_words(WordBoundaries(text)) == list(zip(tokens.starts, tokens.ends, strict=True))


@pytest.mark.parametrize(
    ("first_offset", "second_offset", "by_character", "expected"),
    [(5, 11, False, "New York"), (11, 5, False, "New York"), (3, 8, False, "New"), (5, 10, True, "ew Yo")],
)
def test_snap_range_expands_to_words_and_trims_whitespace(first_offset, second_offset, by_character, expected):
    text = "In  New York."
    start, end = WordBoundaries(text, by_character).snap_range(first_offset, second_offset)
    assert text[start:end] == expected


def test_snap_range_returns_none_for_a_blank_or_empty_range():
    assert WordBoundaries("In  New").snap_range(2, 4) is None
    assert WordBoundaries("In  New").snap_range(5, 5) is None


@given(TEXTS, st.booleans())
def test_words_cover_the_text_and_never_split_a_grapheme(text, by_character):
    boundaries = WordBoundaries(text, by_character)
    words = list_words(boundaries)
    assert "".join(text[start:end] for start, end in words) == "".join(text.split())
    assert [boundaries.find_previous(end) for _, end in words] == words
    expected = [grapheme for substring in text.split() for grapheme in regex.findall(r"\X", substring)]
    assert [grapheme for start, end in words for grapheme in regex.findall(r"\X", text[start:end])] == expected


def test_find_next_name_skips_single_sentence_initial_words():
    text = "Lovely. We met Jean-Luc at the Grand Hôtel! Then I left. New York was next."
    names, offset = [], 0
    while name_offsets := WordBoundaries(text).find_next_name(offset):
        names.append(text[slice(*name_offsets)])
        offset = name_offsets[1]
    assert names == ["Jean-Luc", "Grand Hôtel", "New York"]
