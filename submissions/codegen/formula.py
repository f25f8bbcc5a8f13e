"""A small network as equations over its columns' names."""

import re

from ...common.text import printable
from ..errors import UnreadableModel
from .program import Input, Lookup, Number, Program, Unit
from .syntax import Language, activations_of, commas, distinct, shortest, variables, wrapped

MOST_WEIGHTS = 2000
PLAIN = Language(
    shortest, {"where": "{1} if {0} else {2}", "maximum": "max", "minimum": "min", "absolute": "abs"}
)


def formula(program: Program) -> list[str]:
    """Its lines. Raises UnreadableModel for a network that nobody could read so."""
    if (count := sum(len(unit.weights) for unit in program.units)) > MOST_WEIGHTS:
        raise UnreadableModel(
            f"it has {count:,} weights, and a formula may have {MOST_WEIGHTS:,}: "
            "`inspect --json` lists them, and `export` writes them as code"
        )
    columns = [_name(one.name) for one in program.inputs]
    own = [
        name if isinstance(value, Unit) else "code" if isinstance(value, Lookup) else "_"
        for name, value in zip(variables(program)[0], program.values, strict=True)
    ]
    names, lines, notes = distinct([*columns, *own])[len(columns) :], list[str](), list[str]()
    values = program.values
    if _only_copies(program):
        values, names[-2] = values[:-1], names[-1]
    for at, value in enumerate(values):
        if isinstance(value, Unit):
            parts = PLAIN.applied(value.activation, value, PLAIN.weighted(value, names))
            lines += wrapped(f"{names[at]} = ", parts)
        elif isinstance(value, Number):
            names[at] = columns[value.input]
        else:
            column, words = columns[value.input], _words(program.inputs[value.input])
            if value.only is not None and value.table[value.only] == 1:
                names[at] = f"({column} == {words[value.only]})"
            elif words[: len(value.table)] == list(map(shortest, value.table)):
                names[at] = column
            else:
                pairs = (f"{word}: {shortest(x)}" for word, x in zip(words, value.table, strict=False))
                lines += wrapped(f"{names[at]} = {{", commas(pairs), f"}}[{column}]")
    for name in activations_of(program):
        arguments, text = PLAIN.activation(name)
        notes += [f"{name}({', '.join(arguments)}) = {text}"] if text != f"{name}(z)" else []
    lines += _ending(program, names[program.first_output :])
    return [*lines, *(["", "where"] if notes else []), *(f"    {note}" for note in notes)]


def _only_copies(program: Program) -> bool:
    """Whether its one output repeats the unit before, which is then no hidden unit, as in exp(x + 1)."""
    *earlier, last = program.values
    assert isinstance(last, Unit)
    is_copy = (last.sources.tolist(), last.weights.tolist(), last.bias) == ([len(earlier) - 1], [1], 0)
    return program.outputs == 1 and is_copy and isinstance(earlier[-1], Unit)


def _ending(program: Program, outputs: list[str]) -> list[str]:
    listed = ", ".join(outputs)
    lines = [f"probability = {program.head}({listed})"] if program.head else []
    if not program.target:
        return lines
    target, labels = _name(program.target.name), [_word(program.labels[at]) for at in program.classes]
    if program.contrast:
        margin = " ".join(PLAIN.sum(reversed([*zip(program.contrast, outputs, strict=True)])))
        return [*lines, f"{target} = {labels[1]} if {margin} > {shortest(program.cut)} else {labels[0]}"]
    if labels:
        return [*lines, *wrapped(f"{target} = [", commas(labels), f"][argmax({listed})]")]
    return [f"{target} = {listed}"]


def _name(column: str) -> str:
    return column if column.isidentifier() else f"`{printable(column)}`"


def _word(category: str) -> str:
    return category if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", category) else repr(category)


def _words(one: Input) -> list[str]:
    return [*map(_word, one.words), "None"]
