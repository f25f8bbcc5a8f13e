"""The look that all plots share. They follow a page's light or dark."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from ..common.number_display import tick_labels
from .axes import have_room

BLUE, ORANGE, GREY = "#2f7fc1", "#d9730d", "#888f98"
"""Each stands out on white and on near black, and from the others to a colour-blind eye."""
CHARACTERS_ACROSS = 46
"""The digits that fit along a plot's horizontal axis."""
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
        draw(axes := figure.add_subplot())
        plain_ticks(axes)
        figure.savefig(
            text,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :].replace(INK, "currentColor"))


def plain_ticks(axes: Axes) -> None:
    """Our own labels in place of Matplotlib's exponents and offsets, and no more of them than have room."""
    for axis in axes.xaxis, axes.yaxis:
        if isinstance(axis.get_major_formatter(), ScalarFormatter):
            low, high = sorted(axis.get_view_interval())
            ticks = [tick for tick in axis.get_majorticklocs().tolist() if low <= tick <= high]
            along = partial(_percent_along, axis)
            while axis is axes.xaxis and not have_room(ticks, along, CHARACTERS_ACROSS):
                ticks = ticks[::2]
            axis.set_ticks(ticks, tick_labels(ticks))


def _percent_along(axis: Axis, value: float) -> float:
    low, high, place = axis.get_transform().transform([*axis.get_view_interval(), value])
    return float(100 * (place - low) / (high - low))
