"""The statements of the C function: from the inputs to the values in `v`, and from those to the answer."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from .curves import Curve
from .fixed_point import FixedPoint, FixedUnit
from .layout import LONGEST_SUM, is_one_loop
from .program import Input, Lookup, Number, Program, Unit
from .syntax import Language, commas, distinct, enclosed, reads, shortest, variables, wrapped

LEAST_LOOP = 3
"""So many statements that are alike take more room than a loop."""
MOST_CODES = 16
"""In floats, more take less room if they are counted than as tables."""


def _float(number: float) -> str:
    if math.isinf(float(text := shortest(number))):
        return text.replace("inf", "INFINITY")
    return text + ("f" if "." in text or "e" in text else ".0f")


FLOATS = Language(
    _float,
    {
        "where": "{} ? {} : {}",
        "maximum": "{0} > {1} ? {0} : {1}",
        "minimum": "{0} < {1} ? {0} : {1}",
        "isinf": "isinf({}) != 0",
        "subtract": "minus",
        "absolute": "fabsf",
        "power": "powf",
        **{name: f"{name}_of" for name in ("exp", "tanh", "log1p")},
        **{name: f"{name}f" for name in ("log", "sqrt", "sin", "cos", "erf", "floor")},
    },
)
INTEGERS = Language(lambda number: str(int(number)), {})


def _narrowest(numbers: Iterable[float]) -> str:
    """The C type that holds these whole numbers in the fewest bytes."""
    low, high = min(numbers := [0, *numbers]), max(numbers)
    for bits in 8, 16, 32:
        if low >= 0 and high < 2**bits and bits < 32:
            return f"uint{bits}_t"
        if -(2 ** (bits - 1)) <= low and high < 2 ** (bits - 1):
            return f"int{bits}_t"
    return "int64_t"


def _bytes(kind: str) -> int:
    return int(kind.strip("uint_")) // 8 if kind != "float" else 4


class Body:
    """Its `lines`, the `types` that the routines must have for them, and the size of its constants."""

    def __init__(self, source: Program | FixedPoint) -> None:
        self.fixed = fixed = source if isinstance(source, FixedPoint) else None
        self.program = program = source.program if isinstance(source, FixedPoint) else source.centred()
        self.language = INTEGERS if fixed else FLOATS
        self.names, self.positions = variables(program)
        self.lines, self.constant_bytes = list[str](), 0
        self.curves, self.sources = dict[Curve, str](), dict[tuple[str, ...], str]()
        self.is_one_loop = is_one_loop(program, in_integers=bool(fixed))
        self.saturates_on_reading = bool(fixed and self.is_one_loop and not fixed.precision.is_wide)
        self.kept = len(program.values) if self.is_one_loop else program.first_output
        self.one_hots = self._one_hots()
        self.slots, size = self._slots()
        self.types = dict.fromkeys(("input", "value", "weight", "sum"), "float")
        if fixed:
            is_short = fixed.largest <= 2**15 and size > 32 and not self.is_one_loop
            curves = (unit.curve for unit in program.units if isinstance(unit, FixedUnit))
            self.types = {
                "input": "int32_t",
                "value": "int16_t" if is_short else "int32_t",
                "weight": f"int{fixed.precision.bits}_t",
                "sum": f"int{fixed.precision.sum_bits}_t",
                "segment": _narrowest(x for curve in curves for segment in curve for x in segment),
            }
        self.types["index"] = _narrowest([size - 1])

        if self.slots:
            self._write("enum { ", commas(self._enumerators()), " };")
            self.lines += [f"    {self.types['value']} v[{size}];", ""]
        self.lines += [] if reads(program) else ["    (void)inputs;"]
        self._numbers()
        self._categories()
        self.lines += [""] if reads(program) else []
        self._loop(size) if self.is_one_loop else self._statements()
        self.lines += ["", *(f"    {line}" for line in self._ending())]

    def _one_hots(self) -> list[dict[int, int]]:
        """Groups that one loop sets, each with its values by their category's position."""
        groups = defaultdict[tuple[int, float], dict[int, int]](dict)
        for at, value in enumerate(self.program.values):
            if isinstance(value, Lookup) and (only := value.only) is not None:
                groups[value.input, value.table[only]][only] = at
        return [x for x in groups.values() if len(x) >= max(LEAST_LOOP, (max(x) - min(x)) / 4)]

    def _slots(self) -> tuple[dict[int, int], int]:
        """Where each value is in `v`, and its length: numbers, then categories, then units."""
        slots, size = dict[int, int](), 0
        for kind in Number, Lookup, Unit:
            for group in self.one_hots if kind is Lookup else []:
                slots |= {group[position]: size + position - min(group) for position in sorted(group)}
                size += max(group) - min(group) + 1
            for at, value in enumerate(self.program.values[: self.kept]):
                if isinstance(value, kind) and at not in slots:
                    slots[at], size = size, size + 1
        return slots, size

    def _enumerators(self) -> Iterator[str]:
        for before, (at, slot) in zip([-1, *self.slots.values()], self.slots.items(), strict=False):
            yield self.names[at] + f" = {slot}" * (slot != before + 1)

    def _write(self, start: str, parts: list[str], end: str = ";") -> None:
        self.lines += wrapped(f"    {start}", parts, end)

    def _table(self, kind: str, name: str, items: Sequence[str]) -> str:
        """Declare a constant array, and give its name."""
        self.constant_bytes += _bytes(kind) * len(items)
        self._write(f"static const {kind} {name}[] = {{", commas(items), "};")
        return name

    def _numbers_table(self, name: str, numbers: Sequence[float]) -> str:
        kind = _narrowest(numbers) if self.fixed else "float"
        return self._table(kind, name, list(map(self.language.number, numbers)))

    def _count(self, *numbers: float) -> None:
        """Constants that stand in the statements."""
        self.constant_bytes += sum(_bytes(_narrowest([x])) for x in numbers if x)

    def _numbers(self) -> None:
        program, number = self.program, self.language.number
        places = {at: x.input for at, x in enumerate(program.values) if isinstance(x, Number)}
        inputs = [program.inputs[place] for place in places.values()]
        centred = (
            "centred({}, {})" if self.saturates_on_reading or not self.fixed else "saturate(centred({}, {}))"
        )
        if len(places) < LEAST_LOOP:
            for (at, place), one in zip(places.items(), inputs, strict=True):
                self._count(one.fill)
                self._write(f"v[{self.names[at]}] = ", [centred.format(f"inputs[{place}]", number(one.fill))])
        else:
            columns = list(places.values())
            column = f"{columns[0]} + i" if columns[0] else "i"
            if any(b - a != 1 for a, b in pairwise(columns)):
                column = self._table(_narrowest(columns), "columns", list(map(str, columns))) + "[i]"
            self._numbers_table("fills", [one.fill for one in inputs])
            loop = f"for (int i = 0; i < {len(columns)}; i++) v[i] = "
            self._write(loop, [centred.format(f"inputs[{column}]", "fills[i]")])
        for (at, place), one in zip(places.items(), inputs, strict=True):
            for gap in one.missing:
                self._write(f"if (inputs[{place}] == {number(gap)}) v[{self.names[at]}] = ", [number(0)])

    def _categories(self) -> None:
        number, looped = self.language.number, {at for group in self.one_hots for at in group.values()}
        starts = {group[min(group)]: max(group) - min(group) + 1 for group in self.one_hots}
        for place, one in self.program.categorical():
            self._write(f"const int {(position := self.positions[place])} = ", self._position(place, one))
            for at, value in enumerate(self.program.values):
                if not isinstance(value, Lookup) or value.input != place:
                    continue
                if (only := value.only) is None:
                    table = self._numbers_table(f"table_{self.names[at]}", value.table.tolist())
                    self._write(f"v[{self.names[at]}] = ", [f"{table}[{position}]"])
                    continue
                choice = f"? {number(value.table[only])} : {number(0)}"
                if at in starts:
                    loop = f"for (int i = {starts[at]}; i--;) v[{self.names[at]} + i] = "
                    self._write(loop, [f"{position} == {f'{only} + i' if only else 'i'} {choice}"])
                elif at not in looped:
                    self._write(f"v[{self.names[at]}] = ", [f"{position} == {only} {choice}"])

    def _position(self, at: int, one: Input) -> list[str]:
        x, number = f"inputs[{at}]", self.language.number
        missing = f"{x} == INT32_MIN" if self.fixed else f"isnan({x})"
        parts = [f"{missing} ? {one.blank} :"] if one.blank != one.fill else []
        is_run = all(code == int(one.codes[0]) + place for place, code in enumerate(one.codes))
        if is_run and not self.fixed and sum(len(x.codes) for x in self.program.inputs) > MOST_CODES:
            return [*parts, f"position_in_run({x}, {number(one.codes[0])}, {len(one.codes)}, {one.fill})"]
        if is_run and self.fixed:
            within = f"{x} >= {number(one.codes[0])} && {x} <= {number(one.codes[-1])}"
            return [*parts, within, f"? {' '.join(INTEGERS.sum([(1, x)], -one.codes[0]))} : {one.fill}"]
        codes = self._table(self.types["input"], f"codes_{self.positions[at]}", list(map(number, one.codes)))
        return [*parts, f"position({x}, {codes}, {len(one.codes)}, {one.fill})"]

    def _units(self) -> Iterator[tuple[int, str, Unit]]:
        return ((at, self.names[at], x) for at, x in enumerate(self.program.values) if isinstance(x, Unit))

    def _activated(self, unit: Unit, parts: list[str]) -> list[str]:
        if not (isinstance(unit, FixedUnit) and (curve := unit.curve)):
            return self.language.applied(f"activate_{unit.activation}", unit, parts)
        if curve not in self.curves:
            name = self.curves[curve] = f"{unit.activation}_{len(self.curves) + 1}"
            self.constant_bytes += 3 * len(curve) * _bytes(kind := self.types["segment"])
            segments = commas("{{{}, {}, {}}}".format(*one) for one in reversed(curve))
            self._write(f"static const {kind} {name}[][3] = {{", segments, "};")
        return enclosed("curve(", parts, f", {self.curves[curve]})")

    def _statements(self) -> None:
        """One for each unit."""
        for at, name, unit in self._units():
            self._count(unit.bias)
            if isinstance(unit, FixedUnit):
                parts = self._integer_sum(name, unit)
                parts = enclosed("((", parts, f") >> {unit.shift})") if unit.shift else parts
                parts = self._activated(unit, parts + self.language.sum([(1, "z")], unit.bias)[1:])
                parts = enclosed("saturate(", parts, ")") if unit.saturates else parts
            else:
                parts = self._activated(unit, [self._dot(name, unit, unit.bias)])
            self._write(f"v[{name}] = " if at < self.kept else f"outputs[{at - self.kept}] = ", parts)

    def _integer_sum(self, name: str, unit: Unit) -> list[str]:
        if len(unit.weights) > LONGEST_SUM or not unit.weights.all():
            return [self._dot(name, unit, 0)]
        self._count(*unit.weights)
        widen = f"({self.types['sum']})" * (self.types["sum"] != self.types["value"])
        terms = zip(
            unit.weights.tolist(), (f"{widen}v[{self.names[at]}]" for at in unit.sources), strict=True
        )
        return INTEGERS.sum(sorted(terms, key=lambda term: term[0] < 0))

    def _dot(self, name: str, unit: Unit, start: float) -> str:
        number = self.language.number
        if not (read := tuple(self.names[at] for at in unit.sources)):
            return number(start)
        if read not in self.sources:
            self.sources[read] = self._table(self.types["index"], f"from_{name}", read)
        weights = self._table(self.types["weight"], f"weights_{name}", list(map(number, unit.weights)))
        return f"dot({number(start)}, v, {self.sources[read]}, {weights}, {len(read)})"

    def _loop(self, size: int) -> None:
        """Over two tables with a line for each unit: its links, and then a step that finishes it."""
        units, types, number = self.program.units, self.types, self.language.number
        calls = [" ".join(self._activated(unit, ["z"])) for unit in units]
        named = {call: unit.activation.upper() for call, unit in zip(calls, units, strict=True)}
        kinds = dict(zip(named, distinct(f"THEN_{name}" for name in named.values()), strict=True))
        biases = [unit.bias for unit in units]
        shifts = [unit.shift for unit in units if isinstance(unit, FixedUnit)]
        last, about, finish = biases, "its bias", "z += weights[i];"
        if (
            self.fixed
            and len(set(shifts)) == 1
            and max(map(abs, biases)) < 2 ** (self.fixed.precision.bits - 1)
        ):
            finish = f"z = (z >> {shifts[0]}) + weights[i];"
        elif self.fixed:
            self._numbers_table("biases", biases)
            first = self.names[next(self._units())[0]]
            last, about, finish = (
                [*shifts],
                "its shift",
                f"z = (z >> weights[i]) + biases[next - &v[{first}]];",
            )

        self.lines.append(f"    /* A line for each unit: its links, and last its activation and {about}. */")
        first_kind, *others = kinds.values()
        self._write("enum { ", commas([f"{first_kind} = {size}", *others]), " };")
        read = [
            [*(self.names[at] for at in x.sources), kinds[call]] for x, call in zip(units, calls, strict=True)
        ]
        weights = [[*map(number, [*x.weights, end])] for x, end in zip(units, last, strict=True)]
        for kind, name, rows in (
            (_narrowest([size + len(others)]), "from", read),
            (types["weight"], "weights", weights),
        ):
            self.constant_bytes += _bytes(kind) * sum(map(len, rows))
            self.lines.append(f"    static const {kind} {name}[] = {{")
            for (_, unit_name, _), row in zip(self._units(), rows, strict=True):
                self._write(f"    /* {unit_name} */ ", commas(row), ",")
            self.lines.append("    };")

        value = "saturate(v[from[i]])" if self.saturates_on_reading else "v[from[i]]"
        is_wide = self.fixed and self.fixed.precision.is_wide
        lines = [
            f"{types['sum']} z = {number(0)};",
            f"{types['value']} *next = &v[{next(self._units())[1]}];",
            f"for (int i = 0; i < {sum(map(len, read))}; i++) {{",
            f"    if (from[i] < {first_kind}) {{",
            f"        z += {'(int64_t)' if is_wide else ''}weights[i] * {value};",
            "        continue;",
            "    }",
            f"    {finish}",
            *(f"    if (from[i] == {kind}) z = {call};" for call, kind in kinds.items() if call != "z"),
            f"    *next++ = {'saturate(z)' if is_wide else 'z'};",
            f"    z = {number(0)};",
            "}",
        ]
        self.lines += [f"    {line}" for line in lines]

    def _ending(self) -> Iterator[str]:
        program, count = self.program, self.program.outputs
        copy = f"outputs[i] = v[{self.names[program.first_output]} + i];" if self.is_one_loop else ""
        if copy and (program.contrast or not program.classes):
            yield from (f"outputs[{at}] = v[{name}];" for at, name in enumerate(self.names[-count:]))
        if not program.classes:
            yield "return 0;"
            return
        if program.contrast:
            terms = [(weight, f"outputs[{at}]") for at, weight in enumerate(program.contrast)]
            margin = " ".join(self.language.sum(terms))
            if not self.fixed and sorted(program.contrast) == [-1, 1]:
                margin = "minus({1[1]}, {0[1]})".format(*sorted(terms))
            yield f"const int best = {margin} > {self.language.number(program.cut)};"
        else:
            yield from ["int best = 0;", f"for (int i = {int(not copy)}; i < {count}; i++) {{"]
            yield from [f"    {copy}"] if copy else []
            yield from ["    if (outputs[i] > outputs[best]) best = i;", "}"]
        if program.head == "sigmoid" and not self.fixed:
            yield "outputs[0] = 1.0f / (1.0f + exp_of(-outputs[0]));"
        elif program.head and not self.fixed:
            top = "outputs[outputs[1] > outputs[0]]" if program.contrast else "outputs[best]"
            yield f"float top = {top}, total = 0.0f;"
            yield f"for (int i = 0; i < {count}; i++) total += outputs[i] = exp_of(minus(outputs[i], top));"
            yield f"for (int i = 0; i < {count}; i++) outputs[i] /= total;"
        if program.classes == tuple(range(len(program.classes))):
            yield "return best;"
        else:
            classes = ", ".join(map(str, program.classes))
            yield from [
                f"static const {_narrowest(program.classes)} classes[] = {{{classes}}};",
                "return classes[best];",
            ]
