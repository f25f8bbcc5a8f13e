"""Writes this folder's models and studies into the working folder. Those here are from netgolf 0.1.0.

Don't make them again: they are what shows that files from that release still replay and resume.
"""

from pathlib import Path

import numpy as np
from netgolf.engine import Hidden, Settings
from netgolf.nas import Recipe, search, train
from netgolf.nas.recipe import Qualifier
from netgolf.submissions import write_model
from netgolf.tasks import load_task


def large_task(rows=130_000):
    """Of whole numbers from RandomState, so that it is the same table everywhere."""
    table = np.random.RandomState(0).randint(100, size=(rows, 4), dtype=np.int64)
    table[:, 3] = abs(table[:, 0] - 50) + table[:, 1] + table[:, 3] // 10
    np.savetxt("large.csv", table, "%d", ",", header="a,b,c,y", comments="")
    Path("large.toml").write_text(
        'target = "y"\nmetric = "rmse"\nthreshold = 2.9\ndata.file = "large.csv"\nsplit.test = ["0-4999"]\n'
        "columns = {a = {}, b = {}, c = {}, y = {}}"
    )
    return load_task("large.toml")


if __name__ == "__main__":
    iris, large = load_task("iris"), large_task()
    small_form, large_form = iris.form(scaling="standard"), large.form(scaling="standard")
    sgd = Settings(20, 8, "sgd", 0.05, weight_decay=0.01, initialiser="he_normal", rate_decay=0.01)
    noisy, bred = Hidden.parse("4:prelu:dropout=0.3,3:tanh:noise=0.1"), Settings(8, 64, generation=4)
    models = {
        "dropout": (iris, Recipe(small_form, noisy, Settings(20, input_noise=0.1), validation=0.2)),
        "sgd": (iris, Recipe(small_form, Hidden.parse("3:srelu,3:elu"), sgd)),
        "large": (large, Recipe(large_form, (Hidden(3),), Settings(2, 256), qualifier=Qualifier(4000, bred))),
        "large-no-bias": (large, Recipe(large_form, (Hidden(3, "softsign", False),), Settings(2, 256))),
    }
    for name, (task, recipe) in models.items():
        write_model(train(task, recipe, restarts=3), f"{name}.onnx")
    for name, task, trials in ("small", iris, 8), ("large", large, 16):
        result = search(task, trials=trials, study=f"{name}-study")
        print(name, result.to_json()["front"], result.grade.parameters, result.networks_trained)
