"""Dense calls that lie side by side, at one level."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from .graph import Node
from .layers import Dense
from .maps import Convolution


def levels(nodes: Sequence[Node]) -> list[int]:
    """For each value, the Dense calls and convolutions on the longest path to it."""
    found = [0]
    for node in nodes:
        found.append(
            max([found[value] for value in node.inputs]) + isinstance(node.layer, Dense | Convolution)
        )
    return found


def widest_level(nodes: Sequence[Node]) -> int:
    """The most units that lie side by side before the output layer. Branches of feature maps don't add up."""
    if not side_by_side(nodes):
        return 0
    level, units = levels(nodes), Counter[int]()
    for value, node in enumerate(nodes, 1):
        if isinstance(node.layer, Dense) and level[value] < level[-1]:
            units[level[value]] += node.width
    return max(units.values(), default=0)


def side_by_side(nodes: Sequence[Node]) -> list[list[int]] | None:
    """The units of each Dense call but the last, by level, if some level has several."""
    calls = [value for value, node in enumerate(nodes, 1) if isinstance(node.layer, Dense)][:-1]
    if len(calls) < 2 or any(node.shape for node in nodes):
        return None
    level, widths = levels(nodes), defaultdict(list)
    for value in calls:
        widths[level[value]].append(nodes[value - 1].width)
    return [widths[one] for one in sorted(widths)] if len(widths) < len(calls) else None
