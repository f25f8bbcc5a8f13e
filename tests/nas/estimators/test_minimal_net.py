import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from netgolf.nas import MinimalNetClassifier, MinimalNetRegressor
from netgolf.submissions import predict_table, read_model
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(0)
    mass, pain = random.normal(70, 9, 400), random.choice(["mild", "severe", "severe"], 400)
    labels = pd.Series(np.where(mass + 15 * (pain == "severe") > 80, "NA", "EU"), name="region")
    rows = pd.DataFrame({"noise": random.normal(size=400), "body  mass": mass, "pain": pain})
    return rows.mask(random.random(rows.shape) < 0.02), labels


@pytest.fixture(scope="module")
def fitted(patients):
    return MinimalNetClassifier("88%", trials=30, random_state=0).fit(*patients)


@parametrize_with_checks([MinimalNetClassifier(trials=6), MinimalNetRegressor(trials=6)])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_checks_them():
    check_dataframe_column_names_consistency("classifier", MinimalNetClassifier(0.5, trials=2))


def test_words_and_missing_cells_are_learnt_from(patients, fitted):
    assert {"body mass", "pain"} <= set(fitted.columns_)
    assert fitted.score(*patients) > 0.88
    assert fitted.unseen_score_ > 0.88
    sizes, scores = zip(*fitted.front_, strict=True)
    assert (list(sizes), list(scores)) == (sorted(sizes), sorted(scores))


def test_a_model_file_and_a_pickle_answer_as_the_estimator_does(patients, fitted):
    rows, _ = patients
    fitted.write_model("m.onnx")
    rows.to_csv("new.csv")
    expected = fitted.predict(rows).tolist()
    assert predict_table(read_model("m.onnx"), "new.csv").to_json()["predictions"] == expected
    assert pickle.loads(pickle.dumps(fitted)).predict(rows).tolist() == expected
    with pytest.raises(FileExistsError):
        fitted.write_model("m.onnx")


def test_a_category_that_fit_never_saw_counts_as_missing(patients, fitted):
    rows, _ = patients
    with pytest.warns(UserWarning, match="pain had no 'dull' in fit"):
        chances = fitted.predict_proba(rows.assign(pain="dull"))
    assert np.array_equal(chances, fitted.predict_proba(rows.assign(pain="SEVERE")))
    assert not np.array_equal(chances, fitted.predict_proba(rows.assign(pain="mild")))


def test_a_random_state_repeats_a_fit_on_any_number_of_threads(patients):
    rows, labels = patients
    first, again, other = (
        MinimalNetClassifier(trials=12, random_state=seed, n_jobs=jobs).fit(rows, labels).predict_proba(rows)
        for seed, jobs in [(1, 1), (1, -1), (2, 1)]
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_proposed_threshold_holds_in_cross_validation():
    rows, labels = load_breast_cancer(return_X_y=True)
    model = MinimalNetClassifier(trials=40, random_state=0)
    assert cross_val_score(model, rows, labels, cv=3).mean() >= model.fit(rows, labels).threshold_ > 0.9


def test_a_grid_search_over_a_pipeline_prefers_the_stricter_threshold():
    rows = np.random.default_rng(0).normal(size=(300, 3))
    pipeline = make_pipeline(StandardScaler(), MinimalNetRegressor(trials=20, random_state=0))
    grid = GridSearchCV(pipeline, {"minimalnetregressor__threshold": [5, 0.3]}, cv=2)
    grid.fit(rows, rows @ [3, 2, 0] + 10)
    assert (grid.best_index_, grid.best_estimator_[-1].columns_) == (1, ("x0", "x1"))


def test_labels_that_differ_only_in_case_stay_apart():
    rows, labels = np.linspace(-1, 1, 60)[:, None], np.repeat(["a", "A"], 30)
    assert MinimalNetClassifier(0.9, trials=6, random_state=0).fit(rows, labels).score(rows, labels) > 0.9


def test_a_missed_threshold_and_a_column_left_out_are_warned_of(patients):
    rows, labels = patients
    dated = rows.assign(seen=pd.date_range("2020-01-01", periods=400))
    with pytest.warns(ConvergenceWarning, match="nearest miss"), pytest.warns(UserWarning, match="take seen"):
        MinimalNetRegressor(1e-3, trials=2, random_state=0).fit(dated, (labels == "NA") * 1.0)


def test_a_stray_word_is_a_value_error_and_leaves_nothing_fitted(patients):
    rows, labels = patients
    model = MinimalNetClassifier(0.8, trials=2).fit(rows, labels)
    with pytest.raises(ValueError, match=r"'oops' \(row 3, column noise\) is not a number"):
        model.fit(rows.assign(noise=rows.noise.astype(object).mask(rows.index == 3, "oops")), labels)
    with pytest.raises(NotFittedError):
        model.predict(rows)


def test_scikit_learn_is_imported_only_for_an_estimator():
    code = "import sys, netgolf.nas as n; print('sklearn' in sys.modules, n.MinimalNetRegressor.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "False",
        "MinimalNetRegressor",
    ]
