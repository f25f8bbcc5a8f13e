"""A TensorFlow tutorial on heart disease: one sigmoid unit, trained by SGD with momentum and time decay."""

import tempfile
from pathlib import Path

from netgolf.engine import Settings
from netgolf.nas import Recipe, train
from netgolf.submissions import read_model, write_model
from netgolf.tasks import load_task

task, folder = load_task("heart-disease"), Path(tempfile.mkdtemp(prefix="heart-disease-"))
settings = Settings(100, 32, "sgd", learning_rate=0.01, momentum=0.9, rate_decay=0.001)

for seed in range(5):
    model = train(task, Recipe(task.form(scaling="standard"), (), settings, seed), history=True)
    assert model.history
    training, test = (curve[-1] for curve in model.history.scores.values())
    print(f"Seed {seed}: {training:.2%} on the training rows, {test:.2%} on the test rows")

assert model.history
model.history.write_plot(folder / "curves.png")
write_model(model, folder / "model.h5")
patients = task.values("test", task.columns)[:3]  # unscaled: the scaler is folded into the file
print("Chances of no disease:", read_model(folder / "model.h5").predict(patients).ravel().round(3))
print(f"The model and its curves are in {folder}")
