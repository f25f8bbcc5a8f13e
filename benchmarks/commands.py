"""Seconds and peak memory of each command and estimator, on tables of several shapes.

python benchmarks/commands.py [1000000x20 10000x1000 ...] [--only REGEX] [--folder DIR]

A fifth of a table's columns hold words, and 2% of its cells are missing. With --folder the files stay, so a
later run can time `--only` some of the work. Needs Linux or macOS, as grading.py does.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from grading import ENVIRONMENT, NETGOLF, run

SHAPES = ["10000x20", "100000x20", "1000x100", "1000x1000"]
CLASS_SIZE = 10
# Tables are made in another process, since a child's peak memory starts at its parent's.
TABLE = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv
rows, width = map(int, sys.argv[1].split("x"))
random, words = np.random.default_rng(0), np.array(["low", "middle", "high", "very high"])
cells = random.normal(size=(width, rows))
score = cells[0] + cells[1] * cells[2] + np.abs(cells[3]) + random.normal(0, 0.5, rows)
columns = {
    f"c{n}": pa.array(one.round(4) if n % 5 else words[np.digitize(one, [-1, 0, 1])], mask=gaps)
    for n, (one, gaps) in enumerate(zip(cells, random.random(cells.shape) < 0.02))
}
pyarrow.csv.write_csv(pa.table(columns | {"y": np.where(score > 0.8, "yes", "no")}), "table.csv")
"""
ESTIMATOR = """
import sys, time, pandas as pd, netgolf.nas
X = pd.read_csv("table.csv")
y = X.pop("y") if sys.argv[1] == "Classifier" else X.pop("c3").fillna(0) + (X.pop("y") == "yes")
model, started = getattr(netgolf.nas, f"MinimalNet{sys.argv[1]}")(random_state=0), time.perf_counter()
model.fit(X, y)
fitted = time.perf_counter()
model.predict(X)
print(f"{fitted - started:.1f} + {time.perf_counter() - fitted:.2f} s")
"""
COMMANDS = {
    "task new": "task new table.csv --target y --out task.toml --force",
    "task add-data": "task add-data task.toml table.csv",
    "task show, first": "task show task.toml",
    "task show": "task show task.toml",
    "task show --html": "task show task.toml --html task.html --force",
    "task export": "task export task.toml rows --force",
    "train, 20 epochs": "train task.toml --hidden 8 --epochs 20 --out trained.h5 --force",
    "search, 20 trials": "search task.toml --trials 20 --out searched.h5 --force",
    "replay": "replay task.toml trained.h5",
    "inspect": "inspect trained.h5",
    "predict": "predict trained.h5 table.csv",
    "export, C": "export trained.h5 --out model.c --force",
    "export --int8": "export trained.h5 --out small.c --int8 --task task.toml --force",
    "grade": "grade task.toml trained.h5",
    f"rank, {CLASS_SIZE} files": "rank task.toml class --out results --force",
    "gradescope": "gradescope task.toml --force",
    "--help": "--help",
}
WORK = {name: [*NETGOLF, *line.split()] for name, line in COMMANDS.items()} | {
    f"{kind} fit + predict": [sys.executable, "-c", ESTIMATOR, kind] for kind in ("Classifier", "Regressor")
}


def measure(name: str, folder: Path) -> str:
    if not (folder / "table.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        run([sys.executable, "-c", TABLE, folder.name], folder)
    if name.startswith("rank"):
        (folder / "class").mkdir(exist_ok=True)
        for student in range(CLASS_SIZE):
            shutil.copy(folder / "trained.h5", folder / f"class/student{student}.h5")
    may_miss_threshold = name in ("grade", "search, 20 trials")
    seconds, memory, output = run(WORK[name], folder, (0, 1) if may_miss_threshold else (0,))
    return f"{f'{seconds:.2f} s' if name in COMMANDS else output.strip()}, {memory:.0f} MiB"


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="ROWSxCOLUMNS")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--folder", type=Path, default=scratch, metavar="DIR")
    options = parser.parse_args()
    ENVIRONMENT["NETGOLF_HOME"] = os.fspath(options.folder.absolute() / "home")
    run([sys.executable, "-c", "from netgolf.engine.trainer import prepare; prepare()"], scratch)
    print(f"| work | {' | '.join(options.shapes)} |\n| --- |{' ---: |' * len(options.shapes)}")
    for name in filter(re.compile(options.only).search, WORK):
        cells = [measure(name, options.folder / shape) for shape in options.shapes]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
