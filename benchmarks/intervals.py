"""How often the estimate's interval holds the true score, on made-up tables. Prints a Markdown table.

python benchmarks/intervals.py [TABLES]

A table has 300 rows and six columns, of which three matter. The true score is that on 20,000 more rows.
"""

import sys

import numpy as np
from netgolf.nas import MinimalNetClassifier, MinimalNetRegressor, search
from netgolf.submissions import Model
from netgolf.tasks import Choices, task_from_data

ROWS, MORE, TRIALS = 300, 20_000, 25
THRESHOLDS = {"accuracy": 0.74, "rmse": 1.3}


def true_score(model: Model, rows: np.ndarray, truth: np.ndarray, metric: str) -> float:
    outputs = model.predict(rows[:, [int(column.name[1:]) for column in model.card.columns]])[:, 0]
    return (
        np.mean((outputs > 0.5) == truth) if metric == "accuracy" else np.mean((outputs - truth) ** 2) ** 0.5
    )


def is_held(metric: str, method: str, seed: int) -> bool:
    random = np.random.default_rng(seed)
    rows = random.normal(size=(ROWS + MORE, 6))
    amounts = 1.5 * rows[:, 0] + rows[:, 1] + abs(rows[:, 2]) - 0.8 + random.normal(size=len(rows))
    truth = (amounts > 0).astype(int) if metric == "accuracy" else amounts
    if method == "estimator":
        kind = MinimalNetClassifier if metric == "accuracy" else MinimalNetRegressor
        fitted = kind(trials=TRIALS, random_state=seed, n_jobs=1).fit(rows[:ROWS], truth[:ROWS])
        model, (low, high) = fitted.network_, fitted.unseen_interval_
    else:
        choices = Choices(metric, THRESHOLDS[metric], private=0.2 * (method == "private rows"), seed=seed)
        result = search(task_from_data(rows[:ROWS], truth[:ROWS], choices).task, trials=TRIALS, jobs=1)
        model, (low, high) = result.network, result.unseen_estimate.interval
    return low <= true_score(model, rows[ROWS:], truth[ROWS:], metric) <= high


if __name__ == "__main__":
    tables = int(sys.argv[1]) if sys.argv[1:] else 40
    print("| estimate | accuracy | RMSE |\n| --- | ---: | ---: |")
    for method in "private rows", "cross-validation", "estimator":
        counts = (sum(is_held(metric, method, seed) for seed in range(tables)) for metric in THRESHOLDS)
        print(f"| {method} | {' | '.join(f'{count} of {tables}' for count in counts)} |", flush=True)
