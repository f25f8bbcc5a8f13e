"""Write small convolutional networks as ONNX from Keras, channels last, and Keras's own answers for them.

    pip install tensorflow-cpu tf_keras tf2onnx && python make_keras.py

NAME.keras3.onnx is from Keras 3's `model.export`, and NAME.keras2.onnx from `tf2onnx.convert.from_keras`.
`keras.jsonl` has a line for each file, with the keys that make_torch.py explains.
Its `parameters` are the trainable ones.
"""

import json
from pathlib import Path

import keras
import numpy as np
import onnx
import tf2onnx
import tf_keras

HERE = Path(__file__).parent


def chain(x, *layers):
    for layer in layers:
        x = layer(x)
    return x


def tutorial(k, x):
    first = (k.Rescaling(1 / 255), k.Conv2D(3, 3, activation="relu"), k.MaxPooling2D())
    return chain(
        x, *first, k.Conv2D(4, 2, activation="relu"), k.Flatten(), k.Dropout(0.5), k.Dense(3, "softmax")
    )


def same_padding(k, x):
    pools = (k.MaxPooling2D(3, 2, "same"), k.AveragePooling2D(2, 1, "same"))
    return chain(x, k.Conv2D(4, (4, 3), 2, "same", activation="elu"), *pools, k.Flatten(), k.Dense(3))


def norms(k, x):
    x = chain(x, k.Conv2D(4, 3, use_bias=False), k.BatchNormalization(), k.ReLU(6.0))
    x = chain(x, k.Conv2D(5, 3, activation="relu"), k.BatchNormalization(), k.MaxPooling2D())
    return chain(x, k.GlobalAveragePooling2D(), k.Dense(3))


def separable(k, x):
    x = chain(x, k.SeparableConv2D(4, 3, depth_multiplier=2, activation="swish"), k.DepthwiseConv2D(2))
    return chain(x, k.LeakyReLU(), k.GlobalMaxPooling2D(), k.Dense(3))


def residual_excited(k, x):
    x = k.Conv2D(4, 3, activation="relu")(x)
    y = k.Conv2D(4, 3, padding="same")(x)
    gate = chain(
        y, k.GlobalAveragePooling2D(), k.Dense(2, "relu"), k.Dense(4, "sigmoid"), k.Reshape((1, 1, 4))
    )
    return chain([x, k.Multiply()([y, gate])], k.Add(), k.ReLU(), k.GlobalAveragePooling2D(), k.Dense(3))


def branches(k, x):
    padded = chain(x, k.ZeroPadding2D(((1, 0), (0, 1))), k.Conv2D(2, 2, activation="tanh"))
    x = k.Concatenate()([padded, k.Conv2D(3, 3, padding="same", dilation_rate=2)(x)])
    return chain(x, k.Cropping2D(((1, 2), (3, 0))), k.AveragePooling2D(2), k.Flatten(), k.Dense(3))


def layer_norm(k, x):
    x = chain(x, k.Conv2D(4, 3), k.LayerNormalization(), k.Dense(5, "gelu"), k.PReLU(shared_axes=[1, 2]))
    return chain(x, k.GlobalAveragePooling2D(), k.Dense(3))


def group_norm(k, x):
    return chain(x, k.Conv2D(6, 3), k.GroupNormalization(2), k.ReLU(), k.GlobalAveragePooling2D(), k.Dense(3))


def conv1d(k, x):
    x = chain(x, k.Conv1D(4, 3, padding="causal", activation="relu"), k.MaxPooling1D(), k.Conv1D(3, 2, 2))
    return chain(x, k.Flatten(), k.Dense(3))


def one_channel(k, x):
    x = chain(x, k.Reshape((11, 9, 1)), k.Conv2D(1, 3, activation="relu"), k.Conv2D(3, (9, 7)))
    return chain(x, k.Flatten(), k.Softmax())


GREY, COLOUR = (13, 11, 1), (11, 9, 3)
CASES = [
    (tutorial, GREY, 0),
    (same_padding, COLOUR, 0),
    (norms, COLOUR, 4),
    (separable, COLOUR, 0),
    (residual_excited, COLOUR, 0),
    (branches, COLOUR, 0),
    (layer_norm, COLOUR, 2 * 4),
    (group_norm, COLOUR, 0),
    (conv1d, (21, 2), 0),
    (one_channel, (99,), 0),
]
"""Each with its input's shape, and the parameters that fold away."""


def main():
    lines, random = [], np.random.default_rng(0)
    for network, shape, folded in CASES:
        images = (np.random.RandomState(0).randint(0, 256, (4, *shape)) / 64 - 2).astype("float32")
        for library, writer in ((keras, "keras3"), (tf_keras, "keras2")):
            library.utils.set_random_seed(0)
            model = library.Model(start := library.Input(shape), network(library.layers, start))
            model.set_weights(
                [w if np.ptp(w) else w + random.uniform(-0.4, 0.4, w.shape) for w in model.get_weights()]
            )
            outputs, path = np.array(model(images)), HERE / f"{network.__name__}.{writer}.onnx"
            if library is keras:
                model.export(str(path), format="onnx", verbose=False)
            else:
                onnx.save(tf2onnx.convert.from_keras(model)[0], path)
            answer = {"files": [path.name], "shape": shape, "dtype": "float32", "folded": folded}
            answer["parameters"] = sum(int(np.prod(w.shape)) for w in model.trainable_weights)
            lines.append(json.dumps(answer | {"outputs": outputs.astype(float).round(6).tolist()}) + "\n")
    (HERE / "keras.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
