"""Write the model files in the folders beside this script, each with the answers of its framework.

The tests need only the files. To write one framework's again, give it an environment of its own:

    pip install tensorflow-cpu==2.15.1          && python make_models.py keras2
    pip install torch==2.13.0 onnx onnxscript   && python make_models.py torch
    pip install scikit-learn skl2onnx==1.20.0   && python make_models.py sklearn

A case is FOLDER/NAME.json, with these keys. Nothing in it comes from netgolf.

    file, writer       the model file beside it, and what wrote that
    expect             "load" or "refuse"
    reason             why it must be refused, in words that CAUSES in test_corpus.py knows
    inputs, outputs    16 rows, and the framework's predictions for them
    parameters         the framework's count
    training           from Keras, the steps that its optimiser took
    classes, labels    from a scikit-learn classifier, its classes and the one that it gives each row
"""

import json
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent

# A made-up table of eight columns, with a target for each kind of task.
SCALED = np.random.default_rng(0).normal(size=(96, 8)).round(2).astype("f4")
RAW = (SCALED * [3, 30, 12, 1, 100, 7, 0.5, 10] + [4, 120, 70, 0, 80, 32, 1, 33]).astype("f4")
AMOUNT = SCALED[:, 0] - SCALED[:, 1] + SCALED[:, 2] * SCALED[:, 3]
YES_NO = (AMOUNT > 0).astype(int)
ONE_OF_THREE = np.digitize(AMOUNT, [-0.7, 0.7])


def place(name):
    (path := HERE / name).parent.mkdir(exist_ok=True)
    return path


def describe(path, writer, **case):
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=lambda array: array.tolist())}"
        for key, value in {"file": path.name, "writer": writer, **case}.items()
    )
    path.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def make_keras2():
    import tensorflow as tf

    keras, layers, writer = tf.keras, tf.keras.layers, f"tf.keras of TensorFlow {tf.__version__}"
    keras.utils.set_random_seed(0)

    def path_of(file):
        return place(f"keras2_{Path(file).suffix[1:]}/{file}")

    def load(files, model, rows, targets, optimizer, loss):
        model.compile(optimizer, loss)
        model.fit(rows, targets, epochs=5, batch_size=10, verbose=0)
        for path in map(path_of, files):
            model.save(path)
            describe(
                path,
                writer,
                expect="load",
                parameters=model.count_params(),
                training={"optimizer_iterations": int(model.optimizer.iterations)},
                inputs=rows[:16],
                outputs=model.predict(rows[:16], verbose=0),
            )

    def refuse(file, save, reason):
        save(path := path_of(file))
        describe(path, writer, expect="refuse", reason=reason)

    first = layers.Dense(12, "relu", input_dim=8)
    tutorial = keras.Sequential([first, layers.Dense(8, "relu"), layers.Dense(1, "sigmoid")])
    load(["tutorial.h5", "tutorial.keras"], tutorial, SCALED, YES_NO, "adam", "binary_crossentropy")

    (scaler := layers.Normalization()).adapt(RAW)
    hidden = [layers.Dense(6), layers.BatchNormalization(), layers.PReLU(), layers.Dropout(0.2)]
    model = keras.Sequential([scaler, *hidden, layers.Dense(3, "softmax")])
    files = ["normalised.h5", "normalised.keras"]
    load(files, model, RAW, ONE_OF_THREE, "rmsprop", "sparse_categorical_crossentropy")

    inputs = keras.Input((8,))
    deep = layers.LeakyReLU()(layers.Dense(4, kernel_regularizer="l2")(inputs))
    model = keras.Model(inputs, layers.Dense(1)(layers.concatenate([inputs, deep])))
    load(["wide_and_deep.h5"], model, SCALED, AMOUNT, keras.optimizers.legacy.SGD(momentum=0.9), "mse")

    # It has no input shape until it is fitted, and Keras 3 means another function by hard_sigmoid.
    model = keras.Sequential([layers.Dense(5, "swish"), layers.Dense(3, "hard_sigmoid"), layers.Dense(1)])
    load(["logits.keras"], model, SCALED, YES_NO, "adam", keras.losses.BinaryCrossentropy(from_logits=True))

    refuse("checkpoint.h5", tutorial.save_weights, "weights only")

    def halve(x):
        return x / 2

    halve.__code__ = halve.__code__.replace(co_filename="model.py")  # Keras stores the code, with its path
    model = keras.Sequential([keras.Input((8,)), layers.Lambda(halve), layers.Dense(1, "sigmoid")])
    refuse("lambda.keras", model.save, "a Lambda layer")


def make_torch():
    import onnx
    import torch
    from torch import nn
    from torch.nn import functional

    torch.manual_seed(0)
    writer = f"PyTorch {torch.__version__}"

    def train(model, rows, targets, loss):
        optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
        for _ in range(20):
            optimizer.zero_grad()
            loss(model(torch.tensor(rows)), torch.tensor(targets)).backward()
            optimizer.step()
        return model.eval()

    def export(name, model, rows, **options):
        """The default exporter notes on each node the source lines that made it, with their paths."""
        torch.onnx.export(model, (torch.tensor(rows),), path := place(f"{name}.onnx"), **options)
        written = onnx.load(path, load_external_data=False)
        for node in written.graph.node:
            for note in [one for one in node.metadata_props if one.key.endswith("stack_trace")]:
                node.metadata_props.remove(note)
        path.write_bytes(written.SerializeToString())
        return path

    def load(name, model, rows, **options):
        running = [buffer for key, buffer in model.named_buffers() if ".running_" in key]
        describe(
            export(name, model, rows[:2], **options),
            writer,
            expect="load",
            parameters=sum(tensor.numel() for tensor in [*model.parameters(), *running]),
            inputs=rows[:16],
            outputs=model(torch.tensor(rows[:16])).detach(),
        )

    class Regressor(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("mean", torch.tensor(RAW.mean(0)))
            self.register_buffer("std", torch.tensor(RAW.std(0)))
            self.first, self.second, self.last = nn.Linear(8, 5), nn.Linear(5, 5), nn.Linear(5, 1)

        def forward(self, x):
            x = functional.gelu(self.first((x - self.mean) / self.std))
            return self.last(x + torch.tanh(self.second(x))).squeeze(-1)

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc1, self.fc2 = nn.Linear(8, 6), nn.Linear(6, 3, bias=False)

        def forward(self, x):
            x = functional.leaky_relu(self.fc1(x.view(x.size(0), -1)))
            return functional.log_softmax(self.fc2(x), dim=1)

    # Wide enough for the default call to put its weights in a side file.
    tutorial = nn.Sequential(nn.Linear(8, 48), nn.ReLU(), nn.Linear(48, 1), nn.Sigmoid())
    train(tutorial, SCALED, YES_NO[:, None].astype("f4"), nn.BCELoss())
    load("torch_dynamo/tutorial", tutorial, SCALED)
    load("torch_torchscript/tutorial", tutorial, SCALED, dynamo=False)

    model = nn.Sequential(nn.Linear(8, 6), nn.ReLU(), nn.BatchNorm1d(6), nn.Dropout(0.2), nn.Linear(6, 3))
    train(model, SCALED, ONE_OF_THREE, nn.CrossEntropyLoss())
    load("torch_dynamo/batchnorm", model, SCALED, external_data=False, dynamic_shapes=[{0: "batch"}])

    model = train(Regressor(), RAW, AMOUNT, nn.MSELoss())
    load("torch_dynamo/scaler_and_skip", model, RAW, external_data=False)

    model = train(Classifier(), SCALED, ONE_OF_THREE, nn.NLLLoss())
    any_batch = {"input_names": ["input"], "dynamic_axes": {"input": {0: "batch"}}}
    load("torch_torchscript/log_softmax", model, SCALED, dynamo=False, opset_version=11, **any_batch)

    path = export("torch_dynamo/side_file_lost", tutorial, SCALED[:1])
    path.with_suffix(".onnx.data").unlink()
    describe(path, writer, expect="refuse", reason="its .onnx.data was not handed in")

    path = export("torch_torchscript/recurrent", nn.LSTM(8, 2).eval(), SCALED[:1, None], dynamo=False)
    describe(path, writer, expect="refuse", reason="the operator LSTM")

    torch.save(tutorial.state_dict(), path := place("torch_save/state_dict.pt"))
    describe(path, writer, expect="refuse", reason="written by torch.save")


def make_sklearn():
    import skl2onnx
    import sklearn
    from sklearn.datasets import load_iris
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    writer = f"skl2onnx {skl2onnx.__version__} with scikit-learn {sklearn.__version__}"
    quick = {"solver": "lbfgs", "alpha": 1, "max_iter": 2000, "random_state": 0}

    def export(name, model, rows, **options):
        path = place(f"sklearn/{name}.onnx")
        path.write_bytes(skl2onnx.to_onnx(model, rows[:1], name=name, **options).SerializeToString())
        return path

    def load(name, steps, rows, targets, **options):
        model, last, inputs = (
            make_pipeline(*steps).fit(rows, targets),
            steps[-1],
            rows[:: len(rows) // 16][:16],
        )
        weights = (
            [*last.coefs_, *last.intercepts_] if hasattr(last, "coefs_") else [last.coef_, last.intercept_]
        )
        answers = {"outputs": model.predict(inputs)}
        if sklearn.base.is_classifier(model):
            answers = {
                "outputs": model.predict_proba(inputs),
                "classes": model.classes_,
                "labels": model.predict(inputs),
            }
        path, parameters = export(name, model, rows, **options), sum(array.size for array in weights)
        describe(path, writer, expect="load", parameters=parameters, inputs=inputs, **answers)

    load("two_classes", [StandardScaler(), MLPClassifier((5,), **quick)], RAW, YES_NO)
    load("regressor", [MinMaxScaler(), MLPRegressor(hidden_layer_sizes=(4, 3), **quick)], RAW, AMOUNT)
    load("logistic", [StandardScaler(), LogisticRegression()], RAW, ONE_OF_THREE, options={"zipmap": False})

    iris = load_iris()
    steps = [StandardScaler(), MLPClassifier((4,), "tanh", **quick)]
    load("iris_by_name", steps, iris.data.astype("f4"), iris.target_names[iris.target])

    forest = RandomForestClassifier(3, max_depth=2, random_state=0).fit(RAW, YES_NO)
    describe(export("forest", forest, RAW), writer, expect="refuse", reason="a TreeEnsembleClassifier")


if __name__ == "__main__":
    {"keras2": make_keras2, "torch": make_torch, "sklearn": make_sklearn}[sys.argv[1]]()
