"""A first guess, from the training rows, at which columns matter."""

import numpy as np

from ..tasks import Task

MOST_ROWS = 20_000


def rank_columns(task: Task) -> list[str]:
    """The columns in the order in which forward selection for a linear fit takes them."""
    stride = -(-len(task.rows["train"]) // MOST_ROWS)
    inputs = task.inputs(task.form(scaling="standard"), "train")[0][::stride]
    targets, classes = task.targets("train")[::stride, None], len(task.target.categories)
    wanted = 1.0 * (targets == np.arange(classes)) if classes else targets
    among, towards = inputs.T @ inputs, inputs.T @ (wanted - wanted.mean(axis=0))
    order: list[int] = []
    for _ in task.columns:
        spread = np.maximum(np.diag(among), 1e-9 * len(inputs))
        gains = np.square(towards).sum(axis=1) / spread
        gains[order] = -1
        order.append(taken := int(gains.argmax()))
        explained = among[:, [taken]] / spread[taken]
        among, towards = among - explained * among[taken], towards - explained * towards[taken]
    return [task.columns[index] for index in order]
