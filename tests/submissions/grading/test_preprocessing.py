"""Preprocessing as real scikit-learn and PyTorch export it, and as it is declared."""

import re
from itertools import starmap
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from netgolf.submissions import Declaration, grade, read_model, write_model
from netgolf.tasks import copy_task, load_task
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer as columns
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline as steps
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS, TRAIN = 500, 400
TOWNS = ["oslo", "Bath", "lyon", "cork", "graz", "bern"]
MEASURED = ["sugar", "mass"]
NUMBERS = [*MEASURED, "age"]


@pytest.fixture(scope="module")
def table():
    """Zeros in sugar and mass stand for no measurement, and `blood loss` has empty cells."""
    random = np.random.default_rng(0)
    sugar, mass = random.lognormal(4.7, 0.25, ROWS).round(), random.lognormal(3.4, 0.2, ROWS).round(1)
    frame = pd.DataFrame({"sugar": sugar, "mass": mass, "age": random.integers(20, 80, ROWS)})
    frame["blood loss"] = np.where(random.random(ROWS) < 0.2, np.nan, random.lognormal(1, 1, ROWS).round(2))
    frame["town"], frame["smokes"] = random.choice(TOWNS, ROWS), random.choice(["no", "yes"], ROWS)
    frame["visits"] = random.choice([0, 1, 2, 5], ROWS)
    risk = (sugar - 113) / 14 + (mass - 30) / 6 + (frame.town == "lyon") + random.normal(size=ROWS)
    frame["ill"] = (risk > 0.5).astype(int)
    for name in MEASURED:
        frame.loc[random.random(ROWS) < 0.3, name] = 0
    return frame.astype({"town": object, "smokes": object})


@pytest.fixture(scope="module")
def task(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    table.to_csv(folder / "clinic.csv", index=False)
    words = {"town": TOWNS, "smokes": ["no", "yes"], "ill": ["0", "1"]}
    lines = [f'columns."{name}".categories = {words.get(name, [])}' for name in table]
    start = 'target = "ill"\nmetric = "accuracy"\nthreshold = 0.95\n'
    start += f'data.file = "clinic.csv"\nsplit.test = ["{TRAIN}-{ROWS - 1}"]'
    (folder / "clinic.toml").write_text("\n".join([start, *lines]))
    return load_task(folder / "clinic.toml")


def exported(estimator, inputs, truth):
    """The file, and the two scores that its author measures."""
    estimator.fit(inputs[:TRAIN], truth[:TRAIN])
    Path("model.onnx").write_bytes(to_onnx(estimator, inputs[:1]).SerializeToString())
    right = np.asarray(estimator.predict(inputs) == truth)
    return "model.onnx", pytest.approx((right[:TRAIN].mean(), right[TRAIN:].mean()))


def scores(result):
    assert result.verdict != "invalid", result.reason
    return float(result.train), float(result.test)


def linear(*parts, **options):
    return steps(columns(*parts, (StandardScaler(), ["age"]), **options), LogisticRegression())


def imputed(**options):
    return steps(SimpleImputer(**options), RobustScaler()), ["blood loss"]


@pytest.mark.parametrize(
    ("pipeline", "charged"),
    [
        (linear((OneHotEncoder(), ["town", "smokes"]), ("passthrough", ["mass"])), 0),
        (linear((OneHotEncoder(drop="first"), ["town", "smokes"]), (MinMaxScaler(), ["sugar"])), 0),
        (linear((OneHotEncoder(drop="if_binary", handle_unknown="ignore"), ["smokes", "town"])), 0),
        (linear((OneHotEncoder(drop="first"), ["visits"]), ("drop", ["town"])), 0),
        (
            linear(
                (steps(SimpleImputer(missing_values="", strategy="most_frequent"), OneHotEncoder()), ["town"])
            ),
            0,
        ),
        (
            linear(
                (steps(OrdinalEncoder(), StandardScaler()), ["town", "smokes"]),
                (OrdinalEncoder(), ["visits"]),
            ),
            0,
        ),
        (linear(imputed(strategy="median")), 0),
        (linear(imputed(strategy="mean")), 0),
        (linear(imputed(strategy="most_frequent")), 0),
        (linear(imputed(strategy="constant", fill_value=40)), 1),
        (
            linear((OrdinalEncoder(categories=[["cork", "oslo", "bern", "Bath", "graz", "lyon"]]), ["town"])),
            2,
        ),
        (linear((OneHotEncoder(categories=[[33, 47]], handle_unknown="ignore"), ["age"])), 4),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_pipeline_on_a_dataframe_scores_as_in_scikit_learn(task, table, pipeline, charged, dtype):
    frame = table.drop(columns="ill").iloc[:, ::-1].astype(dict.fromkeys([*MEASURED, "blood loss"], dtype))
    if dtype is np.float64 and "blood loss" in str(pipeline):
        frame = frame.astype({"blood loss": np.float32})  # ONNX has no imputer for doubles
    file, measured = exported(pipeline, frame, table.ill)
    result = grade(task, file)
    assert scores(result) == measured
    assert result.parameters == pipeline[-1].coef_.size + 1 + charged


def test_columns_from_get_dummies_are_found_by_name(task, table):
    frame = pd.get_dummies(
        table.drop(columns=["ill", "blood loss"]), columns=["town", "visits", "smokes"], drop_first=True
    )
    file, measured = exported(
        steps(StandardScaler(), LogisticRegression()), frame.astype(np.float32), table.ill
    )
    assert (scores(result := grade(task, file)), result.parameters) == (measured, frame.shape[1] + 1)


def test_a_new_column_is_refused_with_where_it_belongs(task, table):
    frame = table[NUMBERS].assign(ratio=table.mass / table.age).astype(np.float32)
    for inputs in frame, frame.to_numpy():
        file, _ = exported(steps(StandardScaler(), LogisticRegression()), inputs, table.ill)
        assert "inside the model" in grade(task, file).reason


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(),
        RidgeClassifier(),
        LinearDiscriminantAnalysis(),
        SGDClassifier(loss="log_loss", random_state=0),
        SGDClassifier(random_state=0),
        SGDClassifier(loss="modified_huber", alpha=0.1, random_state=0),
        Perceptron(),
        OneVsRestClassifier(LogisticRegression()),
        OneVsRestClassifier(LinearSVC()),
    ],
)
def test_a_linear_classifier_is_one_dense_layer(make_task, estimator, classes):
    rows = np.random.default_rng(0).normal(size=(ROWS, 4)).astype(np.float32)
    truth = (rows[:, :classes] + rows[:, 3:] * np.arange(classes) + np.sin(9 * rows[:, :classes])).argmax(
        axis=1
    )
    file, measured = exported(estimator, rows, truth)
    task = make_task(rows, truth, test=ROWS - TRAIN, threshold=0.5, classes=classes)
    result = grade(task, file, Declaration(scaling="none"))
    assert (scores(result), result.parameters, result.hidden_layers) == (measured, {2: 5, 3: 15}[classes], [])


FILLS = {
    "median": lambda cells: cells[:TRAIN].replace(0, np.nan).median(),
    "mean": lambda cells: cells[:TRAIN].replace(0, np.nan).mean(),
    "mean_with_zeros": lambda cells: cells[:TRAIN].mean(),
    "median_with_zeros": lambda cells: cells[:TRAIN].median(),
    "table_mean": lambda cells: cells.replace(0, np.nan).mean(),
    90.0: lambda cells: 90,
}


def with_fill(table, rule):
    frame = table[NUMBERS].astype(float)
    return frame.assign(**{name: frame[name].replace(0, FILLS[rule](frame[name])) for name in MEASURED})


def scaled(frame):
    return StandardScaler().fit(frame[:TRAIN]).transform(frame).astype(np.float32)


@pytest.mark.parametrize("rule", FILLS)
def test_a_declared_fill_is_followed_and_only_a_chosen_one_counts(task, table, rule):
    file, measured = exported(LogisticRegression(), scaled(with_fill(table, rule)), table.ill)
    Path("MODEL.toml").write_text(f"columns = {NUMBERS}\nmissing = {MEASURED}\nfill = {rule!r}")
    result = grade(task, file)
    assert (scores(result), result.parameters) == (measured, 6 if rule == 90 else 4)
    assert any("leak" in note for note in result.notes) == (rule == "table_mean")


@pytest.mark.parametrize("rule", [rule for rule in FILLS if rule != 90])
def test_a_scaler_in_the_file_shows_how_zeros_were_filled(task, table, rule):
    frame = with_fill(table, rule).astype(np.float32)
    file, measured = exported(steps(StandardScaler(), LogisticRegression()), frame, table.ill)
    assert (scores(result := grade(task, file)), result.parameters) == (measured, 4)
    assert "Zeros in sugar, mass were replaced" in " ".join(result.notes)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_zeros_that_were_turned_into_nan_reach_the_files_own_imputer(task, table, scaler):
    frame = table[NUMBERS].replace(0, np.nan).astype(np.float32)
    file, measured = exported(steps(SimpleImputer(), scaler, LogisticRegression()), frame, table.ill)
    for declared in None, Declaration(missing=MEASURED):
        assert (scores(result := grade(task, file, declared)), result.parameters) == (measured, 4)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_a_fill_that_nothing_shows_is_found_where_it_is_clearly_better(task, table, scaler):
    frame = with_fill(table, "median").to_numpy(np.float32)
    file, measured = exported(LogisticRegression(), scaler.fit(frame[:TRAIN]).transform(frame), table.ill)
    result = grade(task, file, Declaration(columns=NUMBERS))
    assert (scores(result), result.guessed) == (measured, True)
    assert "were replaced by the median" in " ".join(result.notes)


def test_zeros_that_were_left_are_left_and_a_miss_opens_with_its_cause(task, table):
    file, measured = exported(LogisticRegression(), scaled(table[NUMBERS]), table.ill)
    result = grade(task, file, Declaration(columns=NUMBERS))
    assert scores(result) == measured
    assert "Zeros in sugar, mass were fed as zeros" in " ".join(result.notes)
    file, _ = exported(LogisticRegression(), scaled(with_fill(table, "median")), table.ill)
    result = grade(task, file, Declaration(columns=NUMBERS, missing=MEASURED))
    assert result.guessed
    assert result.reason.startswith("train accuracy is")


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('missing = ["sugar"]\nfill = "class_median"', "is a leak"),
        ('fill = "median"', "list the columns whose zeros"),
        ('missing = ["sugar"]\nfill = "middle"', "one of median, mean"),
        ('missing = ["town"]', "only for columns of numbers"),
        ('missing = ["salt"]', "no input column 'salt'"),
        ("missing = 0", "list the columns whose zeros"),
        ("cutoff = 35", "between 0 and 1"),
    ],
)
def test_a_mistake_in_a_declared_fill_is_named(task, table, toml, cause):
    file, _ = exported(LogisticRegression(), scaled(table[NUMBERS]), table.ill)
    Path("MODEL.toml").write_text(f"columns = {NUMBERS}\n{toml}")
    assert cause in grade(task, file).reason


class Net(torch.nn.Module):
    """A linear model of sugar, mass and age, between any two steps."""

    def __init__(self, before=lambda x: x, after=lambda z: z, *, bias=True):
        super().__init__()
        self.before, self.after, self.linear = before, after, torch.nn.Linear(3, 1, bias=bias)
        self.linear.weight.data = torch.tensor([[0.061, 0.152, 0 if bias else -0.2]]) + 1e-4
        if bias:
            self.linear.bias.data.fill_(-12)

    def forward(self, x):
        return self.after(self.linear(self.before(x)))


def graded(task, net, **declared):
    torch.onnx.export(net, (torch.zeros(1, 3),), "net.onnx", dynamo=False)
    return grade(task, "net.onnx", Declaration(columns=NUMBERS, scaling="none", **declared))


def measured_by(table, decide, names=NUMBERS):
    right = decide(torch.tensor(table[names].to_numpy(np.float32))).numpy().ravel() == table.ill
    return pytest.approx((right[:TRAIN].mean(), right[TRAIN:].mean()))


@pytest.mark.parametrize("rule", ["median", "mean_with_zeros", 90.0])
@pytest.mark.parametrize(
    "spelling",
    [
        lambda x, fills: torch.where(x == 0, fills, x),
        lambda x, fills: torch.where(x != 0, x, fills),
        lambda x, fills: torch.where((x == 0) | x.isnan(), fills, x),
        lambda x, fills: x + (x == 0).float() * fills,
        lambda x, fills: torch.where(x == 0, fills / 2, x / 2) * 2,
        lambda x, fills: torch.where(x == 0, fills, torch.nan_to_num(x)),
    ],
)
def test_a_fill_has_one_score_and_size_inside_the_file_or_declared(task, table, rule, spelling):
    fills = torch.tensor([*(FILLS[rule](table[name]) for name in MEASURED), 0], dtype=torch.float32)
    inside = graded(task, net := Net(lambda x: spelling(x, fills)))
    declared = graded(task, Net(), missing=MEASURED, fill=rule)
    assert scores(inside) == scores(declared) == measured_by(table, lambda x: net(x) > 0)
    assert inside.parameters == declared.parameters == (6 if rule == 90 else 4)


def test_a_file_with_a_fill_predicts_from_the_columns_as_they_are(task, netgolf):
    graded(task, net := Net(lambda x: torch.where(x == 0, 7.0, x)))
    rows = torch.tensor([[0, 3, 0.0], [100, 0, 2]])
    np.testing.assert_allclose(read_model("net.onnx").predict(rows), net(rows).detach(), rtol=1e-5)
    assert "filling or encoding 3 columns" in netgolf("inspect net.onnx").stdout


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    "decide",
    [
        lambda z: (z.sigmoid() > 0.35).float(),
        lambda z: (z.sigmoid() >= 0.35).long(),
        lambda z: torch.where(z.sigmoid() > 0.35, 1, 0),
        lambda z: z > np.log(0.35 / 0.65),
    ],
)
def test_a_cutoff_is_free_only_where_it_folds_into_a_bias(task, table, decide, bias):
    inside = graded(task, net := Net(after=decide, bias=bias), missing=())
    for after in torch.sigmoid, lambda z: z:
        declared = graded(
            task,
            Net(after=after, bias=bias),
            cutoff=0.35,
            output=None if after is torch.sigmoid else "logit",
            missing=(),
        )
        assert scores(inside) == scores(declared) == measured_by(table, net)
        assert (inside.parameters, inside.macs) == (declared.parameters, declared.macs) == (4, 3)


@pytest.mark.parametrize("estimator", [LogisticRegression(), SGDClassifier(loss="log_loss", random_state=0)])
def test_a_declared_cutoff_applies_to_the_second_of_two_probabilities(task, table, estimator):
    file, _ = exported(estimator, rows := scaled(with_fill(table, "median")), table.ill)
    result = grade(task, file, Declaration(columns=NUMBERS, missing=MEASURED, scaling="standard", cutoff=0.2))
    right = (estimator.predict_proba(rows)[:, 1] > 0.2) == table.ill
    assert (scores(result), result.parameters) == (
        pytest.approx((right[:TRAIN].mean(), right[TRAIN:].mean())),
        4,
    )


def rewriting(pairs):
    def before(x):
        age = x[:, 2:]
        for old, new in pairs:
            age = torch.where(age == old, new, age)
        return torch.cat([x[:, :2], age], 1)

    return before


def test_each_number_in_a_chain_of_wheres_counts(task):
    assert graded(task, Net(rewriting([(30, 900.0), (31, -900.0), (32, 500.0)]))).parameters == 4 + 6
    assert graded(task, Net(rewriting([(30, 900.0)]))).parameters == 4 + 2
    assert graded(task, Net(), missing={"age": 30}, fill=900).parameters == 4 + 2
    assert graded(task, Net(), missing={"age": 30}).parameters == 4 + 1


@pytest.mark.parametrize(
    "net",
    [
        Net(lambda x: torch.where(x > 50, 1.0, x)),
        Net(lambda x: (x > 50).float()),
        Net(lambda x: ((x / 10).long() == 3).float()),
        Net(lambda x: torch.where(x + 2**24 == 2**24, 5.0, x)),
        Net(lambda x: torch.where(x.flip(1) == 0, 5.0, x)),
        Net(after=lambda z: torch.where(z == 0, 5.0, z)),
        Net(after=lambda z: (z > 0.3).float() - (z > 2).float()),
        Net(after=lambda z: (z > 0.3) & (z < 2)),
    ],
)
def test_a_comparison_that_would_be_a_step_function_is_refused(task, net):
    assert "on its data in a way that is not supported" in graded(task, net).reason


@pytest.mark.parametrize(
    ("column", "codes", "default", "charged"),
    [
        ("town", [0, 1, 2, 3, 4, 70], -1, 6),
        ("town", [0, 1, 2, 3, 4], 70, 6),
        ("town", [1, 0, 0, 1, 0, 1], 0, 2),
        ("visits", [0, 1, 2, 3], -1, 0),
        ("visits", [0, 2, 1, 3], -1, 8),
        ("visits", [0, 1, 2], 70, 6),
    ],
)
def test_an_encoder_that_is_used_as_a_lookup_table_pays_for_it(task, table, column, codes, default, charged):
    file, _ = exported(linear((OrdinalEncoder(), [column])), table[[column, "age"]], table.ill)
    model = onnx.load(file)
    (node,) = (node for node in model.graph.node if node.op_type == "LabelEncoder")
    keys = sorted(set(table[column]))[: len(codes)]
    listed = {"keys_strings" if column == "town" else "keys_int64s": keys, "values_int64s": codes}
    del node.attribute[:]
    node.attribute.extend(starmap(onnx.helper.make_attribute, [*listed.items(), ("default_int64", default)]))
    onnx.save(model, file)
    assert grade(task, file).parameters == 3 + charged


@pytest.mark.parametrize("example", [0, 1])
def test_the_manuals_ratio_and_logarithm_are_graded_as_they_run(example):
    manual = (Path(__file__).parents[3] / "docs/preprocessing.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[example], names := {})
    task, model = load_task("heart-disease"), names["model"]
    rows = task.inputs(task.form(), "train")[0].astype(np.float32)
    if isinstance(model, torch.nn.Module):
        for _ in range(40):
            model(torch.tensor(rows))  # so that BatchNorm learns the columns' scales
        expected = model.eval()(torch.tensor(rows)).detach().numpy() > 0
    else:
        expected = np.asarray(model(rows)) > 0.5
    output = "logit" if isinstance(model, torch.nn.Module) else "probability"
    result = grade(task, model, scaling="none", output=output, categories={"target": ["0", "1"]})
    assert scores(result)[0] == pytest.approx(np.mean(expected[:, 0] == task.targets("train")))
    assert result.parameters == 20


def test_options_declare_a_fill_and_a_cutoff_as_the_toml_does(task, netgolf):
    expected = graded(
        task, Net(), missing={"sugar": 0, "age": 30}, fill={"sugar": "mean", "age": 9}, cutoff=0.2
    )
    line = f"grade {task.source} net.onnx --json --columns sugar,mass,age --scaling none --cutoff 0.2"
    given = netgolf(line, "--missing", "sugar, age=30", "--fill", "sugar=mean, age = 9", status=1)
    assert given.json == expected.to_json() != graded(task, Net()).to_json()
    assert "Zeros" not in netgolf(line, "--missing", "none", status=1).stdout
    assert "Zeros" in netgolf(line, status=1).stdout
    assert "is a leak" in netgolf(line, "--fill", "class_mean", status=2).json["error"]


def test_a_lone_column_is_found_by_name(task, table):
    file, measured = exported(steps(OneHotEncoder(), LogisticRegression()), table[["town"]], table.ill)
    assert scores(grade(task, file)) == measured


def test_a_file_that_would_round_a_column_is_refused_with_advice_that_works(task, table):
    frame, pipeline = table[["age", "mass"]], steps(StandardScaler(), LogisticRegression())
    assert "numbers as float32" in grade(task, exported(pipeline, frame, table.ill)[0]).reason
    file, measured = exported(pipeline, frame.astype(np.float32), table.ill)
    assert scores(grade(task, file)) == measured


def test_a_dummy_for_missing_cells_is_not_taken_for_its_column():
    task = load_task("breast-cancer")
    frame = pd.read_csv(task.definition.data.file)
    order = np.r_[task.rows["train"], task.rows["test"]]
    truth, frame = frame.pop(task.target.name), pd.get_dummies(frame).astype(np.float32)
    assert "node-caps_?" in frame
    model = steps(MinMaxScaler(), LogisticRegression()).fit(frame, truth)
    Path("model.onnx").write_bytes(to_onnx(model, frame[:1]).SerializeToString())
    parts = np.split((model.predict(frame) == truth)[order].to_numpy(), [len(task.rows["train"])])
    assert scores(grade(task, "model.onnx")) == pytest.approx([part.mean() for part in parts])


def handed_out(task, *, hide_test):
    """The course's task, in which smokes has a blank category, the students' copy, and their table."""
    source = Path(task.source)
    table = pd.read_csv(source.with_suffix(".csv"))
    table.loc[::4, "smokes"] = None
    table.to_csv("clinic.csv", index=False)
    text = source.read_text().replace("'yes']", "'yes', '(blank)']")
    Path("clinic.toml").write_text(f"split.hide_test = {str(hide_test).lower()}\n{text}")
    course = load_task(Path("clinic.toml").absolute())
    return course, load_task(copy_task(course, "out")[0].absolute()), pd.read_csv("out/train.csv")


@pytest.mark.parametrize(
    ("hide_test", "strategy", "rows"),
    [(False, "mean", TRAIN), (True, "mean", 300), (True, "constant", TRAIN), (True, "most_frequent", TRAIN)],
)
def test_an_imputer_that_was_fitted_on_the_hand_out_has_one_grade(task, hide_test, strategy, rows):
    course, home, frame = handed_out(task, hide_test=hide_test)
    truth = frame.pop("ill")
    model = steps(SimpleImputer(strategy=strategy), StandardScaler(), LogisticRegression())
    model.fit(frame[:rows], truth[:rows])
    for copy in home, course:
        result = grade(copy, model, missing=[])
        assert (result.train, result.parameters) == (pytest.approx(model.score(frame, truth)), 8)
        outputs = result.pipeline.outputs_for(copy, exported_live(model, copy), "train")
        np.testing.assert_allclose(outputs, model.predict_proba(frame), atol=1e-4)


def exported_live(model, task):
    write_model(model, "live.onnx", task=task, replace=True)
    return read_model("live.onnx")


def test_a_fill_of_zeros_leaves_the_hand_outs_other_columns_as_they_are(task):
    course, home, frame = handed_out(task, hide_test=True)
    model = LogisticRegression().fit(frame.drop(columns="ill"), frame.ill)
    fills = [
        grade(one, model, missing=MEASURED, fill="mean").pipeline.encoder.fills for one in (course, home)
    ]
    assert fills[0] == fills[1]


@pytest.mark.parametrize("estimator", [RidgeClassifier(), LinearSVC(), Perceptron()])
def test_a_threshold_on_a_raw_score_is_kept(task, table, estimator):
    model = FixedThresholdClassifier(estimator, threshold=0.4)
    model.fit(rows := scaled(table[NUMBERS])[:TRAIN], table.ill[:TRAIN])
    result = grade(task, model, columns=NUMBERS, scaling="standard", missing=[])
    assert (result.train, result.parameters) == (pytest.approx(model.score(rows, table.ill[:TRAIN])), 4)


def test_an_imputer_that_is_a_model_is_refused_by_name(task, table):
    model = steps(KNNImputer(), LogisticRegression()).fit(table[NUMBERS], table.ill)
    assert "its KNNImputer is a model of its own" in grade(task, model).reason
