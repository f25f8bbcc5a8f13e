"""What a cut-off other than 0.5 costs, whether it is declared or inside the file."""

from collections.abc import Iterator

import numpy as np

from ...engine import Activate, Dense, Network
from ...engine.counting import Charge
from ...engine.layers import Mirror, Scale, Select, is_affine

RISING = ("sigmoid", "hard_sigmoid", "softmax", "log_softmax", "tanh")
"""After these, a cut-off is a shift of the score before them."""


def cutoff_charges(network: Network, cutoff: float, usual: float) -> Iterator[Charge]:
    """`usual` is the cut-off that stands for no shift. `>=` in place of `>` changes nothing."""
    if cutoff in (usual, float(np.nextafter(np.float32(usual), np.float32(-1)))):
        return
    value, shifted = len(network.nodes), False
    while value and len((node := network.nodes[value - 1]).inputs) == 1:
        if isinstance(layer := node.layer, Dense):
            if layer.bias is None and not shifted:
                break
            if layer.bias is not None and not (shifted or layer.bias.any()):
                yield Charge(0, "its cut-off folds into the output bias", zeros=-1)
            return
        shifted |= isinstance(layer, Scale) and bool(np.any(layer.shift))
        rises = isinstance(layer, Activate) and layer.name in RISING
        if not (rises or is_affine(layer) or isinstance(layer, Mirror | Select)):
            break
        value = node.inputs[0]
    yield Charge(1, "its cut-off counts, since it has no output bias to fold into", biases=1)
