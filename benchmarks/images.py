"""`netgolf grade` on 10,000 images, beside scripts that only load and score the network. Then a class of 100.

python benchmarks/images.py FASHION_MNIST_FOLDER [--folder DIR] [--rounds 3] [--only REGEX]

The networks are trained for a moment, since the grader takes longer to find an untrained one's scaling. With
--folder they stay for a later run. Needs PyTorch and Keras, and Linux or macOS, as grading.py does.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from grading import ENVIRONMENT, NETGOLF, run

NETWORKS = """
import torch
from torch import nn

def unit(inputs, outputs, stride=1, padding=1):
    return [nn.Conv2d(inputs, outputs, 3, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = 1 + (inputs != outputs)
        self.branch = nn.Sequential(*unit(inputs, outputs, stride), *unit(outputs, outputs)[:2])
        self.skip = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return torch.relu(self.branch(x) + self.skip(x))

def pooled(*layers):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())

def resnet(widths, stride=1):
    blocks = map(Block, widths, widths[1:])
    return nn.Sequential(pooled(*unit(1, widths[0], stride), *blocks), nn.Linear(widths[-1], 10))

def small():
    layers = *unit(1, 8, 1, 0), *unit(8, 12, 1, 0), nn.MaxPool2d(2), nn.Conv2d(12, 8, 1), *unit(8, 16, 1, 0)
    return pooled(*layers, *unit(16, 16, 1, 0), *unit(16, 16, 1, 0), nn.Conv2d(16, 10, 1))

MAKERS = {
    "small": small,
    "resnet": lambda: resnet([16] * 4 + [32] * 4 + [64] * 2),
    "large": lambda: resnet([96, 96, 192, 368, 368], 4),
}
"""
MAKE = """
import os, numpy as np, torch, keras
from keras import layers
from netgolf.tasks import load_task
from networks import MAKERS

task = load_task("fashion.toml")
np.savez("test.npz", x=task.images("test"), y=task.targets("test"))
x, y = task.images("train", slice(12_800)) / np.float32(255), task.targets("train")[:12_800].astype(int)

def export(model, path):
    example = (torch.zeros(1, 1, 28, 28),)
    torch.onnx.export(model.eval(), example, path, dynamo=False)

for name, steps in {"large": 10, "resnet": 60, "small": 300}.items():
    torch.manual_seed(0)
    model = MAKERS[name]()
    optimiser = torch.optim.Adam(model.parameters(), 0.01 if name == "small" else 0.002)
    for rows in np.arange(32 * steps).reshape(steps, 32):
        optimiser.zero_grad()
        outputs = model(torch.tensor(x[rows]).permute(0, 3, 1, 2))
        torch.nn.functional.cross_entropy(outputs, torch.tensor(y[rows])).backward()
        optimiser.step()
    torch.save(model.state_dict(), f"{name}.pt")
    export(model, f"{name}.onnx")

os.makedirs("class", exist_ok=True)
for student in range(100):
    for weights in model.parameters():
        weights.data += 0.002 * torch.randn_like(weights)
    export(model, f"class/student{student}.onnx")

def unit(filters):
    return layers.Conv2D(filters, 3, use_bias=False), layers.BatchNormalization(momentum=0.9), layers.ReLU()

start = keras.Input((28, 28, 1)), *unit(8), *unit(12), layers.MaxPool2D(), layers.Conv2D(8, 1)
end = layers.Conv2D(10, 1), layers.GlobalAveragePooling2D(), layers.Softmax()
model = keras.Sequential([*start, *unit(16), *unit(16), *unit(16), *end])
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
model.fit(x, y, verbose=0)
model.save("small.keras")
"""
PYTORCH = """
import sys, numpy as np, torch
from networks import MAKERS
model, test = MAKERS[sys.argv[1]]().eval(), np.load("test.npz")
model.load_state_dict(torch.load(sys.argv[1] + ".pt"))
with torch.inference_mode():
    batches = torch.tensor(test["x"]).permute(0, 3, 1, 2).split(128)
    print((torch.cat([model(x / 255).argmax(1) for x in batches]).numpy() == test["y"]).mean())
"""
KERAS = """
import sys, numpy as np, keras
model, test = keras.models.load_model(sys.argv[1] + ".keras", compile=False), np.load("test.npz")
print((model.predict(test["x"] / np.float32(255), 128, verbose=0).argmax(1) == test["y"]).mean())
"""
FILES = {"small.onnx": PYTORCH, "resnet.onnx": PYTORCH, "large.onnx": PYTORCH, "small.keras": KERAS}


def prepare(images: Path, folder: Path) -> None:
    """The task is Fashion-MNIST's, with room for the large network."""
    definition = (files("netgolf.tasks") / "builtin/fashion-mnist.toml").read_text()
    (folder / "fashion.toml").write_text(definition.replace("parameters = 100_000", "parameters = 9_000_000"))
    (folder / "networks.py").write_text(NETWORKS)
    run([*NETGOLF, "task", "add-data", "fashion.toml", str(images.absolute())], folder)
    run([sys.executable, "-c", MAKE], folder)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, metavar="FASHION_MNIST_FOLDER")
    parser.add_argument("--folder", type=Path, default=scratch, metavar="DIR")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="of files, or rank")
    parser.add_argument(
        "--tensorflow", metavar="PYTHON", help="one with TensorFlow, to run Keras on that too"
    )
    options = parser.parse_args()
    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    ENVIRONMENT.update(NETGOLF_HOME=os.fspath(folder / "home"), KERAS_BACKEND="jax")
    if not (folder / "small.keras").exists():
        prepare(options.images, folder)

    def best(command: list[str]) -> tuple[float, float, str]:
        return min(run(command, folder, (0, 1)) for _ in range(options.rounds))

    print("| file | parameters | netgolf | its framework | times as fast | accuracies |")
    print("| --- |" + " ---: |" * 5)
    for name in filter(options.only.search, FILES):
        seconds, memory, output = best([*NETGOLF, "grade", "fashion.toml", name, "--json"])
        grade, script = json.loads(output), ["-c", FILES[name], Path(name).stem]
        peers = {"Keras on JAX" if FILES[name] is KERAS else "PyTorch": [sys.executable]}
        if FILES[name] is KERAS and options.tensorflow:
            peers["Keras on TensorFlow"] = ["env", "KERAS_BACKEND=tensorflow", options.tensorflow]
        for peer, python in peers.items():
            theirs, their_memory, accuracy = best([*python, *script])
            print(
                f"| {name} | {grade['parameters']:,} | {seconds:.2f} s, {memory:.0f} MiB "
                f"| {peer}: {theirs:.2f} s, {their_memory:.0f} MiB | {theirs / seconds:.1f} "
                f"| {grade['test']}, {accuracy.strip()} |",
                flush=True,
            )
    if options.only.search("rank"):
        shutil.rmtree(folder / "home/grades", ignore_errors=True)  # kept from an earlier run
        out = os.fspath(scratch / "results")
        seconds, memory, _ = run([*NETGOLF, "rank", "fashion.toml", "class", "--out", out], folder)
        print(f"\nRanking 100 small networks: {seconds:.1f} s, {memory:.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
