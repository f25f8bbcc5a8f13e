"""A training run's curves of score and loss, as a picture."""

import io
from collections.abc import Mapping

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..tasks import Task
from .plots import score_axis
from .theme import BLUE, GREY, INK, STYLE, plain_ticks

Curves = Mapping[str, np.ndarray]
LINES = {
    "train": (BLUE, "-", "training rows"),
    "test": (GREY, "-", "test rows"),
    "validation": (BLUE, ":", "validation rows"),
}


def curves_picture(task: Task, scores: Curves, losses: Curves, kept: int, kind: str) -> bytes:
    with mpl.rc_context(STYLE):
        figure, file = Figure(figsize=(11, 3.8), layout="constrained"), io.BytesIO()
        score_axes, loss_axes = figure.subplots(1, 2)
        for axes, curves in (score_axes, scores), (loss_axes, losses):
            for part, curve in curves.items():
                colour, style, label = LINES[part]
                axes.plot(np.arange(len(curve)) + 1, curve, style, color=colour, linewidth=1, label=label)
            axes.axvline(kept, color=INK, linewidth=0.8, label="epoch kept")
            axes.set(xlabel="epoch", ylabel="loss")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        score_axis(score_axes, task)
        for axes in score_axes, loss_axes:
            plain_ticks(axes)
        figure.savefig(file, format=kind, dpi=120)
    return file.getvalue()
