"""The estimators, with their defaults, cross-validated beside a linear model and scikit-learn's network.

python benchmarks/estimators.py [iris wine breast_cancer digits diabetes]
"""

import sys
import warnings

import numpy as np
from netgolf.engine.trainer import prepare
from netgolf.nas import MinimalNetClassifier, MinimalNetRegressor
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

TABLES = ("iris", "wine", "breast_cancer", "digits", "diabetes")


def compare(name: str) -> None:
    rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    if is_regression := name == "diabetes":
        ours = MinimalNetRegressor(random_state=0)
        others = [Ridge(), MLPRegressor(max_iter=1000, random_state=0)]
    else:
        ours = MinimalNetClassifier(random_state=0)
        others = [LogisticRegression(), MLPClassifier(max_iter=1000, random_state=0)]
    folds = (KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=1)
    scoring = "neg_root_mean_squared_error" if is_regression else "accuracy"
    for model in make_pipeline(ours), *(make_pipeline(StandardScaler(), other) for other in others):
        runs = cross_validate(model, rows, targets, cv=folds, scoring=scoring, return_estimator=True)
        fitted = [pipeline[-1] for pipeline in runs["estimator"]]
        line = f"{name:14}{type(model[-1]).__name__:22}{abs(runs['test_score'].mean()):8.3f}"
        line += f"{runs['fit_time'].mean():6.2f} s a fit"
        if model[-1] is ours:
            threshold, unseen = np.mean([(one.threshold_, one.unseen_score_) for one in fitted], axis=0)
            line += f", threshold {threshold:.3f}, estimate {unseen:.3f}"
            line += f", parameters {[one.network_.parameters for one in fitted]}"
        print(line, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    prepare()
    for table in sys.argv[1:] or TABLES:
        compare(table)
