"""What a search comes to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.trainer import Stop
from ...submissions import Grade, Model
from ...tasks import Task
from ..allowed import allows_slices
from ..profiles import profile_for
from ..recipe import Recipe
from ..training.calibration import calibrated
from ..training.dataset import TrainingData, answers_of, input_blocks, model_of
from ..training.restarts import start_cohort
from ..training.stepwise import StepwiseRun
from ..trials.acceptance import PARTS
from ..trials.cross_validation import Estimate
from ..trials.intervals import LEVEL
from ..trials.pareto import Candidate

CURVE_POINTS, CURVE_ROWS = 400, 20_000


def finished_model(task: Task, candidate: Candidate) -> Model:
    """As it is written: with its card, and calibrated."""
    model = model_of(Model, task, candidate.recipe, candidate.network, "netgolf search")
    return calibrated(task, model)


@dataclass(frozen=True)
class SearchResult:
    task: Task
    network: Model
    """The best that passed, or else the nearest miss."""
    grade: Grade
    recipe: Recipe
    trials: int
    networks_trained: int
    seconds: float
    unseen_estimate: Estimate | None
    cut_short: str | None
    """Why the search ended early, if it did."""
    front: list[Candidate]
    """The best at each size, if it beats all smaller sizes, and either passes or beats the baseline."""
    history: list[tuple[float, Candidate]]
    """Each best so far, with the seconds after which it came."""

    def __repr__(self) -> str:
        return "\n  ".join([f"<SearchResult: {self.network!r}", repr(self.grade), *self.summary()]) + ">"

    @property
    def size(self) -> int:
        """The winner's, in the task's measure, as all sizes here are."""
        return self.network.size(self.task.contest.size)

    def score(self, candidate: Candidate) -> float:
        """The worse of a candidate's training and test scores: the strictest threshold that it passes.

        The winner's are those of its grade. The others' allow for the worst rounding.
        """
        metric, train, test = self.task.metric, self.grade.train, self.grade.test
        if candidate is self.history[-1][1] and train is not None and test is not None:
            return float(max(train, test, key=metric.to_error))
        return metric.to_score(candidate.error)

    @property
    def front_points(self) -> list[tuple[int, float]]:
        """(size, score) along the front, once the winner stands on it with its grade's score."""
        points = {self.winner_point, *((one.size, self.score(one)) for one in self.front)}
        error, front = self.task.metric.to_error, list[tuple[int, float]]()
        for size, score in sorted(points, key=lambda point: (point[0], error(point[1]))):
            if not front or error(score) < error(front[-1][1]):
                front.append((size, score))
        return front

    def front_networks(self) -> list[Model]:
        """The network at each of `front_points`."""
        found = {(one.size, self.score(one)): one for one in self.front}
        return [
            self.network if point == self.winner_point else finished_model(self.task, found[point])
            for point in self.front_points
        ]

    @property
    def winner_point(self) -> tuple[int, float]:
        """The same, of `network`. With private rows it may not be on the front."""
        return self.size, self.score(self.history[-1][1])

    @property
    def progress(self) -> list[tuple[float, int, bool]]:
        """(seconds, size, whether it passes) of each best so far. The last has its grade's verdict."""
        *earlier, (last, _) = self.history
        points = [(seconds, best.size, best.passes) for seconds, best in earlier]
        return [*points, (last, self.size, self.grade.verdict == "pass")]

    def to_json(self) -> dict[str, Any]:
        estimate, contest = self.unseen_estimate, self.task.contest
        return self.grade.to_json() | {
            "rank_by": contest.rank_by,
            "size": contest.size,
            "trials": self.trials,
            "networks_trained": self.networks_trained,
            "seconds": round(self.seconds, 3),
            "recipe": self.recipe.to_json(),
            "unseen_estimate": estimate and estimate.score,
            "unseen_interval": estimate and estimate.interval and list(estimate.interval),
            "unseen_method": estimate and estimate.method,
            "cut_short": self.cut_short,
            "front": [{contest.size: size, "score": score} for size, score in self.front_points],
            "history": [
                {"seconds": round(seconds, 3), contest.size: size, "passes": passes}
                for seconds, size, passes in self.progress
            ],
        }

    def summary(self) -> list[str]:
        """The work done and what to expect on new rows, in sentences."""
        ending, metric = f", until {self.cut_short}" if self.cut_short else "", self.task.metric
        work = f"{self.networks_trained:,} networks in {self.trials:,} trial{'s' * (self.trials != 1)}"
        contest = self.task.contest
        aim, limit = contest.aims[0], getattr(self.task.limits, contest.size)
        aim += f" within {contest.counted(limit)}" if limit and contest.rank_by == "score" else ""
        lines = [f"Trained {work} and {self.seconds:,.1f} s{ending}, looking for {aim}."]
        if contest.rank_by == "score" and self.grade.test is not None:
            tested = metric.show(self.grade.test)
            lines.append(f"The test rows picked this one, so its {tested} on them flatters it.")
        if contest.size == "nonzero" and not allows_slices(self.task):
            lines.append("It tried dense networks only, so pruning this one may make it smaller still.")
        if self.network.card and self.network.card.only_ranks:
            lines.append(
                f"{metric.title} needs no output bias, so its outputs rank the rows but are not "
                f"probabilities. For those, search with --size {self.size + 1}."
            )
        passing = (one.size for one in self.front if one.passes and contest.rank_by == "size")
        smallest = next(passing, None)
        (_, best), estimate = self.history[-1], self.unseen_estimate
        if smallest and smallest < self.size:
            held = best.is_safe_pass and (not estimate or estimate.meets)
            why = "passes by enough to be safe on" if held else "has more margin for"
            lines.append(
                f"The smallest pass on the public rows has {contest.counted(smallest)}. This one {why} the "
                "private ones."
            )
        if smallest and self.task.has_private_rows and not best.is_safe_pass:
            lines.append("It passes, but its margin is too thin to rule out a miss on new rows.")
        if not estimate:
            cause = "there was too little time left or too few rows, or the recipe diverged on a fold"
            if self.task.has_private_rows:
                cause = "it was interrupted, or the network overflows on a private row: look for a wild cell"
            return [*lines, f"There is no estimate for unseen rows: {cause}."]
        scores = f"{metric.show(estimate.score)} (baseline {metric.show(estimate.baseline)})"
        lines.append(f"The estimate for unseen rows is {scores}, {estimate.method}.")
        if estimate.interval:
            lines.append(f"Its {LEVEL:.0%} interval is {' to '.join(map(metric.show, estimate.interval))}.")
        if not estimate.meets:
            lines.append(
                "That falls short of the threshold: don't expect this network to meet it on new rows."
            )
        return lines

    def write_report(
        self, path: str | Path, *, replace: bool = False, model_file: str | Path | None = None
    ) -> None:
        """Write a self-contained HTML page. It trains the winner once more, for its learning curves.

        `model_file` is where the page says that the winner was written.
        """
        from ...common.atomic_write import writing
        from ...reports import SearchStory, search_page

        story = SearchStory(
            front=self.front_points,
            winner=self.winner_point,
            history=self.progress,
            curves=(curves := self._stepwise_curves() if self.recipe.stepwise else self._curves()),
            kept_epoch=self.recipe.epoch or round(curves[-1, 0]),
            is_stepwise=bool(self.recipe.stepwise),
            qualifier_rows=self.recipe.qualifier.rows if self.recipe.qualifier else None,
            summary=self.summary(),
            file=str(model_file) if model_file else None,
        )
        page = search_page(self.task, self.network, self.grade, story)
        with writing(Path(path), replace=replace) as draft:
            draft.write_text(page, encoding="utf-8")

    def _curves(self) -> np.ndarray:
        """Rows of (epoch, training score, test score), for the restart then best on the training rows."""
        recipe, profile = self.recipe, profile_for(self.task)
        data = TrainingData.of(profile, recipe)
        cohort = start_cohort(data, recipe, profile.restarts(recipe.settings), Stop())
        parts, points = (data.training, data.examples("test")), []
        while len(checkpoint := cohort.advance(-(-recipe.settings.epochs // CURVE_POINTS))):
            errors = np.array([cohort.errors(checkpoint, rows)[0] for rows in parts])
            points.append([cohort.epoch, *data.scores(errors[:, errors[0].argmin()])])
        return np.array(points)

    def _stepwise_curves(self) -> np.ndarray:
        """The same, by passes, for the best network so far within the winner's size."""
        task, run = self.task, StepwiseRun(profile_for(self.task), self.recipe, Stop())
        samples = {part: task.sample(part, CURVE_ROWS) for part in PARTS}
        points, last = list[list[float]](), b""
        for passes in run.trainer.rounds():
            kept = run.kept()
            if kept and kept[0].tobytes() != last and min(run.front) <= self.size:
                last, network, scores = kept[0].tobytes(), run.folded(kept[0]), list[float]()
                for part, rows in samples.items():
                    given = answers_of(task, network, input_blocks(task, run.data.encoder, part, rows))
                    scores.append(float(task.metric.score(given, task.targets(part)[rows])))
            points += [[passes, *scores]] if last else []
        return np.array(points)
