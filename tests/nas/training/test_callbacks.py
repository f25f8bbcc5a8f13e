from dataclasses import replace

import numpy as np
import pytest
from netgolf.engine import Hidden, Settings
from netgolf.nas import Diverged, EarlyStopping, Monitor, Recipe, replay, train
from netgolf.submissions import grade
from netgolf.tasks import load_task


@pytest.fixture
def task():
    return load_task("heart-disease")


def recipe_for(task, hidden="16:relu", **settings):
    return Recipe(task.form(scaling="standard"), Hidden.parse(hidden), Settings(**{"epochs": 60} | settings))


@pytest.mark.parametrize("restarts", [1, 2, 20])
def test_a_history_has_the_scores_that_each_epoch_is_graded_with_and_changes_nothing(task, restarts):
    recipe = recipe_for(task, "8:relu:dropout=0.2")
    model, unwatched = (train(task, recipe, restarts=restarts, history=wanted) for wanted in (True, False))
    assert (model.history.epochs, model.history.kept, unwatched.history) == (60, 60, None)
    assert model.card == unwatched.card
    for epoch in 1, 23, 60:
        earlier = train(task, replace(Recipe.from_json(model.card.recipe), epoch=epoch))
        result, chances = grade(task, earlier), earlier.predict(task.inputs(task.form(), "test")[0])[:, 0]
        assert [curve[epoch - 1] for curve in model.history.scores.values()] == pytest.approx(
            [result.train, result.test]
        )
        loss = -np.log(np.where(task.targets("test"), chances, 1 - chances)).mean()
        assert model.history.losses["test"][epoch - 1] == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize("restarts", [1, 16])
@pytest.mark.parametrize(("every", "validation"), [(1, 0.2), (3, 0.2), (2, 0)])
def test_early_stopping_waits_out_its_patience_and_keeps_the_lowest_loss(task, every, validation, restarts):
    stopping = EarlyStopping(4, every, validation)
    model = train(task, recipe_for(task, epochs=500), restarts=restarts, early_stopping=stopping)
    history = model.history
    watched = history.losses["validation" if validation else "test"][every - 1 :: every]
    assert history.kept == every * (watched.argmin() + 1) == model.card.epochs
    assert history.epochs == history.kept + 4 * every < 500
    assert replay(task, model).matches
    assert any("test rows helped" in note for note in model.notes) == (not validation)


def test_early_stopping_reads_neither_test_rows_nor_trains_on_its_own(make_task):
    rows = np.random.default_rng(0).normal(size=(150, 100))
    labels = np.arange(150) % 2
    models = []
    for test_labels in labels[100:], 1 - labels[100:]:
        task = make_task(rows, np.r_[labels[:100], test_labels], test=50, threshold=0.9)
        models.append(train(task, recipe_for(task), early_stopping=EarlyStopping(30)))
    assert np.array_equal(*(model.predict(rows) for model in models))
    # The labels are noise, so only rows that are trained on get learnt.
    assert models[0].history.scores["train"][-1] == 1 > 0.8 > models[0].history.scores["validation"][-1]


def test_the_monitor_keeps_the_best_training_accuracy_within_its_gap(task):
    model = train(task, recipe_for(task), restarts=3, monitor=Monitor(0.8, 0.05))
    training, test = model.history.scores.values()
    allowed = np.where((training > 0.8) & (abs(training - test) <= 0.05), training, 0)
    assert model.history.kept == allowed.argmax() + 1
    assert grade(task, model).train == pytest.approx(allowed.max())
    assert allowed.max() < training.max()
    assert model.history.epochs == 60


def test_a_monitor_that_is_never_satisfied_says_so_and_keeps_the_last_epoch(task):
    model = train(task, recipe_for(task, "none"), monitor=Monitor(0.99))
    assert model.history.kept == 60
    assert any("No epoch had a training score above 99.00%" in note for note in model.notes)


@pytest.mark.parametrize("options", [{}, {"history": True}, {"early_stopping": EarlyStopping(2)}])
@pytest.mark.parametrize("epochs", [2, 5000])
def test_a_loss_that_explodes_has_diverged_even_while_it_is_finite(make_task, options, epochs):
    rows = np.random.default_rng(0).normal(size=(100, 1))
    task = make_task(rows, rows, test=20, threshold=1, classes=0)
    recipe = recipe_for(task, "none", epochs=epochs, optimiser="sgd", learning_rate=3, momentum=0)
    with pytest.raises(Diverged, match="lower the learning rate"):
        train(task, recipe, **options)


def test_restarts_that_diverge_are_counted_and_never_kept(make_task):
    rows = np.random.default_rng(0).normal(size=(100, 2))
    task = make_task(rows, rows.sum(axis=1), test=20, threshold=1, classes=0)
    recipe = recipe_for(task, "2:linear", optimiser="sgd", learning_rate=0.03, initial_scale=3)
    model = train(task, recipe, restarts=32)
    assert 0 < int(model.notes[0].split(" of 32 restarts diverged")[0]) < 32
    assert grade(task, model).train < 1e-4


@pytest.mark.filterwarnings("error")
def test_a_history_ends_where_its_run_diverged_and_an_epoch_before_that_is_kept(task):
    recipe = recipe_for(task, "8:linear,8:linear", epochs=200, optimiser="sgd", learning_rate=0.15)
    model = train(task, recipe, early_stopping=EarlyStopping(200))
    assert model.history.kept < model.history.epochs < 20
    assert np.isfinite([model.history.scores["train"], model.history.losses["train"]]).all()
    assert "1 of 1 restarts diverged" in model.notes[-1]
