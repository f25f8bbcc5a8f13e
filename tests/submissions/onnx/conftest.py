"""A way to write an ONNX graph in one line, and to hold our reading of it against onnxruntime's."""

import numpy as np
import onnxruntime
import pytest
from netgolf.submissions.errors import UnreadableModel
from netgolf.submissions.onnx import read_onnx
from onnx import TensorProto, helper, numpy_helper

ML = {"ArrayFeatureExtractor", "LinearClassifier", "LinearRegressor", "Normalizer", "Scaler", "ZipMap"}
ROWS = 12


class Builder:
    """`g.Relu(x)` adds a node and gives its output's name. Numbers and arrays become initializers."""

    def __init__(self, dtype, seed):
        self.nodes, self.stored, self.dtype = [], [], dtype
        self.random = np.random.default_rng(seed)

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, **attributes):
            names = [f"v{len(self.nodes)}_{index}" for index in range(outputs)]
            sources = [one if isinstance(one, str) else self.store(one) for one in inputs]
            attributes.setdefault("domain", "ai.onnx.ml" if operator in ML else "")
            self.nodes.append(helper.make_node(operator, sources, names, **attributes))
            return names if outputs > 1 else names[0]

        return add

    def store(self, values):
        if not isinstance(values, TensorProto):
            array = np.asarray(values)
            values = numpy_helper.from_array(array.astype(self.dtype) if array.dtype == float else array)
        values.name = f"c{len(self.stored)}"
        self.stored.append(values)
        return values.name

    def weights(self, *shape):
        return self.random.normal(size=shape)

    def dense(self, source, inputs, units):
        return self.Add(self.MatMul(source, self.weights(inputs, units)), self.weights(units))

    def rows(self, source):
        """The batch size, as a list of one number."""
        return self.Gather(self.Shape(source), [0])


def _build(graph, *, opset=18, shape=("rows", 6), dtype=np.float32, seed=0):
    builder = Builder(dtype, seed)
    outputs = graph(builder, "x")
    source = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    results = [helper.make_empty_tensor_value_info(name) for name in np.atleast_1d(outputs).tolist()]
    return helper.make_model(
        helper.make_graph(builder.nodes, "test", [source], results, builder.stored),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)],
    )


def _bytes(model, **options):
    model = _build(model, **options) if callable(model) else model
    return model if isinstance(model, bytes) else model.SerializeToString()


def _read(model, files=None, **options):
    return read_onnx(_bytes(model, **options), (files or {}).get)


def _run(model, rows):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(_bytes(model), options, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: rows})


@pytest.fixture
def build():
    return _build


@pytest.fixture
def read():
    """Read a graph function, a ModelProto or bytes. `files` lie beside it."""
    return _read


@pytest.fixture
def onnxruntime_outputs():
    return _run


@pytest.fixture
def agree():
    """Check that we predict onnxruntime's last output, whose first axis is the batch. Gives our model."""

    def check(graph, *, shape=("rows", 6), dtype=np.float32, **options):
        data = _bytes(graph, shape=shape, dtype=dtype, **options)
        model = _read(data)
        rows = np.random.default_rng(1).normal(scale=2, size=(ROWS, model.input_width)).astype(dtype)
        rows[0] = 0
        batch = ROWS if isinstance(shape[0], str) else shape[0] if len(shape) > 1 else 1
        theirs = []
        for part in np.split(rows, ROWS // batch):
            output = _run(data, part.reshape(-1, *shape[1:]))[-1]
            output = [list(row.values()) for row in output] if isinstance(output, list) else output
            theirs.append(np.reshape(output, (batch, -1)))
        expected = np.concatenate(theirs)
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-4, atol=1e-4)
        return model

    return check


@pytest.fixture
def refusal():
    """The one line with which a model is refused."""

    def message(model, files=None, **options):
        with pytest.raises(UnreadableModel) as caught:
            _read(model, files, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message
