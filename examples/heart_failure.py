"""A Keras tutorial on survival after heart failure: add capacity until validation stops improving."""

import tempfile
from pathlib import Path

import numpy as np
from netgolf.engine import Hidden, Settings
from netgolf.nas import EarlyStopping, Recipe, train
from netgolf.reports import task_page
from netgolf.tasks import load_task

folder = Path(tempfile.mkdtemp(prefix="heart-failure-"))
(folder / "unshuffled.toml").write_text('extends = "heart-failure-with-time"\nsplit.test = ["209-298"]\n')
(folder / "table.html").write_text(task_page(load_task("heart-failure-with-time")), encoding="utf-8")

# The tutorial's 92.22% is what always answering "survives" scores on the table's last 90 rows.
for task in map(load_task, (folder / "unshuffled.toml", "heart-failure-with-time", "heart-failure")):
    print(
        f'{task.name}: always "survives" scores {np.mean(task.targets("test") == 0):.2%}. Medians of 5 seeds:'
    )
    form, best_loss = task.form(encoding="onehot", scaling="standard"), np.inf
    for hidden in "2", "4", "8", "16", "32", "64":
        results = []
        for seed in range(5):
            recipe = Recipe(
                form, Hidden.parse(hidden), Settings(1000, 32, learning_rate=0.001), seed, softmax=True
            )
            # As in the tutorial, the rows that are watched are those that are scored.
            model = train(task, recipe, early_stopping=EarlyStopping(patience=10, validation=0))
            history = model.history
            assert history
            results.append([curves["test"][history.kept - 1] for curves in (history.scores, history.losses)])
        accuracy, loss = np.median(results, axis=0)
        if loss >= best_loss:
            break
        best_loss = loss
        print(f"  hidden {hidden}, {model.parameters} parameters: accuracy {accuracy:.2%}, loss {loss:.3f}")
print(f"The table's summary is in {folder}")
