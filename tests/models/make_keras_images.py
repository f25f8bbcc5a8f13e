"""Write keras2_images.tar.xz or keras3_images.tar.xz: small convolutional networks, with Keras's answers.

    pip install tensorflow-cpu tf-keras
    export TF_ENABLE_ONEDNN_OPTS=1  # or TensorFlow can't run channels_first on a CPU
    python make_keras_images.py 2 && python make_keras_images.py 3

Each network is NAME.h5, NAME.keras and NAME.npz, which holds these arrays. None of it comes from netgolf.

    inputs, outputs    4 images, and Keras's predictions for them
    count_params       Keras's count
    statistics         how many of those are the means, variances and counts that normalisations keep
    macs               multiplications by the kernels of convolutions and Dense layers, for one image
"""

import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

VERSION = int(sys.argv[1])
keras = import_module({2: "tf_keras", 3: "keras"}[VERSION])
ops = keras.ops if VERSION == 3 else import_module("tensorflow")
L = keras.layers
FIRST = {"data_format": "channels_first"}
NETWORKS = {}


def network(shape, *, only=VERSION, size=None, **options):
    """The function takes the input and gives the output, or takes nothing and lists a stack's layers."""

    def register(body):
        def build():
            x = keras.Input(shape, **options)
            return keras.Model(x, body(x)) if body.__code__.co_argcount else keras.Sequential([x, *body()])

        if only == VERSION:
            NETWORKS[body.__name__] = build, size or shape

    return register


def through(x, *layers):
    for layer in layers:
        x = layer(x)
    return x


def flat():
    return L.Flatten(), L.Dense(3)


def pooled(**options):
    return L.GlobalAveragePooling2D(**options), L.Dense(3, "softmax")


def block(filters, size=3, **options):
    return L.Conv2D(filters, size, padding="same", use_bias=False, **options), L.BatchNormalization()


# As tutorials and students write them


@network((28, 28, 1))
def mnist_tutorial():
    first = L.Conv2D(2, 3, activation="relu"), L.MaxPooling2D()
    second = L.Conv2D(3, 3, activation="relu"), L.MaxPooling2D()
    return *first, *second, L.Flatten(), L.Dropout(0.5), L.Dense(10, "softmax")


@network((28, 28))
def lenet():
    first = L.Conv2D(2, 5, padding="same", activation="tanh"), L.AveragePooling2D(2)
    second = L.Conv2D(3, 5, activation="tanh"), L.AveragePooling2D(2), L.Conv2D(4, 5, activation="tanh")
    return L.Reshape((28, 28, 1)), *first, *second, L.Flatten(), L.Dense(5, "tanh"), L.Dense(10, "softmax")


@network((784,))
def flat_pixels():
    return L.Reshape((28, 28, 1)), L.Rescaling(1 / 255), L.Conv2D(2, 4, 5, activation="relu"), *flat()


@network((28, 28))
def dense_only():
    return L.Rescaling(0.5), L.Flatten(), L.Dense(2, "relu"), L.Dense(10)


@network((13, 11, 1))
def no_dense_layer():
    body = *block(4), L.Activation("relu"), L.SpatialDropout2D(0.1), L.MaxPooling2D(), L.Conv2D(10, 1)
    return *body, L.GlobalAveragePooling2D(), L.Activation("softmax")


@network((9, 9, 1))
def kernel_as_large_as_the_map():
    return L.Conv2D(3, 3, activation="relu"), L.Conv2D(10, 7), L.Flatten(), L.Softmax()


@network((7, 7, 1))
def softmax_on_the_map():
    return L.Conv2D(3, 3, activation="relu"), L.Conv2D(10, 5, activation="softmax"), L.Reshape((10,))


@network((12, 11, 3))
def batch_norm_after_activation():
    first = L.Conv2D(4, 3, activation="relu"), L.BatchNormalization()
    second = L.Conv2D(3, 3, activation="elu"), L.BatchNormalization(), L.MaxPooling2D(), L.Dropout(0.2)
    return *first, *second, L.Flatten(), L.Dense(4, "relu"), L.BatchNormalization(), L.Dense(3, "softmax")


@network((9, 8, 3))
def batch_norm_after_bias():
    first = L.Conv2D(4, 3), L.BatchNormalization(epsilon=0.1), L.LeakyReLU()
    return *first, L.Conv2D(3, 2), L.BatchNormalization(scale=False), L.ReLU(6), *flat()


# Windows


@network((14, 11, 2))
def same_with_strides():
    return L.Conv2D(3, (4, 3), 2, "same", activation="relu"), L.Conv2D(2, (2, 5), (3, 2), "same"), *flat()


@network((13, 16, 2))
def valid_with_strides():
    return L.Conv2D(3, (2, 5), (2, 3), activation="selu"), L.Conv2D(2, 1, 2, use_bias=False), *flat()


@network((11, 13, 2))
def dilated():
    first = L.Conv2D(3, (2, 3), padding="same", dilation_rate=(3, 2), activation="relu")
    return first, L.Conv2D(2, 3, dilation_rate=(4, 5)), *flat()


@network((7, 6, 4))
def grouped():
    return L.Conv2D(6, (3, 2), groups=2, activation="swish"), L.Conv2D(3, 2, groups=3), *flat()


@network((9, 10, 3))
def depthwise():
    first = L.DepthwiseConv2D((3, 2), 2, "same", depth_multiplier=2, activation="relu")
    return first, L.DepthwiseConv2D(2, dilation_rate=2, use_bias=False), *flat()


@network((9, 10, 3))
def separable():
    first = L.SeparableConv2D(4, (2, 3), 2, "same", depth_multiplier=2, activation="gelu")
    return first, L.SeparableConv2D(2, 2, dilation_rate=2, use_bias=False), L.BatchNormalization(), *flat()


@network((13, 10, 1))
def pools_with_padding():
    pools = L.MaxPooling2D((3, 2), 2, "same"), L.AveragePooling2D((4, 3), (2, 1), "same")
    return L.Conv2D(2, 2), *pools, *flat()


@network((15, 14, 1))
def overlapping_pools():
    return L.Conv2D(2, 2), L.AveragePooling2D(3, 2), L.MaxPooling2D((2, 3), (1, 2)), *flat()


@network((12, 12, 1))
def pool_first():
    return L.AveragePooling2D(3), *flat()


@network((8, 7, 2))
def global_pools(x):
    x = L.Conv2D(3, 3)(x)
    both = [L.GlobalMaxPooling2D()(x), L.Flatten()(L.GlobalAveragePooling2D(keepdims=True)(x))]
    return L.Dense(3)(L.Concatenate()(both))


@network((13, 9, 2), only=3)
def adaptive_pools():
    return L.Conv2D(2, 3), L.AdaptiveAveragePooling2D((4, 5)), L.AdaptiveMaxPooling2D((3, 2)), *flat()


@network((8, 7, 2))
def padded_and_cropped():
    first = L.ZeroPadding2D(((0, 1), (2, 1))), L.Conv2D(3, 3, 2), L.ZeroPadding2D(1), L.MaxPooling2D(2, 1)
    return *first, L.Cropping2D(((1, 0), (0, 2))), *flat()


# One dimension


@network((19, 3))
def signal():
    first = L.Conv1D(4, 4, 2, "same", activation="relu"), L.BatchNormalization(), L.MaxPooling1D(3, 2, "same")
    return *first, L.SpatialDropout1D(0.1), L.Conv1D(2, 2, groups=2), L.GlobalAveragePooling1D(), L.Dense(3)


@network((12, 2))
def causal():
    first = L.Conv1D(3, 3, padding="causal", dilation_rate=2, activation="tanh")
    return first, L.Conv1D(2, 4, 2, "causal"), L.AveragePooling1D(4, padding="same"), *flat()


@network((14, 2))
def separable_signal():
    first = L.ZeroPadding1D((2, 1)), L.DepthwiseConv1D(3, depth_multiplier=2, activation="relu")
    second = L.Cropping1D((1, 2)), L.SeparableConv1D(3, 4, 2, "same"), L.GlobalMaxPooling1D()
    return *first, *second, L.Dense(3)


@network((9, 8, 1))
def rows_as_a_signal():
    return L.Conv2D(2, 3, activation="relu"), L.Reshape((7, 12)), L.Conv1D(2, 3), *flat()


# Normalisations and activations


@network((7, 6, 2))
def group_norm():
    first = L.Conv2D(6, 2), L.GroupNormalization(3), L.ReLU()
    return *first, L.Conv2D(2, 2), L.GroupNormalization(-1, center=False), *flat()


@network((7, 6, 2))
def layer_norm():
    first = L.Conv2D(4, 2), L.LayerNormalization(), L.ReLU()
    return *first, L.Conv2D(2, 3), L.LayerNormalization(axis=[1, 2, 3]), *flat()


@network((7, 6, 2))
def batch_norm_on_rows():
    return L.Conv2D(3, 2), L.BatchNormalization(axis=1), L.ReLU(), L.Conv2D(2, 3), *flat()


@network((7, 6, 2))
def prelu():
    first = L.Conv2D(3, 2), L.PReLU(shared_axes=[1, 2])
    return *first, L.Conv2D(2, 3), L.PReLU(), L.Conv2D(2, 2), L.PReLU(shared_axes=[1]), *flat()


@network((7, 6, 3))
def standardised():
    scalers = L.Rescaling(0.5, -1), L.Normalization(mean=[0.4, 0.5, 0.6], variance=[0.2, 0.3, 0.4])
    return *scalers, L.Conv2D(2, 3, padding="same", activation="relu"), *pooled()


@network((7, 6, 3))
def adapted():
    return L.Normalization(), L.Conv2D(2, 3, activation="relu"), *pooled()


# Branches


@network((9, 9, 3))
def resnet(x):
    x = through(x, *block(3), L.ReLU())
    x = L.ReLU()(L.Add()([x, through(x, *block(3), L.ReLU(), *block(3))]))
    branch = through(x, *block(4, strides=2), L.ReLU(), *block(4))
    return through(L.Add()([through(x, *block(4, 1, strides=2)), branch]), L.ReLU(), *pooled())


@network((8, 7, 2))
def preactivation_resnet(x):
    x = L.Conv2D(3, 3)(x)
    x = x + through(x, L.BatchNormalization(), L.ReLU(), L.Conv2D(3, 3, padding="same"))
    return through(x, L.BatchNormalization(), L.ReLU(), *pooled())


@network((8, 7, 2))
def densenet(x):
    x = L.Conv2D(2, 3)(x)
    for _ in range(2):
        x = L.Concatenate()([x, through(x, L.BatchNormalization(), L.ReLU(), L.Conv2D(2, 3, padding="same"))])
    return through(x, L.Conv2D(3, 1), L.AveragePooling2D(2), *flat())


@network((8, 7, 2))
def inception(x):
    paths = [L.Conv2D(2, size, padding="same", activation="relu")(x) for size in (1, (1, 5), (3, 1))]
    return through(L.Concatenate(axis=3)([*paths, L.MaxPooling2D(3, 1, "same")(x)]), *pooled())


@network((8, 7, 2))
def squeeze_and_excite(x):
    x = L.Conv2D(4, 3, activation="relu")(x)
    gates = through(x, L.GlobalAveragePooling2D(), L.Dense(2, "relu"), L.Dense(4, "sigmoid"))
    x = L.Multiply()([x, gates])
    gates = through(x, L.GlobalMaxPooling2D(), L.Reshape((1, 1, 4)), L.Dense(4, "sigmoid"))
    return through(L.Multiply()([gates, x]), *pooled())


@network((9, 8, 2))
def inverted_residual(x):
    x = through(x, *block(3), L.Activation("swish"))
    y = through(x, *block(6, 1), L.ReLU(6), L.DepthwiseConv2D(3, padding="same"), L.ReLU(6))
    gates = through(y, L.GlobalAveragePooling2D(keepdims=True), L.Conv2D(6, 1))
    y = y * (L.ReLU(6)(gates + 3.0) * (1 / 6))
    return through(x + through(y, *block(3, 1), L.Dropout(0.1, noise_shape=(None, 1, 1, 1))), *pooled())


@network((8, 8, 3))
def convnext(x):
    x = through(x, L.Conv2D(4, 2, 2), L.LayerNormalization(epsilon=1e-6))
    y = through(x, L.Conv2D(4, 3, padding="same", groups=4), L.LayerNormalization(), L.Dense(6, "gelu"))
    return through(x + L.Dense(4)(y), L.GlobalAveragePooling2D(), L.LayerNormalization(), L.Dense(3))


@network((7, 6, 2))
def other_merges(x):
    a, b = L.Conv2D(2, 3)(x), L.Conv2D(2, 3)(x)
    merged = [L.Average()([a, b]), L.Maximum()([a, b]), L.Subtract()([a, b])]
    return through(L.Concatenate(axis=1)(merged), *flat())


@network((7, 6, 2))
def channel_shuffle():
    shuffle = L.Reshape((5, 4, 2, 3)), L.Permute((1, 2, 4, 3)), L.Reshape((5, 4, 6))
    return L.Conv2D(6, 3, activation="relu"), *shuffle, L.Conv2D(2, 2, groups=2), *flat()


@network((8, 6, 1))
def u_net(x):
    x = L.Conv2D(2, 3, padding="same", activation="relu")(x)
    small = through(x, L.MaxPooling2D(), L.Conv2D(2, 3, padding="same"))
    large = [L.UpSampling2D()(small), L.UpSampling2D(interpolation="bilinear")(small)]
    return through(L.Concatenate()([x, *large]), L.Conv2D(2, 3, 2), *flat())


# Operations on tensors


@network((8, 7))
def operations(x):
    mean, join = (ops.mean, ops.concatenate) if VERSION == 3 else (ops.reduce_mean, ops.concat)
    x = L.Conv2D(12, 3)(ops.expand_dims(x / 2.0 - 0.5, -1))
    x = ops.nn.relu(ops.pad(x, [[0, 0], [1, 0], [1, 2], [0, 0]]))
    x = join([x[:, 1:, :-1, :], x[:, :-1, 1:, :]], -1)
    return L.Dense(3)(mean(x * ops.sigmoid(mean(x, [1, 2], keepdims=True)), [1, 2]))


@network((8, 8, 2))
def shortcut_padded_with_zeros(x):
    x = L.Conv2D(2, 3, padding="same", activation="relu")(x)
    x = L.Conv2D(4, 3, 2, "same")(x) + ops.pad(x[:, ::2, ::2, :], [[0, 0], [0, 0], [0, 0], [1, 1]])
    return L.Dense(3)(ops.reshape(x, (-1, 64)))


@network((7, 6, 2))
def split_and_mirrored(x):
    x = L.Conv2D(6, 3, activation="relu")(ops.pad(x, [[0, 0], [1, 2], [2, 1], [0, 0]], "reflect"))
    left, right = ops.split(x, 2, axis=-1)
    top, bottom = ops.split(L.Conv2D(3, 1)(right), [3] if VERSION == 3 else [3, -1], axis=1)
    return through(L.Concatenate()([L.Concatenate(axis=1)([bottom, top]), left[:, :, :, ::-1]]), *flat())


@network((7, 6, 1))
def grey_for_a_colour_model(x):
    x = ops.image.resize(ops.repeat(x, 3, axis=-1), (9, 10))
    return through(x, L.Conv2D(2, 3, activation="relu"), *flat())


@network((2, 9, 8))
def pooling_operations(x):
    average = ops.nn.average_pool if VERSION == 3 else ops.nn.avg_pool2d
    x = L.Conv2D(2, 2)(ops.transpose(x, [0, 2, 3, 1]))
    return through(average(ops.nn.max_pool(x, 2, 1, "VALID"), 3, 2, "SAME"), *flat())


@network((7, 6, 2))
def spatial_attention(x):
    mean, largest = (ops.mean, ops.max) if VERSION == 3 else (ops.reduce_mean, ops.reduce_max)
    x = L.Conv2D(3, 2, activation="relu")(x)
    both = L.Concatenate()([mean(x, -1, keepdims=True), largest(x, -1, keepdims=True)])
    return through(x * L.Conv2D(1, 3, padding="same", activation="sigmoid")(both), *pooled())


# Augmentation and resizing


@network((8, 8, 3))
def augmented():
    moves = [L.RandomFlip(), L.RandomRotation(0.1), L.RandomZoom(0.1), L.RandomTranslation(0.1, 0.1)]
    colours = L.RandomContrast(0.1), L.RandomBrightness(0.1) if VERSION == 2 else L.GaussianNoise(0.1)
    return keras.Sequential(moves), *colours, L.Conv2D(2, 3, activation="relu"), *pooled()


@network((8, 8, 3))
def augmented_in_a_graph(x):
    stretches = [L.RandomHeight(0.2), L.RandomWidth(0.2)] if VERSION == 2 else []
    x = through(x, L.RandomFlip(), keras.Sequential([L.RandomRotation(0.1), *stretches]))
    return through(x, L.Conv2D(2, 3, activation="relu"), *pooled())


@network((8, 8, 3), only=3)
def every_other_augmentation():
    plain = "AugMix CutMix MixUp RandomColorJitter RandomElasticTransform "
    plain += "RandomErasing RandomGaussianBlur RandomGrayscale RandomInvert RandomPerspective Solarization"
    by_factor = "RandomColorDegeneration RandomHue RandomSaturation RandomSharpness RandomShear"
    by_factor += " RandomBrightness"
    layers = [getattr(L, name)() for name in plain.split()] + [getattr(L, n)(0.2) for n in by_factor.split()]
    pipeline = L.Pipeline([L.Mosaic(), L.RandomPosterization(4), L.Rescaling(2.0)])
    return *layers, pipeline, L.Conv2D(2, 3, activation="relu"), *pooled()


@network((8, 8, 2))
def padded_for_a_random_crop():
    return L.ZeroPadding2D(2), L.RandomCrop(8, 8), L.Conv2D(2, 3, activation="relu"), *pooled()


@network((11, 10, 2))
def centre_crop():
    return L.CenterCrop(6, 7), L.Conv2D(2, 3, activation="relu"), L.CenterCrop(6, 4), *flat()


@network((11, 7, 2))
def resized():
    return L.Resizing(6, 10), L.Conv2D(2, 3, activation="relu"), L.Resizing(7, 3, "nearest"), *flat()


# Models and inputs


@network((9, 8, 3))
def frozen_base(x):
    inner = keras.Input((None, None, 3))
    base = keras.Model(inner, through(inner, *block(3), L.ReLU(), L.SeparableConv2D(2, 3)))
    base.layers[1].trainable = False
    head = keras.Sequential([L.Conv2D(2, 2), L.BatchNormalization(), L.ReLU(), *pooled()])
    return head(base(x, training=False))


@network((7, 6, 2))
def shared_convolution(x):
    shared = L.Conv2D(2, 3, padding="same", activation="relu")
    return through(x, shared, shared, *pooled())


@network((None, None, 3), size=(11, 9, 3))
def any_size():
    return L.Conv2D(3, 3, 2, "same", activation="relu"), L.MaxPooling2D(), L.Conv2D(2, 2), *pooled()


@network((7, 6, 1), batch_size=4)
def fixed_batch(x):
    return L.Dense(3)(ops.reshape(L.Conv2D(2, 3, activation="relu")(x), (4, -1)))


@network((7, 6, 1), dtype="uint8")
def bytes_as_input():
    return L.Rescaling(1 / 4), L.Conv2D(2, 3, activation="relu"), *flat()


@network((7, 6, 2))
def mixed_precision():
    half = {"dtype": "mixed_float16"}
    body = L.Conv2D(3, 3, **half), L.BatchNormalization(**half), L.ReLU(**half), L.MaxPooling2D(**half)
    return *body, L.Flatten(**half), L.Dense(3, **half), L.Activation("softmax", dtype="float32")


@network((2, 11, 10))
def channels_first():
    first = L.Conv2D(4, (3, 2), padding="same", **FIRST), L.BatchNormalization(axis=1), L.ReLU()
    second = L.ZeroPadding2D((1, 0), **FIRST), L.MaxPooling2D(**FIRST), L.Cropping2D((1, 0), **FIRST)
    return *first, *second, L.Conv2D(2, 2, **FIRST), L.Flatten(**FIRST), L.Dense(3)


@network((2, 8, 7))
def channels_first_branches(x):
    x = through(x, L.Conv2D(4, 3, **FIRST), L.GroupNormalization(2, axis=1), L.PReLU(shared_axes=[2, 3]))
    gates = through(x, L.GlobalAveragePooling2D(keepdims=True, **FIRST), L.Conv2D(4, 1, **FIRST))
    return through(L.Concatenate(axis=1)([x, L.Multiply()([x, gates])]), *flat())


def built_by_its_first_call():
    model = keras.Sequential([L.Conv2D(2, 3, activation="relu"), L.MaxPooling2D(), *flat()])
    model(np.zeros((5, 9, 8, 1), "f4"))
    return model


NETWORKS["built_by_its_first_call"] = built_by_its_first_call, (9, 8, 1)


def randomise(model, random):
    for weight in model.weights:
        shape, name = tuple(weight.shape), weight.name
        spread = 2 / np.sqrt(np.prod(shape[:-1])) if "kernel" in name else 0.5
        low, high = (0.5, 1.5) if "variance" in name or "gamma" in name else (-spread, spread)
        values = np.round(random.uniform(low, high, shape) * 128) / 128  # which packs well
        weight.assign(values.astype(getattr(weight.dtype, "name", weight.dtype)))
    for layer in model.layers:
        getattr(layer, "finalize_state", lambda: None)()


def predict(model, images):
    """With the multiplications: each call of a layer uses its kernels once at each position of its output."""
    outputs, counts = model.predict(images, verbose=0), []
    model(images, training=False)  # a stack without an Input is built anew for each size of batch

    def counting(layer, call):
        def counted(inputs, **_):
            shape = (result := call(inputs)).shape
            channels = shape[1 if getattr(layer, "data_format", "") == "channels_first" else -1]
            kernels = sum(np.prod(weight.shape) for weight in layer.weights if "kernel" in weight.name)
            counts.append(kernels * np.prod(shape[1:]) // channels)
            return result

        return counted

    for layer in model._flatten_layers():
        if hasattr(layer, "use_bias"):
            layer.call = counting(layer, layer.call)
    model(images, training=False)
    return {"outputs": outputs, "macs": sum(counts)}


def write(name, folder):
    keras.backend.clear_session()
    build, shape = NETWORKS[name]
    model, random = build(), np.random.default_rng(0)
    randomise(model, random)
    # Keras 3 fails to write several of its augmentation layers to .h5.
    for suffix in ("keras",) if name == "every_other_augmentation" else ("h5", "keras"):
        model.save(folder / f"{name}.{suffix}")
    images = random.integers(0, 8, (4, *shape)).astype("f4") / (1 if name == "bytes_as_input" else 4)
    kept = [one for one in model.weights if any(word in one.name for word in ("mean", "variance", "count"))]
    np.savez(
        folder / name,
        inputs=images,
        count_params=model.count_params(),
        statistics=sum(int(np.prod(weight.shape)) for weight in kept),
        **predict(model, images),
    )


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"keras{VERSION}_images.tar.xz")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive, "w:xz") as packed:
        for name in NETWORKS:
            write(name, Path(folder))
        for file in sorted(Path(folder).iterdir()):
            entry = tarfile.TarInfo(file.name)
            entry.size = file.stat().st_size
            with file.open("rb") as stream:
                packed.addfile(entry, stream)
