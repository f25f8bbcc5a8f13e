import io
import json
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from netgolf.submissions.keras import read_h5, read_keras


@pytest.fixture(params=["h5", "keras"])
def suffix(request):
    return request.param


@pytest.fixture
def reread(suffix):
    """Save a real Keras model, and read its file."""

    def run(model):
        model.save(f"model.{suffix}")
        return {"h5": read_h5, "keras": read_keras}[suffix](Path(f"model.{suffix}").read_bytes())

    return run


@pytest.fixture
def agrees(reread):
    """Give a real Keras model random weights, and check that its file gives its outputs and count."""

    def check(model):
        random = np.random.default_rng(0)
        rows = random.normal(0, 2, (16, *model.inputs[0].shape[1:])).astype(np.float32)
        model(rows)  # only a real call builds a layer that is given as an activation
        for weight in model.weights:
            low = 0.5 if "variance" in weight.name else -1
            weight.assign(random.uniform(low, 1, weight.shape).astype(weight.dtype))
        for layer in model.layers:
            getattr(layer, "finalize_state", lambda: None)()
        ours, theirs = reread(model), np.asarray(model(rows)).reshape(16, -1)
        np.testing.assert_allclose(ours.predict(rows.reshape(16, -1)), theirs, rtol=2e-5, atol=2e-5)
        assert ours.stored_parameters == model.count_params()
        return ours

    return check


class Files:
    """Files put together by hand, for what today's Keras won't write."""

    kernel = np.array([[1, -2], [3, 4]], np.float32)

    @staticmethod
    def layer(class_name, name="it", *calls, **options):
        entry = {"class_name": class_name, "name": name, "config": {"name": name, **options}}
        return entry | {"inbound_nodes": list(calls)}

    def dense(self, name="dense", *calls, **options):
        return self.layer("Dense", name, *calls, **{"units": 2, "use_bias": False} | options)

    def start(self, shape=(2,)):
        return self.layer("InputLayer", "in", batch_input_shape=[None, *shape])

    def stack(self, *layers, name="stack", shape=(2,)):
        return self.layer("Sequential", name, layers=[self.start(shape), *layers])

    def graph(self, *layers, name="graph", call=0):
        ends = {"input_layers": [["in", 0, 0]], "output_layers": [[layers[-1]["name"], call, 0]]}
        return self.layer("Functional", name, layers=[self.start(), *layers], **ends)

    def h5(self, config=None, weights=None, version="2.15.0", edit=lambda file: None):
        """By default, one Dense layer. `weights` gives each layer's arrays by name."""
        if config is None:
            config, weights = self.stack(self.dense()), {"dense": {"kernel:0": self.kernel}}
        buffer = io.BytesIO()
        with h5py.File(buffer, "w") as file:
            text = config if isinstance(config, str) else json.dumps(config)
            file.attrs.update(model_config=text, keras_version=version)
            file.create_group("model_weights").attrs["layer_names"] = list(weights or {})
            for layer, arrays in (weights or {}).items():
                group = file["model_weights"].create_group(layer)
                group.attrs["weight_names"] = list(arrays)
                group.update(arrays)
            edit(file)
        return buffer.getvalue()

    def members(self, config=None, arrays=None, version="3.3.3"):
        """Those of a .keras file. By default, one Dense layer."""
        buffer = io.BytesIO()
        with h5py.File(buffer, "w") as file:
            file.update({"layers/dense/vars/0": self.kernel} if arrays is None else arrays)
        return {
            "config.json": json.dumps(config or self.stack(self.dense())),
            "metadata.json": json.dumps({"keras_version": version}),
            "model.weights.h5": buffer.getvalue(),
        }

    @staticmethod
    def zip(members, method=zipfile.ZIP_DEFLATED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, contents in members.items():
                archive.writestr(name, contents)
        return buffer.getvalue()


@pytest.fixture
def files():
    return Files()
