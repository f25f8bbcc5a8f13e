"""Each operator's rules, against onnxruntime. Unless a case says otherwise, x is (rows, 6) at opset 18."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

END = 2**63 - 1
CUBE = {"shape": ("rows", 2, 3)}
PLAIN = (
    "Relu LeakyRelu ThresholdedRelu Elu Selu Celu Mish Sigmoid Tanh Softplus Softsign HardSigmoid HardSwish"
)
MATHS = "Shrink Neg Exp Abs Sign Erf Sin Cos Identity Dropout Softmax LogSoftmax Flatten"


def case(graph, **options):
    return graph, options


def positive(g, x):
    return g.Add(g.Abs(x), 0.5)


def statistics(g, channels):
    return *g.weights(3, channels), abs(g.weights(channels))


def shaped(g, x, *rest):
    return g.Concat(g.rows(x), list(rest), axis=0)


def ones(g, sizes):
    return g.ConstantOfShape(sizes, value=numpy_helper.from_array(np.ones(1, np.float32)))


def torch_expand(g, x):
    sizes = shaped(g, x, -1, 6)
    return g.Expand(g.Unsqueeze(x, [1]), g.Where(g.Equal(sizes, -1), 1, sizes))


CASES = {
    "gemm": case(lambda g, x: g.Gemm(x, g.weights(4, 6), g.weights(4), transB=1, alpha=0.5, beta=-2.0)),
    "gemm without bias": case(lambda g, x: g.Gemm(x, g.weights(6, 4))),
    "gemm with beta 0": case(lambda g, x: g.Gemm(x, g.weights(6, 4), g.weights(4), beta=0.0)),
    "gemm with one bias": case(lambda g, x: g.Gemm(x, g.weights(6, 4), 0.5), opset=7),
    "gemm transA": case(lambda g, x: g.Gemm(g.Transpose(x), g.weights(6, 4), g.weights(1, 4), transA=1)),
    "gemm adding data": case(lambda g, x: g.Gemm(x, g.weights(6, 6), x, beta=3.0)),
    "weights first": case(lambda g, x: g.Transpose(g.Gemm(g.weights(4, 6), x, g.weights(4, 1), transB=1))),
    "matmul by a vector": case(lambda g, x: g.MatMul(x, g.weights(6))),
    "matmul of a vector": case(lambda g, x: g.MatMul(g.weights(2), x), **CUBE),
    "matmul at each position": case(lambda g, x: g.dense(x, 3, 4), **CUBE),
    "matmul of data by data": case(lambda g, x: g.MatMul(x, g.Transpose(x, perm=[0, 2, 1])), **CUBE),
    "matmul by a stack": case(lambda g, x: g.MatMul(g.Unsqueeze(x, [2]), g.weights(2, 3, 4)), **CUBE),
    "computed weights": case(lambda g, x: g.MatMul(x, g.Tanh(g.MatMul(g.weights(6, 2), g.weights(2, 3))))),
    "half-precision weights": case(lambda g, x: g.Mul(x, g.Cast(np.float16(g.weights(6)), to=1))),
    "listed half": case(lambda g, x: g.Mul(x, g.Cast(helper.make_tensor("", 10, [1], [1.5]), to=1))),
    "listed floats": case(lambda g, x: g.Mul(x, helper.make_tensor("", 1, [6], range(6)))),
    "constant lists": case(
        lambda g, x: g.Gather(g.Add(x, g.Constant(value_float=2.0)), g.Constant(value_ints=[4]), axis=1)
    ),
    "float64": case(lambda g, x: g.Relu(g.dense(x, 6, 3)), dtype=np.float64),
    "casts": case(lambda g, x: g.Mul(g.Cast(g.Cast(x, to=TensorProto.DOUBLE), to=1), g.CastLike(3, x))),
    "settings": case(lambda g, x: g.Selu(g.Elu(g.Celu(x, alpha=0.6), alpha=0.3), alpha=2.0, gamma=0.7)),
    "hard sigmoid": case(lambda g, x: g.HardSigmoid(x, alpha=0.3, beta=0.4)),
    "soft shrink": case(lambda g, x: g.Shrink(x, lambd=0.7, bias=0.7)),
    "gelu": case(lambda g, x: g.Add(g.Gelu(x), g.Gelu(g.Neg(x), approximate="tanh")), opset=20),
    "swish": case(lambda g, x: g.Swish(x, alpha=1.7), opset=24),
    "prelu by channel": case(lambda g, x: g.PRelu(x, g.weights(2, 1)), **CUBE),
    "clip by attributes": case(lambda g, x: g.Clip(x, min=-0.5, max=2.0), opset=10),
    "clip from above": case(lambda g, x: g.Clip(x, "", 0.5)),
    "clip with crossed limits": case(lambda g, x: g.Clip(x, 1.0, -1.0)),
    "min then a higher max": case(lambda g, x: g.Max(g.Min(x, -1.0), 1.0)),
    "min below 0 then relu": case(lambda g, x: g.Relu(g.Min(x, -1.0))),
    "max of several": case(lambda g, x: g.Max(x, g.weights(6), g.Neg(x))),
    "mean of several": case(lambda g, x: g.Mean(x, g.Relu(x), g.Mean(x, g.weights(6)))),
    "sum of several": case(lambda g, x: g.Sum(x, g.Relu(x), g.Min(x, g.Tanh(x)))),
    "constant first": case(lambda g, x: g.Div(g.weights(6), positive(g, g.Sub(g.weights(6), x)))),
    "data broadcast": case(lambda g, x: g.Sub(g.Unsqueeze(x, [1]), g.Unsqueeze(x, [2]))),
    "constant widens data": case(lambda g, x: g.Mul(g.Unsqueeze(x, [2]), g.weights(3))),
    "powers": case(lambda g, x: g.Add(g.Pow(positive(g, x), g.weights(6)), g.Pow(2.0, g.Pow(x, 1)))),
    "roots and logs": case(lambda g, x: g.Log(g.Reciprocal(g.Sqrt(positive(g, x))))),
    "softmax before 13": case(lambda g, x: g.Softmax(x), opset=12, **CUBE),
    "softmax from 13": case(lambda g, x: g.Softmax(x), opset=13, **CUBE),
    "softmax on a middle axis": case(lambda g, x: g.LogSoftmax(x, axis=1), **CUBE),
    "batch norm": case(lambda g, x: g.BatchNormalization(x, *statistics(g, 2), epsilon=0.1), opset=7, **CUBE),
    "layer norm": case(lambda g, x: g.LayerNormalization(x, g.weights(3)), **CUBE),
    "layer norm on two axes": case(lambda g, x: g.LayerNormalization(x, *g.weights(2, 2, 3), axis=1), **CUBE),
    "rms norm": case(lambda g, x: g.RMSNormalization(x, g.weights(6)), opset=23),
    "lp norm": case(lambda g, x: g.Add(g.LpNormalization(x, p=1, axis=1), g.LpNormalization(x)), **CUBE),
    "reduce two axes": case(lambda g, x: g.ReduceMax(x, [-1, 1], keepdims=0), **CUBE),
    "reduce nothing": case(lambda g, x: g.ReduceSum(x, noop_with_empty_axes=1)),
    "reduce all of one row": case(lambda g, x: g.ReduceMean(x), shape=(1, 6)),
    "reshape with 0 and -1": case(lambda g, x: g.Softmax(g.Reshape(x, [0, -1, 2]))),
    "reshape by the batch size": case(lambda g, x: g.Softmax(g.Reshape(x, shaped(g, x, 3, -1)))),
    "rows split and rejoined": case(lambda g, x: g.Reshape(g.dense(g.Reshape(x, [-1, 2]), 2, 3), [-1, 9])),
    "size arithmetic": case(lambda g, x: g.Reshape(x, g.Concat(g.Div(g.Mul(g.rows(x), 6), 2), [2], axis=0))),
    "size": case(lambda g, x: g.Reshape(x, g.Unsqueeze(g.Size(x), [0]))),
    "part of a shape": case(lambda g, x: g.Div(x, g.Cast(g.Shape(x, start=-1), to=1))),
    "whole division": case(
        lambda g, x: g.Gather(x, g.Concat(g.Div([-7], 2), g.Mod([-7], 5), axis=0), axis=1)
    ),
    "fixed batch": case(lambda g, x: g.Reshape(g.Softmax(g.Reshape(x, [12, 2])), [4, 6]), shape=(4, 6)),
    "fixed batch constant": case(lambda g, x: g.Add(x, np.tile(g.weights(6), (4, 1))), shape=(4, 6)),
    "batch of one": case(lambda g, x: g.dense(g.Reshape(x, [2, 3]), 3, 2), shape=(1, 6)),
    "no batch axis": case(lambda g, x: g.dense(x, 6, 2), shape=(6,)),
    "only a batch axis": case(lambda g, x: g.dense(g.Unsqueeze(x, [1]), 1, 2), shape=("rows",)),
    "squeeze all": case(lambda g, x: g.Squeeze(g.dense(x, 6, 1))),
    "squeeze before 13": case(lambda g, x: g.Squeeze(g.Unsqueeze(x, axes=[0, -1]), axes=[0]), opset=11),
    "transpose": case(lambda g, x: g.Flatten(g.Transpose(x, perm=[0, 2, 1])), **CUBE),
    "batch in the middle": case(lambda g, x: g.Gather(g.Transpose(x, perm=[1, 0, 2]), -1), **CUBE),
    "gather": case(lambda g, x: g.Gather(x, [[5, 0], [-2, 0]], axis=1)),
    "slice before 10": case(lambda g, x: g.Slice(x, starts=[0, 1], ends=[END, -1]), opset=9),
    "slice backwards": case(lambda g, x: g.Slice(x, [-1], [-END], [1], [-2])),
    "slice backwards from far": case(lambda g, x: g.Slice(x, [-99], [-END], [1], [-1])),
    "slice to the batch size": case(lambda g, x: g.Slice(x, [0, 2], shaped(g, x, 99))),
    "split by attribute": case(lambda g, x: g.Split(x, axis=1, split=[2, 4], outputs=2)[1], opset=11),
    "split by input": case(lambda g, x: g.Split(x, [1, 2, 3], axis=-1, outputs=3)[1], opset=13),
    "split unevenly": case(lambda g, x: g.Split(g.dense(x, 6, 7), axis=1, num_outputs=3, outputs=3)[2]),
    "concat": case(lambda g, x: g.Concat(x, g.Relu(x), x, axis=-1), **CUBE),
    "concat with ones": case(lambda g, x: g.Concat(ones(g, shaped(g, x, 2)), x, axis=1)),
    "tile": case(lambda g, x: g.Tile(x, [1, 2, 2]), **CUBE),
    "tile for each row": case(lambda g, x: g.Add(x, g.Tile(g.weights(1, 6), shaped(g, x, 1)))),
    "expand": case(lambda g, x: g.Expand(g.Unsqueeze(x, [1]), [2, 1])),
    "expand as torch does": case(torch_expand),
    "range": case(lambda g, x: g.Mul(g.Gather(x, g.Range(5, 0, -2), axis=1), g.Range(0.5, 2.0, 0.5))),
    "scaler": case(lambda g, x: g.Scaler(x, offset=g.weights(6), scale=g.weights(6))),
    "columns": case(lambda g, x: g.ArrayFeatureExtractor(x, [4, 1])),
    "regressor": case(
        lambda g, x: g.LinearRegressor(x, coefficients=g.weights(12), intercepts=[1.0, 2.0], targets=2)
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_graph_predicts_as_onnxruntime_does(agree, name):
    graph, options = CASES[name]
    agree(graph, **options)


@pytest.mark.parametrize("operator", [*PLAIN.split(), *MATHS.split()])
def test_an_operator_has_the_defaults_of_onnxruntime(agree, operator):
    agree(lambda g, x: getattr(g, operator)(x))


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize("how", ["Sum", "Mean", "Prod", "Max", "Min", "SumSquare", "L1", "L2", "LogSum"])
def test_a_reduction_takes_its_axes_as_its_opset_says(agree, how, opset):
    as_input = opset >= (13 if how == "Sum" else 18)
    inputs, attributes = ([[1]], {}) if as_input else ([], {"axes": [1]})
    agree(lambda g, x: getattr(g, f"Reduce{how}")(positive(g, x), *inputs, **attributes), opset=opset, **CUBE)


@pytest.mark.parametrize("norm", ["L1", "L2", "MAX"])
def test_a_normalizer_leaves_a_row_of_zeros_as_it_is(agree, norm):
    agree(lambda g, x: g.Normalizer(x, norm=norm))


STEPS = [
    lambda g, x, y, n: (g.dense(x, n, units := int(g.random.integers(1, 6))), units),
    lambda g, x, y, n: (g.Gemm(x, g.weights(3, n), g.weights(3), transB=1, alpha=0.5), 3),
    lambda g, x, y, n: (g.MatMul(x, g.weights(n, n)), n),
    lambda g, x, y, n: (getattr(g, g.random.choice(PLAIN.replace("ThresholdedRelu", "Neg").split()))(x), n),
    lambda g, x, y, n: (getattr(g, g.random.choice(["Add", "Sub", "Max", "Min"]))(x, y), n),
    lambda g, x, y, n: (g.Mul(x, g.Sigmoid(y)), n),
    lambda g, x, y, n: (getattr(g, g.random.choice(["Add", "Sub", "Mul", "Max"]))(g.weights(n), x), n),
    lambda g, x, y, n: (
        getattr(g, g.random.choice(["Add", "Mul", "Min", "Max"]))(x, g.random.choice([-1, 0, 0.5, 1, 6])),
        n,
    ),
    lambda g, x, y, n: (g.Concat(x, y, axis=1), 2 * n),
    lambda g, x, y, n: (g.Gather(x, g.random.integers(-n, n, 4), axis=1), 4),
    lambda g, x, y, n: (g.Sub(x, g.ReduceMean(y, [1])), n),
    lambda g, x, y, n: (g.Transpose(g.Softmax(g.Transpose(x), axis=0)), n),
    lambda g, x, y, n: (g.Reshape(g.Tanh(g.Reshape(x, [-1])), g.Shape(y)), n),
    lambda g, x, y, n: (g.BatchNormalization(x, *statistics(g, n), epsilon=0.5), n),
]


def random_graph(g, x):
    values = [(x, 6)]
    for _ in range(12):
        last, width = values[-1]
        other = str(g.random.choice([name for name, size in values if size == width]))
        values.append(STEPS[g.random.integers(len(STEPS))](g, last, other, width))
    return values[-1][0]


@pytest.mark.parametrize("batch", ["rows", 1, 6])
def test_random_graphs_predict_as_onnxruntime_does_whatever_their_batch_size(agree, batch):
    for seed in range(25):
        agree(random_graph, seed=seed, shape=(batch, 6))
