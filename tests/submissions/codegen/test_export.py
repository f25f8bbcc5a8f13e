import math
import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Activate, Dense, Hidden, Network, Settings
from netgolf.engine.activations import ACTIVATIONS, FIXED, TRAINABLE
from netgolf.engine.graph import Graph
from netgolf.engine.layers import Merge, Normalise, Scale, Select
from netgolf.engine.training.sparsity import pruned_network
from netgolf.nas import Recipe, train
from netgolf.submissions import (
    Card,
    Declaration,
    Model,
    UnreadableModel,
    export_model,
    formula_of,
    grade,
    read_model,
    write_model,
)
from netgolf.tasks import load_task
from sklearn import compose, impute, linear_model, pipeline, preprocessing

ROOT = Path(__file__).parents[3]


def trained(task, hidden, encoding="onehot", **more):
    recipe = Recipe(task.form(encoding=encoding, scaling="standard"), hidden, Settings(epochs=15), **more)
    return train(task, recipe)


def sparse(task, columns=None):
    """A learned code of one column, three units that read it and a few inputs, and links that skip them."""
    form, random = task.form(columns, "onehot"), np.random.default_rng(1)
    encoder = task.encoder(form)
    inputs = task.inputs(form, "train")[0]
    mean, spread, width = inputs.mean(axis=0), inputs.std(axis=0), inputs.shape[1]

    def dense(own, links):
        kernel = np.r_[random.normal(size=(own, links.shape[1])), links * random.normal(size=links.shape)]
        kernel[own:] /= spread[:, None]
        return Dense(kernel.astype(np.float32), (-mean @ kernel[own:]).astype(np.float32))

    code = (encoder.sources == max(range(len(form.columns)), key=list(encoder.sources).count))[:, None]
    layers = [
        dense(0, code),
        Activate("linear"),
        dense(1, random.random((width, 3)) < 0.25),
        Activate("tanh"),
    ]
    network = pruned_network(width, [*layers, dense(3, np.eye(width, 1, -2)), Activate("sigmoid")])
    return Model(width, network.nodes, network.stored_parameters, card=Card.of(task, form, "a test", 1, {}))


def built(width, steps, **facts):
    graph = Graph(width)
    steps(graph.add)
    return Model.of(graph, **facts)


def test_a_sparse_network_with_awkward_names_runs_alike_everywhere(awkward, check_floats, check_integers):
    model = sparse(task := awkward())
    export = check_floats(model, model, task, named=False, name='2 "int"??) é')
    assert export.function == "model_2_int_e_predict"
    assert export.files[0].read_text().count("table_x_kind[]") == 1  # the learned code
    assert len(export.program.units[0].weights) < 8
    check_integers(model, task)


def test_every_trainable_activation_in_a_deep_network(awkward, check_floats, check_integers):
    for names, classes in (TRAINABLE[:5], 3), (TRAINABLE[5:], 2):
        task = awkward(classes)
        model = trained(task, tuple(Hidden(10, name) for name in names), softmax=True)
        check_floats(model, model, task, named=False)
        check_integers(model, task)


@pytest.mark.parametrize("seed", range(2))
def test_single_units_wired_at_random(seed, awkward, check_floats, check_integers):
    task, random = awkward(3), np.random.default_rng(seed)
    form = task.form(encoding=("onehot", "ordinal")[seed])
    inputs = task.inputs(form, "train")[0]

    def steps(add):
        values, width = (
            [add(Scale(1 / inputs.std(axis=0), -inputs.mean(axis=0) / inputs.std(axis=0)), 0)],
            len(inputs.T),
        )
        for name in [*random.permutation(FIXED), "linear", "linear", "linear"]:
            read = add(Select(random.choice(width + len(values) - 1, 4, replace=False)), *values)
            unit = Dense(random.normal(size=(4, 1)), random.normal(size=1) if random.random() < 0.5 else None)
            values.append(add(Activate(name), add(unit, read)))
        add(Activate("softmax"), add(Select(np.arange(3)), *values[-3:]))

    model = built(len(inputs.T), steps, card=Card.of(task, form, "a test", 1, {}))
    check_floats(model, model, task)
    check_integers(model, task)


def test_a_few_huge_cells_leave_the_other_rows_their_digits(make_task, check_integers):
    rows = np.r_[np.linspace(-2, 2, 50), np.full(10, -1e7)][np.random.default_rng(0).permutation(60), None]
    layers = [Dense(np.ones((1, 1)), None), Activate("elu"), Dense(np.ones((1, 1)), None)]
    targets = Network.stack(layers).predict(rows)[:, 0] + np.resize([0.1, -0.1], 60)
    task = make_task(rows, targets, test=20, threshold=1, classes=0)
    check_integers(Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {})), task)


def test_every_activation_of_one_number(make_task, check_floats):
    names = [name for name, one in ACTIVATIONS.items() if not one.across_units]
    rows = np.linspace(-7.01, 7.03, 60)[:, None]
    task = make_task(rows, rows[:, 0], test=20, threshold=1, classes=0)

    def steps(add):
        positive = add(Scale(1.0, 8.0), 0)
        units = [add(Activate(name), positive if name in ("log", "sqrt") else 0) for name in names]
        weights = np.where(np.array(names) == "exponential", 1e-2, 1)[:, None]
        add(Dense(weights, None), add(Select(np.arange(len(names))), *units))

    model = built(1, steps, card=Card.of(task, task.form(), "a test", 1, {}))
    check_floats(model, model, task)


@pytest.mark.parametrize(
    ("hidden", "last", "gain", "shift"),
    [
        ("softplus", "exponential", 0.3, 12),
        ("exponential", "exponential", 0.2, -12),
        ("exponential", "softplus", 1e4, 1e4),
        ("softplus", "relu", 1e3, 0),
        ("exponential", "elu", 1, -1),
    ],
)
def test_a_regression_that_ends_in_an_activation(
    hidden, last, gain, shift, make_task, check_floats, check_integers
):
    random = np.random.default_rng(0)
    rows, kernel = random.normal(size=(300, 3)), 0.4 * random.normal(size=(3, 2))
    layers = [Dense(kernel, np.zeros(2)), Activate(hidden)]
    layers += [Dense(gain * np.array([[1.0], [-1]]), np.array([float(shift)])), Activate(last)]
    wanted = Network.stack(layers).predict(rows)[:, 0]
    targets = wanted + 0.1 * wanted.std() * random.normal(size=300)
    task = make_task(rows, targets, test=100, threshold=1, classes=0)
    model = Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {}))
    check_floats(model, model, task)
    assert check_integers(model, task)["bytes"] < 300

    equations, _, definitions = re.sub(r"\n    (?=[-+])", " ", formula_of(model)).partition("\n\nwhere\n")
    functions = {"exp": math.exp, "log1p": math.log1p}
    exec(re.sub(r" *(\w+\(.*?\)) = ", r"def \1: return ", definitions), functions)
    for row, value in zip(rows[:20], wanted, strict=False):
        exec(equations, functions, names := dict(zip(task.columns, row, strict=True)))
        assert names[task.target.name] == pytest.approx(value, abs=1e-4 * float(wanted.std()))


@pytest.mark.parametrize(("size", "bits"), [(1e15, 8), (1e-15, 16)])
def test_a_regression_of_any_size(size, bits, awkward, check_floats, check_integers):
    task = awkward(0, size)
    model = trained(task, (Hidden(3, "linear", bias=False), Hidden(4, "relu")), "ordinal")
    check_floats(model, model, task)
    assert check_integers(model, task, bits)["bits"] == bits


@pytest.mark.parametrize(("metric", "threshold"), [("auc", 0.6), ("log_loss", 0.6)])
def test_integers_are_scored_by_the_tasks_metric(metric, threshold, awkward, check_integers):
    task = awkward(metric=metric, threshold=threshold)
    assert check_integers(trained(task, (Hidden(2, "tanh"),)), task)["metric"] == metric


def test_16_bits_are_taken_where_8_lose_too_much_and_test_rows_have_no_say(
    make_task, netgolf, check_integers
):
    random = np.random.default_rng(0)
    rows, weights = random.normal(size=(300, 4)), random.normal(size=(4, 1))
    targets = (rows @ weights)[:, 0] + 1e-3 * random.normal(size=300)
    task = make_task(rows, targets, test=100, threshold=1, classes=0)
    model = Model.stack([Dense(weights, None)], card=Card.of(task, task.form(), "a test", 1, {}))
    write_model(model, "m.onnx")
    assert check_integers("m.onnx", task)["bits"] == 16
    assert (
        "within 2% of rmse, so it takes 16"
        in netgolf("export m.onnx --out a/m.c --int8 --task made.toml").stderr
    )

    rows[200:] *= 1000
    make_task(rows, np.r_[targets[:200], -targets[200:]], test=100, threshold=1, classes=0, name="other")
    netgolf("export m.onnx --out b/m.c --int8 --task other.toml")
    assert Path("a/m.c").read_text() == Path("b/m.c").read_text()

    make_task(rows, model.predict(rows)[:, 0], test=100, threshold=1, classes=0, name="exact")
    refusal = netgolf("export m.onnx --out c/m.c --int8 --task exact.toml", status=1).stderr
    assert "even 16 bits can't keep it" in refusal
    assert not Path("c").exists()


@pytest.mark.parametrize("classes", [0, 2])
def test_the_bound_holds_on_few_test_rows(classes, make_task):
    bits = set()
    for seed in range(30):
        random = np.random.default_rng(seed)
        rows, weights = random.normal(size=(420, 6)), random.normal(size=(6, 1))
        sums = (rows @ weights)[:, 0]
        rows += seed % 2 * bool(classes) * np.sign(sums)[:, None] * weights.T  # no close calls
        targets = sums > 0 if classes else sums + 0.01 * (seed + 1) * random.normal(size=420)
        task = make_task(rows, targets, test=90 if classes else 10, threshold=0.5, classes=classes)
        layers = [Dense(weights, None), Activate("sigmoid" if classes else "linear")]
        model = Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {}))
        facts = export_model(model, "m.c", task=task, bits=8, replace=True).to_json()
        assert facts["score"] == 1 if classes else facts["score"] <= 1.02 * facts["float_score"]
        bits.add(facts["bits"])
    assert bits == {8, 16}


def test_where_no_width_is_safe_the_most_precise_is_taken(make_task):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    rows[:50, 1] = rows[:50, 0] - 1e-9  # as good as on the boundary
    targets = np.r_[np.arange(50) % 2, rows[50:, 0] > rows[50:, 1]]
    task = make_task(rows, targets, test=90, threshold=0.5)
    layers = [Dense(np.array([[1.0], [-1]]), None), Activate("sigmoid")]
    model = Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {}))
    assert export_model(model, "m.c", task=task, bits=8).quantised.fixed.precision.is_wide


def test_inputs_far_out_of_range_saturate(make_task, run_c):
    rows = np.linspace(-1, 1, 100)[:, None]
    task = make_task(rows, rows[:, 0] + np.resize([0.1, -0.1], 100), test=20, threshold=1, classes=0)
    layers = [Dense(np.ones((1, 1)), None), Activate("leaky_relu", (0.9,)), Dense(np.ones((1, 1)), None)]
    model = Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {}))
    rising = np.geomspace(1, 2**31 - 1, 200).round()
    for bits in 8, 16:
        export = export_model(model, "m.c", task=task, bits=bits, replace=True)
        outputs = (
            run_c(export, np.r_[-rising[::-1], rising][:, None])[1][:, 0] / export.to_json()["output_scale"]
        )
        assert np.diff(outputs).min() > -0.02
        assert (outputs[0], outputs[-1]) == (outputs[1], outputs[-2])
        assert min(-outputs[0], outputs[-1]) > 40 * rows.std()


def test_unknown_and_missing_categories_go_as_in_predict(awkward, run_c):
    model = sparse(awkward(), ["int", "kind */", "Kind"])
    export = export_model(model, "m.c")
    blank = export.to_json()["categories"]["kind */"]["(blank)"]
    wanted = export.pipeline.outputs(model, np.array([[np.nan, blank, np.nan], [np.nan] * 3]))
    assert wanted[0] != wanted[1]
    np.testing.assert_allclose(run_c(export, [[np.nan] * 3, [np.nan, 1e30, 1]])[1], wanted, rtol=1e-5)
    predict = runpy.run_path(str(export_model(model, "m.py").files[0]))["predict"]
    np.testing.assert_allclose([predict(["", None, "?"])[1], predict([None, "new", 1])[1]], wanted, rtol=1e-5)
    assert predict(["1", " INT ", "30.0"]) == predict([1, "int", 30]) != predict([1, "int", 2])


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_students_declarations_are_built_in(outputs, builtin, check_floats, check_integers):
    task, random = builtin("heart-disease"), np.random.default_rng(outputs)
    columns, target = task.columns[:5], task.target
    worded = next(task.column(name) for name in columns if len(task.column(name).categories) > 2)

    def steps(add):
        first = add(Activate("silu"), add(Dense(random.normal(size=(5, 3)), random.normal(size=3)), 0))
        second = add(Dense(random.normal(size=(3, 3)), None), add(Scale(random.random(3), 0.1), first))
        last = add(Dense(random.normal(size=(3, outputs)), None), add(Merge("subtract"), first, second))
        add(Activate("sigmoid" if outputs == 1 else "softmax"), last)

    model = built(5, steps)
    Path("m.toml").write_text(
        f'columns = {list(columns)}\nscaling = "standard"\ncutoff = 0.3\nmissing = {{{columns[0]} = 54}}\n'
        f"fill = 40\ncategories.{worded.name} = {list(worded.categories[::-1])}\n"
        f"categories.{target.name} = {list(target.categories[::-1])}"
    )
    model = replace(
        model, declaration=Declaration.beside(Path("m.h5")).model_dump_json(exclude_defaults=True)
    )
    export = check_floats(model, model, task)
    assert (export.program.classes, export.program.inputs[0].missing) == ((1, 0), (54,))
    assert check_integers(model, task)["float_score"] == float(grade(task, model).test)


def test_a_scikit_learn_pipeline_with_its_own_encoders(check_floats):
    task = load_task("heart-disease")
    table = pd.DataFrame(task.inputs(task.form(), "train")[0], columns=task.columns).astype(np.float32)
    worded = [name for name in task.columns if len(task.column(name).categories) > 2]
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    steps = compose.make_column_transformer((encoder, worded), remainder=numbers)
    fitted = pipeline.make_pipeline(steps, linear_model.LogisticRegression()).fit(
        table, task.targets("train")
    )
    write_model(fitted, "m.onnx", task=task)
    check_floats("m.onnx", read_model("m.onnx"), task)


@pytest.mark.parametrize("name", ["benchmarks/records/heart-disease-5.h5", "examples/iris-6.h5"])
def test_files_from_the_first_release(name, check_floats, check_integers):
    task, file = load_task(Path(name).name.rpartition("-")[0]), ROOT / name
    check_floats(file, read_model(file), task, named=False)
    check_integers(file, task)


def test_a_network_that_reads_nothing(make_task, check_floats, check_integers):
    task = make_task(np.eye(20, 2), np.arange(20) % 2, test=5, threshold=0.5)
    layers = [Dense(np.zeros((2, 1)), np.ones(1)), Activate("sigmoid")]
    model = Model.stack(layers, card=Card.of(task, task.form(), "a test", 1, {}))
    check_floats(model, model, task)
    check_integers(model, task)


def test_a_formula_gives_the_networks_answers(builtin, rows_for):
    model = sparse(task := builtin("heart-disease"))
    text, export = formula_of(model), export_model(model, "m.py")
    equations, _, definitions = re.sub(r"\n    (?=[-+'\d])", " ", text).partition("\n\nwhere\n")
    assert definitions == ""
    parsed, _, cells = rows_for(task, export.to_json())
    outputs = export.pipeline.outputs(model, parsed)[:, 0]
    for row in np.flatnonzero(~np.isnan(parsed).any(axis=1)):
        given = {name: column[row] for name, column in cells.items()}
        names = {
            name: eval(x) if re.fullmatch(r"[\d.]+", str(x)) and isinstance(x, str) else x
            for name, x in given.items()
        }
        exec(equations, {"tanh": math.tanh, "sigmoid": lambda z: 1 / (1 + math.exp(-z))}, names)
        assert names["probability"] == pytest.approx(outputs[row], abs=1e-5)
        assert str(names[task.target.name]) == task.target.categories[int(outputs[row] > 0.5)]


def test_a_formula_shows_an_output_with_an_activation_as_no_hidden_unit():
    layers = [Dense(np.array([[2.0], [-1]]), np.array([0.5])), Activate("exponential")]
    assert formula_of(Network.stack(layers)).startswith("z0 = exponential(2 * x1 - x2 + 0.5)\n\nwhere")


def test_a_formula_without_names_defines_its_activations():
    layers = [Dense(np.array([[2.0], [0], [-1]]), np.array([0.5])), Activate("leaky_relu", (0.1,))]
    assert formula_of(Network.stack([*layers, Dense(np.array([[-3.0]]), None)])).splitlines() == [
        "h1 = leaky_relu(2 * x1 - x3 + 0.5, 0.1)",
        "z0 = -3 * h1",
        "",
        "where",
        "    leaky_relu(z, leak) = z if (z > 0) else (leak * z)",
    ]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda add: add(Normalise(1e-3), 0, name="norm"), "layer 'norm' is a layer normalisation"),
        (lambda add: add(Merge("multiply"), 0, 0), r"combines units \(multiply\)"),
        (lambda add: add(Activate("softmax"), 0), "softmax that is not a classifier's last step"),
    ],
)
def test_other_steps_are_refused_with_their_cause(step, cause):
    model = built(4, lambda add: add(Dense(np.ones((4, 3)), None), step(add)))
    with pytest.raises(UnreadableModel, match=cause):
        export_model(model, "m.c", task=load_task("iris"))
    assert not list(Path().glob("m.*"))


def test_the_command_refuses_what_it_cannot_do_and_replaces_nothing(netgolf, image_task):
    write_model(Network.stack([Dense(np.ones((4, 3), np.float32), None)]), "bare.onnx")
    Path("m.h5").write_bytes((ROOT / "examples/iris-6.h5").read_bytes())
    Path("kept.h").write_text("mine")
    image_task()
    for line, status, cause in [
        ("m.h5 --out m.txt", 2, "must end in .c or .py or .onnx"),
        ("m.h5 --out m.c --int8", 2, "--task"),
        ("m.h5 --out m.py --int8 --task iris", 2, "integers are for C"),
        ("m.h5 --out m.c --raw", 2, "--raw is for ONNX"),
        ("m.h5 --out kept.c", 2, "kept.h exists"),
        ("m.h5 --out m.c --task bars.toml", 2, "on images"),
        ("m.h5 --out m.c --task heart-disease", 1, "3 units|petal"),
        ("bare.onnx --out m.c", 1, "name its task with --task"),
    ]:
        assert re.search(cause, netgolf(f"export {line} --json", status=status).json["error"])
    assert (list(Path().glob("*.c")), Path("kept.h").read_text()) == ([], "mine")
    assert netgolf("export m.h5 --out kept.c --force --json").json["files"] == ["kept.c", "kept.h"]
    said = netgolf("export m.h5 --out whole.c --int8 --task iris").stdout
    assert re.search(r"accuracy (\d+\.\d\d%) in integers, \1 in floats, and 3\d.\d\d% by", said)
    assert "Guessed" in netgolf("export bare.onnx --out bare.py --task iris").stderr


@pytest.mark.parametrize("suffix", ["h5", "onnx"])
def test_a_sparse_network_is_described_briefly_and_its_weights_are_listed(suffix, builtin, netgolf):
    write_model(model := sparse(task := builtin("heart-disease")), file := f"m.{suffix}")
    result = grade(task, file)
    assert result.hidden == type(result).from_record(result.to_record()).hidden == "1 linear, 3 tanh, sparse"
    summary = netgolf(f"inspect {file} --formula --json").json
    assert [one["type"].split()[0] for one in summary["layers"]] == ["Input", *["Dense"] * 5]
    assert summary["formula"] == netgolf(f"inspect {file} --formula").stdout.strip() == formula_of(model)

    values = [inputs := task.inputs(task.form(encoding="onehot"), "test")[0]]
    for step, function in zip(summary["weights"], [np.positive, *[np.tanh] * 3, np.positive], strict=True):
        read = np.column_stack([values[row][:, unit] for row, unit in step["reads"]])
        values.append(function(read @ step["kernel"] + step["bias"]))
    np.testing.assert_allclose(1 / (1 + np.exp(-values[-1])), model.predict(inputs), atol=1e-5)
