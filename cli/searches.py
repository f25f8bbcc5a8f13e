"""A search, watched while it runs and described when it has ended."""

from ..nas import NothingTrained, SearchProgress, SearchResult, search
from ..tasks import Task
from .output import FAILED, Refusal, say
from .progress import progress_bar


def watch_search(
    task: Task, seconds: float | None, trials: int | None, seed: int, jobs: int | None
) -> SearchResult:
    with progress_bar() as update:

        def show(progress: SearchProgress) -> None:
            status = f"{progress.trials:,} trials, {progress.networks_trained:,} networks"
            if best := progress.best:
                score = task.metric.show(task.metric.error(best.error))
                status += "; " + ("smallest pass" if best.passes else f"nearest miss {score},")
                status += f" {best.parameters:,} parameters"
            update(progress.done, status)

        try:
            return search(task, seconds=seconds, trials=trials, seed=seed, jobs=jobs, on_progress=show)
        except NothingTrained as error:
            raise Refusal(str(error), FAILED) from None


def say_search(task: Task, result: SearchResult) -> None:
    ending = ", until interrupted" if result.interrupted else ""
    say(
        f"Trained {result.networks_trained:,} networks in {result.trials:,} trials and {result.seconds:.1f} s{ending}."
    )
    if not (estimate := result.unseen_estimate):
        return say("There is no estimate for unseen rows: it could not be finished in the time left.")
    metric = task.metric
    say(
        f"On unseen rows expect {metric.show(estimate.score)} (baseline {metric.show(estimate.baseline)}), {estimate.method}."
    )
    if not metric.meets(estimate.score, task.threshold) and result.grade.verdict == "pass":
        say("That falls short of the threshold: this network passes because it was picked on the test rows.")
