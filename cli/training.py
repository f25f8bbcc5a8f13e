"""netgolf train and search"""

import math
import time
from typing import Annotated, Literal

from typer import Exit, Option

from .options import (
    ENCODING,
    SCALING,
    Columns,
    EncodingName,
    Force,
    Jobs,
    Json,
    Out,
    ScalingName,
    Seed,
    TaskName,
    names,
)
from .output import FAILED, Refusal, checking_arguments, say, say_json

# Starting and ending the process, which no clock inside it sees.
UNSEEN_SECONDS = 0.5
HIDDEN_HELP = "Units and activation of each hidden layer, such as 8:relu,16:tanh, or none."


def train(
    task_name: TaskName,
    out: Out,
    hidden: Annotated[str, Option(metavar="LAYERS", help=HIDDEN_HELP)],
    epochs: Annotated[int, Option(min=1, max=10**7, metavar="N")] = 200,
    batch_size: Annotated[int, Option(min=1, metavar="N")] = 16,
    restarts: Annotated[
        int, Option(min=1, max=10**6, metavar="N", help="Keep the one that fits the training rows best.")
    ] = 1,
    optimiser: Literal["adam", "sgd"] = "adam",
    learning_rate: float = 0.01,
    momentum: Annotated[float, Option(help="SGD's momentum, or Adam's beta 1.")] = 0.9,
    weight_decay: float = 0.0,
    columns: Columns = None,
    encoding: Annotated[EncodingName, ENCODING] = "ordinal",
    scaling: Annotated[ScalingName, SCALING] = "standard",
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train one architecture, write it and grade it."""
    from ..engine import Hidden, Settings
    from ..nas import Diverged, Recipe, train
    from ..submissions import grade
    from ..tasks import load_task
    from .grades import say_grade
    from .progress import load_trainer, progress_bar
    from .saving import check_destination, save

    task = load_task(task_name)
    with checking_arguments():
        settings = Settings(
            epochs, batch_size, optimiser, learning_rate, momentum=momentum, weight_decay=weight_decay
        )
        recipe = Recipe(task.form(names(columns), encoding, scaling), Hidden.parse(hidden), settings, seed)
    check_destination(out, force)
    task.baseline()
    load_trainer()
    with progress_bar() as update, checking_arguments():
        try:
            model = train(
                task, recipe, restarts=restarts, jobs=jobs, on_progress=lambda done: update(done, "training")
            )
        except Diverged as error:
            raise Refusal(str(error), FAILED) from None
    path = save(model, out, force)
    result = grade(task, path)
    if as_json:
        return say_json(result.to_json() | {"file": str(path), "recipe": model.card and model.card.recipe})
    say_grade(result, str(path))


def search(
    task_name: TaskName,
    out: Out,
    seconds: Annotated[
        float | None, Option("--time", metavar="SECONDS", help="How long to take in all. Default: 60.")
    ] = None,
    trials: Annotated[int | None, Option(min=1, metavar="N", help="Run this many trials instead.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Search for the smallest network that passes. Ctrl-C writes the best so far."""
    from dataclasses import replace

    from ..tasks import load_task

    if seconds is not None and trials is not None:
        raise Refusal("give --time or --trials, not both")
    if seconds is not None and not 0 < seconds < math.inf:
        raise Refusal(f"--time must be above 0, not {seconds}")
    task = load_task(task_name)
    task.baseline()
    started = time.monotonic()

    from ..nas.searching import DEFAULT_SECONDS
    from ..submissions import grade
    from .grades import say_grade
    from .progress import load_trainer
    from .saving import check_destination, save
    from .searches import say_search, watch_search

    check_destination(out, force)
    started += load_trainer()
    if trials is None:
        seconds = seconds or DEFAULT_SECONDS
        seconds = max(seconds / 2, seconds - (time.monotonic() - started) - UNSEEN_SECONDS)
    result = watch_search(task, seconds, trials, seed, jobs)
    path = save(result.network, out, force)
    result = replace(result, grade=grade(task, path))
    passed = result.grade.verdict == "pass"
    if not passed:
        say(f"No network passed. The nearest miss is in {path}; a longer search may find one.", aside=as_json)
    if as_json:
        say_json(result.to_json() | {"file": str(path)})
    else:
        say_grade(result.grade, str(path))
        say_search(task, result)
    raise Exit(0 if passed else FAILED)
