"""The `netgolf` command: arguments in, tables and progress out.

Each command imports what it needs when it runs, so that `--help` and grading don't wait for Numba or Optuna.
"""
