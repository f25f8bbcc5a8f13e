import math
import random

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Hidden, Network, Settings
from netgolf.engine.layers import Scale
from netgolf.leaderboard.copies import Fingerprint, find_copies, fingerprint
from netgolf.nas import Recipe, train
from netgolf.submissions import SUFFIXES, Declaration, grade, read_model, write_model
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


@pytest.mark.parametrize("suffix", SUFFIXES)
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


@pytest.mark.parametrize("hidden", ["2", "4:tanh", "12,8"])
def test_noisy_copies_are_found_and_honest_entries_are_not(hidden):
    models = [trained(hidden, seed) for seed in range(40)]
    copies = [noisy(models[number], seed) for seed, number in enumerate([3, 7, 7])]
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
    models = [trained("3", seed) for seed in range(10)]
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
    for other in b"", stored[:-1], b"\x02" + stored[1:]:
        with pytest.raises(ValueError, match="format 1"):
            Fingerprint.from_bytes(other)


def test_stored_fingerprints_keep_their_meaning():
    """If this fails, raise FORMAT."""
    kernel = np.sin(np.arange(39)).reshape(13, 3)
    one = print_of(
        stack([(kernel, np.ones(3)), (np.ones((3, 1)), None)], "relu", "sigmoid"), scaling="standard"
    )
    assert (one.size, one.position[0], one.position[-1]) == pytest.approx(
        (41.6566, 0.0393, -0.0331), abs=1e-4
    )
