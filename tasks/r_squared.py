"""The share of a variance that is explained, adjusted so that fitting many numbers gains nothing."""

import numpy as np


def adjusted_r2(truth: np.ndarray, fitted: np.ndarray, freedom: int) -> float:
    """For values of shape (rows, any), to which `freedom` numbers were fitted beside the mean."""
    if freedom > len(truth) / 2 or freedom + 1 >= len(truth) or not np.ptp(truth, axis=0).any():
        return 0
    left = np.square(truth - fitted).sum() / (len(truth) - 1 - freedom)
    return float(1 - left / truth.var(axis=0, ddof=1).sum())


def r2_of_groups(truth: np.ndarray, groups: np.ndarray) -> float:
    """Of giving each row the mean of its group, as in a one-way analysis of variance."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(places, column) / sizes for column in truth.T])
    return adjusted_r2(truth, means[places], len(sizes) - 1)
