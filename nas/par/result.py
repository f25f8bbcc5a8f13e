"""What `find_par` comes to, and the task file and references that follow from it."""

import os
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...common.atomic_write import check_free, writing
from ...submissions import Grade, Model, write_model
from ...tasks import Task, UnusableTask, builtin_names
from ...tasks.toml_writer import task_text
from .thresholds import MOST

TASK_FILE = "task.toml"
REFERENCES = {
    "ordinary": ("Ordinary network", 0.25),
    "par": ("Par", 1),
    "record": ("Search's record", 1),
}
"""Each one's name, and how far its mark lies from that of the last pass towards the best."""


@dataclass(frozen=True)
class Graded:
    model: Model
    grade: Grade

    def meets(self, threshold: Fraction) -> bool:
        """Whether it would pass if the task had this threshold."""
        grade = self.grade
        scores = grade.train, grade.test
        return not grade.breaks_a_limit and all(
            score is not None and grade.metric.meets(score, threshold) for score in scores
        )

    def to_json(self, measure: str) -> dict[str, Any]:
        graded = self.grade.to_json()
        return {"size": self.grade.size(measure)} | {
            key: graded[key] for key in ("hidden_layers", "inputs", "train", "test")
        }


@dataclass(frozen=True)
class ThresholdResult:
    threshold: Decimal
    pass_rate: float
    """Of the runs of ordinary recipes."""
    ordinary: Graded | None
    """The middle one of the ordinary recipes that pass from half their random starts."""
    par: Graded | None
    """The best of all the students' recipes that do. Each of the two is its recipe's median run."""
    record: Graded | None
    """The best passing network that was seen at all."""
    only_by_luck: bool

    @property
    def references(self) -> dict[str, Graded]:
        return {key: one for key in REFERENCES if (one := getattr(self, key))}


@dataclass(frozen=True)
class ParResult:
    task: Task
    thresholds: list[ThresholdResult]
    """The easiest first."""
    recommended: ThresholdResult
    ordinary_recipes: int
    untrained_recipes: int
    """Those that there was no time for."""
    seconds: float

    def to_json(self) -> dict[str, Any]:
        about = self.task.definition
        return {
            "task": about.name,
            "metric": about.metric,
            "size": about.size,
            "rank_by": about.rank_by,
            "threshold": float(about.threshold),
            "recommended": float(self.recommended.threshold),
            "baseline": float(self.task.baseline()),
            "thresholds": [
                {
                    "threshold": float(one.threshold),
                    "pass_rate": one.pass_rate,
                    "only_by_luck": one.only_by_luck,
                }
                | dict.fromkeys(REFERENCES)
                | {key: graded.to_json(about.size) for key, graded in one.references.items()}
                for one in self.thresholds
            ],
            "ordinary_recipes": self.ordinary_recipes,
            "untrained_recipes": self.untrained_recipes,
            "seconds": round(self.seconds, 3),
            "notes": self.summary(),
        }

    def summary(self) -> list[str]:
        """The advice, in sentences."""
        task, best = self.task, self.recommended
        asked = task.metric.show(Fraction(best.threshold))
        guess = f"The baseline, {task.metric.guess}, is {task.metric.show(task.baseline())}."
        if best.pass_rate >= MOST - 1e-9:
            lines = [f"Ask for {asked}: {best.pass_rate:.0%} of ordinary runs pass it. {guess}"]
        else:
            lines = [
                f"Ordinary networks do little better than guessing: only {best.pass_rate:.0%} of their runs "
                f"pass {asked}. {guess} Another table would make a fairer contest."
            ]
        if lucky := [Fraction(one.threshold) for one in self.thresholds if one.only_by_luck]:
            lines.append(
                f"A threshold of {' or '.join(map(task.metric.show, lucky))} is met only by luck, if at all: "
                "no recipe passes from half of its random starts, and the search's networks are not expected "
                "to pass on new rows. It rewards trying many networks on the test rows, or training on them."
            )
        if self.untrained_recipes:
            lines.append(
                f"There was no time for {self.untrained_recipes} of the recipes, so give it more if you can."
            )
        return lines

    def write(self, folder: str | Path, *, replace: bool = False) -> list[Path]:
        """Write a task file with the recommended threshold and hidden test rows, and then its references."""
        task, folder, marks = self.task, Path(folder), self.task.definition.marks
        check_folder(task, folder, replace=replace)
        paths, references = [folder / TASK_FILE], []
        for key, one in self.recommended.references.items():
            paths.append(folder / f"{key}.onnx")
            write_model(one.model, paths[-1], replace=replace)
            name, share = REFERENCES[key]
            mark = marks.last_pass + share * (marks.best - marks.last_pass)
            references.append({"name": name, "file": paths[-1].name, "mark": mark})
        keys = {
            "extends": _address(task, folder),
            "name": f"{task.name}-par",
            "threshold": self.recommended.threshold,
            "split": {"hide_test": True},
            "references": references,
        }
        comments = {
            "threshold": self.summary()[:1],
            "references": ['Their marks count only if you add a [marks] table with by = "references".'],
        }
        with writing(paths[0], replace=replace) as draft:
            draft.write_text(task_text(keys, comments), encoding="utf-8")
        return paths


def check_folder(task: Task, folder: Path, *, replace: bool) -> None:
    """Fail before the work is done."""
    if task.source not in builtin_names() and Path(task.source).resolve() == (folder / TASK_FILE).resolve():
        raise UnusableTask(
            f"the new task file would replace {task.source}, which it extends: choose another folder"
        )
    check_free([folder / TASK_FILE, *(folder / f"{key}.onnx" for key in REFERENCES)], replace=replace)


def _address(task: Task, folder: Path) -> str:
    """How a file in `folder` names the task. A relative path lets the two move together."""
    if task.source in builtin_names():
        return task.source
    source, folder = Path(task.source).resolve(), folder.resolve()
    return Path(os.path.relpath(source, folder) if source.drive == folder.drive else source).as_posix()
