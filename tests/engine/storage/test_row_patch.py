from hypothesis import given
from hypothesis import strategies as st

from softmargin.engine.storage.undo_stack import RowPatch

SHORT_STRINGS = st.text("ab", max_size=6)


@given(SHORT_STRINGS, SHORT_STRINGS, SHORT_STRINGS, SHORT_STRINGS, st.sampled_from([0, 3000]))
def test_revert_returns_the_old_row(prefix, old_infix, new_infix, suffix, padding_length):
    before, after = ((1, f"{prefix}{'a' * padding_length}{infix}{suffix}") for infix in (old_infix, new_infix))
    patch = RowPatch.from_rows(before, after)
    assert patch.matches_row(after) and not patch.matches_row((1, after[1] + "b")) and not patch.matches_row(None)
    assert patch.revert_row(after) == before


def test_long_strings_are_stored_as_diffs():
    assert len(repr(RowPatch.from_rows(("x" * 9000 + "old" + "y" * 9000,), ("x" * 9000 + "y" * 9000,)))) < 200
