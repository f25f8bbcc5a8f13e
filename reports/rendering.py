"""Filling in the templates. Pages load nothing from elsewhere, and follow light or dark."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..common.markdown import as_html
from ..common.number_display import show_number, show_percent
from ..tasks.rules import goal, judged_in_words, limits_in_words


def render(template: str, **values: Any) -> str:
    return _pages().get_template(template).render(values)


@cache
def _pages() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.filters.update(commas="{:,}".format, figure=show_number, percent=show_percent)
    pages.filters.update(markdown=lambda text: Markup(as_html(text)))
    digest = hashlib.sha256(pages.get_template("sorting.js").render().encode()).digest()
    pages.globals.update(goal=goal, judged_in_words=judged_in_words, limits_in_words=limits_in_words)
    pages.globals.update(script_hash=f"sha256-{base64.b64encode(digest).decode()}")
    return pages
