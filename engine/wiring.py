"""How Dense calls are wired: which lie side by side, and which units each reads."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from .graph import Node
from .layers import Activate, Dense, Scale, Select
from .maps import Convolution, Rearrange
from .topology import activation_names, hidden_calls

Unit = tuple[int, int]
"""The value that made it, and its place there."""


def levels(input_width: int, nodes: Sequence[Node]) -> list[int]:
    """For each value, the Dense calls and convolutions on the longest path to it.

    Units that a slice drops lie on no path, or joining and dropping them would lift a call to a new level.
    """
    found, widths = [0], [input_width, *(node.width for node in nodes)]
    by_unit: dict[int, list[int]] = {}
    for value, node in enumerate(nodes, 1):
        if isinstance(layer := node.layer, Select):
            given = [level for one in node.inputs for level in by_unit.get(one) or [found[one]] * widths[one]]
            by_unit[value] = [given[place] for place in layer.units.tolist()]
        elif isinstance(layer, Scale | Activate | Rearrange) and node.inputs[0] in by_unit:
            before = by_unit[node.inputs[0]]
            by_unit[value] = layer(np.array([before]))[0].tolist() if isinstance(layer, Rearrange) else before
        deepest = max(by_unit.get(value) or [found[one] for one in node.inputs])
        found.append(deepest + isinstance(layer, Dense | Convolution))
    return found


def widest_level(input_width: int, nodes: Sequence[Node]) -> int:
    """The most units that lie side by side before the output layer. Branches of feature maps don't add up."""
    if not side_by_side(input_width, nodes):
        return 0
    level, units = levels(input_width, nodes), Counter[int]()
    for value in hidden_calls(nodes):
        if level[value] < level[-1]:
            units[level[value]] += nodes[value - 1].width
    return max(units.values(), default=0)


def side_by_side(input_width: int, nodes: Sequence[Node]) -> list[list[int]] | None:
    """The units of each hidden Dense call, by level, if some level has several."""
    calls = hidden_calls(nodes)
    if len(calls) < 2 or any(node.shape for node in nodes):
        return None
    level, widths = levels(input_width, nodes), defaultdict(list)
    for value in calls:
        widths[level[value]].append(nodes[value - 1].width)
    return [widths[one] for one in sorted(widths)] if len(widths) < len(calls) else None


def is_sliced(nodes: Sequence[Node]) -> bool:
    """Whether it is just Dense layers, of which some read slices of the inputs, as the search writes them."""
    return (
        all(isinstance(node.layer, Dense | Activate | Select) and not node.shape for node in nodes)
        and any(isinstance(node.layer, Select) and node.inputs == (0,) for node in nodes)
        and not isinstance(nodes[-1].layer, Select)
    )


def sparse_units(input_width: int, nodes: Sequence[Node]) -> str | None:
    """Each level's hidden units, if they are single ones on slices of their own: "2 linear, 3 tanh"."""
    branches = side_by_side(input_width, nodes)
    if not (branches and is_sliced(nodes) and all(len(one) == 1 or max(one) == 1 for one in branches)):
        return None
    names = activation_names(nodes)
    level, units = levels(input_width, nodes), defaultdict[int, Counter[str]](Counter)
    for value in hidden_calls(nodes):
        units[level[value]][names.get(value, "linear")] += nodes[value - 1].width
    counts = (sorted(units[one].items()) for one in sorted(units))  # formats order the calls differently
    return ", ".join("+".join(f"{n} {name}" for name, n in one) for one in counts)


def unit_sources(input_width: int, nodes: Sequence[Node]) -> tuple[dict[int, list[Unit]], list[Unit]]:
    """The units that each step reads, by its value, and those of the output.

    Slices, concatenations and linear activations are no steps: they are looked through.
    """
    units, reads = [[(0, place) for place in range(input_width)]], {}
    for value, node in enumerate(nodes, 1):
        given = [unit for source in node.inputs for unit in units[source]]
        if isinstance(node.layer, Select):
            given = [given[place] for place in node.layer.units.tolist()]
        elif not (isinstance(node.layer, Activate) and node.layer.name == "linear"):
            reads[value], given = given, [(value, place) for place in range(node.width)]
        units.append(given)
    return reads, units[-1]
