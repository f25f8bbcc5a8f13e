"""A task as text and as JSON."""

import textwrap
from typing import Any

from ..common.text import listed
from ..tasks import Task
from ..tasks.rules import baseline_in_words, limits_in_words, pass_in_words


def facts(task: Task) -> dict[str, Any]:
    if not task.has_data:
        return task.summary() | {"rows": None, "baseline": None, "missing": None}
    rows = {part: len(rows) for part, rows in task.rows.items()}
    return task.summary() | {"rows": rows, "baseline": float(task.baseline()), "missing": task.missing}


def fact_rows(task: Task) -> list[list[str]]:
    about, limits = task.definition, task.limits
    classes = listed(
        name if name == str(number) else f"{number} = {name}"
        for number, name in enumerate(task.target.categories)
    )
    rows = [
        ["to pass", pass_in_words(task)],
        ["to win", task.contest.in_words()],
        *([["references", listed(one.name for one in about.references)]] if about.references else []),
        *(["" if line else "limits", words] for line, words in enumerate(limits_in_words(task))),
        ["images", "{} x {} pixels, {} channel".format(*task.image_shape) + "s" * (task.image_shape[2] > 1)]
        if task.image_shape
        else ["columns", f"{'all' if limits.all_columns else 'any'} of {listed(task.columns, 30)}"],
        ["target", task.target.name + (f" ({classes})" if classes else "")],
    ]
    if task.has_data:
        sizes = ", ".join(f"{len(some):,} {part}" for part, some in task.rows.items() if len(some))
        sizes += "; the test rows are hidden from students" * about.split.hide_test
        rows += [
            ["rows", sizes],
            *[["", about.split.in_words]] * bool(about.split.blocks),
            ["baseline", baseline_in_words(task)],
        ]
        if task.image_shape:
            mean, std = (", ".join(f"{one:.4f}" for one in numbers) for numbers in task.channel_statistics)
            rows += [["pixels", f"mean {mean} and std {std} in the training images, on a scale from 0 to 1"]]
        rows += [["missing", filled(task.missing)]] if task.missing else []
    else:
        downloads = task.data_status == "to download"
        status = "downloaded on first use. Without a network:" if downloads else "not here yet:"
        rows += [["data", status], ["", task.how_to_supply]]
    rows += [
        ["" if line else "marks", words]
        for line, words in enumerate(textwrap.wrap(task.marks_in_words(), 88))
    ]
    rows += [["credit", about.credit]] if about.credit else []
    return rows


def filled(missing: dict[str, int]) -> str:
    cells = listed(f"{count:,} in {name}" for name, count in missing.items())
    return f"{cells}; given the training rows' median or commonest category"
