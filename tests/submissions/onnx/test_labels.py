import numpy as np
import pytest
from onnx import TensorProto

NAMES = ["low", "middle", "high"]


def label(g, scores, classes):
    return g.Reshape(g.ArrayFeatureExtractor(np.array(classes), g.ArgMax(scores, axis=1)), [-1])


def classifier(classes, **table):
    def graph(g, x):
        scores = g.Softmax(g.dense(x, 6, 3))
        return [label(g, scores, classes), g.ZipMap(scores, **table) if table else scores]

    return graph


def test_a_classifier_gives_its_probabilities_and_names_its_columns(agree):
    assert agree(classifier([7, 3, 5])).labels == ("7", "3", "5")
    assert agree(classifier([1, 2, 4], classlabels_int64s=[1, 2, 4])).labels == ("1", "2", "4")
    assert agree(classifier(sorted(NAMES), classlabels_strings=sorted(NAMES))).labels == tuple(sorted(NAMES))


def test_a_graph_that_gives_only_a_label_is_read_as_the_scores_before_it(build, read, onnxruntime_outputs):
    file = build(lambda g, x: g.Gather(np.array(NAMES), g.ArgMax(g.dense(x, 6, 3), axis=-1, keepdims=0)))
    model, rows = read(file), np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    assert [model.labels[i] for i in model.predict(rows).argmax(axis=1)] == list(
        *onnxruntime_outputs(file, rows)
    )
    assert model.parameters == 21


@pytest.mark.parametrize(
    ("decide", "cut"),
    [
        (lambda g, z: g.Cast(g.Greater(g.Sigmoid(z), 0.5), to=TensorProto.INT64), 0.5),
        (lambda g, z: g.Round(g.Sigmoid(z)), 0.5),
        (lambda g, z: g.Greater(z, 0.0), 0),
    ],
)
def test_a_yes_or_no_label_is_read_as_the_score_before_it(build, read, onnxruntime_outputs, decide, cut):
    file = build(lambda g, x: decide(g, g.dense(x, 6, 1)))
    model, rows = read(file), np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    np.testing.assert_array_equal(model.predict(rows) > cut, *onnxruntime_outputs(file, rows))
    assert (model.parameters, model.from_logits) == (7, cut == 0)


def test_of_logits_and_probabilities_the_probabilities_are_graded(agree):
    agree(lambda g, x: [g.ArgMax(z := g.dense(x, 6, 3), axis=1), z, g.Softmax(z)])


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_linear_classifier_is_one_dense_layer_and_a_binary_one_is_charged_once(agree, transform, classes):
    def graph(g, x):
        weights = g.weights(3, 7) if classes == 3 else g.weights(7) * [[-1], [1]]
        decided, scores = g.LinearClassifier(
            x,
            coefficients=weights[:, :6].ravel(),
            intercepts=weights[:, 6],
            classlabels_strings=NAMES[:classes],
            post_transform=transform,
            outputs=2,
        )
        return [decided, scores if transform == "NONE" else g.Normalizer(scores, norm="L1")]

    model = agree(graph)
    renormalising = 3 + 6 if (transform, classes) == ("LOGISTIC", 3) else 0
    assert model.labels == tuple(NAMES[:classes])
    assert (model.parameters, model.stored_parameters) == (
        {2: 7, 3: 21}[classes] + renormalising,
        7 * classes,
    )


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (
            lambda g, x: [g.ArgMax(g.dense(x, 6, 3), axis=1), g.dense(x, 6, 3)],
            "not the class with the largest",
        ),
        (lambda g, x: [g.ArgMax(g.Neg(x), axis=1), g.Softmax(x)], "not the class with the largest"),
        (classifier([0, 1, 2], classlabels_int64s=[2, 1, 0]), "not the class with the largest"),
        (lambda g, x: [g.Relu(x), g.Tanh(x)], "2 different outputs"),
        (lambda g, x: [g.Identity([1]), g.Tanh(x)], "doesn't depend on its input"),
        (lambda g, x: g.Sub(5, g.ArgMax(x, axis=1)), "operator ArgMax"),
        (lambda g, x: g.dense(g.Cast(g.ArgMax(x, axis=1), to=1), 1, 1), "operator ArgMax"),
        (lambda g, x: g.Gather(g.weights(6, 2), g.ArgMax(x, axis=1)), "one class for each score"),
        (lambda g, x: g.Cast(label(g, x, np.arange(6) / 2), to=TensorProto.INT64), "labels don't fit"),
        (lambda g, x: g.ArgMax(x, axis=1, select_last_index=1), "select_last_index"),
        (lambda g, x: g.Greater(g.Sigmoid(g.dense(x, 6, 2)), 0.6), "operator Greater"),
    ],
)
def test_outputs_that_are_not_one_set_of_scores_and_its_argmax_are_refused(refusal, graph, cause):
    assert cause in refusal(graph)
