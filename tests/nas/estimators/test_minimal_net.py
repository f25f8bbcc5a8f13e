import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from netgolf.nas import MinimalNetClassifier, MinimalNetRegressor
from netgolf.nas.estimators.sample import Sample
from netgolf.nas.estimators.selection import _scores, score_of
from netgolf.submissions import predict_table, read_model
from netgolf.tasks import Choices, task_from_data
from sklearn import metrics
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
    grid = GridSearchCV(pipeline, {"minimalnetregressor__threshold": [5, 0.3]}, cv=2, error_score="raise")
    grid.fit(rows, rows @ [3, 2, 0] + 10)
    assert (grid.best_index_, grid.best_estimator_[-1].columns_) == (1, ("x0", "x1"))


def test_by_default_many_weak_columns_are_not_given_up_for_size():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(4400, 10)), columns=list("abcdefghij"))
    kinds = random.integers(6, size=4400)
    amounts = rows.sum(axis=1) + np.array([3, -3, 0, 2, -2, 1])[kinds] + random.normal(size=4400)
    rows["kind"] = np.array(list("uvwxyz"))[kinds]
    model = MinimalNetRegressor(trials=8, random_state=0).fit(rows[:400], amounts[:400])
    error = np.sqrt(np.mean((model.predict(rows[400:]) - amounts[400:]) ** 2))
    assert error < 1.06
    assert model.network_.parameters <= 17
    assert model.unseen_interval_[0] < error < model.unseen_interval_[1]


def test_columns_that_were_lucky_among_many_do_not_displace_the_linear_model():
    random = np.random.default_rng(1)
    rows = random.normal(size=(2080, 150))
    amounts = rows.sum(axis=1) / 150**0.5 + random.normal(0, 0.5, 2080)
    model = MinimalNetRegressor(trials=6, random_state=0).fit(rows[:80], amounts[:80])
    assert model.score(rows[80:], amounts[80:]) > 0.15


@pytest.mark.parametrize("options", [{}, {"threshold": 1.5}, {"max_parameters": 2}])
def test_the_last_training_has_every_row(options):
    """What fills a missing cell is the median of the rows that trained."""
    rows, noise = np.random.default_rng(0).normal(size=(2, 100))
    model = MinimalNetRegressor(trials=4, random_state=0, **options).fit(rows[:, None], 3 * rows + noise + 2)
    assert model.network_.card.fills == (np.median(rows),)
    assert model.result_.network.card.fills != (np.median(rows),)


@pytest.mark.parametrize(("most", "columns"), [(2, ("x0",)), (3, ("x0", "x1"))])
def test_max_parameters_is_spent_on_the_best_columns(most, columns):
    rows = np.random.default_rng(0).normal(size=(200, 4))
    model = MinimalNetRegressor(max_parameters=most, trials=25, random_state=0)
    model.fit(rows, rows @ [4, 2, 1, 0] + 5)
    assert (model.network_.parameters, model.columns_) == (most, columns)


def test_weights_decide_between_rows_that_disagree():
    rows, heavy = np.random.default_rng(0).normal(size=(300, 1)), np.arange(300) % 3 == 0
    amounts = np.where(heavy, 1, -1) * rows[:, 0]
    model = MinimalNetRegressor(trials=4, random_state=0)
    model.fit(rows, amounts, sample_weight=np.where(heavy, 9.5, 0.25))
    assert np.diff(model.predict([[0], [1]]))[0] == pytest.approx(0.9, abs=0.1)


def test_groups_keep_the_estimate_from_rewarding_memory():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(40), 10)
    rows = random.normal(size=(40, 8))[people] + random.normal(0, 0.01, (400, 8))
    amounts, model = random.normal(size=40)[people], MinimalNetRegressor(trials=3, random_state=0)
    assert model.fit(rows, amounts).unseen_score_ < 0.2
    assert model.fit(rows, amounts, groups=[f"p{one}" for one in people]).unseen_score_ > 0.6


def test_a_class_and_a_category_that_one_group_alone_has_are_learnt():
    people = np.repeat(np.arange(10), 12)
    rows = pd.DataFrame({"size": np.random.default_rng(0).normal(size=120)})
    rows["ward"], labels = (
        np.array([*"abcdefghij"])[people],
        np.where(np.arange(120) % 12, people % 2, people + 2),
    )
    for seed in range(2):
        model = MinimalNetClassifier(trials=3, random_state=seed).fit(rows, labels, groups=people)
        assert model.predict_proba(rows).shape == (120, 12)


def test_whole_weights_on_few_cases_are_counts():
    rows, labels = [[0], [0], [1], [1]], ["no", "yes", "no", "yes"]
    model = MinimalNetClassifier(trials=3, random_state=0).fit(rows, labels, sample_weight=[270, 30, 60, 240])
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.1, 0.8], abs=0.04)
    assert model.unseen_interval_[0] < 0.85 < model.unseen_interval_[1] < 0.95


def test_balanced_probabilities_are_for_classes_as_common_as_they_are():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1500, 1))
    rare = random.random(1500) < 1 / (1 + np.exp(3 - rows[:, 0]))
    model = MinimalNetClassifier(balanced=True, trials=3, random_state=0).fit(rows, rare)
    assert model.predict(rows).mean() > 0.25
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(rare.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"groups": [1, 2] * 200}, "at least 3 different"),
        ({"groups": [None, *range(399)]}, "a value for every row"),
        ({"groups": range(7)}, "one value for each row"),
        ({"sample_weight": np.linspace(-1, 9, 400)}, "at least 0"),
    ],
)
def test_unusable_groups_and_weights_are_named(patients, given, cause):
    with pytest.raises(ValueError, match=cause):
        MinimalNetClassifier(trials=2).fit(*patients, **given)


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


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("auc", lambda truth, chances, **more: metrics.roc_auc_score(truth, chances[:, 1], **more)),
        ("f1", lambda truth, chances, **more: metrics.f1_score(truth, chances[:, 1] > 0.5, **more)),
        ("log_loss", metrics.log_loss),
        ("mae", lambda truth, chances, **more: metrics.mean_absolute_error(truth, chances[:, 1], **more)),
    ],
)
def test_weighted_scores_are_scikit_learns(metric, reference):
    random = np.random.default_rng(0)
    rows, weights = random.uniform(0.1, 0.9, (90, 2)), random.exponential(size=90)
    choices = Choices(metric, 1, private=0, positive="1" if metric == "f1" else None)
    task = task_from_data(rows, 1 * (random.random(90) < rows[:, 0]), choices).task
    sample = Sample.of(task, weights, None, test=0.2, private=0.2, seed=0)
    outputs = sample.task.values("train", ["x0"]).round(1)  # with ties
    expected = reference(
        sample.task.targets("train"), np.hstack([1 - outputs, outputs]), sample_weight=sample.weights
    )
    assert score_of(sample, _scores(sample, np.arange(90), outputs)) == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"max_parameters": 2}])
@pytest.mark.parametrize("metric", ["auc", "f1", "log_loss"])
def test_probabilities_hold_under_each_metric(metric, options):
    random = np.random.default_rng(0)
    rows = random.normal(size=(1500, 2)) + 9
    chances = 1 / (1 + np.exp(21 - 2 * rows[:, 0]))
    model = MinimalNetClassifier(metric=metric, trials=8, random_state=0, **options)
    model.fit(rows, np.where(random.random(1500) < chances, "sick", "fine"))
    assert np.abs(model.predict_proba(rows)[:, 1] - chances).mean() < 0.02
    assert ((model.predict(rows) == "sick").mean() > 1.5 * (chances > 0.5).mean()) == (metric == "f1")
    assert model.network_.parameters <= options.get("max_parameters", 3)


def test_mae_follows_the_median():
    rows, noise = np.random.default_rng(0).exponential(size=(2, 600))
    model = MinimalNetRegressor(metric="mae", trials=4, random_state=0).fit(rows[:, None], rows + noise**2)
    assert model.predict([[1]])[0] == pytest.approx(1 + np.log(2) ** 2, abs=0.15)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"metric": "mae"}, "one of accuracy"), ({"metric": "f1", "balanced": True}, "give one")],
)
def test_a_metric_that_does_not_fit_is_named(patients, options, cause):
    with pytest.raises(ValueError, match=cause):
        MinimalNetClassifier(trials=2, **options).fit(*patients)


@pytest.mark.parametrize("words", [[f"town {one}" for one in range(120)], ["4", "6", "8", "rotary"]])
def test_many_words_that_recur_and_words_among_a_few_numbers_are_categories(words):
    kinds = np.arange(720) % len(words)
    rows, amounts = pd.DataFrame({"kind": np.array(words)[kinds]}), np.sin(2.0 * kinds)
    assert MinimalNetRegressor(trials=2, random_state=0).fit(rows, amounts).score(rows, amounts) > 0.9


def test_of_a_large_table_the_search_gets_a_fair_sample_and_the_last_training_all(monkeypatch):
    monkeypatch.setattr("netgolf.nas.estimators.sample.ENOUGH_SEARCHED", 200)
    rows = np.random.default_rng(0).normal(size=(1000, 1))
    model = MinimalNetClassifier(trials=3, random_state=0).fit(rows, rows[:, 0] > 1)
    searched = model.result_.task
    for part, count in ("train", 120), ("test", 40), ("private", 40):
        assert len(searched.rows[part]) == pytest.approx(count, abs=2)
        assert searched.targets(part).mean() == pytest.approx((rows > 1).mean(), abs=0.04)
    assert model.network_.card.fills == (np.median(rows),)
