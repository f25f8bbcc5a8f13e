"""Finding par: train as students would, pick round thresholds, and let the search set a record at each."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from itertools import chain, zip_longest

from ...common.progress import Update, progress_bar
from ...engine.stepwise import prepare_stepwise
from ...engine.trainer import prepare
from ...submissions import Model, grade
from ...tasks import Task, UnusableTask
from ..allowed import require_dense
from ..errors import NothingTrained
from ..recipe import Recipe
from ..training.dataset import model_of
from ..training.threads import thread_pool
from ..trials.pareto import Candidate, contest_order
from ..trials.resources import TrialResources
from ..tuning.driver import budget_of, search, seconds_to_grade
from ..tuning.result import SearchResult
from .recipes import ORDINARY, careful_recipes, ordinary_recipes
from .result import Graded, ParResult, ThresholdResult
from .runs import ROUNDING, Run, Runs, pass_rate, run_recipe
from .thresholds import round_thresholds

STUDENTS_SHARE = 0.7
"""Of the time, at most. The searches get whatever is left."""
MIN_SEARCH_SECONDS, GRADES_A_SEARCH, GRADES_AT_THE_END = 3, 40, 10
"""A search that is shorter than so many seconds, or than so many grades take, finds little."""


Found = Run | Candidate


def find_par(
    task: Task,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    verbose: bool | None = None,
) -> ParResult:
    """Takes about `seconds`, 60 by default. With `trials` for each search instead, it repeats exactly."""
    task.require_test_rows()
    task.require_table()
    require_dense(task)
    budget, public = budget_of(seconds, trials), task.without_private_rows()
    prepare()
    prepare_stepwise()
    started, resources = time.monotonic(), TrialResources(public)
    grading = seconds_to_grade(public)
    deadline = math.inf if trials else started + max(budget / 2, budget - GRADES_AT_THE_END * grading)
    careful = careful_recipes(public, seed)
    ordinary = ordinary_recipes(public, seed)
    if 2 * len(ordinary) < len(ORDINARY):  # under a tight limit, everyone must be careful
        ordinary = list(dict.fromkeys([*ordinary, *careful]))
    if not ordinary:
        raise UnusableTask(f"{task.name}: none of the students' recipes keeps to its limits: raise them")
    with progress_bar(verbose) as show:
        wanted = list(dict.fromkeys(filter(None, chain(*zip_longest(ordinary, careful)))))
        trained = _train(resources, wanted, jobs, STUDENTS_SHARE * (deadline - started), show)
        if not (usual := [trained[recipe] for recipe in ordinary if recipe in trained]):
            raise NothingTrained("no recipe was trained to its end: give it more time")
        recommended, thresholds = round_thresholds(public, usual)
        searches: dict[Decimal, SearchResult] = {}
        queue = list(dict.fromkeys([recommended, task.definition.threshold, *thresholds]))
        for place, threshold in enumerate(queue):
            show(0.5 + 0.5 * place / len(queue), f"searching at {task.metric.show(Fraction(threshold))}")
            left, least = deadline - time.monotonic(), max(MIN_SEARCH_SECONDS, GRADES_A_SEARCH * grading)
            if left < (least / 2 if place else 0.1):
                break
            share = None if trials else min(left, max(least, left / (len(queue) - place)))
            with suppress(NothingTrained):
                at = _with_threshold(public, threshold)
                searches[threshold] = search(
                    at, seconds=share, trials=trials, seed=seed, jobs=jobs, verbose=False
                )
                if searches[threshold].cut_short:
                    raise KeyboardInterrupt

    @cache
    def graded(found: Found) -> Graded:
        assert found.network
        model = model_of(Model, task, found.recipe, found.network, "netgolf task par")
        return Graded(model, grade(public, model))

    rows = [_at(public, one, usual, list(trained.values()), searches, graded) for one in thresholds]
    untrained, taken = len(wanted) - len(trained), time.monotonic() - started
    return ParResult(task, rows, rows[thresholds.index(recommended)], len(usual), untrained, taken)


def _train(
    resources: TrialResources, recipes: list[Recipe], jobs: int | None, seconds: float, show: Update
) -> dict[Recipe, Runs]:
    """Those that finish in time."""
    trained = {}
    with thread_pool(resources.threads(jobs), seconds) as (pool, stop):
        for recipe, runs in zip(
            recipes, pool.map(partial(run_recipe, resources, stop=stop), recipes), strict=True
        ):
            if runs:
                trained[recipe] = runs
            show(0.5 * len(trained) / len(recipes), f"{len(trained)} of {len(recipes)} students' recipes")
    return trained


def _with_threshold(task: Task, threshold: Decimal) -> Task:
    other = replace(task, definition=task.definition.model_copy(update={"threshold": threshold}))
    return other.with_table(task.table).without_private_rows()


def _tested(one: Found) -> float:
    return one.test_error if isinstance(one, Run) else one.risk


def _at(
    task: Task,
    threshold: Decimal,
    ordinary: list[Runs],
    students: list[Runs],
    searches: dict[Decimal, SearchResult],
    graded: Callable[[Found], Graded],
) -> ThresholdResult:
    metric, bar = task.metric, Fraction(threshold)
    allowed = metric.to_error(bar)

    def passing(networks: Iterable[Found]) -> list[Found]:
        """The best first."""
        near = [one for one in networks if one.error <= allowed * (1 + ROUNDING)]
        return sorted(near, key=lambda one: contest_order(task.contest, one.size, _tested(one)))

    def first_confirmed(networks: Iterable[Found]) -> Graded | None:
        return next((one for one in map(graded, networks) if one.meets(bar)), None)

    def medians(recipes: list[Runs]) -> list[Found]:
        """A recipe's median run passes if half its runs do."""
        return passing(runs[(len(runs) - 1) // 2] for runs in recipes)

    usual, every_run = medians(ordinary), list(chain(*students))
    found = [one for result in searches.values() for one in (*result.front, result.history[-1][1])]
    par, record = first_confirmed(medians(students)), first_confirmed(passing([*found, *every_run]))
    estimates = [one.unseen_estimate for one in searches.values()]
    is_sound = bool(par) or any(one and metric.meets(one.score, bar) for one in estimates)
    is_fitted = bool(record) or any(run.train_error <= allowed for run in every_run)
    return ThresholdResult(
        threshold,
        sum(pass_rate(runs, allowed) for runs in ordinary) / len(ordinary),
        first_confirmed(usual[len(usual) // 2 :]),
        par,
        record,
        only_by_luck=is_fitted and not is_sound,
    )
