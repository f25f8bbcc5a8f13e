"""Moving a scaler into the Dense layer next to it."""

import numpy as np

from .layers import Dense


def fold_before(scale: np.ndarray, shift: np.ndarray, dense: Dense) -> Dense:
    """The layer that computes `dense(x * scale + shift)`, in float32."""
    kernel = dense.kernel.astype(np.float64)
    return _rounded(dense, scale[:, None] * kernel, (shift[:, None] * kernel).sum(axis=0) + _bias(dense))


def fold_after(dense: Dense, scale: np.ndarray, shift: np.ndarray) -> Dense:
    """The layer that computes `dense(x) * scale + shift`, in float32."""
    return _rounded(dense, dense.kernel.astype(np.float64) * scale, _bias(dense) * scale + shift)


def _bias(dense: Dense) -> np.ndarray:
    return np.zeros(dense.kernel.shape[1]) if dense.bias is None else dense.bias.astype(np.float64)


@np.errstate(over="ignore")
def _rounded(old: Dense, kernel: np.ndarray, bias: np.ndarray) -> Dense:
    """A layer without a bias gains one only if it must."""
    has_bias = old.bias is not None or bias.any()
    return Dense(kernel.astype(np.float32), bias.astype(np.float32) if has_bias else None)
