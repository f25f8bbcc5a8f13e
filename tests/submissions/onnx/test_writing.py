import numpy as np
import onnx
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.activations import FIXED
from netgolf.engine.graph import Node
from netgolf.engine.layers import Scale
from netgolf.submissions.card import Card
from netgolf.submissions.onnx.writing import writable_activations, write_onnx
from netgolf.tasks import load_task


def dense(inputs, units, bias=True):
    weights = np.random.default_rng(inputs).normal(size=(inputs + 1, units)).astype(np.float32)
    return Dense(weights[:-1], weights[-1] if bias else None)


STACKS = {
    **{
        name: [dense(4, 5), Activate(name), dense(5, 2)]
        for name in (*FIXED, "softmax", *writable_activations())
    },
    "a chosen slope": [dense(4, 5), Activate("leaky_relu", (0.05,)), dense(5, 1), Activate("sigmoid")],
    "prelu": [dense(4, 2), Activate("leaky_relu", (np.array([0.1, -0.2]),)), dense(2, 1)],
    "srelu": [
        dense(4, 2),
        Activate("srelu", tuple(np.array([[-1, 0.1], [0.3, -2], [1, 0.6], [2, 0.5]]))),
        dense(2, 1),
    ],
    "no biases": [dense(4, 5, bias=False), dense(5, 3, bias=False), Activate("softmax")],
    "a bias of zero": [Dense(np.ones((4, 1)), np.zeros(1))],
}


@pytest.mark.parametrize("name", STACKS)
def test_what_we_write_is_valid_runs_the_same_and_reads_back(read, onnxruntime_outputs, name):
    network = Network.stack(STACKS[name])
    data = write_onnx(network, None)
    onnx.checker.check_model(data, full_check=True)
    model, rows = read(data), np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
    np.testing.assert_allclose(*onnxruntime_outputs(data, rows), network.predict(rows), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(model.predict(rows), network.predict(rows), rtol=1e-6, atol=1e-6)
    assert (model.parameters, model.stored_parameters) == (network.parameters, network.stored_parameters)
    assert (model.depth, model.card) == (network.depth, None)


def test_slices_and_skip_connections_run_the_same_and_read_back(read, onnxruntime_outputs, sliced):
    onnx.checker.check_model(data := write_onnx(sliced, None), full_check=True)
    model, rows = read(data), np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    for outputs in *onnxruntime_outputs(data, rows), model.predict(rows):
        np.testing.assert_allclose(outputs, sliced.predict(rows), rtol=1e-5, atol=1e-5)
    assert model.parameters == model.stored_parameters == sliced.stored_parameters


def test_a_file_keeps_its_card_and_a_damaged_card_is_refused(read, refusal):
    task = load_task("iris")
    card = Card.of(task, task.form(), "netgolf train", 20, {"seed": 1})
    data = write_onnx(Network.stack([dense(4, 3)]), card)
    assert read(data).card == card
    assert read(data).writer.startswith("netgolf ")
    assert "note in the file is damaged" in refusal(data.replace(b'"epochs"', b'"epoch!"'))


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (Network.stack([dense(4, 2), Scale(2.0)]), "step 2"),
        (Network.stack([dense(4, 2), Activate("relu"), Activate("tanh")]), "step 3"),
        (Network(4, (Node(dense(4, 4), (0,), 4), Node(dense(4, 1), (0,), 1)), 25), "step 2"),
        (Network(4, (), 0), "no layers"),
        (Network.stack([dense(4, 2), Activate("sparsemax")]), "sparsemax"),
        (Network.stack([dense(4, 2), Activate("mish")]), "mish"),  # whose operator is newer than the opset
        (Network.stack([dense(4, 2), Activate("elu", (np.array([0.1, 0.2]),))]), "for each unit"),
    ],
)
def test_anything_but_dense_layers_and_slices_is_not_written(network, cause):
    with pytest.raises(ValueError, match=cause):
        write_onnx(network, None)
