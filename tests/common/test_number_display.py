import numpy as np
import pytest
from netgolf.common.number_display import show_number, show_percent, tick_labels


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (137_320.4, "137,320"),
        (99_999.7, "100,000"),
        (-1234.567, "-1,234.6"),
        (np.float64(2.8000000000000003), "2.8"),
        (100, "100"),
        (-0.0, "0"),
        (0.0000123456, "0.000012346"),
        (123_456_789_012.3, "123,456,789,012"),
        (1.23456e-20, "1.2346e-20"),
        (3e38, "3e+38"),
        (float("inf"), "inf"),
    ],
)
def test_a_number_is_written_out_unless_it_is_extreme(value, shown):
    assert show_number(value) == shown


def test_a_share_that_rounds_to_nothing_has_no_sign():
    assert [show_percent(-1e-9), show_percent(0.8361, 0)] == ["0.00%", "84%"]


@pytest.mark.parametrize(
    ("ticks", "labels"),
    [
        ([-122.35, -122.3, -122.25], "-122.35 -122.3 -122.25"),
        ([-0.1, 0.1 + 0.2 - 0.3, 0.1], "-0.1 0 0.1"),
        ([100_000, 150_000], "100,000 150,000"),
        ([0, 500_000, 1_000_000], "0 0.5M 1M"),
        ([1_000_000, 1_000_002], "1,000,000 1,000,002"),
        ([0.001, 1, 1000], "0.001 1 1,000"),
        ([7.5], "7.5"),
        ([], ""),
    ],
)
def test_tick_labels_are_short(ticks, labels):
    assert tick_labels(ticks) == labels.split()


def test_tick_labels_read_back_as_their_ticks_at_any_scale_and_offset():
    random = np.random.default_rng(0)
    for _ in range(300):
        step = random.choice([1, 2, 2.5, 5]) * 10.0 ** random.integers(-12, 13)
        ticks = step * (np.arange(6) + random.integers(-(10 ** random.integers(7)), 100))
        written = str.maketrans({",": "", "M": "e6", "B": "e9", "T": "e12"})
        read = [float(label.translate(written)) for label in tick_labels(ticks.tolist())]
        np.testing.assert_allclose(read, ticks, rtol=0, atol=step / 1000)
