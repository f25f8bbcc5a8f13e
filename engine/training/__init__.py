"""What to train and how: plain values and tables of formulas. Nothing here imports Numba."""
