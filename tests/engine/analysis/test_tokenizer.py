import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softmargin.engine.analysis.tokenizer import tokenize
from softmargin.engine.utils.ragged import Segments

EDGE_CASE_CHARACTERS = "aI.!?'’\"n t)(:,5@/ \n\r\t\u00a0\u0301\u200d\u0600\ufeff\x00\x1c我。👩🇩🇪א"
TEXT_LISTS = st.lists(st.text(EDGE_CASE_CHARACTERS, max_size=30) | st.text(max_size=20), max_size=5)


def split_sentences(text):
    tokens = tokenize([text])
    starts, ends = tokens.starts[tokens.sentences.starts], tokens.ends[tokens.sentences.ends - 1]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, it’s Tim's.", "I ca n't , it ’s Tim 's ."),
        ("Mr. Li paid $4.50 in the U.S.!!!", "Mr. Li paid $ 4.50 in the U.S. !!!"),
        ("nice.The sub-par bar... :)", "nice . The sub - par bar ... :)"),
        ("(see https://a.example/x?y=1), a.b@c.example.", "( see https://a.example/x?y=1 ) , a.b@c.example ."),
        ("房间很好wifi。", "房 间 很 好 wifi 。"),
        ("cafe\u0301 नमस्ते", "cafe\u0301 नमस्ते"),
        ("ok👩‍👩‍👧👍🏽🇩🇪🇫🇷", "ok 👩‍👩‍👧 👍🏽 🇩🇪 🇫🇷"),
        ("a\ud800b", "a \ud800 b"),
    ],
)
def test_splits_text_into_tokens(text, expected):
    assert tokenize([text]).get_tokens(0) == expected.split()


@given(TEXT_LISTS)
def test_token_offsets_cover_every_non_whitespace_character(texts):
    tokens = tokenize(texts)
    for index, text in enumerate(texts):
        token_range = slice(*tokens.indptr[index : index + 2])
        offsets = zip(tokens.starts[token_range], tokens.ends[token_range], strict=True)
        assert [text[start:end] for start, end in offsets] == tokens.get_tokens(index)
        assert "".join(tokens.get_tokens(index)) == "".join(text.split())


@given(TEXT_LISTS)
def test_tokenization_is_independent_of_batching(texts):
    batch_tokens = tokenize(texts)
    for index, text in enumerate(texts):
        text_tokens, sentence_range = tokenize([text]), slice(*batch_tokens.sentences.indptr[index : index + 2])
        assert batch_tokens.get_tokens(index) == text_tokens.get_tokens(0)
        assert batch_tokens.sentences.sizes[sentence_range].tolist() == text_tokens.sentences.sizes.tolist()


def test_words_normalize_case_and_apostrophes():
    words = tokenize(["It’s", "IT'S"]).words
    assert words.of(0) == words.of(1) == ["it", "'s"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. No paid 4.50. ", "we left!? ", "Fine"],
        ['He said "go." ', '"Why?" ', "(No idea.) ", "Well."],
        ["Title\n", "A line that was\nwrapped\r\n\r\n", "and more"],
        ["很好。", "不错！"],
    ],
)
def test_splits_text_into_sentences(sentences):
    assert split_sentences("".join(sentences)) == [sentence.strip() for sentence in sentences]


def test_character_ranges_expand_to_whole_tokens():
    tokens = tokenize(["x", "one two  three"])
    starts, ends = tokens.find_token_ranges(np.ones(3, int), np.array([1, 3, 7]), np.array([5, 8, 9]))
    assert (starts.tolist(), ends.tolist()) == ([1, 2, 3], [3, 3, 3])


def test_segment_sums_skip_gaps_and_empty_segments():
    segments = Segments(np.array([0, 2, 3]), np.array([2, 2, 4]), np.array([0, 3]))
    assert segments.sum_token_values(np.array([1, 2, 4, 8])).tolist() == [3, 0, 8]
