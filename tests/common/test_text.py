import pytest
from netgolf.common.text import as_cell


@pytest.mark.parametrize("text", ["+", "-", "++", "+-", "-1.5", "-2e-05", "a-b", "a; b", "می\u200cرود", ""])
def test_a_cell_that_cannot_run_stays_as_it_is(text):
    assert as_cell(text) == text


@pytest.mark.parametrize("text", ["=1", "=A1", "+A1", "-1+1", "--1+1", "@SUM(A1)", " =1+1", "\uff1d1+1"])
def test_a_formula_is_marked_as_text(text):
    assert as_cell(text) == f"'{text}"


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("a\x1b[2J\0\x9b\u202e", r"a\x1b[2J\x00\x9b\u202e"),
        ("\t=1+1", "' =1+1"),
        ("a\rb\nc", "a b c"),
        ("a;=1+1", "a;'=1+1"),
    ],
)
def test_a_cell_has_no_control_character_and_hides_no_second_cell(text, cell):
    assert as_cell(text) == cell
