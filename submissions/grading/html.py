"""A grade as HTML for a notebook.

Its styles are inline, since a sheet would reach other cells. Text takes the notebook's own colour, and
backgrounds are translucent or carry their own text colour, so it reads in light and dark themes alike.
"""

import re
from collections.abc import Sequence
from html import escape

from ...common.text import printable
from .findings import Findings
from .text import Table, heading, reason, remarks, tables

GREEN, RED, AMBER = "#1a7f37", "#cf222e", "#9a6700"
COLOURS = {"pass": GREEN, "unverified": AMBER, "ungraded": AMBER}
LINE = "1px solid rgba(128,128,128,.35)"
CELL = f"text-align:left;padding:.25em 1em .25em 0;border:0;border-bottom:{LINE}"
CODE = "background:rgba(128,128,128,.18);color:inherit;padding:.1em .3em;border-radius:3px"
NO_MATHS = "tex2jax_ignore mathjax_ignore"
"""Or two dollar signs in a column's name would start a formula."""


def grade_html(grade: Findings, after: Sequence[str] = ()) -> str:
    """`after` is for sentences of the caller's own."""
    parts = [
        f'<p style="margin:0 0 .5em;font-size:1.1em">{_badge(grade.verdict, grade.verdict.upper())} '
        f"{_text(heading(grade))}</p>",
        *map(_paragraph, reason(grade)),
        *(map(_table, tables(grade)) if grade.checks else ()),
        *(_paragraph(line, "opacity:.8") for line in (remarks(grade) if grade.checks else ())),
        *(_paragraph(line, "font-weight:600") for line in after),
    ]
    style = (
        f"border:{LINE};border-left:4px solid {COLOURS.get(grade.verdict, RED)};border-radius:4px;"
        "padding:.7em 1em;max-width:48em;line-height:1.45;overflow-wrap:anywhere"
    )
    return f'<div class="{NO_MATHS}" style="{style}">{"".join(parts)}</div>'


def _text(text: str) -> str:
    return re.sub(r"`([^`]+)`", rf'<code style="{CODE}">\1</code>', escape(printable(text)))


def _paragraph(text: str, style: str = "") -> str:
    return f'<p style="margin:.2em 0;{style}">{_text(text)}</p>'


def _badge(status: str, text: str) -> str:
    style = f"background:{COLOURS.get(status, RED)};color:#fff;padding:.1em .5em;border-radius:3px"
    return f'<span style="{style};font-weight:600;white-space:nowrap">{_text(text)}</span>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        inside = "".join(f'<{tag} style="{CELL}">{cell}</{tag}>' for cell in cells)
        return f'<tr style="background:none">{inside}</tr>'

    def cell(header: str, text: str) -> str:
        return _badge(text, text) if header == "status" and text == "fail" else _text(text)

    head = row("th", [_text(header) for header in table.headers])
    body = "".join(row("td", list(map(cell, table.headers, cells))) for cells in table.rows)
    style = "border-collapse:collapse;margin:.5em 0;color:inherit;font-size:inherit;overflow-wrap:normal"
    return (
        f'<div style="overflow-x:auto"><table style="{style}"><thead>{head}</thead><tbody>{body}</tbody>'
        "</table></div>"
    )
