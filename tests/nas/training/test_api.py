import numpy as np
import pytest
from netgolf.engine import Hidden, Settings
from netgolf.nas import Diverged, Recipe, train
from netgolf.submissions import grade
from netgolf.tasks import load_task


def weights(network):
    return np.concatenate([np.r_[node.layer.kernel.ravel(), node.layer.bias] for node in network.nodes[::2]])


def test_a_seed_gives_the_same_weights_whatever_the_jobs():
    task = load_task("heart-disease")

    def run(seed, jobs):
        recipe = Recipe(task.form(scaling="standard"), Hidden.parse("4:tanh"), Settings(epochs=20), seed)
        return weights(train(task, recipe, restarts=70, jobs=jobs))

    assert np.array_equal(run(1, 1), run(1, 2))
    assert np.array_equal(run(1, 1), run(1, 7))
    assert not np.array_equal(run(1, 1), run(2, 1))


def test_the_recipe_in_a_model_gives_that_model_again():
    task = load_task("breast-cancer")
    first = train(task, Recipe(task.form(None, "onehot", "minmax"), (Hidden(3),), Settings(9)), restarts=40)
    assert np.array_equal(weights(train(task, Recipe.from_json(first.card.recipe))), weights(first))


@pytest.mark.parametrize("depth", range(6))
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_each_kind_of_task_is_learnt_at_each_depth_from_unscaled_columns(make_task, classes, depth):
    rows = np.random.default_rng(0).normal(size=(400, 2))
    signal = rows[:, 0] - rows[:, 1]
    targets = np.digitize(signal, [-0.5, 0.5][: classes - 1]) if classes else 2000 + 10 * signal
    task = make_task(
        rows * [1000, 0.01] + 50, targets, test=100, threshold=0.93 if classes else 2, classes=classes
    )
    recipe = Recipe(task.form(scaling="standard"), (Hidden(6, "tanh"),) * depth, Settings(epochs=80))
    assert grade(task, train(task, recipe, restarts=4)).verdict == "pass"


def test_a_run_that_diverges_says_so(make_task):
    rows = np.arange(50.0)[:, None] * 1000
    task = make_task(rows, rows, test=10, threshold=1, classes=0)
    with pytest.raises(Diverged):
        train(task, Recipe(task.form(), (), Settings(optimiser="sgd")))
