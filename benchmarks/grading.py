"""Whole `netgolf grade` and `netgolf rank` commands, beside a process of Keras on TensorFlow.

python benchmarks/grading.py [--tensorflow PYTHON]
python benchmarks/grading.py --live    # grade(task, live model), beside its framework's own export

Keras only loads each file and predicts the task's rows once. netgolf also tries input forms and checks rules.
Needs Linux or macOS. This script imports nothing large, since a child's peak memory starts at its parent's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

TASK = "heart-disease"
NETGOLF = [sys.executable, "-m", "netgolf.cli"]
ENVIRONMENT = os.environ | {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""}
START = """
import sys
import keras, numpy as np
parts = [np.loadtxt(f"rows/{part}.csv", "f4", delimiter=",", skiprows=1) for part in ("train", "test")]
table = np.vstack(parts)
rows, targets = table[:, :-1], table[:, -1]
"""
WRITE = """
keras.utils.set_random_seed(0)
for number in range(int(sys.argv[1])):
    if number % 30 == 0:
        hidden = [keras.layers.Dense(units, "relu") for units in (12 + number // 30, 8)]
        model = keras.Sequential([keras.Input(rows.shape[1:]), *hidden, keras.layers.Dense(1, "sigmoid")])
        model.compile("adam", "binary_crossentropy")
    model.train_on_batch(rows, targets)
    model.save(f"models/{number}.{'keras' if number % 2 else 'h5'}")
"""
PREDICT = """
for file in sys.argv[2:]:
    model = keras.models.load_model(file, compile=False)
    outputs = model.predict(rows, len(rows), verbose=0) if sys.argv[1] == "predict" else np.array(model(rows))
    print(np.mean((outputs[:, 0] > 0.5) == targets))
"""
LIVE = """
import json, sys, time, warnings
import numpy as np
from netgolf.tasks import load_task
warnings.simplefilter("ignore")
task = load_task(sys.argv[1])
(rows,), targets = task.inputs(task.form(scaling="standard"), "train"), task.targets("train").astype(int)
{make}
seconds = []
for _ in range(2):
    started = time.perf_counter()
    if sys.argv[2] == "grade":
        from netgolf.submissions import grade
        assert (result := grade(task, model)).verdict != "invalid", result.reason
    else:
        {export}
    seconds.append(time.perf_counter() - started)
print(json.dumps(seconds))
"""
TORCH = "import torch; from torch.nn import *\nmodel = Sequential(Linear(13, 12), ReLU(), Linear(12, 1))"
LIVE_MODELS = {
    "PyTorch, default exporter": (
        TORCH,
        "torch.onnx.export(model, (torch.zeros(2, 13),), 'm.onnx', verbose=False)",
    ),
    "PyTorch, dynamo=False": (
        TORCH,
        "torch.onnx.export(model, (torch.zeros(2, 13),), 'm.onnx', dynamo=False)",
    ),
    "Keras": (
        "import keras; from keras.layers import Dense\n"
        "model = keras.Sequential([keras.Input((13,)), Dense(12, 'relu'), Dense(1, 'sigmoid')])\n"
        "model.compile('adam', 'binary_crossentropy'); model.fit(rows, targets, verbose=0)",
        "model.save('m.keras')",
    ),
    "scikit-learn": (
        "from sklearn.neural_network import MLPClassifier\nmodel = MLPClassifier((12,)).fit(rows, targets)",
        "import skl2onnx; skl2onnx.to_onnx(model, rows[:1].astype('f4')).SerializeToString()",
    ),
    "arrays": ("model = [(np.ones((13, 1)), np.zeros(1), 'sigmoid')]", "np.savez('m.npz', *model[0][:2])"),
}
"""How each is made, and how its framework exports it."""


def run(command: list[str], folder: Path, statuses: tuple[int, ...] = (0,)) -> tuple[float, float, str]:
    """Seconds, the peak MiB of the largest process (netgolf's reading process included), and the output."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{command[0]} failed:\n{errors.read()[-2000:]}")
        return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read()


def compare(arguments: list[str], files: list[str], python: str, folder: Path, rounds: int) -> None:
    commands = {
        f"netgolf {arguments[0]}": [*NETGOLF, *arguments, "--json"],
        "Keras, model.predict(rows)": [python, "-c", START + PREDICT, "predict", *files],
        "Keras, model(rows)": [python, "-c", START + PREDICT, "call", *files],
    }
    results = [
        [run(command, folder, (0, 1) if "netgolf" in name else (0,)) for name, command in commands.items()]
        for _ in range(rounds)
    ]
    answer = json.loads(results[0][0][2])
    if [entry["verdict"] != "invalid" for entry in answer.get("entries", [answer])] != [True] * len(files):
        sys.exit(f"netgolf didn't grade every file: {answer}")
    ours = median(one[0][0] for one in results)
    print(f"{files[0] if len(files) == 1 else f'{len(files)} files'}, median of {rounds}:")
    for name, runs in zip(commands, zip(*results, strict=True), strict=True):
        seconds, memory = median(one[0] for one in runs), max(one[1] for one in runs)
        print(f"  {name:28} {seconds:6.2f} s {seconds / ours:5.1f}x netgolf's time {memory:5.0f} MiB")


def compare_live(folder: Path, rounds: int) -> None:
    """A first call pays for its imports, so each has a process of its own. Keras runs on KERAS_BACKEND."""
    ENVIRONMENT["KERAS_BACKEND"] = os.environ.get("KERAS_BACKEND", "jax")
    print(f"Seconds, median of {rounds}: first call (later call)")
    for name, (make, export) in LIVE_MODELS.items():
        command, times = [sys.executable, "-c", LIVE.format(make=make, export=export), TASK], []
        for job in "export", "grade":
            runs = [json.loads(run([*command, job], folder)[2].splitlines()[-1]) for _ in range(rounds)]
            times.append([median(call) for call in zip(*runs, strict=True)])
        times.append([ours - theirs for theirs, ours in zip(*times, strict=True)])
        cells = zip(("export", "grade", "more"), times, strict=True)
        print(f"  {name:26}", *(f"{job} {first:5.2f} ({later:5.2f}) " for job, (first, later) in cells))


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tensorflow", default=sys.executable, metavar="PYTHON", help="one with TensorFlow")
    parser.add_argument("--files", type=int, default=300, help="in the folder to rank; at least 2")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--live", action="store_true", help="time live models, and not commands")
    options = parser.parse_args()
    if options.live:
        return compare_live(folder, options.rounds)
    python = str(Path(options.tensorflow).absolute()) if os.sep in options.tensorflow else options.tensorflow
    (folder / "models").mkdir()
    run([*NETGOLF, "task", "export", TASK, "rows"], folder)
    run([python, "-c", START + WRITE, str(options.files)], folder)
    for file in ("models/0.h5", "models/1.keras"):
        compare(["grade", TASK, file], [file], python, folder, options.rounds)
    files = [f"models/{path.name}" for path in sorted((folder / "models").iterdir())]
    compare(["rank", TASK, "models"], files, python, folder, options.rounds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
