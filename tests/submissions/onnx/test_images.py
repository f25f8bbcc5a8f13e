"""Convolutional networks from real exporters. The scripts in tests/models/onnx_images wrote them."""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from netgolf.submissions.onnx import read_onnx

FOLDER = Path(__file__).parents[2] / "models" / "onnx_images"
CASES = {
    file: case
    for index in ("torch.jsonl", "keras.jsonl")
    for case in map(json.loads, (FOLDER / index).read_text().splitlines())
    for file in case["files"]
}


@cache
def model_in(file):
    return read_onnx((FOLDER / file).read_bytes(), lambda name: (FOLDER / name).read_bytes())


@pytest.mark.parametrize("file", CASES)
def test_it_gives_the_outputs_of_its_framework(file):
    case, model = CASES[file], model_in(file)
    pixels = np.random.RandomState(0).randint(0, 256, (4, model.input_width))
    rows = pixels if case["dtype"] == "uint8" else pixels / 64 - 2
    assert list(model.input_shape) == case["shape"]
    np.testing.assert_allclose(model.predict(rows), case["outputs"], rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("file", CASES)
def test_it_counts_as_its_framework_does_less_what_folds_away(file):
    assert model_in(file).parameters == CASES[file]["parameters"] - CASES[file]["folded"]


@pytest.mark.parametrize("file", [file for file in CASES if "flops" in CASES[file]])
def test_its_macs_are_half_of_pytorchs_flops(file):
    assert 2 * model_in(file).macs == CASES[file]["flops"]


def test_there_are_enough_networks_from_each_exporter():
    writers = Counter(file.split(".")[1] for file in CASES)
    assert writers == {"script": 62, "dynamo": 64, "keras2": 10, "keras3": 10}
