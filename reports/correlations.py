"""How strongly the columns of a table go together. Missing cells are NaN."""

import numpy as np

from ..tasks import Column
from ..tasks.r_squared import r2_of_groups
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
            share = r2_of_groups(np.eye(len(target.names))[classes], cells[present])
        else:
            share = r2_of_groups(cells[present, None], classes)
    elif column.categories:
        share = r2_of_groups(target[present, None], cells[present])
    else:
        share = (correlation(cells, target) or 0) ** 2
    return share * float(present.mean())
