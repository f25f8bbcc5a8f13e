"""A program as C99 and its header, in floats or in integers alone."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ...common.text import printable
from .fixed_point import Curve, FixedPoint, FixedUnit
from .program import Input, Lookup, Number, Program, Unit
from .syntax import (
    Language,
    activations_of,
    commas,
    distinct,
    enclosed,
    identifier,
    outputs_in_words,
    reads,
    shortest,
    title,
    variables,
    wrapped,
)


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
        "absolute": "fabs",
        "power": "pow",
    },
    "{}f({})",
)
INTEGERS = Language(lambda number: str(int(number)), {})
HELPERS = {
    "float centred": """\
/* A number less its fill, so that a missing one gives 0. */
static float centred(float x, float fill)
{{
    return isnan(x) ? 0.0f : x - fill;
}}""",
    "int32_t centred": """\
/* A number less its fill, so that a missing one gives 0. It saturates. */
static {value} centred(int32_t x, int32_t fill)
{{
    if (x == INT32_MIN) return 0;
    if (x > fill + {limit}) return {limit};
    if (x < fill - {limit}) return -{limit};
    return ({value})(x - fill);
}}""",
    "position": """\
/* Of a category among its column's codes. */
static int position({input} x, const {input} codes[], int count, int unknown)
{{
    while (count--)
        if (x == codes[count]) return count;
    return unknown;
}}""",
    "dot": """\
static {sum} dot(const {value} v[], const {index} from[], const {weight} weights[], int count)
{{
    {sum} sum = 0;
    for (int i = 0; i < count; i++) sum += {widen}weights[i] * v[from[i]];
    return sum;
}}""",
    "saturate": """\
static {sum} saturate({sum} z, int32_t limit)
{{
    return z > limit ? limit : z < -limit ? -limit : z;
}}""",
    "relu": """\
static {sum} relu({sum} z)
{{
    return z > 0 ? z : 0;
}}""",
    "curve": """\
/* An activation as straight segments, from the last: where each starts, its height there, its slope. */
static {sum} curve(const {value} segments[][3], {sum} z)
{{
    z = saturate(z, {limit});
    while (z < segments[0][0]) segments++;
    return segments[0][1] + ((z - segments[0][0]) * segments[0][2] >> {slope_shift});
}}""",
}


def prefix_for(stem: str) -> str:
    """What the names in a file of this name begin with."""
    name = identifier(stem)
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def c_sources(source: Program | FixedPoint, prefix: str) -> tuple[str, str]:
    """The C file, which stands alone, and its header."""
    writer = _Writer(source, prefix)
    return "\n".join([*writer.source(), ""]), "\n".join([*writer.header(), ""])


def _quoted(text: str) -> str:
    """For a comment, which it can neither end nor continue by a trigraph."""
    return '"' + printable(text).replace("*/", "*\\/").replace("/*", "/\\*").replace("??", "?\\?") + '"'


def _literal(text: str) -> str:
    signs = (chr(x) if 32 <= x < 127 and chr(x) not in '"\\?' else f"\\{x:03o}" for x in text.encode())
    return f'"{"".join(signs)}"'


class _Writer:
    """Notes which helpers and tables the statements use, since compilers warn of any others."""

    def __init__(self, source: Program | FixedPoint, prefix: str) -> None:
        self.fixed = fixed = source if isinstance(source, FixedPoint) else None
        self.program = source.program if isinstance(source, FixedPoint) else source.centred()
        self.prefix, self.language = prefix, INTEGERS if fixed else FLOATS
        self.names, self.positions = variables(self.program)
        bits = fixed.precision.bits if fixed else 0
        widths = {"weight": bits, "value": 2 * bits, "sum": 4 * bits, "input": 32}
        self.types = {role: f"int{width}_t" if fixed else "float" for role, width in widths.items()}
        self.types["index"] = f"uint{self.program.index_bits}_t"
        self.types["widen"] = f"({self.types['sum']})" if fixed else ""  # an int may have 16 bits
        self.operands = [f"{self.types['widen']}v[{name}]" for name in self.names]
        self.longest_sum = 1 if fixed else 8  # beyond which tables take less room, or are as easy to read
        self.helpers, self.curves = set[str](), dict[Curve, str]()
        self.sources = dict[tuple[str, ...], str]()
        self.body = list[str]()
        kind = self.types["input"]
        self.signature = f"int {prefix}_predict(const {kind} inputs[], {kind} outputs[])"

    def source(self) -> Iterator[str]:
        program, fixed = self.program, self.fixed
        self._statements()
        yield f"/* {title(program, _quoted)} Its header says how to call it. */"
        yield from ["", *["#include <math.h>"] * (not fixed), "#include <stdint.h>", "", f"{self.signature};"]
        numbers = (
            {"limit": fixed.precision.limit, "slope_shift": fixed.precision.slope_shift} if fixed else {}
        )
        for name, text in HELPERS.items():
            yield from ["", text.format(**self.types, **numbers)] if name in self.helpers else []
        for curve, name in self.curves.items():
            segments = commas("{{{}, {}, {}}}".format(*one) for one in reversed(curve))
            yield from ["", *wrapped(f"static const {self.types['value']} {name}[][3] = {{", segments, "};")]
        for name in [] if fixed else activations_of(program):
            arguments, text = FLOATS.activation(name)
            yield from ["", f"static float activate_{name}(float {', float '.join(arguments)})"]
            yield from ["{", f"    return {text};", "}"]
        yield from ["", self.signature, "{", *self.body, "}"]

    def header(self) -> Iterator[str]:
        program, fixed, upper = self.program, self.fixed, self.prefix.upper()
        yield f"/* {title(program, _quoted)} */"
        yield from ["", f"#ifndef {upper}_NETGOLF_H", f"#define {upper}_NETGOLF_H", ""]
        yield from ["#include <stdint.h>" if fixed else "#include <math.h>", ""]
        yield f"#define {upper}_INPUTS {len(program.inputs)}"
        yield f"#define {upper}_OUTPUTS {program.outputs}"
        yield f"#define {upper}_MISSING {'INT32_MIN' if fixed else 'NAN'} /* for a missing cell */"
        if fixed:
            yield from ["", "/* inputs[i] = round(value * scale), kept within -INT32_MAX and INT32_MAX. */"]
            yield f"#define {upper}_INPUT_SCALES {{{', '.join(map(repr, fixed.input_scales))}}}"
            yield f"#define {upper}_OUTPUT_SCALE {fixed.output_scale!r}"
        if program.labels:
            yield f"#define {upper}_CLASS_NAMES {{{', '.join(map(_literal, program.labels))}}}"
        constants = list(self._constants())
        names = distinct(f"{upper}_{name}".upper() for name, _, _ in constants)
        yield from ["", "/* Each input's place, what to pass for each of its categories, and any classes. */"]
        for name, (_, value, about) in zip(names, constants, strict=True):
            yield f"#define {name} {f'({value})' if value[0] == '-' else value} /* {about} */"
        outputs = outputs_in_words(program, _quoted, with_head=not fixed)
        yield from ["", "#ifdef __cplusplus", 'extern "C"', "#endif"]
        yield f"/* Returns {'the class' if program.classes else '0'}, and sets outputs to {outputs}" + (
            f", times {upper}_OUTPUT_SCALE. */" if fixed else ". */"
        )
        yield from [f"{self.signature};", "", "#endif"]

    def _constants(self) -> Iterator[tuple[str, str, str]]:
        for at, one in enumerate(self.program.inputs):
            column = identifier(one.name) or str(at)
            times = f" times {self.fixed.input_scales[at]!r}" if self.fixed and not one.words else ""
            yield f"INPUT_{column}", str(at), _quoted(one.name) + times
            for place, (word, code) in enumerate(zip(one.words, one.codes, strict=True)):
                yield f"{column}_IS_{identifier(word) or place}", self.language.number(code), _quoted(word)
        for at, label in enumerate(self.program.labels):
            yield f"CLASS_{identifier(label) or at}", str(at), _quoted(label)

    def _statements(self) -> None:
        program, first = self.program, self.program.first_output
        if first:
            self.body += wrapped("    enum { ", commas(self.names[:first]), " };")
            self.body += [f"    {self.types['value']} v[{first}];", ""]
        self.body += [] if reads(program) else ["    (void)inputs;"]
        for at, one in program.categorical():
            self._write(f"const int {self.positions[at]} = ", self._position(at, one))
        for at, (name, value) in enumerate(zip(self.names, program.values, strict=True)):
            parts = self._unit(name, value) if isinstance(value, Unit) else self._feature(name, value)
            self._write(f"v[{name}] = " if at < first else f"outputs[{at - first}] = ", parts)
        self.body += ["", *(f"    {line}" for line in self._ending())]

    def _write(self, start: str, parts: list[str]) -> None:
        self.body += wrapped(f"    {start}", parts, ";")

    def _table(self, kind: str, name: str, items: Iterable[str]) -> str:
        """Declare a constant array, and give its name."""
        self.body += wrapped(f"    static const {kind} {name}[] = {{", commas(items), "};")
        return name

    def _position(self, at: int, one: Input) -> list[str]:
        x, number = f"inputs[{at}]", self.language.number
        missing = f"{x} == INT32_MIN" if self.fixed else f"isnan({x})"
        parts = [f"{missing} ? {one.blank} :"] if one.blank != one.fill else []
        if self.fixed and all(b - a == 1 for a, b in pairwise(one.codes)):
            within = f"{x} >= {number(one.codes[0])} && {x} <= {number(one.codes[-1])}"
            return [
                *parts,
                within,
                f"? {' '.join(INTEGERS.sum([(1, x)], -one.codes[0]))} : {one.fill}",
            ]
        self.helpers.add("position")
        codes = self._table(self.types["input"], f"codes_{self.positions[at]}", map(number, one.codes))
        return [*parts, f"position({x}, {codes}, {len(one.codes)}, {one.fill})"]

    def _feature(self, name: str, value: Number | Lookup) -> list[str]:
        at, one, number = value.input, self.program.inputs[value.input], self.language.number
        if isinstance(value, Number):
            self.helpers.add(f"{self.types['input']} centred")
            gaps = [f"inputs[{at}] == {number(gap)} ? {number(0)} :" for gap in one.missing]
            return [*gaps, f"centred(inputs[{at}], {number(one.fill)})"]
        if (only := value.only) is not None:
            return [f"{self.positions[at]} == {only} ? {number(value.table[only])} : {number(0)}"]
        table = self._table(self.types["value"], f"table_{name}", map(number, value.table))
        return [f"{table}[{self.positions[at]}]"]

    def _unit(self, name: str, unit: Unit) -> list[str]:
        if len(unit.weights) <= self.longest_sum and unit.weights.all():
            parts = self.language.weighted(unit, self.operands)
        else:
            parts = self._dot(name, unit)
        if not isinstance(unit, FixedUnit):
            return FLOATS.applied(f"activate_{unit.activation}", unit, parts)
        if unit.shift < 0:
            parts = enclosed("saturate(", parts, f", {unit.limit}) * {2**-unit.shift}")
        elif unit.shift:
            parts = enclosed("(", parts, f") >> {unit.shift}")
        if unit.curve:
            self.helpers |= {"saturate", "curve"}
            table = self.curves.setdefault(unit.curve, f"{unit.activation}_{len(self.curves) + 1}")
            return enclosed(f"curve({table}, ", parts, ")")
        if unit.limit:
            self.helpers.add("saturate")
            parts = enclosed("saturate(", parts, f", {unit.limit})")
        self.helpers.add(unit.activation)
        return INTEGERS.applied("relu", unit, parts)

    def _dot(self, name: str, unit: Unit) -> list[str]:
        self.helpers.add("dot")
        if (read := tuple(self.names[at] for at in unit.sources)) not in self.sources:
            self.sources[read] = self._table(self.types["index"], f"from_{name}", read)
        weights = self._table(
            self.types["weight"], f"weights_{name}", map(self.language.number, unit.weights)
        )
        return self.language.sum(
            [(1, f"dot(v, {self.sources[read]}, {weights}, {len(unit.weights)})")], unit.bias
        )

    def _ending(self) -> Iterator[str]:
        program, count = self.program, self.program.outputs
        if not program.classes:
            yield "return 0;"
            return
        if program.contrast:
            terms = ((weight, f"outputs[{at}]") for at, weight in enumerate(program.contrast))
            margin = " ".join(self.language.sum(terms))
            yield f"const int best = {margin} > {self.language.number(program.cut)};"
        else:
            yield "int best = 0;"
            yield f"for (int i = 1; i < {count}; i++)"
            yield "    if (outputs[i] > outputs[best]) best = i;"
        if program.head == "sigmoid" and not self.fixed:
            yield "const float z = outputs[0];"
            yield f"outputs[0] = {FLOATS.activation('sigmoid')[1]};"
        elif program.head and not self.fixed:
            top = "outputs[outputs[1] > outputs[0]]" if program.contrast else "outputs[best]"
            yield f"float top = {top}, total = 0.0f;"
            yield f"for (int i = 0; i < {count}; i++) total += outputs[i] = expf(outputs[i] - top);"
            yield f"for (int i = 0; i < {count}; i++) outputs[i] /= total;"
        if program.classes == tuple(range(len(program.classes))):
            yield "return best;"
        else:
            yield f"static const int classes[] = {{{', '.join(map(str, program.classes))}}};"
            yield "return classes[best];"
