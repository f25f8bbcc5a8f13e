"""The three sizes: what each node of a graph costs, so that no way of writing it pays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import assert_never

import numpy as np

from .activations import ACTIVATIONS
from .graph import Node
from .layers import Activate, Dense, Layer, Merge, Mirror, Normalise, Reduce, Scale, Select, flat, is_affine
from .maps import Convolution, GroupNormalise, Rearrange
from .topology import LINEAR_WAYS, is_no_choice
from .wiring import levels

USUAL_EPSILON = 1.001e-3
"""A layer normalisation's epsilon up to Keras's default only guards a division, and is free."""
SHARED = "shared weights are charged at every use"


@dataclass(frozen=True)
class Charge:
    parameters: int
    why: str = ""
    """Empty where the count is the obvious one."""
    zeros: int = 0
    """Of the parameters, those that `nonzero` leaves out. A shift that fills zero biases takes some back."""
    biases: int = 0
    """Of the parameters, those that `macs` leaves out."""
    steps: int = 0
    """Of the parameters, those that stand for a value's nonlinear step without weights."""
    reuses: int = 0
    """What `macs` adds, for numbers that are used at more than one pixel."""

    @property
    def macs(self) -> int:
        return self.parameters - self.biases + self.reuses


def charges(input_width: int, nodes: Sequence[Node]) -> list[Charge]:
    counter = Counter(input_width, nodes)
    return [counter.charge(value, node.layer) for value, node in enumerate(nodes, 1)]


def numbers_chosen(chosen: float | np.ndarray, usual: float) -> int:
    """How many numbers the author chose: none if all are the usual one, and one if all are equal."""
    values = np.ravel(chosen)
    if np.any(values != values[0]):
        return values.size
    with np.errstate(over="ignore"):
        return int(np.float32(values[0]) != np.float32(usual))


def unusual_epsilon(epsilon: float) -> Charge:
    return Charge(0) if 0 <= epsilon <= USUAL_EPSILON else Charge(1, "an unusual epsilon counts")


def _with_steps(charge: Charge, steps: int) -> Charge:
    if not steps:
        return charge
    why = "beyond one activation on a Dense unit, a nonlinear step costs 1 for each value"
    return replace(charge, parameters=charge.parameters + steps, why=why, steps=steps)


class Counter:
    """Charges nodes in order. Values are numbered as in a node's `inputs`."""

    def __init__(self, input_width: int, nodes: Sequence[Node]) -> None:
        self.layers: list[Layer | None] = [None, *(node.layer for node in nodes)]
        self.inputs = [(), *(node.inputs for node in nodes)]
        self.widths = [input_width, *(node.width for node in nodes)]
        self.users: dict[int, list[int]] = defaultdict(list)
        for value, inputs in enumerate(self.inputs):
            for source in inputs:
                self.users[source].append(value)
        self.biased = {
            v for v, layer in enumerate(self.layers) if isinstance(layer, Dense) and layer.bias is not None
        }
        self.shifted: dict[int, np.ndarray] = {}
        self.nodes = nodes
        self.units: dict[int, Sequence[int]] = {}
        """For a value, the Dense unit that each of its own still is, before any activation. 0 is none."""
        self.unit_count = 0
        self.activated, self.normalised = {0}, set[int | None]([None])
        self.spent_free_setting: set[int] = set()
        self.free_settings: dict[int, np.float32] = {}
        """By level, so that a layer can't be cut into single units to give each its own slope."""

    def charge(self, value: int, layer: Layer) -> Charge:
        entering = sum(self.widths[source] for source in self.inputs[value])
        self._follow_units(value, layer)
        match layer := flat(layer):
            case Dense():
                return self._dense(value, layer)
            case Scale() | Activate("linear"):
                return self._scale(value)
            case Activate() if not ACTIVATIONS[layer.name].across_units:
                return _with_steps(self._settings(value, layer), self._activate(value))
            case Activate():
                changes_no_answer = value == len(self.nodes) and layer.positions == 1 and entering > 1
                ends_units = changes_no_answer and all(self._units(self.inputs[value][0]))
                if self._dense_behind(value) is None and not ends_units:
                    return Charge(entering, "each value entering a reduction costs 1", steps=entering)
                return _with_steps(Charge(0), 0 if changes_no_answer else self._activate(value))
            case Normalise():
                chosen, owner = unusual_epsilon(layer.epsilon), self._dense_behind(value)
                if owner in self.normalised:
                    return Charge(
                        entering + chosen.parameters,
                        "each value entering a reduction costs 1",
                        steps=entering,
                    )
                self.normalised.add(owner)
                return chosen
            case Merge() | Reduce():
                steps = 0 if layer.how in LINEAR_WAYS else self.widths[value]
                return Charge(entering, f"each value entering {layer.how} costs 1", steps=steps)
            case Mirror():
                return Charge(2, "1 - p is free only as the output") if self.users[value] else Charge(0)
            case Select() | Rearrange():
                return Charge(0)
        assert_never(layer)

    def _follow_units(self, value: int, layer: Layer) -> None:
        if isinstance(layer, Dense):
            first, self.unit_count = self.unit_count + 1, self.unit_count + self.widths[value]
            self.units[value] = range(first, self.unit_count + 1)
        elif isinstance(layer, Select):
            given = [unit for source in self.inputs[value] for unit in self._units(source)]
            self.units[value] = [given[place] for place in layer.units.tolist()]
        elif isinstance(layer, Merge) and layer.how in LINEAR_WAYS:
            self.units[value] = [
                max(set(terms) - self.activated, default=0)
                for terms in zip(*map(self._units, self.inputs[value]), strict=True)
            ]
        elif isinstance(layer, Normalise) or is_affine(layer):
            self.units[value] = self._units(self.inputs[value][0])

    def _units(self, value: int) -> Sequence[int]:
        return self.units.get(value) or [0] * self.widths[value]

    def _activate(self, value: int) -> int:
        """How many values of an activation are not a Dense unit's first."""
        if is_no_choice(self.nodes, value):
            return 0
        before = len(self.activated)
        self.activated.update(self._units(self.inputs[value][0]))
        return self.widths[value] - (len(self.activated) - before)

    def _dense(self, value: int, dense: Dense) -> Charge:
        used = np.count_nonzero(dense.kernel) + (0 if dense.bias is None else np.count_nonzero(dense.bias))
        zeros, biases = dense.weights - int(used), dense.weights - dense.kernel.size
        if (uses := dense.positions) > 1:
            return Charge(
                dense.weights * uses, f"charged at each of {uses} uses", zeros * uses, biases * uses
            )
        if self._is_mirrored(value, dense):
            return Charge(
                dense.weights // 2, "two mirrored columns are charged once", zeros // 2, biases // 2
            )
        again = any(isinstance(one, Dense) and one.kernel is dense.kernel for one in self.layers[:value])
        return Charge(dense.weights, SHARED if again else "", zeros, biases)

    def _is_mirrored(self, value: int, dense: Dense) -> bool:
        after = self.layers[value + 1 :]
        if self.widths[value] != 2 or len(after) > 1 or not all(isinstance(one, Activate) for one in after):
            return False
        columns = dense.kernel if dense.bias is None else np.vstack([dense.kernel, dense.bias])
        return dense.positions == 1 and bool(columns.any()) and np.array_equal(columns[:, 0], -columns[:, 1])

    def _settings(self, value: int, layer: Activate) -> Charge:
        activation, count = ACTIVATIONS[layer.name], 0
        owner = self._dense_behind(value)
        for (name, usual), chosen in zip(
            activation.settings.items(), layer.settings or activation.settings.values(), strict=True
        ):
            # A leak has no one usual value, and `rectifier` would otherwise count it differently.
            numbers = numbers_chosen(chosen, 0 if name == "leak" else usual)
            if not (numbers == 1 and name in activation.free and owner and self._spend(owner, chosen)):
                count += numbers
        if count:
            return self._as_biases(value, Charge(count, "an activation's own numbers count"))
        if not layer.settings:
            return Charge(0)
        if owner in self.spent_free_setting:
            return Charge(0, "one slope or cap on a Dense layer is free")
        per_unit = any(np.size(setting) > 1 for setting in layer.settings)
        return Charge(0, "an activation's numbers are free while all are the usual ones" if per_unit else "")

    def _as_biases(self, value: int, charge: Charge) -> Charge:
        """A shift or threshold costs at least the biases that the units before it lack.

        One number could stand for them all, since a ReLU unit's weights can be scaled to suit any bias.
        """
        absent, zero, seen, pending = 0, 0, set[int](), [value]
        while pending:
            for source in set(self.inputs[pending.pop()]) - seen:
                seen.add(source)
                layer = self.layers[source]
                if isinstance(layer, Dense | Convolution):
                    absent += 0 if source in self.biased else self._channels(source)
                    is_open = layer.bias is not None and source not in self.shifted
                    zero += int(np.count_nonzero(layer.bias == 0)) if is_open else 0
                elif is_affine(layer) or not isinstance(layer, Activate | Normalise | GroupNormalise):
                    pending.append(source)
        more = max(0, min(absent, self._channels(value)) - charge.parameters)
        filled = max(0, min(absent + zero, self._channels(value)) - charge.parameters - more)
        why = (
            "a shift or threshold that units share counts as the biases that they lack"
            if more
            else charge.why
        )
        return replace(
            charge,
            parameters=charge.parameters + more,
            why=why,
            zeros=charge.zeros - filled,
            biases=charge.biases + more,
        )

    def _channels(self, value: int) -> int:
        shape = self.nodes[value - 1].shape if value else None
        return shape[2] if shape else self.widths[value]

    def _spend(self, owner: int, chosen: float | np.ndarray) -> bool:
        """Takes a Dense call's one free setting, which calls side by side must agree on."""
        with np.errstate(over="ignore"):
            number = np.float32(np.ravel(chosen)[0])
        if (
            owner in self.spent_free_setting
            or self.free_settings.setdefault(self.levels[owner], number) != number
        ):
            return False
        self.spent_free_setting.add(owner)
        return True

    @cached_property
    def levels(self) -> list[int]:
        return levels(self.widths[0], self.nodes)

    def _scale(self, value: int) -> Charge:
        """A run of scalers is one scaler, and is charged at its end."""
        if len(self.users[value]) == 1 and is_affine(self.layers[self.users[value][0]]):
            return Charge(0)
        run, source = list[Scale](), value
        while is_affine(layer := self.layers[source]) and (source == value or len(self.users[source]) == 1):
            run += [layer] if isinstance(layer, Scale) else []
            source = self.inputs[source][0]
        if not run:
            return Charge(0)
        scale, shift = np.ones(1), np.zeros(1)
        with np.errstate(all="ignore"):
            for scaler in reversed(run):  # as prediction rounds: in another order, a shift could vanish
                scale, shift = scale * scaler.scale, scaler(shift)
        scales, shifts = numbers_chosen(scale, 1), numbers_chosen(shift, 0)
        before = {source} if isinstance(self.layers[source], Dense) and len(self.users[source]) == 1 else None
        homes = [home for home in (before, self._dense_ahead(value)) if home]
        if not scales + shifts:
            return Charge(0)
        if not homes:
            charge = Charge(scales + shifts, "a scaler that folds into no Dense layer counts")
            return self._as_biases(value, charge) if shifts else charge
        added, home = min(
            ((sum(self.widths[v] for v in home - self.biased), home) for home in homes), key=lambda x: x[0]
        )
        is_scaled = (
            scales > 1
            or isinstance(self.layers[source], Select | Rearrange)
            or is_affine(self.layers[source])
        )
        if shifts and (is_scaled or source in home):
            shifts = self.widths[value]  # free scales or weights turn one shared shift into one for each
        filled = sum(self._fill(one, shift != 0 if one == source else None) for one in home) if shifts else 0
        if not added or not shifts:
            return Charge(0, "a scaler that folds into a Dense layer is free", -filled)
        if added <= shifts:
            self.biased |= home
        cost = min(added, shifts)
        return Charge(cost, "a shift counts as the bias that its Dense layer lacks", -filled, cost)

    def _fill(self, value: int, units: np.ndarray | None) -> int:
        """How many more of a Dense call's biases are not zero, given a shift of `units` or of its inputs."""
        dense = self.layers[value]
        if not isinstance(dense, Dense) or dense.bias is None:
            return 0
        units = np.tile(dense.kernel.any(axis=0), dense.positions) if units is None else units
        before = self.shifted.get(value, np.tile(dense.bias != 0, dense.positions))
        self.shifted[value] = before | units
        return int(np.count_nonzero(units & ~before)) // (1 + self._is_mirrored(value, dense))

    def _dense_ahead(self, value: int) -> set[int] | None:
        """The Dense calls that take `value`, if nothing else does, looking through rearrangements."""
        found, seen, pending = set(), {value}, [value]
        while pending:
            if not (users := self.users[pending.pop()]):
                return None
            for user in set(users) - seen:
                seen.add(user)
                if isinstance(self.layers[user], Dense):
                    found.add(user)
                elif isinstance(self.layers[user], Select | Rearrange) or is_affine(self.layers[user]):
                    pending.append(user)
                else:
                    return None
        return found

    def _dense_behind(self, value: int) -> int | None:
        """The Dense call whose units `value` works on, looking through steps that keep them apart."""
        source = self.inputs[value][0]
        while isinstance(layer := self.layers[source], Scale | Activate | Normalise | Merge):
            if isinstance(layer, Merge) and layer.how != "add":
                return None
            source = max(self.inputs[source])  # of a skip connection, the branch and not the shortcut
        return source if isinstance(layer, Dense) else None
