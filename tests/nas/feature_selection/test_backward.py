import numpy as np
from netgolf.nas.feature_selection.backward import backward_elimination
from netgolf.nas.inputs import whole_columns
from netgolf.nas.profiles import profile_for


def test_it_finds_columns_that_no_line_or_pair_shows_and_one_of_two_copies(make_task):
    inputs = np.random.default_rng(0).normal(size=(9000, 12))
    inputs[:, 11], inputs[:, 0] = inputs[:, 10], 7
    task = make_task(inputs, inputs[:, 8:11].prod(axis=1) > 0, test=1000, threshold=0.9)
    ranked, useful = backward_elimination(profile_for(task), whole_columns(task), 60)
    ranked = [one.column for one in ranked]
    assert "x0" not in ranked[:useful]
    assert sorted(ranked) == sorted(task.columns)
    assert set(ranked[:3]) in ({"x8", "x9", "x10"}, {"x8", "x9", "x11"})
