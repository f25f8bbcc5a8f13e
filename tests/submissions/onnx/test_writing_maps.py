"""Writing a network with feature maps."""

from pathlib import Path

import numpy as np
import pytest
from netgolf.submissions import write_model
from netgolf.submissions.formats import parse_model
from onnx import checker, load

FOLDER = Path(__file__).parents[2] / "models" / "onnx_images"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*res*net*.onnx")), ids=lambda path: path.stem)
def test_it_is_read_back_as_the_same_network(path):
    model = parse_model(path)
    write_model(model, "again.onnx")
    checker.check_model(load("again.onnx"), full_check=True)
    again, rows = parse_model(Path("again.onnx")), np.random.default_rng(0).random((3, model.input_width))
    assert (again.input_shape, again.parameters, again.macs) == (
        model.input_shape,
        model.parameters,
        model.macs,
    )
    np.testing.assert_allclose(again.predict(rows), model.predict(rows), atol=1e-5)


def test_one_that_would_grow_is_not_written():
    with pytest.raises(ValueError, match="at the same size"):
        write_model(parse_model(FOLDER / "resized.script.onnx"), "again.onnx")
    assert not Path("again.onnx").exists()
