"""A neon tutorial on iris: two hidden layers, dropout, and early stopping."""

import tempfile
from pathlib import Path

from netgolf.engine import Hidden, Settings
from netgolf.nas import EarlyStopping, Recipe, train
from netgolf.submissions import grade, write_model
from netgolf.tasks import load_task

task, folder = load_task("iris"), Path(tempfile.mkdtemp(prefix="iris-"))
hidden, settings = Hidden.parse("5:relu,8:tanh:dropout=0.5"), Settings(100, 10, learning_rate=0.1)
stopping = EarlyStopping(patience=4, every=2, validation=0)  # as in the tutorial, it watches the test rows

for seed in range(5):
    model = train(
        task, Recipe(task.form(scaling="standard"), hidden, settings, seed), early_stopping=stopping
    )
    print(
        f"Seed {seed}: {1 - float(grade(task, model).test or 0):.0%} of test rows misclassified.",
        model.notes[0],
    )

write_model(model, folder / "model.keras")
print(f"It has {model.parameters} parameters. For its layers, run: netgolf inspect {folder / 'model.keras'}")
