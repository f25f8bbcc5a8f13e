"""The whole `netgolf rank` command, from a Canvas download to a site, marks and a filled gradebook.

python benchmarks/ranking.py [--students N] [--keep DIR]

Every student has a different network, as .h5, .keras or .onnx, and a notebook. One in ten zips the model,
one in twenty is late, and one in fifty copies a neighbour. Needs Linux, where the memory of the command and
of its reading processes is added up.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from netgolf.engine import Dense, Hidden
from netgolf.nas import Recipe, train
from netgolf.submissions import Model, write_model
from netgolf.submissions.formats import USUAL_SUFFIXES
from netgolf.tasks import load_task

TASK = "heart-disease"
SHAPES = (
    "none",
    "2:tanh",
    "4:relu",
    "8:relu",
    "16:relu",
    "12:relu,8:relu",
    "8:tanh,8:tanh",
    "32:relu,16:relu",
)


def varied(model: Model, chance: np.random.Generator) -> Model:
    """As a Keras user's file would be, it has no card, so the grader must work out its input form."""
    nodes, spread = list(model.nodes), chance.uniform(0.02, 0.15)
    for number, node in enumerate(nodes):
        if isinstance(node.layer, Dense):
            factors = chance.normal(1, spread, node.layer.kernel.shape).astype(np.float32)
            nodes[number] = replace(node, layer=replace(node.layer, kernel=node.layer.kernel * factors))
    return replace(model, nodes=tuple(nodes), card=None)


def write_class(folder: Path, students: int) -> None:
    task, chance = load_task(TASK), np.random.default_rng(0)
    trained = [train(task, Recipe(task.form(scaling="standard"), Hidden.parse(shape))) for shape in SHAPES]
    rows = [f"Student,ID,SIS User ID,SIS Login ID,Section,{TASK} (7)", "Points Possible,,,,,20.00"]
    model = trained[0]
    with zipfile.ZipFile(folder / "submissions.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for number in range(students):
            model = model if number % 50 == 49 else varied(trained[number % len(trained)], chance)
            write_model(model, path := folder / f"model{USUAL_SUFFIXES[number % 3]}", replace=True)
            name, data = path.name, path.read_bytes()
            if number % 10 == 0:
                with zipfile.ZipFile(own := io.BytesIO(), "w") as archive:
                    archive.writestr(f"work/{name}", data)
                name, data = "work.zip", own.getvalue()
            start = f"student{number}{'_LATE' if number % 20 == 0 else ''}_{1000 + number}"
            download.writestr(f"{start}_{50_000 + 2 * number}_{name}", data)
            download.writestr(f"{start}_{50_001 + 2 * number}_work.ipynb", '{"cells": []}')
            rows.append(f'"Student, {number}",{1000 + number},s{number},s{number},A,')
    (folder / "export.csv").write_text("\n".join(rows))


def mebibytes(process: int) -> float:
    """Resident, of a process and its descendants."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return own + sum(mebibytes(int(child)) for path in lists for child in path.read_text().split())
    return 0


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the class here, or use the one here")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    folder = options.keep or scratch
    if not (folder / "export.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_class(folder, options.students)
    for number in range(options.rounds):
        out = scratch / f"results-{number}"
        arguments = ["rank", TASK, "submissions.zip", "--gradebook", "export.csv", "--out", str(out)]
        started, peak = time.perf_counter(), 0.0
        with subprocess.Popen(
            [sys.executable, "-m", "netgolf.cli", *arguments],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            while process.poll() is None:
                peak = max(peak, mebibytes(process.pid))
                time.sleep(0.02)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"netgolf {' '.join(arguments)} failed")
        entries = json.loads((out / "standings.json").read_text())["entries"]
        verdicts = dict(Counter(entry["verdict"] for entry in entries))
        print(f"{len(entries):,} students: {seconds:.1f} s, {peak:.0f} MiB in all processes; {verdicts}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
