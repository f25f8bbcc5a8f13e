"""netgolf train and replay"""

from typing import Annotated, Literal

from typer import Exit, Option

from .models import using
from .options import (
    ENCODING,
    SCALING,
    Columns,
    EncodingName,
    Force,
    Jobs,
    Json,
    ModelFile,
    Out,
    ScalingName,
    Seed,
    TaskName,
    names,
)
from .output import FAILED, Refusal, checking_arguments, say, say_json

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
    """Train one architecture, write it and grade it. Exits 0 once it is written, whatever the verdict."""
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


def replay(task_name: TaskName, file: ModelFile, as_json: Json = False) -> None:
    """Train a model's recipe again, and report whether the weights match. If so, its epochs are verified."""
    with using(file):
        from ..nas import replay
        from ..submissions import read_model
        from ..tasks import load_task
        from .progress import load_trainer

        task, model = load_task(task_name), read_model(file)
        load_trainer()
        result = replay(task, model)
    if as_json:
        say_json({"task": task.name} | result.to_json())
    elif result.matches:
        say(
            f"MATCH: {result.epochs:,} epochs on the training rows of {task.name} "
            f"give exactly the weights in {file}."
        )
    else:
        gap = (
            f"weights that differ by up to {result.difference:.3g}"
            if result.difference
            else "another network"
        )
        say(f"NO MATCH: on the training rows of {task.name}, the recipe in {file} gives {gap}.")
    raise Exit(0 if result.matches else FAILED)
