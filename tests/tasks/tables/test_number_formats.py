import pytest
from netgolf.tasks.tables.number_formats import is_date


@pytest.mark.parametrize(
    "month", ["Sep", "Sept.", "March", "September", "März", "janvier", "ottobre", "maio"]
)
def test_a_day_and_a_month_are_a_date(month):
    assert is_date(f"2. {month}")


@pytest.mark.parametrize("word", ["Married", "Separated", "General", "Novice", "Junior", "Decline"])
def test_a_numbered_word_that_starts_as_a_month_does_is_not(word):
    assert not is_date(f"2. {word}")
