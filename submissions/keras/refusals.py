"""What the readers share in saying no."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...engine.graph import BadGraph
from ..errors import UnreadableModel

SAVE_AGAIN = "save it again with model.save(...)"
USE_BUILT_INS = (
    "build the model from Keras's own Dense, convolution, pooling, activation, normalisation and merge layers"
)
WEIGHTS_ONLY = "it holds weights only, and no architecture: save it with model.save(...), not save_weights"
NEVER_BUILT = "it holds no weights, because the model was never built: train it, then save it"

FAMILIES = {
    "Attention": "an attention layer",
    "LSTM|GRU|RNN|Bidirectional": "a recurrent layer",
    "Conv.*Transpose|Deconv": "a transposed convolution",
    "3D$": "a 3D layer",
    "^(Atrous|Separable)?Convolution[12]D$": "a convolution of Keras 1",
    "^LocallyConnected": "a locally connected layer",
}
"""Patterns for the names of layers that are not read, and what to call them."""


def unsupported(class_name: str) -> str:
    found = (
        f"{name}, which is unsupported" for one, name in FAMILIES.items() if re.search(one, class_name[:80])
    )
    return next(found, "an unsupported or custom layer")


@contextmanager
def refusing(cause: str) -> Iterator[None]:
    """Whatever goes wrong inside is the file's fault.

    JSON can hold anything anywhere, and h5py and zipfile raise a dozen kinds of exception for damage. Faults
    that an honest author can make get their own message where they are found; this is for all others.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except UnreadableModel:
        raise
    except BadGraph as error:
        raise UnreadableModel(str(error)) from None
    except Exception as error:
        raise UnreadableModel(f"{cause}: {SAVE_AGAIN}") from error
