"""netgolf train and replay"""

from pathlib import Path
from typing import Annotated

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

HIDDEN_HELP = (
    "Units and activation of each hidden layer, such as 8:relu,16:tanh, or none. Activations include relu, "
    "leaky_relu, elu, tanh, sigmoid, softsign, linear, prelu, srelu. A layer may end in :dropout=0.5, "
    ":noise=0.1 or :leak=0.05."
)
PICTURES = (".png", ".svg", ".pdf")


def train(
    task_name: TaskName,
    out: Out,
    hidden: Annotated[str, Option(metavar="LAYERS", help=HIDDEN_HELP)],
    epochs: Annotated[
        int, Option(min=1, max=10**7, metavar="N", help="Passes over the training rows.")
    ] = 200,
    batch_size: Annotated[int, Option(min=1, metavar="N", help="Rows for each step of the optimiser.")] = 16,
    restarts: Annotated[
        int, Option(min=1, max=10**6, metavar="N", help="Keep the one that fits the training rows best.")
    ] = 1,
    optimiser: Annotated[str, Option(metavar="NAME", help="Such as adam or sgd.")] = "adam",
    learning_rate: Annotated[float, Option(help="The size of the optimiser's steps.")] = 0.01,
    momentum: Annotated[float, Option(help="SGD's momentum, or Adam's beta 1.")] = 0.9,
    weight_decay: Annotated[float, Option(help="Shrinks the weights at each step, as in AdamW.")] = 0.0,
    rate_decay: Annotated[float, Option(help="Divide the rate by 1 + this * the steps so far.")] = 0.0,
    initialiser: Annotated[
        str,
        Option(metavar="NAME", help="As in Keras, such as glorot_normal, he_uniform, he_normal or uniform."),
    ] = "glorot_uniform",
    input_noise: Annotated[float, Option(help="The deviation of Gaussian noise on the scaled inputs.")] = 0.0,
    softmax: Annotated[bool, Option("--softmax", help="Give two classes an output each.")] = False,
    patience: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Stop after N looks without a lower loss; keep the lowest."),
    ] = None,
    look_every: Annotated[
        int | None, Option(min=1, metavar="N", help="Epochs between looks. Default: 1.")
    ] = None,
    validation: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Of the training rows, for --patience to watch. Default: 0.2. 0: the test rows.",
        ),
    ] = None,
    monitor: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="MINIMUM GAP",
            help="Keep the best training accuracy above MINIMUM and within GAP of the test's.",
        ),
    ] = None,
    history: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each epoch's scores and losses.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw them, as .png, .svg or .pdf.")] = None,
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
    from ..nas import Diverged, EarlyStopping, Monitor, Recipe, train
    from ..nas.training.api import check_format
    from ..submissions import grade
    from ..submissions.grading.text import grade_text
    from ..tasks import load_task
    from .progress import load_trainer
    from .saving import check_destination, free_name, save

    task = load_task(task_name)
    if not patience and (look_every or validation is not None):
        raise Refusal("--look-every and --validation are for early stopping: add --patience N")
    with checking_arguments():
        settings = Settings(
            epochs,
            batch_size,
            optimiser,
            learning_rate,
            momentum=momentum,
            weight_decay=weight_decay,
            initialiser=initialiser,
            rate_decay=rate_decay,
            input_noise=input_noise,
        )
        form = task.form(names(columns), encoding, scaling)
        recipe = Recipe(form, Hidden.parse(hidden), settings, seed, softmax=softmax)
        share = EarlyStopping.validation if validation is None else validation
        stopping = EarlyStopping(patience, look_every or 1, share) if patience else None
        watcher = Monitor(*monitor) if monitor else None
        check_destination(out, force)
        check_format(recipe, out)
    for extra, suffixes in (history, (".csv",)), (plot, PICTURES):
        if extra:
            check_destination(extra, force, suffixes)
    task.baseline()
    load_trainer()
    with checking_arguments():
        try:
            model = train(
                task,
                recipe,
                restarts=restarts,
                jobs=jobs,
                early_stopping=stopping,
                monitor=watcher,
                history=bool(history or plot),
                verbose=True,
            )
        except Diverged as error:
            raise Refusal(str(error), FAILED) from None
    path = save(model, out, force)
    if model.history and history:
        model.history.write_csv(free_name(history, force), replace=force)
    if model.history and plot:
        model.history.write_plot(free_name(plot, force), replace=force)
    result = grade(task, path)
    if as_json:
        return say_json(result.to_json() | {"file": str(path)} | model.to_json())
    say(*grade_text(result, str(path)).splitlines())
    if model.notes:
        say(*model.notes)


def replay(task_name: TaskName, file: ModelFile, as_json: Json = False) -> None:
    """Train a model's recipe again, and report whether the weights match. If so, its epochs are verified."""
    with using(file):
        from ..common.number_display import show_number
        from ..nas import OtherTrainer, replay
        from ..submissions import read_model
        from ..tasks import load_task
        from .progress import load_trainer

        task, model = load_task(task_name), read_model(file)
        load_trainer(stepwise=bool(model.card and model.card.recipe.get("stepwise")))
        try:
            result = replay(task, model)
        except OtherTrainer as error:
            raise Refusal(f"{file}: {error}") from None
    if as_json:
        say_json({"task": task.name} | result.to_json())
    elif result.matches:
        say(
            f"MATCH: {result.epochs:,} epochs on the training rows of {task.name} "
            f"give exactly the weights in {file}."
        )
    else:
        gap = (
            f"weights that differ by up to {show_number(result.difference, 3)}"
            if result.difference
            else "another network"
        )
        say(f"NO MATCH: on the training rows of {task.name}, the recipe in {file} gives {gap}.")
    raise Exit(0 if result.matches else FAILED)
