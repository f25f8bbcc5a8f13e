"""The search picks single links and single categories, and what it writes counts and replays."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Hidden, Settings, Sparsity
from netgolf.engine.trainer import Stop
from netgolf.nas import Recipe, replay, search, train
from netgolf.nas.inputs import Input, searched_inputs
from netgolf.nas.recipe import Qualifier
from netgolf.nas.training.dataset import model_of
from netgolf.nas.trials.objective import TrialResult, run_trial
from netgolf.nas.trials.pareto import Candidate
from netgolf.nas.trials.resources import TrialResources
from netgolf.nas.tuning.study import open_study
from netgolf.submissions import Model, UnreadableModel, grade, read_model, write_model
from netgolf.tasks import Choices, load_task, new_task

EFFECTS = {"ash": 0, "birch": 2, "cedar": 0, "elm": -2, "fir": 0, "oak": 0}


def orchard(rows=400, extra="", threshold=0.2):
    """Two of six kinds matter, and a number. Neither end of the alphabet does."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "soil": random.choice(["clay", "loam", "sand"], rows),
            "kind": random.choice(list(EFFECTS), rows),
            "noise": random.normal(size=rows),
            "rain": random.normal(500, 100, rows),
            "age": random.choice(["0-9", "10-19", "20-29"], rows),
            "wild": random.choice(["no", "yes"], rows),
        }
    )
    table["crop"] = table.kind.map(EFFECTS) + table.rain / 100 + random.normal(0, 0.1, rows)
    table.to_csv("orchard.csv", index=False)
    new_task("orchard.csv", "crop", "base.toml", Choices(threshold=threshold, private=0), replace=True)
    Path("orchard.toml").write_text(f'extends = "base.toml"\n{extra}')
    return load_task("orchard.toml")


def sparse_recipe(task, **changes):
    hidden = (Hidden(2, "leaky_relu"),)
    settings = Settings(60, 32, learning_rate=0.05, final_rate=0.05, generation=20, pruning=10)
    form = task.form(encoding="onehot", scaling="standard")
    return replace(Recipe(form, hidden, settings, sparsity=Sparsity(5, (1,))), **changes)


def test_words_are_offered_one_by_one_and_only_ranges_as_a_number_too():
    offered = searched_inputs(orchard())
    assert [one.column for one in offered if one.category is None] == ["noise", "rain", "age", "wild"]
    assert {one for one in offered if one.column == "kind"} == {Input("kind", n) for n in range(6)}


@pytest.mark.parametrize("rows", [400, 5000])
def test_the_sparse_linear_model_on_two_categories_is_found_within_the_first_trials(rows):
    result = search(task := orchard(rows), trials=36)
    assert (result.grade.verdict, result.size, result.grade.inputs.columns) == ("pass", 3, ("kind", "rain"))
    assert result.unseen_estimate.score < 0.2
    write_model(result.network, "m.onnx")
    assert replay(task, read_model("m.onnx")).matches


def test_ordered_categories_are_taken_as_one_number_where_that_is_smaller():
    orchard()
    table = pd.read_csv("orchard.csv")
    table["crop"] = table.age.map({"0-9": 0, "10-19": 1, "20-29": 2}) + table.rain / 100
    table.to_csv("ages.csv", index=False)
    task = new_task("ages.csv", "crop", "ages.toml", Choices(threshold=0.1, private=0)).task
    result = search(task, trials=30)
    assert (result.grade.verdict, result.size, result.grade.inputs.encoding) == ("pass", 2, "ordinal")


def test_a_number_is_learned_for_each_category_once_though_two_bends_need_it():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2500, 2)), columns=["sun", "rain"])
    table["town"] = random.choice(list("abcdefghijkl"), len(table))
    code = table.town.map(dict(zip("abcdefghijkl", random.uniform(-2, 2, 12), strict=True)))
    table["crop"] = abs(code - table.sun) + abs(code + table.rain) + random.normal(0, 0.2, len(table))
    table.to_csv("towns.csv", index=False)
    result = search(new_task("towns.csv", "crop", "towns.toml", Choices(threshold=0.4)).task, trials=30)
    assert result.grade.verdict == "pass"
    assert result.size < 2 * 11 + 2 + 4  # a weight from each town to each bend would need so many


@pytest.mark.parametrize("suffix", ["h5", "keras", "onnx"])
def test_a_sparse_file_takes_only_the_columns_that_it_reads_and_grades_and_replays(suffix):
    candidate = run_trial(TrialResources(task := orchard()), Stop(), sparse_recipe(task)).candidate
    write_model(model_of(Model, task, candidate.recipe, candidate.network, "a test"), f"m.{suffix}")
    result = grade(task, f"m.{suffix}")
    assert result.parameters == result.stored_parameters == candidate.parameters == 5 + 2 + 3
    assert max(result.train, result.test) == pytest.approx(candidate.error, rel=1e-3)
    assert {"kind", "rain"} <= set(result.inputs.columns) < set(task.columns)
    assert replay(task, read_model(f"m.{suffix}")).matches


def test_a_file_whose_slice_was_moved_does_not_replay():
    model = train(task := orchard(), sparse_recipe(task))
    first, *rest = model.nodes
    moved = replace(first, layer=replace(first.layer, units=(first.layer.units + 1) % model.input_width))
    assert not replay(task, replace(model, nodes=(moved, *rest))).matches


@pytest.mark.parametrize(
    "forged", [{"categories": [[9]] * 6}, {"categories": [[0]]}, {"sparsity": {"links": 5, "skips": [7]}}]
)
def test_a_recipe_that_points_outside_its_inputs_is_refused(forged):
    model = train(task := orchard(), sparse_recipe(task))
    with pytest.raises(UnreadableModel, match=r"categories|skip"):
        replay(
            task, replace(model, card=model.card.model_copy(update={"recipe": model.card.recipe | forged}))
        )


def test_the_links_that_a_qualifier_chose_are_kept_on_all_rows():
    task = orchard(5000)
    recipe = sparse_recipe(
        task, settings=Settings(3, 256), qualifier=Qualifier(500, sparse_recipe(task).settings)
    )
    candidate = run_trial(TrialResources(task), Stop(), recipe).candidate
    assert candidate.parameters == train(task, candidate.recipe).parameters == 10


def test_a_sparse_network_is_kept_in_a_study_and_drawn_on_the_page():
    task = orchard()
    with open_study(TrialResources(task).profile, 0, 60, Path("study")) as study:
        study.record(study.propose(), found := run_trial(TrialResources(task), Stop(), sparse_recipe(task)))
    assert Candidate.from_json(found.candidate.to_json()).network.depth == 1
    result = search(task, trials=1, study="study")
    assert result.size == 10
    assert replay(task, result.network).matches
    result.write_report("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count("<line x1") == 5 + 2
    assert ("<li>kind=birch</li>" in page, "<li>kind=oak</li>" in page) == (True, False)


@pytest.mark.parametrize(
    ("limits", "is_sparse"),
    [
        ("hidden_layers = 1, units = 3, parameters = 20", True),
        ('layers = ["dense", "slice", "merge"], macs = 9', True),
        ('layers = ["dense", "slice"]', False),
        ("all_columns = true", False),
    ],
)
def test_sparse_trials_keep_to_the_limits(limits, is_sparse):
    resources, sparse = TrialResources(task := orchard(120, f"limits = {{{limits}}}")), 0
    with open_study(resources.profile, 0, 0.02, None) as study:
        for _ in range(30):
            recipe = (proposal := study.propose()).recipe
            found = run_trial(resources, Stop(), recipe).candidate
            assert not grade(
                task, model_of(Model, task, found.recipe, found.network, "a test")
            ).breaks_a_limit
            assert found.size <= proposal.trial.user_attrs["ceiling"]
            sparse += bool(recipe.sparsity)
            study.record(proposal, TrialResult(None, 16, True))
    assert bool(sparse) == is_sparse


def test_among_too_many_categories_a_rare_one_that_tells_is_offered():
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"w{n}": random.choice(["ash", "elm", "fir", "oak"], 400) for n in range(60)})
    table.loc[::20, "w59"] = "yew"
    table.assign(crop=(table.w59 == "yew") + random.normal(0, 0.1, 400)).to_csv("many.csv", index=False)
    offered = searched_inputs(new_task("many.csv", "crop", "many.toml", Choices(threshold=1)).task)
    assert (len(offered), Input("w59", 4) in offered) == (200, True)
