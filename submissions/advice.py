"""What to tell the author of a file that only its own framework can load. Code stands in backticks."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

NEVER_LOADED = "which is never loaded because that could run code"
_RUN = "Where you trained it, run `from netgolf.submissions import write_model` and "
_WRITE = _RUN + '`write_model(model, "model.onnx")`'
TORCH = f"{_WRITE}, which calls torch.onnx.export on your nn.Module, and hand in model.onnx"
SCIKIT_LEARN = f"{_WRITE}, which calls skl2onnx on your estimator or Pipeline, and hand in model.onnx"
KERAS = 'Where you trained it, run `model.save("model.keras")`, and hand in model.keras'
ARRAYS = (
    f'{_RUN}`write_model([(w1, b1, "relu"), (w2, b2, "sigmoid")], "model.onnx")`, with your own layers and '
    "activations, and hand in model.onnx. For a Keras model, use model.save(...)"
)
ANY = f"{_WRITE} (for Keras, model.save(...) will do), and hand in model.onnx"
USE_A_NETWORK = "train a neural network, such as an MLPClassifier, or a linear model"
_ESTIMATOR = f"of a scikit-learn model, {NEVER_LOADED}. {SCIKIT_LEARN}"
PICKLED = {
    rb"keras": f"of a Keras model, {NEVER_LOADED}. {KERAS}",
    rb"torch": f"of a PyTorch model, {NEVER_LOADED}. {TORCH}",
    rb"sklearn\.neural_network|LinearSV": _ESTIMATOR,
    rb"sklearn\.(tree|ensemble|neighbors|naive_bayes|svm)|xgboost|lightgbm|catboost": (
        f"of trees, nearest neighbours or some other model that is no neural network: {USE_A_NETWORK}"
    ),
    rb"sklearn\.linear_model": _ESTIMATOR,
    rb"sklearn": f"of a scikit-learn object, such as a scaler, with no network in it. {ANY}",
    rb"numpy": f"of arrays or of a class of your own, {NEVER_LOADED}. {ARRAYS}",
}
"""Names of modules that a pickle spells out, the more telling first."""
PICKLE = rb"\x80[\x02-\x05]|\([dl]p\d|[\]}]q[\0\1]|c(copy_reg|__builtin__|collections)\n"
COMPRESSED: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]": lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    rb"BZh": lambda: import_module("bz2").BZ2Decompressor(),
    rb"\xfd7zXZ|\]\0\0": lambda: import_module("lzma").LZMADecompressor(memlimit=2**27),
}
"""joblib's compressors, by their first bytes."""
BYTES_TO_SEARCH = 2**20


def about_pickle(data: bytes) -> str:
    """Its bytes are only searched."""
    found = (advice for names, advice in PICKLED.items() if re.search(names, data[:BYTES_TO_SEARCH]))
    return "it is a Python pickle " + next(found, f"or a joblib file, {NEVER_LOADED}. {ANY}")


def about_compressed(data: bytes) -> str:
    for start, decompressor in COMPRESSED.items():
        with suppress(Exception):  # each has errors of its own for damage
            if re.match(start, data) and re.match(
                PICKLE, inside := decompressor().decompress(data, BYTES_TO_SEARCH)
            ):
                return about_pickle(inside)
    return "it is a compressed archive: unpack it, and hand in the model itself"
