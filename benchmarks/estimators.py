"""The estimators with their defaults, on real tables with a quarter held out. Prints a Markdown table.

python benchmarks/estimators.py [tuning|report|TABLE ...] [--seed 0] [--jobs N]

The tables are those of held_out.py. The estimators were tuned on the first set, and never on the second.
The peer is logistic or ridge regression on scaled numbers and one-hot categories.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from held_out import REPORT, TUNING, split_table
from netgolf.engine.stepwise import prepare_stepwise
from netgolf.engine.trainer import prepare
from netgolf.nas import MinimalNetClassifier, MinimalNetRegressor
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def linear_peer(rows: pd.DataFrame, has_classes: bool) -> Pipeline:
    numbers = list(rows.select_dtypes("number"))
    inputs = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(inputs, LogisticRegression(max_iter=1000) if has_classes else RidgeCV())


def compare(name: str, seed: int, jobs: int | None) -> float:
    """Prints the table's row, and returns the lead over the peer in standard errors of the peer's score."""
    given, held, target = split_table(name, seed)
    rows, truth = given.drop(columns=target), held[target].to_numpy()
    has_classes = not pd.api.types.is_numeric_dtype(given[target])
    ours = (MinimalNetClassifier if has_classes else MinimalNetRegressor)(random_state=seed, n_jobs=jobs)
    started = time.process_time()
    ours.fit(rows, given[target])
    seconds, peer = time.process_time() - started, linear_peer(rows, has_classes).fit(rows, given[target])
    answers = (model.predict(held[rows.columns]) for model in (ours, peer))
    own, linear = (1.0 * (one != truth) if has_classes else np.square(one - truth) for one in answers)
    lead = (linear.mean() - own.mean()) / (linear.std() / len(linear) ** 0.5)
    show = "{:.1%}".format if has_classes else "{:,.5g}".format
    scores = (1 - one.mean() if has_classes else one.mean() ** 0.5 for one in (own, linear))
    sizes = ours.network_.parameters, peer[-1].coef_.size + np.size(peer[-1].intercept_)
    cells = [f"{show(score)} ({size:,})" for score, size in zip(scores, sizes, strict=True)]
    cells += [f"{lead:+.1f}", " to ".join(map(show, ours.unseen_interval_)), f"{seconds:.0f}"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return float(lead)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", default=["report"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options, sets = parser.parse_args(), {"tuning": TUNING, "report": REPORT}
    warnings.filterwarnings("ignore", ".* stands in|No network may take")
    prepare()
    prepare_stepwise()
    print("| table | netgolf (parameters) | linear | lead, in standard errors | its interval | CPU seconds |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    names = [name for asked in options.tables for name in sets.get(asked, [asked])]
    leads = np.array([compare(name, options.seed, options.jobs) for name in names])
    print(f"\nBy more than a standard error: behind on {sum(leads < -1)}, ahead on {sum(leads > 1)}.")


if __name__ == "__main__":
    main()
