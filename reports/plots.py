"""Each function draws one plot on the axes that it is given."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter, PercentFormatter, ScalarFormatter

from ..tasks import Task
from .axes import log_ticks
from .theme import BLUE, CHARACTERS_ACROSS, GREY, INK, ORANGE

MAX_POINTS = 1500


def front(axes: Axes, task: Task, points: Sequence[tuple[int, float]]) -> None:
    sizes, scores = zip(*points, strict=True)
    axes.step(sizes, scores, "o-", where="post", color=BLUE, markersize=4, label="best found")
    axes.axhline(float(task.baseline()), color=GREY, linestyle=":", label="baseline")
    axes.set(xlabel=task.contest.unit, xscale="log")
    _plain_log(axes.xaxis)
    score_axis(axes, task)


def progress(axes: Axes, task: Task, history: Sequence[tuple[float, int, bool]]) -> None:
    for passed, style, colour, label in (False, "x", GREY, "nearest miss"), (True, "o-", BLUE, "passes"):
        if points := [(seconds, size) for seconds, size, passes in history if passes == passed]:
            axes.step(
                *zip(*points, strict=True), style, where="post", color=colour, markersize=4, label=label
            )
    axes.set(xlabel="seconds", ylabel=task.contest.unit, yscale="log", xlim=(0, None))
    _plain_log(axes.yaxis)
    axes.legend()


def curves(axes: Axes, task: Task, points: np.ndarray, kept_epoch: int, kept: Sequence[float]) -> None:
    axes.plot(points[:, 0], points[:, 1], color=BLUE, linewidth=1, label="training rows")
    axes.plot(points[:, 0], points[:, 2], color=GREY, linewidth=1, label="test rows")
    axes.axvline(kept_epoch, color=INK, linewidth=0.8, label="epoch kept")
    axes.scatter([kept_epoch] * 2, kept, s=30, color=[BLUE, GREY], edgecolors=INK, zorder=3)
    axes.set(xlabel="epoch")
    score_axis(axes, task)


def residuals(axes: Axes, target: str, given: np.ndarray, truth: np.ndarray) -> None:
    some = slice(None, None, -(-len(truth) // MAX_POINTS))
    axes.scatter(given[some], (truth - given)[some], s=10, color=BLUE, alpha=0.6, linewidths=0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=f"predicted {target}", ylabel="true minus predicted")


def score_axis(axes: Axes, task: Task) -> None:
    axes.axhline(float(task.threshold), color=ORANGE, linestyle="--", label="threshold")
    axes.set(ylabel=task.metric.title)
    if task.metric.counts_rows:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize="small", columnspacing=1)


def _plain_log(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        FixedLocator(log_ticks(low, high, CHARACTERS_ACROSS))
        if high > 8 * low
        else MaxNLocator(6, integer=True, min_n_ticks=1)
    )
    axis.set_major_formatter(ScalarFormatter())
    axis.set_minor_formatter(NullFormatter())
