"""One contract for every reader: the answers of the framework that wrote a file, or its real fault."""

from collections import defaultdict

import numpy as np
import pytest
from netgolf.submissions import Declaration, UnreadableModel, grade, read_model
from netgolf.submissions.grading.grader import count_notes

CAUSES = {
    "mode=2": "mode=2.*use mode=0",
    "Convolution1D": "convolution of Keras 1.*Convolution1D.*Dense",
    "LSTM": "LSTM.*Dense",
    "MaxoutDense": "MaxoutDense.*Dense",
    "custom layer": r"custom layer \(Doubler\).*Keras's own",
    "custom activation": "custom activation my_act.*one of Keras's",
    "Lambda": "Lambda layer, which holds Python code.*Keras's own",
    "NaN": "NaN.*lower the learning rate",
    "weights only": r"weights only.*model\.save",
    "two inputs": "2 inputs.*one input",
    "two outputs": "2 outputs.*just that one",
    "training=True": "training=True.*leave that argument out",
    "model.save() raised": r"failed model\.save.*save again",
    "quantized": "quantized.*before calling quantize",
    "subclassed": r"subclassed.*keras\.Sequential",
    "never built": "never built.*train it",
    "config and weights disagree": "disagree.*twice",
    "pickle": r"pickle.*model\.save",
    "torch.save": r"PyTorch file.*torch\.onnx\.export",
    "TreeEnsemble": "not a neural network.*MLPClassifier",
    ".onnx.data": r"\.onnx\.data.*hand in both",
    "not finite": "variance of zero.*drop the constant column",
}
"""Words of the corpus's reason, and the cause and remedy that our message must then give."""
NOT_READ = {"keras122/batchnorm_mode1": "mode=1.*use mode=0"}
"""Optional cases that are refused. All others must load."""
AT_LEAST = {
    "committed": {"loaded": 15, "in both formats": 2, "with steps": 6, "refused": 6},
    "shared": {"loaded": 701, "in both formats": 151, "with steps": 101, "refused": 81},
}
"""So that no test passes for want of cases."""


@pytest.fixture(scope="module")
def models(corpus, cases):
    loadable = [name for name, case in cases.items() if case["expect"] == "load" and name not in NOT_READ]
    assert len(loadable) >= AT_LEAST[corpus]["loaded"]
    return {name: read_model(cases[name]["path"]) for name in loadable}


def test_every_model_gives_the_outputs_of_its_framework(cases, models):
    for name, model in models.items():
        rows, expected = (np.reshape(cases[name][key], (16, -1)) for key in ("inputs", "outputs"))
        allowed = cases[name].get("tolerance", 1e-5)
        np.testing.assert_allclose(model.predict(rows), expected, allowed, allowed, err_msg=name)


def test_every_model_stores_what_its_framework_counts(cases, models):
    expected = {name: cases[name].get("stored_weights", cases[name]["parameters"]) for name in models}
    assert {name: model.stored_parameters for name, model in models.items()} == expected


def test_a_count_that_differs_from_the_stored_one_is_explained(models):
    for name, model in models.items():
        if model.parameters != model.stored_parameters and not any(one.why for one in model.charges):
            # No one layer is the cause where an exporter kept two equal biases as one tensor.
            assert name.endswith("/equal_biases")
            assert "at every use" in count_notes(model)[0]


def test_one_keras_model_counts_the_same_in_either_format(corpus, models):
    counts = defaultdict(set)
    for name, model in models.items():
        counts[name.replace("_h5/", "_keras/")].add((model.parameters, model.depth))
    assert len(models) - len(counts) >= AT_LEAST[corpus]["in both formats"]
    assert {name: found for name, found in counts.items() if len(found) > 1} == {}


def test_a_step_count_is_never_more_than_the_optimiser_took(corpus, cases, models):
    counted = {name: model.steps for name, model in models.items() if model.steps}
    known = {name: (cases[name].get("training") or {}).get("optimizer_iterations") for name in counted}
    known = {name: steps for name, steps in known.items() if steps is not None}
    assert len(known) >= AT_LEAST[corpus]["with steps"]
    assert {name: counted[name] for name in known} == known


def test_every_refusal_gives_the_real_cause_and_a_remedy(corpus, cases):
    expected = dict(NOT_READ) if corpus == "shared" else {}
    for name, case in cases.items():
        if case["expect"] == "refuse":
            (expected[name],) = (ours for theirs, ours in CAUSES.items() if theirs in case["reason"])
    assert len(expected) >= AT_LEAST[corpus]["refused"]
    for name, message in expected.items():
        with pytest.raises(UnreadableModel, match=message):
            read_model(cases[name]["path"])


@pytest.mark.parametrize("corpus", ["shared"], indirect=True)
def test_published_pima_models_are_fed_as_their_authors_fed_them(cases, builtin):
    task, published = builtin("pima"), [case for case in cases.values() if "pima_expects" in case]
    scalings = {"raw": "none", "standardised": "standard", "minmax": "minmax"}
    assert published
    for case in published:
        assert grade(task, case["path"]).inputs.scaling == scalings[case["pima_expects"]]
        for form, accuracy in case["pima_accuracy_768_rows"].items():
            result = grade(task, case["path"], Declaration(scaling=scalings[form]))
            assert float(668 * result.train + 100 * result.test) / 768 == pytest.approx(accuracy, abs=5e-5)


def test_a_scikit_learn_classifier_is_scored_on_the_labels_that_it_gives(cases, models, make_task):
    labelled = [cases[name] for name in models if "labels" in cases[name]]
    assert labelled
    for number, case in enumerate(labelled):
        if isinstance(case["classes"][0], int):
            rows, classes = np.array(case["inputs"]), len(case["classes"])
            task = make_task(rows, case["labels"], test=4, threshold=1, classes=classes, name=f"t{number}")
            assert grade(task, case["path"], Declaration(scaling="none")).verdict == "pass", case["file"]


def test_classes_that_a_file_names_are_matched_with_those_of_the_task(cases, builtin):
    (case,) = (case for case in cases.values() if "setosa" in case.get("classes", ()))
    result = grade(builtin("iris"), case["path"])
    assert result.verdict != "invalid"
    assert result.test > result.baseline
