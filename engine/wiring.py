"""Dense calls side by side. Wired unit by unit, they are one layer with its zeros left out."""

from collections import defaultdict
from collections.abc import Sequence

from .graph import Node
from .layers import Dense, Merge, Reduce, Select

FREE_PARTS = 2
"""How many overlapping parts of a layer may be read at no cost, as a wide and a deep path do."""


def levels(nodes: Sequence[Node]) -> list[int]:
    """For each value, the Dense calls on the longest path to it."""
    found = [0]
    for node in nodes:
        found.append(max([found[value] for value in node.inputs]) + isinstance(node.layer, Dense))
    return found


def side_by_side(nodes: Sequence[Node]) -> list[list[int]] | None:
    """The units of each Dense call but the last, by level, if some level has several."""
    calls = [value for value, node in enumerate(nodes, 1) if isinstance(node.layer, Dense)][:-1]
    if len(calls) < 2:
        return None
    level, widths = levels(nodes), defaultdict(list)
    for value in calls:
        widths[level[value]].append(nodes[value - 1].width)
    return [widths[one] for one in sorted(widths)] if len(widths) < len(calls) else None


def weights_left_out(input_width: int, nodes: Sequence[Node]) -> dict[int, int]:
    """For each Dense call that reads a chosen part of a layer, the zeros that would make that choice."""
    if not any(isinstance(node.layer, Select) for node in nodes):
        return {}
    level = levels(nodes)
    # Each unit is named by the value that made it, and its place there.
    origins = [[(0, unit) for unit in range(input_width)]]
    reads: dict[int, list[tuple[int, int, frozenset[tuple[int, int]]]]] = defaultdict(list)
    for value, node in enumerate(nodes, 1):
        given = [origin for source in node.inputs for origin in origins[source]]
        if isinstance(layer := node.layer, Dense):
            fan_in, units = layer.kernel.shape
            for start in range(0, len(given), fan_in):
                parts = defaultdict(set)
                for origin in given[start : start + fan_in]:
                    parts[level[origin[0]]].add(origin)
                for source_level, members in parts.items():
                    reads[source_level].append((value, units, frozenset(members)))
        if isinstance(layer, Select):
            given = [given[unit] for unit in layer.units.tolist()]
        elif isinstance(layer, Dense | Merge | Reduce) or len(given) != node.width:
            given = [(value, unit) for unit in range(node.width)]
        origins.append(given)
    left_out: dict[int, int] = defaultdict(int)
    for readers in reads.values():
        different = {part for _, _, part in readers}
        whole = len(frozenset().union(*different))
        if len(different) > FREE_PARTS and sum(map(len, different)) > whole:
            for value, units, part in readers:
                left_out[value] += units * (whole - len(part))
    return left_out
