"""A program as C99 and its header, in floats or in integers alone."""

import re
from collections.abc import Iterator
from string import Template
from typing import NamedTuple

from ...common.text import printable
from .c_body import FLOATS, Body
from .fixed_point import FixedPoint
from .program import Program
from .routines import FOR_FLOATS, FOR_INTEGERS, constants
from .syntax import activations_of, distinct, identifier, outputs_in_words, title


class Sources(NamedTuple):
    source: str
    """It stands alone."""
    header: str
    constant_bytes: int
    """Of its weights and other constants, without the code."""


def prefix_for(stem: str) -> str:
    """What the names in a file of this name begin with."""
    name = identifier(stem)
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def c_sources(source: Program | FixedPoint, prefix: str) -> Sources:
    body = Body(source)
    signature = "int {0}_predict(const {1} inputs[], {1} outputs[])".format(prefix, body.types["input"])
    code, header = _source(body, signature), _header(body, prefix.upper(), signature)
    return Sources("\n".join([*code, ""]), "\n".join([*header, ""]), body.constant_bytes)


def _quoted(text: str) -> str:
    """For a comment, which it can neither end nor continue by a trigraph."""
    return '"' + printable(text).replace("*/", "*\\/").replace("/*", "/\\*").replace("??", "?\\?") + '"'


def _literal(text: str) -> str:
    signs = (chr(x) if 32 <= x < 127 and chr(x) not in '"\\?' else f"\\{x:03o}" for x in text.encode())
    return f'"{"".join(signs)}"'


def _source(body: Body, signature: str) -> Iterator[str]:
    yield f"/* {title(body.program, _quoted)} Its header says how to call it. */"
    yield from ["", *["#include <math.h>"] * (not body.fixed), "#include <stdint.h>", "", f"{signature};"]
    if "int point" in "".join(routines := _routines(body)):
        yield from [
            "",
            "/* A `point` is how many bits are a fraction: with 10, the number 1024 stands for 1. */",
        ]
    for text in routines:
        yield from ["", text]
    yield from ["", signature, "{", *body.lines, "}"]


def _routines(body: Body) -> list[str]:
    """Those that it calls, since compilers warn of any others."""
    texts = dict(FOR_INTEGERS if body.fixed else FOR_FLOATS)
    for name in [] if body.fixed else activations_of(body.program):
        arguments, formula = FLOATS.activation(name)
        start = f"static float activate_{name}(float {', float '.join(arguments)})"
        texts[f"activate_{name}"] = f"{start}\n{{\n    return {formula};\n}}"
    called, kept = set(re.findall(r"(\w+)\(", "\n".join(body.lines))), list[str]()
    for name in reversed(texts):
        if name in called:
            called.update(re.findall(r"(\w+)\(", texts[name]))
            kept.insert(0, texts[name])
    numbers = constants(body.fixed.precision) if body.fixed else {}
    return [Template(text).substitute(body.types, **numbers) for text in kept]


def _header(body: Body, upper: str, signature: str) -> Iterator[str]:
    program, fixed = body.program, body.fixed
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
    defined = list(_definitions(body))
    names = distinct(f"{upper}_{name}".upper() for name, _, _ in defined)
    yield from ["", "/* Each input's place, what to pass for each of its categories, and any classes. */"]
    for name, (_, value, about) in zip(names, defined, strict=True):
        yield f"#define {name} {f'({value})' if value[0] == '-' else value} /* {about} */"
    outputs = outputs_in_words(program, _quoted, with_head=not fixed)
    yield from ["", "#ifdef __cplusplus", 'extern "C"', "#endif"]
    yield f"/* Returns {'the class' if program.classes else '0'}, and sets outputs to {outputs}" + (
        f", times {upper}_OUTPUT_SCALE. */" if fixed else ". */"
    )
    yield from [f"{signature};", "", "#endif"]


def _definitions(body: Body) -> Iterator[tuple[str, str, str]]:
    for at, one in enumerate(body.program.inputs):
        column = identifier(one.name) or str(at)
        times = f" times {body.fixed.input_scales[at]!r}" if body.fixed and not one.words else ""
        yield f"INPUT_{column}", str(at), _quoted(one.name) + times
        for place, (word, code) in enumerate(zip(one.words, one.codes, strict=True)):
            yield f"{column}_IS_{identifier(word) or place}", body.language.number(code), _quoted(word)
    for at, label in enumerate(body.program.labels):
        yield f"CLASS_{identifier(label) or at}", str(at), _quoted(label)
