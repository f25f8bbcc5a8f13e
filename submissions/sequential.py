"""The one shape of network that can be written."""

from ..engine import Activate, Dense, Network


def check_stack(network: Network, how: str) -> None:
    """Raises ValueError at the first step that doesn't fit. `how` names the format, such as "as ONNX"."""
    for value, node in enumerate(network.nodes):
        follows_dense = value > 0 and isinstance(network.nodes[value - 1].layer, Dense)
        layer = node.layer
        fits = isinstance(layer, Dense) or (isinstance(layer, Activate) and follows_dense)
        if not fits or node.inputs != (value,) or getattr(layer, "positions", 1) != 1:
            raise ValueError(
                f"only a stack of Dense layers, each with at most one activation, can be written {how}, "
                f"and step {value + 1} ({type(layer).__name__}) doesn't fit that"
            )
    if not network.nodes:
        raise ValueError(f"only a stack of Dense layers can be written {how}, and this network has no layers")
