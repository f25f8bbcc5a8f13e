"""What the formula, C and Python spell alike: names, numbers, sums and the activations' own formulas."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ... import __version__
from ...engine.activations import ACTIVATIONS
from ...engine.tracing import COMPOSED
from .program import Lookup, Number, Program, Unit

WIDTH = 100
OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "greater": ">",
    "greater_equal": ">=",
    "less": "<",
    "less_equal": "<=",
}
"""By NumPy's names."""


@dataclass(frozen=True)
class Language:
    number: Callable[[float], str]
    forms: Mapping[str, str]
    """How NumPy's functions are written, where that is not as NumPy has it: a name, or a form to fill in."""

    def sum(self, terms: Iterable[tuple[float, str]], bias: float = 0) -> list[str]:
        """Its terms, each after the first with its sign: ["2 * a", "- b", "+ 1"]."""
        parts = []
        for weight, name in [*terms, (bias, "")]:
            text = " * ".join(filter(None, [self.number(abs(weight)), name]))
            parts += (
                [f"{'-' if weight < 0 else '+'} {name if name and abs(weight) == 1 else text}"]
                if weight
                else []
            )
        first, *others = parts or [f"+ {self.number(0)}"]
        return ["-" * (first[0] == "-") + first[2:], *others]

    def weighted(self, unit: Unit, names: list[str]) -> list[str]:
        return self.sum(
            zip(unit.weights.tolist(), (names[at] for at in unit.sources), strict=True), unit.bias
        )

    def activation(self, name: str) -> tuple[list[str], str]:
        """Its arguments and its formula, which is traced from the lines that the engine runs."""
        arguments = ["z", *ACTIVATIONS[name].settings]
        return arguments, ACTIVATIONS[name].value(*(_Expression(self, one) for one in arguments)).text

    def applied(self, function: str, unit: Unit, parts: list[str]) -> list[str]:
        if unit.activation == "linear":
            return parts
        return enclosed(f"{function}(", parts, "".join(f", {self.number(x)}" for x in unit.settings) + ")")


@dataclass(frozen=True, eq=False)
class _Expression(NDArrayOperatorsMixin):
    """Stands for a number. NumPy's functions on it give longer expressions."""

    language: Language
    text: str
    is_atom: bool = True

    def then(self, operator: str) -> Any:
        """For the few ONNX operators that the engine's formulas name."""
        if operator == "Softplus":
            return np.maximum(self, 0) + np.log1p(np.exp(-abs(self)))  # type: ignore[call-overload]
        return self._call(operator.lower(), [self])

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return self.__array_function__(function, (), inputs, options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        name = function.__name__
        return COMPOSED[name](*inputs) if name in COMPOSED else self._call(name, inputs)

    def _call(self, name: str, inputs: Iterable[Any]) -> "_Expression":
        language = self.language
        given = [
            x if isinstance(x, _Expression) else _Expression(language, language.number(x)) for x in inputs
        ]
        forms = {"negative": "-{}", "reciprocal": "1 / {}", "sign": "({0} > 0) - ({0} < 0)", **language.forms}
        form = forms.get(name, f"{{}} {OPERATORS[name]} {{}}" if name in OPERATORS else name)
        if "{" in form:
            operands = (one.text if one.is_atom else f"({one.text})" for one in given)
            return _Expression(language, form.format(*operands), is_atom=False)
        return _Expression(language, f"{form}({', '.join(one.text for one in given)})")


def shortest(number: float) -> str:
    """With the fewest digits that give the same float32."""
    with np.errstate(over="ignore"):
        return repr(float(str(np.float32(number)))).removesuffix(".0")


def enclosed(before: str, parts: list[str], after: str) -> list[str]:
    parts = [before + parts[0], *parts[1:]]
    return [*parts[:-1], parts[-1] + after]


def commas(items: Iterable[str]) -> list[str]:
    *others, last = items
    return [*(f"{one}," for one in others), last]


def wrapped(before: str, parts: list[str], after: str = "") -> list[str]:
    """Lines that break only between the parts."""
    first, *others = enclosed(before, parts, after)
    lines, indent = [first], " " * (len(before) - len(before.lstrip()) + 4)
    for part in others:
        if len(lines[-1]) + len(part) < WIDTH:
            lines[-1] += f" {part}"
        else:
            lines.append(indent + part)
    return lines


def identifier(text: str) -> str:
    """Its ASCII letters and digits, without accents, joined by underscores. It may be empty."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall("[A-Za-z0-9]+", bare))[:40].rstrip("_")


def distinct(names: Iterable[str]) -> list[str]:
    """A name that is taken gets a number."""
    taken: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        taken[next(one for one in numbered if one not in taken)] = None
    return list(taken)


def variables(program: Program) -> tuple[list[str], list[str]]:
    """Names for each value, and for each input's position among its categories. None is a keyword."""
    columns = [identifier(one.name).lower() or str(at) for at, one in enumerate(program.inputs)]
    names, hidden = [], count(1)
    for at, value in enumerate(program.values):
        if isinstance(value, Unit):
            names.append(f"h{next(hidden)}" if at < program.first_output else f"z{at - program.first_output}")
            continue
        name, words = f"x_{columns[value.input]}", program.inputs[value.input].words
        if isinstance(value, Lookup) and (only := value.only) is not None and only < len(words):
            name += f"_is_{identifier(words[only]).lower() or only}"
        names.append(name)
    return distinct(names), distinct(f"at_{column}" for column in columns)


def activations_of(program: Program) -> list[str]:
    return sorted({unit.activation for unit in program.units} - {"linear"})


def reads(program: Program) -> bool:
    """Whether any input matters."""
    return any(isinstance(value, Number | Lookup) for value in program.values)


def title(program: Program, quote: Callable[[str], str]) -> str:
    assert program.target
    return f"A network that predicts {quote(program.target.name)}, written by netgolf {__version__}."


def outputs_in_words(program: Program, quote: Callable[[str], str], *, with_head: bool = True) -> str:
    labels = [quote(program.labels[at]) for at in program.classes]
    is_probability = (bool(program.head) and with_head) or (program.outputs == 1 and not program.logits)
    kind = "probability" if is_probability else "logit" if program.logits else "score"
    if not labels:
        return "the predicted value"
    return f"the {kind} of {labels[1] if program.outputs == 1 else 'each of ' + ', '.join(labels)}"
