"""How strongly the columns of a table go together. Missing cells are NaN."""

import numpy as np

from ..tasks import Column
from .disclosure import is_crowded
from .histograms import Groups


def correlation(one: np.ndarray, other: np.ndarray, guarded: bool = False) -> float | None:
    """Pearson's, over the rows that have both. None where it is undefined, or would give a row away."""
    both = ~(np.isnan(one) | np.isnan(other))
    pair = one[both], other[both]
    if not both.any() or not all(map(is_crowded if guarded else np.ptp, pair)):
        return None
    return float(np.corrcoef(*(cells / np.ptp(cells) for cells in pair))[0, 1])


def association(column: Column, cells: np.ndarray, target: np.ndarray | Groups) -> float:
    """The share of variance that a column has in common with a target of numbers or of classes.

    The order in which categories or classes are numbered plays no part.
    """
    present = ~np.isnan(cells)
    if isinstance(target, Groups):
        classes = target.of_rows[present]
        if column.categories:
            share = _explained(np.eye(len(target.names))[classes], cells[present])
        else:
            share = _explained(cells[present, None], classes)
    elif column.categories:
        share = _explained(target[present, None], cells[present])
    else:
        share = (correlation(cells, target) or 0) ** 2
    return share * float(present.mean())


def _explained(values: np.ndarray, groups: np.ndarray) -> float:
    """Adjusted R² of the groups' means, for values of shape (rows, any). Many small groups gain nothing."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(values) <= len(sizes) or not np.ptp(values, axis=0).any():
        return 0.0
    means = np.column_stack([np.bincount(places, one) / sizes for one in values.T])
    within = np.square(values - means[places]).sum() / (len(values) - len(sizes))
    return float(1 - within / values.var(axis=0, ddof=1).sum())
