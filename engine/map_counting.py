"""Counting a network with feature maps. Its weights decide how many steps without weights are free.

Otherwise crops, sums and activations could spell out a whole classifier at a size of 0.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .activations import ACTIVATIONS
from .counting import Charge, Counter, numbers_chosen, unusual_epsilon
from .folding import by_channel, merge_scalers
from .graph import Node
from .layers import Activate, Dense, Layer, Merge, Normalise, Scale, Select, is_affine
from .maps import (
    NO_PADDING,
    AdaptivePool,
    Concatenate,
    Convolution,
    Crop,
    GroupNormalise,
    Pad,
    Pool,
    Rearrange,
    Resize,
)
from .topology import COLOURS

FREE_STEPS, WEIGHTS_PER_STEP = 8, 4
"""Any network has so many, and one more for every so many nonzero weights in its kernels."""
SCALING_SHARE = 1 / 3
"""Up to this share of the weights' multiplications, `macs` leaves out those of scalers and slopes."""
FOLDS = "BatchNorm and other scalers are free where they fold into a convolution or Dense layer"
LACKS_BIAS = "a shift that folds counts as the bias that its layer lacks"
AGAIN = "numbers that are used again count once"


def map_charges(input_width: int, nodes: Sequence[Node]) -> list[Charge]:
    counter = _MapCounter(input_width, nodes := merge_scalers(nodes))
    return [counter.charge(value, node.layer) for value, node in enumerate(nodes, 1)]


def _only_reshapes(layer: Layer | None) -> bool:
    reshapes = isinstance(layer, Rearrange | Pad | Crop | Resize | Pool | AdaptivePool)
    return reshapes or (isinstance(layer, Activate) and is_affine(layer))


def _is_normalising(layer: Layer | None) -> bool:
    return is_affine(layer) or isinstance(layer, Normalise | GroupNormalise)


def _key(*numbers: float | np.ndarray | None) -> tuple[object, ...]:
    """Equal for equal numbers, whether or not their file keeps them as one tensor."""
    return tuple(one if one is None else (np.shape(one), np.float64(one).tobytes()) for one in numbers)


class _MapCounter(Counter):
    """Flat values cost what they do in any network, but for merges and layers that are called again."""

    def __init__(self, input_width: int, nodes: Sequence[Node]) -> None:
        super().__init__(input_width, nodes)
        self.shapes = [None, *(node.shape for node in nodes)]
        self.picked: set[int] = set()
        """Flat values that were sliced or joined for free, which could spell out weights in a free step."""
        for value, node in enumerate(nodes, 1):
            is_picked = isinstance(node.layer, Select) or not self.picked.isdisjoint(node.inputs)
            if is_picked and not (node.shape or isinstance(node.layer, Dense)):
                self.picked.add(value)
        shared = [calls for calls in self._calls_by_layer() if len(calls) > 1]
        self.shared = {value for calls in shared for call in calls for value in call}
        """Layers that are called more than once, with their own scalers. No other folds into them."""
        self.repeats = {value: call[0] for calls in shared for call in calls[1:] for value in call}
        weights = sum(
            int(np.count_nonzero(layer.kernel))
            for value, layer in enumerate(self.layers)
            if isinstance(layer, Dense | Convolution) and value not in self.repeats
        )
        self.steps_left = self.allowed = FREE_STEPS + weights // WEIGHTS_PER_STEP
        self.paid: set[tuple[object, ...]] = set()
        self.scalings_left = SCALING_SHARE * sum(
            node.layer.kernel.size * node.width // node.layer.kernel.shape[-1]
            for node in nodes
            if isinstance(node.layer, Dense | Convolution)
        )
        self.biased |= {
            value
            for value, layer in enumerate(self.layers)
            if isinstance(layer, Convolution) and layer.bias is not None
        }
        self.slopes: set[np.float32] = set()
        self.mapped: set[int] = set()
        """Maps. Also flattened maps and merges of whole flat values, until a Dense layer or a slice."""

    def _calls_by_layer(self) -> list[list[list[int]]]:
        """A call includes a scaler straight after it, since exporters fold that into its weights."""
        found = defaultdict(list)
        for value, layer in enumerate(self.layers):
            if not isinstance(layer, Dense | Convolution) or self.inputs[value][0] in self.picked:
                continue
            call, numbers = [value], list[float | np.ndarray | None]([layer.kernel, layer.bias])
            while len(users := self.users[call[-1]]) == 1 and is_affine(after := self.layers[users[0]]):
                if isinstance(after, Scale):
                    if max(np.size(after.scale), np.size(after.shift)) > self._channels(value):
                        break
                    numbers += after.scale, after.shift
                call += users
            found[self._channels(value), _key(*numbers)].append(call)
        return list(found.values())

    def charge(self, value: int, layer: Layer) -> Charge:
        charge = self._in_full(value, layer)
        if value not in self.repeats:
            return charge
        self.steps_left -= self.repeats[value] == value
        if self.steps_left < 0:
            return replace(charge, why=f"{self._past_free_steps}, a layer that is called again counts again")
        return Charge(0, AGAIN if charge.parameters else "", reuses=charge.macs)

    @property
    def _past_free_steps(self) -> str:
        return f"past the {self.allowed:,} free steps that its weights allow"

    def _in_full(self, value: int, layer: Layer) -> Charge:
        keeps_apart = isinstance(layer, Rearrange | Scale | Activate | Normalise)
        is_skip = isinstance(layer, Merge) and value not in self.picked
        if self.shapes[value] or is_skip or (keeps_apart and self.inputs[value][0] in self.mapped):
            self.mapped.add(value)
        if isinstance(layer, Convolution):
            return self._convolution(value, layer)
        if is_affine(layer) and (value in self.mapped or self._reaches_map(value)):
            if value not in self.mapped:
                self._follow_units(value, layer)
            return self._scaler(value, layer) if isinstance(layer, Scale) else Charge(0)
        if isinstance(layer, Select | Rearrange) and value not in self.mapped and self._reaches_map(value):
            if isinstance(layer, Select) and np.any(np.diff(layer.units, 2)):
                return Charge(len(layer.units), "each value picked for a feature map costs 1")
        elif value not in self.mapped:
            return super().charge(value, layer)
        own, steps = self._own_numbers(value, layer), self._steps(value, layer)
        self.steps_left -= steps
        if self.steps_left >= 0 or not steps:
            return own
        entering = sum(self.widths[source] for source in self.inputs[value])
        why = f"{self._past_free_steps}, each value entering one costs 1"
        return replace(own, parameters=own.parameters + entering, why=why, steps=entering)

    def _convolution(self, value: int, layer: Convolution) -> Charge:
        used = np.count_nonzero(layer.kernel) + (0 if layer.bias is None else np.count_nonzero(layer.bias))
        pixels = self.widths[value] // self._channels(value)
        return Charge(
            layer.weights,
            zeros=layer.weights - int(used),
            biases=layer.weights - layer.kernel.size,
            reuses=layer.kernel.size * (pixels - 1),
        )

    def _reaches_map(self, value: int) -> bool:
        """Without passing a Dense layer."""
        reached = {value}
        for later in range(value + 1, len(self.layers)):
            if not reached.isdisjoint(self.inputs[later]) and not isinstance(self.layers[later], Dense):
                if self.shapes[later]:
                    return True
                reached.add(later)
        return False

    def _steps(self, value: int, layer: Layer) -> int:
        """How many of the free steps it takes."""
        match layer:
            case Merge() | Concatenate():
                return len(self.inputs[value]) - 1
            case Select():
                return len(self.inputs[value])
            case Rearrange(_, axes):  # going into a map or out of one, in either order of channels
                return int(axes not in [(*range(at, len(axes)), *range(at)) for at in range(len(axes))])
            case Pad(_, "constant", _, (0, 0)):  # as a convolution's own padding
                return int(not all(isinstance(self.layers[one], Convolution) for one in self.users[value]))
            case Normalise() | GroupNormalise():
                return 0
            case Activate(name):
                source = self._back(value, _is_normalising)
                is_own = isinstance(self.layers[source], Convolution) and len(self.users[source]) == 1
                return int(not (is_own or (name in ("softmax", "log_softmax") and not self.users[value])))
        return 1

    def _own_numbers(self, value: int, layer: Layer) -> Charge:
        match layer:
            case Activate():
                return self._slopes(value, layer)
            case Normalise(epsilon) | GroupNormalise(epsilon):
                return replace(charge := unusual_epsilon(epsilon), biases=charge.parameters)
            case Pad(_, "constant", number) if number:
                return Charge(1, "padding with a number other than 0 counts")
        return Charge(0)

    def _slopes(self, value: int, layer: Activate) -> Charge:
        """Each level of the network may bring one new slope or cap."""
        activation, count, has_free = ACTIVATIONS[layer.name], 0, False
        for (name, usual), chosen in zip(activation.settings.items(), layer.settings, strict=False):
            chosen = by_channel(chosen, self.shapes[value])
            numbers = numbers_chosen(chosen, 0 if name == "leak" else usual)
            with np.errstate(over="ignore"):
                slopes = self.slopes | {np.float32(chosen[0])}
            if (
                numbers == 1
                and name in activation.free
                and not has_free
                and len(slopes) <= self.levels[value]
            ):
                self.slopes, has_free = slopes, True
            else:
                count += numbers
        if count:
            why = "an activation's own numbers count"
            return self._as_biases(value, self._multiplying(value, count, layer.settings, why))
        return Charge(0, "one slope or cap for a layer is free" if has_free else "")

    def _multiplying(self, value: int, count: int, numbers: Sequence[float | np.ndarray], why: str) -> Charge:
        """For numbers that are no weights, and that are applied to each value of a map."""
        self.scalings_left -= self.widths[value]
        if (key := (count, *_key(*(by_channel(one, self.shapes[value]) for one in numbers)))) in self.paid:
            count, why = 0, AGAIN
        self.paid.add(key)
        return Charge(count, why, biases=count, reuses=self.widths[value] * (self.scalings_left < 0))

    def _scaler(self, value: int, layer: Scale) -> Charge:
        scales, shifts = numbers_chosen(layer.scale, 1), numbers_chosen(layer.shift, 0)
        varied, source = max(np.size(layer.scale), np.size(layer.shift)), self._back(value, is_affine)
        if not scales + shifts:
            return Charge(0)
        if varied <= COLOURS and self._back(value, _only_reshapes) == 0 and len(self.users[0]) == 1:
            return Charge(0, "scaling the image's channels is free")
        # Each way to fold it: the cost, the layers whose biases take the shift, and why.
        ways: list[tuple[int, set[int], str]] = []
        if isinstance(self.layers[source], Convolution) and varied in (1, self._channels(source)):
            ways += [self._fold({source}, shifts and self._channels(source))] * (len(self.users[source]) == 1)
        source = self._back(value, lambda one: is_affine(one) or isinstance(one, Rearrange))
        is_its_own = len(self.users[source]) == 1 and (source in self.shared) == (value in self.shared)
        if isinstance(self.layers[source], Dense) and is_its_own:
            ways.append(self._fold({source}, shifts and self._channels(source)))
        homes, takes_shift = self._layers_ahead(value, varied)
        homes = homes if self.shared.isdisjoint({value, *homes}) else set()
        shifts_ahead = shifts and max(scales, shifts)  # free scales turn one shift into one for each channel
        if homes and takes_shift:
            ways.append(self._fold(homes, shifts_ahead))
        elif homes:
            ways.append((shifts_ahead, set(), "a scaler's shift can't fold into a convolution that pads"))
        if not ways:
            why = "a scaler that folds into no layer counts"
            charge = self._multiplying(value, scales + shifts, (layer.scale, layer.shift), why)
            return self._as_biases(value, charge) if shifts else charge
        cost, homes, why = min(ways, key=lambda way: way[0])
        filled = sum(self._fill_biases(home) for home in homes if shifts)
        self.biased |= homes if shifts else set()
        return Charge(cost, why, -filled, cost)

    def _dense_ahead(self, value: int) -> set[int] | None:
        homes = super()._dense_ahead(value)
        return homes if homes and self.shared.isdisjoint({value, *homes}) else None

    def _back(self, value: int, passes: Callable[[Layer | None], bool]) -> int:
        """What `value` is made from, looking through such layers where nothing else takes their results."""
        source = self.inputs[value][0]
        while passes(self.layers[source]) and len(self.users[source]) == 1:
            source = self.inputs[source][0]
        return source

    def _fold(self, homes: set[int], shifts: int) -> tuple[int, set[int], str]:
        lacking = sum(self._channels(home) for home in homes - self.biased)
        if not lacking or not shifts:
            return 0, homes, FOLDS
        return min(lacking, shifts), homes if lacking <= shifts else set(), LACKS_BIAS

    def _fill_biases(self, value: int) -> int:
        """How many of a layer's biases are zero until a shift folds into them."""
        layer = self.layers[value]
        if not isinstance(layer, Dense | Convolution) or layer.bias is None or value in self.shifted:
            return 0
        self.shifted[value] = np.ones(self.widths[value], bool)
        return int(np.count_nonzero(layer.bias == 0))

    def _layers_ahead(self, value: int, numbers: int) -> tuple[set[int], bool]:
        """The weighted layers that would take a scaler of so many numbers, if nothing else has its result.

        Also whether they would take its shift, which misses any zeros that are padded on the way.
        """
        homes, takes_shift = set(), True
        # For each value that the scaler passes into, whether its numbers are still alike for all pixels.
        alike = {value: numbers == 1 or (self.shapes[value] is not None and numbers == self._channels(value))}
        for user in range(value + 1, len(self.layers)):
            if not (given := [alike[source] for source in self.inputs[user] if source in alike]):
                continue
            match layer := self.layers[user]:
                case Dense():
                    homes.add(user)
                case Convolution() if all(given):
                    homes.add(user)
                    takes_shift &= layer.padding == NO_PADDING
                case Pool("average") if all(given):
                    alike[user] = True
                    takes_shift &= layer.padding == NO_PADDING or not layer.counts_padding
                case AdaptivePool("average") | Resize() if all(given):
                    alike[user] = True
                case Pad(_, mode, 0):
                    alike[user] = all(given)
                    takes_shift &= mode != "constant"
                case Crop() | Concatenate() | Activate("linear"):
                    alike[user] = all(given)
                case Scale(scale, shift):
                    most = max(np.size(scale), np.size(shift))
                    alike[user] = all(given) and most <= (self._channels(user) if self.shapes[user] else 1)
                case Rearrange() | Select():
                    is_point = self.shapes[user] == (1, 1, self.widths[user])
                    alike[user] = is_point or (all(given) and numbers == 1)
                case _:
                    return set(), False
        return (set() if len(self.nodes) in alike else homes), takes_shift
