"""Hypothesis strategies for texts whose code point, UTF-16 and grapheme offsets differ."""

from hypothesis import strategies as st

_TEXT_FRAGMENTS = [
    *("hotel", "can't", "<b>", "&File", "$x$", ".", "e\u0301", "שלום", "مرحبا", "北京", "😀", "👩‍👩‍👧", "🇩🇪", "𝒳"),
    *(" ", " ", "  ", "\u00a0", "\t", "\n", "\r\n", "\u2028", "\ufeff"),
]
TEXTS = st.lists(st.sampled_from(_TEXT_FRAGMENTS), min_size=1, max_size=30).map("".join)
