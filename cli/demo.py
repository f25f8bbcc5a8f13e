"""netgolf demo"""

from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Json
from .output import Refusal, say, say_json

TASK = "breast-cancer"
RIVALS = {
    "logistic-regression": "none",
    "one-layer": "16:relu",
    "two-layers": "8:relu,16:relu",
    "wide-and-deep": "32:relu,32:relu",
}


def demo(
    out: Annotated[Path | None, Option(metavar="DIR", help="A new folder. Default: netgolf-demo.")] = None,
    seconds: Annotated[
        float, Option("--time", min=1, max=86400, metavar="SECONDS", help="For the search.")
    ] = 45,
    as_json: Json = False,
) -> None:
    """Search a task, train some ordinary rivals, and publish their leaderboard. Needs no network."""
    from ..common.text import as_argument
    from ..engine import Hidden
    from ..leaderboard import rank, standings_table
    from ..nas import Recipe, train
    from ..submissions import write_model
    from ..tasks import load_task
    from .progress import load_trainer, watch_search

    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refusal(f"{out} is not an empty folder: choose a new one")
    fresh = (Path("netgolf-demo" if number == 1 else f"netgolf-demo-{number}") for number in count(1))
    folder = out or next(path for path in fresh if not path.exists())
    (models := folder / "models").mkdir(parents=True)
    task = load_task(TASK)
    load_trainer(stepwise=True)
    say(f"Training {len(RIVALS)} ordinary networks on {task.name}.", aside=True)
    for name, hidden in RIVALS.items():
        rival = train(task, Recipe(task.form(scaling="standard"), Hidden.parse(hidden)), restarts=16)
        write_model(rival, models / f"{name}.h5")
    say(f"Searching for the smallest one that passes, for {seconds:g} s.", aside=True)
    result = watch_search(task, seconds=seconds)
    write_model(result.network, winner := models / "netgolf-search.h5")
    results = rank(task, models)
    site = results.write(folder, real_names=True)
    if as_json:
        return say_json(results.to_json() | {"folder": str(folder), "site": str(site)})
    say(*result.summary())
    say("", *standings_table(task, results.standings).splitlines(), "")
    say(
        f"The models, their marks and their feedback are in {folder.absolute()}. Try:",
        f"  netgolf grade {TASK} {as_argument(winner)}",
        "Open the leaderboard in a browser:",
        f"  {site.absolute().as_uri()}",
    )
