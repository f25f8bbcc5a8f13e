"""The networks that can be written: Dense layers, with slices and concatenations between them."""

from collections import Counter

from ..engine import Activate, Dense, Network
from ..engine.layers import Select


def check_writable(network: Network, how: str) -> None:
    """Raises ValueError at the first step that doesn't fit. `how` names the format, such as "as ONNX"."""
    uses = Counter(value for node in network.nodes for value in node.inputs)
    for value, node in enumerate(network.nodes):
        before = Dense | Select if node is network.nodes[-1] else Dense  # each class may have its own Dense
        follows_dense = value > 0 and isinstance(network.nodes[value - 1].layer, before)
        layer, is_own = node.layer, follows_dense and node.inputs == (value,) and uses[value] == 1
        fits = isinstance(layer, Dense | Select) or (isinstance(layer, Activate) and is_own)
        if not fits or not uses[value] or getattr(layer, "positions", 1) != 1:
            raise ValueError(
                "only Dense layers, each with at most one activation, and slices and concatenations of them "
                f"can be written {how}, and step {value + 1} ({type(layer).__name__}) doesn't fit that"
            )
    if not any(isinstance(node.layer, Dense) for node in network.nodes):
        raise ValueError(f"only Dense layers can be written {how}, and this network has no layers of them")
