import re
from itertools import pairwise

import pytest
from netgolf.reports.axes import count_axis
from netgolf.reports.theme import plot


@pytest.mark.parametrize(
    "ends", [(1e5, 9e5), (0, 3e9), (1e6, 1e6 + 3), (-122.36, -122.31), (0, 4e-6), (-2_000_000.1, -2e6)]
)
def test_a_plots_labels_are_written_out_stand_clear_and_lie_at_their_values(ends):
    seen = []

    def draw(axes):
        axes.plot(ends, ends)
        seen.append(axes)

    assert not re.search(r">[^<]*\de[^<]*</text>", plot(draw))
    labels = seen[0].get_xticklabels()
    assert len(labels) > 1
    assert not any(
        one.get_window_extent().overlaps(other.get_window_extent()) for one, other in pairwise(labels)
    )
    read = [float(one.get_text().replace(",", "").replace("B", "e9")) for one in labels]
    assert read == pytest.approx(seen[0].get_xticks(), rel=0, abs=(ends[1] - ends[0]) / 1000)


@pytest.mark.parametrize("counts", [(5, 5), (4, 90), (3000, 100_000), (2, 200_000), (9, 13_000_000)])
def test_the_labels_of_counts_stand_clear_on_a_phone(counts):
    axis, pixels, digit = count_axis(counts), 250, 7.5
    assert axis.ticks
    for left, right in pairwise(axis.ticks):
        room = (axis.place(right) - axis.place(left)) / 100 * pixels
        assert room > digit * len(f"{left:,.0f}{right:,.0f}") / 2
