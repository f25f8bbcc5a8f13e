"""Real tables that are not built-in tasks, and tasks made from them by one fixed rule."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from netgolf.tasks import Task, load_task

FROM_SCIKIT_LEARN = {"wisconsin": "breast_cancer", "wine": "wine", "digits": "digits", "diabetes": "diabetes"}
FROM_WEKA = {"ionosphere": "ionosphere", "segment": "segment-challenge"}
NAMES = (*FROM_SCIKIT_LEARN, *FROM_WEKA)
WEKA = Path("/usr/share/doc/weka/examples")
"""Where Debian's weka package puts its tables."""
SLACK = 0.05
"""A threshold lies this share of the way back from an ordinary model's score to the baseline."""


def write_task(
    path: Path,
    rows: np.ndarray,
    targets: np.ndarray,
    *,
    classes: int,
    threshold: float,
    test: Iterable[int],
    private: Iterable[int] = (),
) -> Task:
    names, table = [f"x{number}" for number in range(rows.shape[1])], path.with_suffix(".csv")
    np.savetxt(
        table, np.column_stack([rows, targets]), "%.10g", ",", header=",".join([*names, "y"]), comments=""
    )
    lines = [
        f'target = "y"\nmetric = "{"accuracy" if classes else "rmse"}"\nthreshold = {threshold}',
        f'data.file = "{table.name}"',
        f"split = {{ test = {sorted(map(int, test))}, private = {sorted(map(int, private))} }}",
        *(f"columns.{name} = {{}}" for name in names),
        f"columns.y.categories = {list(range(classes))}",
    ]
    path.write_text("\n".join(lines))
    return load_task(path)


def load_table(name: str, weka: Path) -> tuple[np.ndarray, np.ndarray, int]:
    """Rows, targets, and the number of classes, which is 0 for a regression."""
    from scipy.io import arff
    from sklearn import datasets

    if name in FROM_SCIKIT_LEARN:
        rows, targets = getattr(datasets, f"load_{FROM_SCIKIT_LEARN[name]}")(return_X_y=True)
        return rows, targets, 0 if name == "diabetes" else len(set(targets))
    data, about = arff.loadarff(weka / f"{FROM_WEKA.get(name, name)}.arff")
    columns = [
        data[key] if about[key][0] == "numeric" else np.unique(data[key], return_inverse=True)[1]
        for key in about
    ]
    return (
        np.column_stack(columns[:-1]),
        columns[-1],
        0 if about.types()[-1] == "numeric" else columns[-1].max() + 1,
    )


def make_task(
    name: str, folder: Path, weka: Path, *, seed: int = 0, private: bool = False, slack: float = SLACK
) -> Task:
    """A quarter of the rows are test rows, and if asked another quarter are private."""
    from sklearn.model_selection import train_test_split

    rows, targets, classes = load_table(name, weka)
    train, held = np.arange(len(rows)), []
    for _ in range(1 + private):
        strata = targets[train] if classes else None
        train, part = train_test_split(train, test_size=len(rows) // 4, random_state=seed, stratify=strata)
        held.append(part)
    _, threshold = ordinary_model(rows[train], targets[train], classes, slack)
    path = folder / f"{name}-{seed}{'-private' * private}.toml"
    return write_task(
        path,
        rows,
        targets,
        classes=classes,
        threshold=threshold,
        test=held[0],
        private=held[1] if private else (),
    )


def ordinary_model(
    rows: np.ndarray, targets: np.ndarray, classes: int, slack: float = SLACK
) -> tuple[Any, float]:
    """The better of a linear model and scikit-learn's MLP, and a threshold from its cross-validation."""
    from sklearn import compose, dummy, linear_model, neural_network, pipeline, preprocessing
    from sklearn.model_selection import cross_val_score

    options = {"hidden_layer_sizes": [32], "learning_rate_init": 0.01, "random_state": 0}
    if classes:
        models = [
            dummy.DummyClassifier(),
            linear_model.LogisticRegression(),
            neural_network.MLPClassifier(**options),
        ]
    else:
        scaled = compose.TransformedTargetRegressor(
            neural_network.MLPRegressor(**options), transformer=preprocessing.StandardScaler()
        )
        models = [dummy.DummyRegressor(), linear_model.LinearRegression(), scaled]
    scoring = "accuracy" if classes else "neg_root_mean_squared_error"
    with warnings.catch_warnings(action="ignore"):
        pipelines = [pipeline.make_pipeline(preprocessing.StandardScaler(), model) for model in models]
        baseline, *scores = (cross_val_score(one, rows, targets, scoring=scoring).mean() for one in pipelines)
        best = pipelines[1 + np.argmax(scores)].fit(rows, targets)
    return best, float(f"{abs(max(scores) + slack * (baseline - max(scores))):.3g}")
