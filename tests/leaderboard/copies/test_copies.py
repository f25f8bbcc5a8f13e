import json
import math
import random
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Hidden, Network, Settings
from netgolf.engine.folding import fold_before
from netgolf.engine.graph import Graph
from netgolf.engine.layers import Scale, Select
from netgolf.leaderboard.copies.clustering import find_copies, same_network
from netgolf.leaderboard.copies.fingerprints import Fingerprint, fingerprint
from netgolf.nas import Recipe, train
from netgolf.submissions import Declaration, grade, read_model, write_model
from netgolf.submissions.formats import USUAL_SUFFIXES
from netgolf.tasks import load_task
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier

TASK = load_task("heart-disease")
STANDARD = TASK.form(scaling="standard")


def trained(hidden, seed=0, task=TASK):
    return train(task, Recipe(task.form(scaling="standard"), Hidden.parse(hidden), Settings(40), seed))


def print_of(network, task=TASK, **declared):
    return fingerprint(task, network, grade(task, network, Declaration(**declared)))


def groups(*prints):
    return find_copies(dict(enumerate(prints)), lambda key: key)


def weights_of(network):
    return [(n.layer.kernel, n.layer.bias) for n in network.nodes if isinstance(n.layer, Dense)]


def stack(weights, *activations):
    pairs = zip(weights, activations, strict=True)
    return Network.stack([step for pair, name in pairs for step in (Dense(*pair), Activate(name))])


def noisy(network, seed, noise=0.01):
    chance = np.random.default_rng(seed)
    weights = [[part * chance.normal(1, noise, part.shape) for part in pair] for pair in weights_of(network)]
    return stack(weights, *(n.layer.name for n in network.nodes if isinstance(n.layer, Activate)))


def assert_same(first, second):
    np.testing.assert_allclose(first.position, second.position, atol=1e-5)
    assert same_network(first, second)


@pytest.mark.parametrize("suffix", USUAL_SUFFIXES)
def test_a_file_format_does_not_show(suffix, tmp_path):
    write_model(model := trained("6"), path := tmp_path / f"model{suffix}")
    assert_same(print_of(read_model(path)), print_of(model))


@pytest.mark.parametrize(("activation", "factors"), [("relu", [0.01, 1, 7, 300]), ("tanh", [-1, 1, -1, -1])])
def test_shuffling_rescaling_and_flipping_units_do_not_show(activation, factors):
    model, factors, order = trained(f"4:{activation},4:{activation}"), np.array(factors), [2, 0, 3, 1]
    (first, bias), (second, second_bias), (third, third_bias) = weights_of(model)
    copy = [
        ((first * factors)[:, order], (bias * factors)[order]),
        ((second / factors[:, None])[order] * factors, second_bias * factors),
        (third / factors[:, None], third_bias),
    ]
    assert_same(print_of(stack(copy, activation, activation, "sigmoid")), print_of(model))


def unit_by_unit(network, order, factors):
    """A network of one relu layer, as the search would write it: a Dense layer for each unit."""
    (kernel, bias), (output, output_bias) = weights_of(network)
    graph, units = Graph(len(kernel)), []
    for unit in order:
        sums = graph.add(Dense(kernel[:, [unit]] * factors[unit], bias[[unit]] * factors[unit]), 0)
        units.append(graph.add(Activate("relu"), sums))
    joined = graph.add(Select(np.arange(len(units))), *units)
    graph.add(Activate("sigmoid"), graph.add(Dense((output / factors[:, None])[order], output_bias), joined))
    return Network.of(graph)


@pytest.mark.parametrize("factors", [[1, 1, 1, 1], [0.01, 1, 7, 300]])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 0, 3, 1]])
def test_units_in_layers_of_their_own_are_one_layer_in_any_order(order, factors):
    model = stack(weights_of(trained("4")), "relu", "sigmoid")
    copy = unit_by_unit(model, order, np.array(factors))
    assert_same(print_of(copy, scaling="none"), print_of(model, scaling="none"))


def test_the_place_of_the_scaler_and_the_order_of_the_columns_do_not_show():
    fitted = MLPClassifier([5], solver="lbfgs", tol=0.05, random_state=0)
    fitted.fit(TASK.inputs(STANDARD, "train")[0], TASK.targets("train"))
    (kernel, bias), output = zip(fitted.coefs_, fitted.intercepts_, strict=True)
    original, scaler = (
        stack([(kernel, bias), output], "relu", "sigmoid"),
        TASK.scaler(TASK.encoder(STANDARD), "standard"),
    )
    inside = original.after(Scale(1 / scaler.scale, -scaler.offset / scaler.scale))
    backwards = stack([(kernel[::-1], bias), output], "relu", "sigmoid")
    wanted = print_of(original, scaling="standard")
    assert_same(print_of(inside, scaling="none"), wanted)
    assert_same(print_of(backwards, columns=TASK.columns[::-1], scaling="standard"), wanted)


def test_the_form_of_the_output_does_not_show():
    hidden, (kernel, bias) = weights_of(model := trained("5"))
    two_columns = (np.hstack([0 * kernel, kernel]), np.hstack([0, bias]))
    assert_same(print_of(stack([hidden, (kernel, bias)], "relu", "linear"), output="logit"), print_of(model))
    assert_same(print_of(stack([hidden, two_columns], "relu", "softmax")), print_of(model))
    shifted = (two_columns[0] + np.arange(5)[:, None], two_columns[1])
    assert_same(print_of(stack([hidden, shifted], "relu", "softmax")), print_of(model))


@pytest.mark.parametrize(("hidden", "noise"), [("3", 0.001), ("4:tanh", 0.01), ("12,8", 0.01)])
def test_noisy_copies_are_found_and_honest_entries_are_not(hidden, noise):
    models = [trained(hidden, seed) for seed in range(40)]
    copies = [noisy(models[number], seed, noise) for seed, number in enumerate([3, 7, 7])]
    assert groups(*map(print_of, models + copies)) == [[3, 40], [41, 42, 7]]


def test_networks_that_share_only_their_first_layer_differ():
    first, output = weights_of(model := trained("8"))
    other = stack([first, (output[0] * np.resize([1, -1], (8, 1)), output[1])], "relu", "sigmoid")
    assert groups(print_of(model), print_of(other)) == []


@pytest.mark.parametrize("columns", [2, 13])
def test_among_converging_linear_models_only_an_exact_copy_is_flagged(columns):
    inputs = TASK.form(TASK.columns[-columns:], scaling="standard")
    models = [train(TASK, Recipe(inputs, (), Settings(100), seed)) for seed in range(60)]
    prints = [one for model in models if not (one := print_of(model)).anybodys]
    assert groups(*prints, prints[0]) == [[0, len(prints)]]


def test_a_solvers_fit_is_anybodys(make_task):
    rows = TASK.inputs(STANDARD, "train")[0]
    fit = LogisticRegression().fit(rows, TASK.targets("train"))
    assert print_of(stack([(fit.coef_.T, fit.intercept_)], "sigmoid"), scaling="standard").anybodys
    assert not print_of(stack([(fit.coef_.T, fit.intercept_ + 0.05)], "sigmoid"), scaling="standard").anybodys
    task = make_task(rows[:, 1:], 2000 + 10 * rows[:, 0], test=20, threshold=9, classes=0)
    fit = Ridge().fit(task.values("train", task.columns), task.targets("train"))
    assert print_of(stack([(fit.coef_[:, None], fit.intercept_[None])], "linear"), task).anybodys
    assert not print_of(stack([(fit.coef_[:, None], fit.intercept_[None] + 0.1)], "linear"), task).anybodys


def test_a_solvers_fit_with_balanced_classes_is_anybodys():
    fit = LogisticRegression(class_weight="balanced").fit(
        TASK.inputs(STANDARD, "train")[0], TASK.targets("train")
    )
    one = print_of(stack([(fit.coef_.T, fit.intercept_)], "sigmoid"), scaling="standard")
    assert groups(one, one) == []
    assert same_network(one, one)


@pytest.fixture
def prices(make_task):
    """A nearly linear target. Its mean dwarfs its spread, and so does one column's."""
    rows = np.random.default_rng(0).normal(size=(260, 31))
    targets = 1e7 + 1e3 * (rows[:, :30] @ 0.6 ** np.arange(30) + 0.02 * rows[:, 30])
    rows[:, 1] = 0.05 * rows[:, 1] - 120
    return make_task(rows[:, :30], targets, test=60, threshold=500, classes=0)


@pytest.mark.parametrize(
    ("hidden", "columns", "settings"),
    [
        ("none", 30, Settings(200, learning_rate=0.001)),
        ("none", 30, Settings(600, 256, learning_rate=0.05, final_rate=0)),
        ("none", 1, Settings(100)),
        ("1:tanh", 30, Settings(600, 256, learning_rate=0.05, final_rate=0)),
        ("2", 30, Settings(100)),
    ],
)
def test_no_two_honest_regressions_are_flagged_in_a_class_of_their_own(prices, hidden, columns, settings):
    inputs = prices.form(prices.columns[:columns], scaling="standard")
    models = [train(prices, Recipe(inputs, Hidden.parse(hidden), settings, seed)) for seed in range(6)]
    pairs = list(combinations([print_of(model, prices) for model in models], 2))
    assert min(math.dist(one.position, other.position) for one, other in pairs) < 0.07
    assert not any(groups(*pair) for pair in pairs)


def test_a_linear_fit_is_anybodys_behind_two_units_too_but_not_for_its_bias_alone(prices):
    rows, targets = prices.inputs(prices.form(scaling="standard"), "train")[0], prices.targets("train")
    fit = Ridge().fit(rows, (targets - targets.mean()) / targets.std())
    kernel, declared = fit.coef_[:, None], {"scaling": "standard", "target_scaling": "standard"}
    mirrored = [(kernel * [1, -1], None), (np.array([[1.0], [-1]]), None)]
    assert print_of(stack(mirrored, "relu", "linear"), prices, **declared).anybodys
    assert print_of(stack([(kernel, None)], "linear"), prices, **declared).anybodys
    assert not print_of(stack([(kernel * 1.01, None)], "linear"), prices, **declared).anybodys


def test_wide_layers_on_few_columns_are_not_flagged_for_averaging_out():
    iris = load_task("iris")
    recipe = partial(Recipe, iris.form(scaling="standard"), Hidden.parse("256"), Settings(10, 32))
    prints = [print_of(train(iris, recipe(seed)), iris) for seed in range(15)]
    assert not any(groups(*pair) for pair in combinations(prints, 2))


def test_networks_that_never_got_near_a_large_target_differ(prices):
    kernels = np.random.default_rng(0).normal(size=(4, 30, 1))
    declared = {"scaling": "standard", "target_scaling": "none"}
    prints = [print_of(stack([(kernel, np.zeros(1))], "linear"), prices, **declared) for kernel in kernels]
    assert groups(*prints, prints[0]) == [[0, 4]]


@pytest.mark.parametrize("units", [0, 1, 5])
def test_a_copy_is_found_although_folding_its_scaler_in_costs_digits(prices, units):
    chance, scaler = np.random.default_rng(0), prices.scaler(prices.encoder(prices.form()), "standard")
    shapes = [(30, units), (units, 1)] if units else [(30, 1)]
    first, *rest = [(chance.normal(size=one).astype("f4"), np.ones(one[1], "f4")) for one in shapes]
    folded = fold_before(1 / scaler.scale, -scaler.offset / scaler.scale, Dense(*first))
    folded, activations = (folded.kernel.astype("f4"), folded.bias.astype("f4")), ["relu"] * len(rest)
    original, copy = (
        print_of(
            stack([layer, *rest], *activations, "linear"), prices, scaling=how, target_scaling="standard"
        )
        for layer, how in [(first, "standard"), (folded, "none")]
    )
    assert same_network(original, copy)
    assert groups(original, copy) == [[0, 1]]


def test_another_bias_or_slight_noise_makes_another_network():
    ((kernel, bias),) = weights_of(model := trained("none"))
    assert not same_network(print_of(model), print_of(stack([(kernel, bias + 0.1)], "sigmoid")))
    assert not same_network(print_of(model), print_of(noisy(model, 0, 1e-4)))


def test_small_networks_that_converged_are_flagged_only_for_an_exact_copy():
    rows, prints = TASK.inputs(STANDARD, "train")[0], []
    for seed in range(4):
        fit = MLPClassifier([2], "tanh", solver="lbfgs", alpha=5, max_iter=2000, random_state=seed)
        fit.fit(rows, TASK.targets("train"))
        network = stack(zip(fit.coefs_, fit.intercepts_, strict=True), "tanh", "sigmoid")
        prints.append(print_of(network, scaling="standard"))
    assert min(math.dist(prints[0].position, other.position) for other in prints[1:]) < 0.01
    assert groups(*prints, prints[0]) == [[0, 4]]


def test_an_invalid_entry_has_no_fingerprint_and_a_constant_is_anybodys():
    assert print_of(stack([(np.ones((99, 1)), np.zeros(1))], "sigmoid")) is None
    assert print_of(stack([(np.zeros((13, 1)), np.ones(1))], "sigmoid")).anybodys


def test_one_owners_entries_are_no_group_until_another_has_the_network():
    one = print_of(trained("4"))
    prints = {("ann", 1): one, ("ann", 2): one, ("bo", 1): print_of(trained("4", 1))}
    assert find_copies(prints, lambda key: key[0]) == []
    assert find_copies(prints | {("cy", 1): one}, lambda key: key[0]) == [[("ann", 1), ("ann", 2), ("cy", 1)]]


def test_groups_do_not_depend_on_order():
    models = [trained("8", seed) for seed in range(10)]
    copies = [noisy(models[seed % 4], seed, seed / 400) for seed in range(20)]
    items = list(enumerate(map(print_of, models + copies)))
    wanted = find_copies(dict(items), lambda key: key)
    assert len(wanted) == 4
    for seed in range(5):
        assert find_copies(dict(random.Random(seed).sample(items, len(items))), lambda key: key) == wanted


def test_classes_of_none_one_two_and_all_alike():
    one = print_of(model := trained("8"))
    assert groups() == groups(one) == []
    assert groups(one, print_of(noisy(model, 0))) == [[0, 1]]
    assert [sorted(group) for group in groups(*[one] * 500)] == [list(range(500))]


def test_a_fingerprint_survives_storage_and_names_its_format():
    stored = (one := print_of(trained("4"))).to_bytes()
    assert Fingerprint.from_bytes(stored) == one
    for other in b"", stored[:-1], b"\x03" + stored[1:]:
        with pytest.raises(ValueError, match="format 1 or 2"):
            Fingerprint.from_bytes(other)


def test_the_fingerprints_of_release_0_1_0_match_only_each_other():
    stored = json.loads(Path(__file__).with_name("fingerprints-0.1.0.json").read_text(encoding="utf-8"))
    old, other, linear = (Fingerprint.from_bytes(bytes.fromhex(one)) for one in stored.values())
    new = print_of(trained("4"))
    assert (old.is_current, new.is_current) == (False, True)
    assert Fingerprint.from_bytes(old.to_bytes()) == old
    assert [same_network(old, one) for one in (old, other, linear, new)] == [True, False, False, False]
    assert groups(old, old, other, linear, linear, new, new) == [[0, 1], [5, 6]]


def test_stored_fingerprints_keep_their_meaning():
    """If this fails, raise FORMAT."""
    kernel = np.sin(np.arange(39)).reshape(13, 3)
    one = print_of(
        stack([(kernel, np.ones(3)), (np.ones((3, 1)), None)], "relu", "sigmoid"), scaling="standard"
    )
    assert (one.units, one.position[0], one.position[-1], one.slopes[0]) == pytest.approx(
        (3.2123, 0.0394, -0.0344, 0.0446), abs=1e-4
    )
