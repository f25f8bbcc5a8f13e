"""The starter notebook for a task, filled in from `starter.jinja`."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ... import __version__
from ...common.markdown import as_lines
from ...common.text import printable
from ...tasks import Task
from ...tasks.handout import file_stem
from ...tasks.rules import limits_in_words, pass_in_words
from .first_network import first_network
from .wheel import wheel_name

COLUMNS_LISTED, CLASSES_LISTED = 40, 20
_CELL = re.compile(r"^# %% (markdown|code)(.*)\n", re.MULTILINE)


def notebook_name(task: Task) -> str:
    return f"{file_stem(task)}.ipynb"


def starter_notebook(task: Task, server: str = "") -> str:
    """As JSON. Without a `server`'s address, it writes a file to hand in. It holds no row, and no output."""
    about, classes = task.definition, task.public_column(task.target.name).categories
    first = first_network(task)
    text = _template().render(
        task=task,
        server=server,
        version=__version__,
        wheel=wheel_name(task),
        task_file=f"{file_stem(task)}.toml",
        description=as_lines(about.description, 100),
        goal=pass_in_words(task),
        limits=limits_in_words(task),
        hidden=about.split.hide_test,
        classes=classes if len(classes) <= CLASSES_LISTED else (),
        kind="regression" if not classes else "binary" if first.outputs == 1 else "classes",
        columns=task.columns if len(task.columns) <= COLUMNS_LISTED else None,
        categorical=[name for name in task.columns if task.column(name).categories],
        first=first,
    )
    _, *pieces = _CELL.split(text)
    cells = [_cell(at // 3, *pieces[at : at + 3]) for at in range(0, len(pieces), 3)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def _cell(number: int, kind: str, tags: str, source: str) -> dict[str, Any]:
    cell = {"cell_type": kind, "id": f"cell-{number}", "metadata": {"tags": tags.split()}}
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return cell | unrun | {"source": source.strip().splitlines(keepends=True)}


def _literal(value: object) -> str:
    """Python on one line, for a string or a list."""
    return repr(value) if not isinstance(value, str) or '"' in value else f'"{repr(value)[1:-1]}"'


def _code_span(text: str) -> str:
    """Markdown that every notebook shows as it is: no HTML, link or formula is read inside it."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}" if len(fence) > 1 else f"`{printable(text) or ' '}`"


@cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(literal=_literal, code=_code_span, printable=printable)
    return templates.get_template("starter.jinja")
