import numpy as np
import pytest
from netgolf.tasks.splits import dealt_folds, held_out, stratified_places

TARGETS = np.repeat([0, 1, 2], [70, 20, 10])


def test_each_fold_and_the_rows_held_out_have_every_class_in_its_share():
    places = stratified_places(TARGETS, np.random.RandomState(0))
    for rows in held_out(places, 0.2), *(fold.held for fold in dealt_folds(places)):
        assert np.bincount(TARGETS[rows]).tolist() == [14, 4, 2]
    with pytest.raises(ValueError, match="none to train on"):
        held_out(places, 0.999)


def test_rows_with_one_hash_share_a_fold():
    assert [fold.held.tolist() for fold in dealt_folds(np.array([70, 5, 70, 31, 5]))] == [[1, 4], [3], [0, 2]]
