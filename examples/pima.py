"""The course's notebook on the Pima data: five ever larger networks, under its monitor.

First give netgolf your copy of the table: netgolf task add-data pima FILE
"""

import tempfile
from pathlib import Path

import numpy as np
from netgolf.engine import Hidden, Settings
from netgolf.nas import Monitor, Recipe, train
from netgolf.reports import task_page
from netgolf.tasks import load_task
from scipy.stats import binom

MODELS = [  # hidden layers, epochs, batch size
    ("16:relu", 100, 10),
    ("8:relu,16:relu", 200, 16),
    ("8:leaky_relu,64:leaky_relu,128:leaky_relu,64:leaky_relu", 300, 12),
    ("8:srelu,64:srelu,128:srelu,64:srelu", 300, 12),
    ("8:relu,64:linear,64:leaky_relu:leak=0.05,64:sigmoid", 1024, 12),
]

task, folder = load_task("pima"), Path(tempfile.mkdtemp(prefix="pima-"))
(folder / "table.html").write_text(task_page(task), encoding="utf-8")

for number, (hidden, epochs, batch_size) in enumerate(MODELS, 1):
    settings = Settings(epochs, batch_size, learning_rate=0.001, initialiser="uniform")
    last, kept = [], []
    for seed in range(5):
        model = train(
            task, Recipe(task.form(), Hidden.parse(hidden), settings, seed), monitor=Monitor(0.8, 0.05)
        )
        assert model.history
        last.append([curve[-1] for curve in model.history.scores.values()])
        kept.append([curve[model.history.kept - 1] for curve in model.history.scores.values()])
    print(f"Model {number}, {model.parameters:,} parameters. Medians of 5 seeds, on training and test rows:")
    print("  last epoch {:.1%} / {:.1%}".format(*np.median(last, axis=0)))
    print("  epoch kept {:.1%} / {:.1%}".format(*np.median(kept, axis=0)))
    print("  The last seed:", *model.notes)
    model.history.write_plot(folder / f"model-{number}.png")

# The notebook compares with a coin. Always answering "no diabetes" is the fairer rival.
rows = len(task.targets("test"))
right = round(np.median(kept, axis=0)[1] * rows)
for rival, chance in ("a coin", 0.5), ("the commonest class", float(task.baseline())):
    print(f"With {rival}, {right} right of {rows} has a chance of {binom.sf(right - 1, rows, chance):.1g}.")
print(f"The table's summary and the curves are in {folder}")
