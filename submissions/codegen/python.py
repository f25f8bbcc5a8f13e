"""A program as a module that needs only Python."""

import math

from ...tasks.tables.source import MISSING
from .program import Lookup, Number, Program, Unit
from .syntax import (
    Language,
    activations_of,
    commas,
    enclosed,
    outputs_in_words,
    shortest,
    title,
    variables,
    wrapped,
)

LONGEST_SUM = 50
"""Python's compiler recurses once for each term."""
PYTHON = Language(
    lambda x: shortest(x).replace("inf", "math.inf") if math.isinf(x) else shortest(x),
    {
        "where": "{1} if {0} else {2}",
        "maximum": "max",
        "minimum": "min",
        "absolute": "abs",
        "power": "math.pow",
        **{
            name: f"math.{name}"
            for name in ("log", "log1p", "sqrt", "tanh", "sin", "cos", "erf", "floor", "isinf")
        },
    },
)
HELPERS = '''

def exp(z):
    return math.exp(min(z, 700))


def is_missing(cell):
    return str(cell).strip().lower() in MISSING


def centred(cell, fill, missing=()):
    return 0 if is_missing(cell) or float(cell) in missing else float(cell) - fill


def position(cell, name, unknown, blank):
    """Among a column's categories, of a word or else of a code."""
    words = [word.strip().lower() for word in CATEGORIES[name]]
    if isinstance(cell, str) and cell.strip().lower() in words:
        return words.index(cell.strip().lower())
    try:
        return blank if is_missing(cell) else list(CATEGORIES[name].values()).index(float(cell))
    except ValueError:
        return unknown


def predict(inputs):
    """The class's number (0 for a regression) and a list of the outputs, for one row.

    The row is a dict by column or a list in the order of INPUTS, with None or NaN for a missing cell.
    """
    inputs = [inputs[name] for name in INPUTS] if hasattr(inputs, "keys") else list(inputs)
    if len(inputs) != len(INPUTS):
        raise ValueError(f"it takes {len(INPUTS)} inputs, not {len(inputs)}")
'''


def python_source(program: Program) -> str:
    program = program.centred()
    names, positions = variables(program)
    lines = [f"# {title(program, repr)}", f"# Its outputs are {outputs_in_words(program, repr)}.", ""]
    lines += ["import math", "", *wrapped("INPUTS = [", commas(repr(x.name) for x in program.inputs), "]")]
    lines += wrapped("CLASSES = [", commas(map(repr, program.labels)), "]") if program.labels else []
    lines += wrapped("MISSING = {", commas(map(repr, sorted(MISSING))), "}")
    lines.append("CATEGORIES = {")
    for one in program.inputs:
        pairs = [f"{word!r}: {shortest(code)}" for word, code in zip(one.words, one.codes, strict=True)]
        lines += wrapped(f"    {one.name!r}: {{", commas(pairs), "},") if pairs else []
    lines.append("}")
    for name in activations_of(program):
        arguments, text = PYTHON.activation(name)
        lines += ["", "", f"def activate_{name}({', '.join(arguments)}):", f"    return {text}"]
    lines += HELPERS.splitlines()
    for at, one in program.categorical():
        lines.append(f"    {positions[at]} = position(inputs[{at}], {one.name!r}, {one.fill}, {one.blank})")
    for name, value in zip(names, program.values, strict=True):
        match value:
            case Number(at):
                one = program.inputs[at]
                missing = f", {one.missing}" if one.missing else ""
                parts = [f"centred(inputs[{at}], {shortest(one.fill)}{missing})"]
            case Lookup(at, table) if value.only is not None:
                parts = PYTHON.sum([(table[value.only], f"({positions[at]} == {value.only})")])
            case Lookup(at, table):
                parts = enclosed("[", commas(map(PYTHON.number, table)), f"][{positions[at]}]")
            case Unit():
                parts = PYTHON.weighted(value, names)
                if len(parts) > LONGEST_SUM:
                    parts = enclosed("sum([", commas(parts), "])")
                parts = PYTHON.applied(f"activate_{value.activation}", value, parts)
        is_open = len(wrapped(f"    {name} = ", parts)) > 1 and parts[-1][-1] not in ")]"
        lines += wrapped(f"    {name} = " + "(" * is_open, parts, ")" * is_open)
    return "\n".join([*lines, *_ending(program, names[program.first_output :]), ""])


def _ending(program: Program, outputs: list[str]) -> list[str]:
    lines, chosen = wrapped("    outputs = [", commas(outputs), "]"), "outputs.index(max(outputs))"
    if program.contrast:
        margin = " ".join(PYTHON.sum(zip(program.contrast, outputs, strict=True)))
        chosen = f"{margin} > {shortest(program.cut)}"
    lines.append(f"    answer = {list(program.classes)}[{chosen}]" if program.classes else "    answer = 0")
    if program.head == "sigmoid":
        lines.append(f"    outputs = [{PYTHON.activation('sigmoid')[1]} for z in outputs]")
    elif program.head:
        lines.append("    odds = [exp(z - max(outputs)) for z in outputs]")
        lines.append("    outputs = [one / sum(odds) for one in odds]")
    return [*lines, "    return answer, outputs"]
