from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Hidden, Settings
from netgolf.nas import Recipe, replay, train
from netgolf.submissions import UnreadableModel, read_model, write_model
from netgolf.tasks import load_task


@pytest.fixture
def model():
    task, hidden = load_task("iris"), (Hidden(3, "leaky_relu", bias=False), Hidden(2, "elu"))
    return train(
        task, Recipe(task.form(scaling="standard"), hidden, Settings(30, generation=10)), restarts=20
    )


@pytest.mark.parametrize("suffix", [".h5", ".keras", ".onnx"])
def test_a_written_model_replays_in_each_format(netgolf, model, suffix):
    write_model(model, f"m{suffix}")
    assert netgolf(f"replay iris m{suffix} --json").json == {
        "task": "iris",
        "matches": True,
        "epochs": 30,
        "largest_difference": 0,
    }


def test_other_weights_layers_epochs_or_rows_do_not_match(netgolf, model):
    task, nodes = load_task("iris"), list(model.nodes)
    nodes[1] = replace(nodes[1], layer=Activate("relu"))
    assert not replay(task, replace(model, nodes=tuple(nodes))).matches
    assert not replay(task, replace(model, card=model.card.model_copy(update={"epochs": 3}))).matches
    write_model(model, "m.h5")
    Path("other.toml").write_text('extends = "iris"\nsplit.test = ["0-9"]')
    assert "NO MATCH" in netgolf("replay other.toml m.h5", status=1).stdout
    nudged = read_model("m.h5")
    kernel = nudged.nodes[0].layer.kernel.copy()
    kernel[0, 0] = np.nextafter(kernel[0, 0], np.float32(9))
    first = replace(nudged.nodes[0], layer=replace(nudged.nodes[0].layer, kernel=kernel))
    assert not replay(task, replace(nudged, nodes=(first, *nudged.nodes[1:]))).matches


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"epoch": 10**6, "settings": {"epochs": 10**6}}, "more than the task's 5,000 epochs"),
        ({"hidden": [{"units": 900}, {"units": 900}]}, "not the file's"),
        ({"inputs": {"columns": ["species"]}}, "no input column"),
        ({"seed": -1}, "out of range"),
        ({"settings": "fast"}, "settings"),
    ],
)
def test_a_forged_recipe_is_refused_before_any_training(model, change, cause):
    forged = replace(model, card=model.card.model_copy(update={"recipe": model.card.recipe | change}))
    with pytest.raises(UnreadableModel, match=cause):
        replay(load_task("iris"), forged)


@pytest.mark.parametrize("change", [{"seed": 9}, {"settings": {"optimiser": "not invented yet"}}])
def test_a_file_from_another_trainer_is_never_called_a_mismatch(netgolf, model, change):
    def written(keys):
        card = model.card.model_copy(update={"recipe": model.card.recipe | keys})
        write_model(replace(model, card=card), "m.h5", replace=True)

    later = {"trainer": model.card.recipe["trainer"] + 1}
    written(later)
    assert netgolf("replay iris m.h5 --json").json["matches"]  # the change didn't touch this recipe
    written(later | change)
    assert "says nothing against the file" in netgolf("replay iris m.h5 --json", status=2).json["error"]
    written(change)
    netgolf("replay iris m.h5", status=1)
