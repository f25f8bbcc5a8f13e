"""The look that all plots and pages share. Pages load nothing from elsewhere, and follow light or dark."""

import base64
import hashlib
import io
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tasks.numbers import show_number, show_percent
from ..tasks.rules import goal

BLUE, ORANGE, GREY = "#2f7fc1", "#d9730d", "#888f98"
"""Each stands out on white and on near black, and from the others to a colour-blind eye."""
INK = "#010203"
"""A stand-in, which becomes the page's own text colour."""
STYLE: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], GREY),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "netgolf",
    "text.parse_math": False,  # a column may be called "$ spent in $"
}


def plot(draw: Callable[[Axes], None], height: float = 3.3) -> Markup:
    """An SVG element, of what `draw` puts on the axes."""
    with mpl.rc_context(STYLE):
        figure, text = Figure(figsize=(5.4, height), layout="constrained"), io.StringIO()
        draw(figure.add_subplot())
        figure.savefig(
            text,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :].replace(INK, "currentColor"))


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
    digest = hashlib.sha256(pages.get_template("sorting.js").render().encode()).digest()
    pages.globals.update(goal=goal, script_hash=f"sha256-{base64.b64encode(digest).decode()}")
    return pages
