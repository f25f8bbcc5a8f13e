"""Song-year at full size, on a synthetic stand-in: parsing, grading a large model, and searching.

python benchmarks/songs.py [parse] [search] [--rows N] [--folder DIR] [--seconds S ...] [--jobs N]

The stand-in has the real table's shape, and roughly its columns' means, spreads and ranges, which it reads
from ../shared/data. Its years are made up, so no score on it says anything about songs. Needs Linux or macOS.
"""

import argparse
import csv
import json
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

STATISTICS = Path(__file__).resolve().parents[2] / "shared/data/song_year_column_stats.csv"
ROWS, TEST_SHARE = 515_345, 51_630 / 515_345
MEAN_RMSE, LINEAR_RMSE, NOISE_RMSE = 10.85, 9.5, 8.75
"""The first two are the real table's. The last is the best possible, just under published networks."""
ROWS_AT_ONCE = 20_000
OPEN = """
import sys, time
from netgolf.tasks import load_task
started = time.perf_counter()
load_task(sys.argv[1]).baseline()
print(time.perf_counter() - started)
"""
LARGE_MODEL = """
import itertools, numpy as np
from netgolf.engine import Activate, Dense
from netgolf.submissions import Model, write_model
layers, random = [], np.random.default_rng(0)
for shape in itertools.pairwise([90, 256, 256, 256, 173, 1]):
    layers += [Dense(np.float32(random.normal(0, 0.05, shape)), np.zeros(shape[1], "f4")), Activate("relu")]
write_model(Model.stack([*layers[:-1], Activate("linear")]), "large.h5", replace=True)
"""


def write_songs(folder: Path, rows: int = ROWS, seed: int = 0) -> Path:
    """Write the stand-in as songs.txt, and a task for it as songs.toml, whose path is returned."""
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    with STATISTICS.open(newline="") as file:
        statistics = list(csv.DictReader(file))
    names = [row["column"] for row in statistics]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "songs.txt").open("wb") as text:
        for block in _blocks(statistics, rows, seed):
            write_csv(pa.table(list(block.T), names), text, WriteOptions(include_header=False))
    first_test = rows - max(1, round(rows * TEST_SHARE))
    task = folder / "songs.toml"
    task.write_text(
        'extends = "song-year"\ntitle = "A synthetic stand-in for song-year"\n'
        'description = "Made-up rows, for measuring time and memory."\ncredit = ""\n'
        f'data = {{ file = "songs.txt", rows = {rows} }}\nsplit.test = ["{first_test}-{rows - 1}"]\n'
    )
    return task


def _blocks(statistics: list[dict[str, str]], rows: int, seed: int) -> Iterator[np.ndarray]:
    """The year is a linear signal, plus that of a small ReLU network, plus noise that leans to the past."""
    mean, std, low, high = (
        np.array([float(row[key]) for row in statistics]) for key in ("mean", "std", "min", "max")
    )
    random, width = np.random.default_rng(seed), len(statistics) - 1
    mixing = np.eye(width) + random.normal(0, 0.07, (width, width))
    mixing /= np.linalg.norm(mixing, axis=0)
    relevance = 1 / (1 + np.arange(width) / 6)  # as in the real table, the first columns tell most
    slopes = random.normal(size=width) * relevance
    kernel = random.normal(size=(width, 12)) * relevance[:, None]
    kernel, bias, signs = (
        kernel / np.linalg.norm(kernel, axis=0),
        random.normal(0, 0.5, 12),
        random.choice([-1, 1], 12),
    )

    def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
        """Standardised columns with heavy tails, and the network's output for them."""
        scores = random.normal(size=(count, width)) @ mixing * np.sqrt(8 / random.chisquare(10, (count, 1)))
        scores = scores.clip(((low - mean) / std)[1:], ((high - mean) / std)[1:])
        return scores, np.maximum(scores @ kernel + bias, 0) @ signs

    sample, bends = draw(50_000)
    straight = np.linalg.lstsq(np.column_stack([sample, np.ones(len(sample))]), bends)[0]
    slopes *= np.sqrt(MEAN_RMSE**2 - LINEAR_RMSE**2) / np.std(sample @ slopes)
    strength = np.sqrt(LINEAR_RMSE**2 - NOISE_RMSE**2) / np.std(bends - sample @ straight[:-1])
    for start in range(0, rows, ROWS_AT_ONCE):
        scores, bends = draw(count := min(ROWS_AT_ONCE, rows - start))
        signal = scores @ slopes + strength * (bends - scores @ straight[:-1] - straight[-1])
        years = mean[0] + signal + NOISE_RMSE * (2 - random.gamma(2, size=count)) / np.sqrt(2)
        yield np.column_stack([years.round(), (mean[1:] + std[1:] * scores).round(5)])


def parse(task: Path, scratch: Path, options: argparse.Namespace) -> None:
    from grading import ENVIRONMENT, NETGOLF, run

    text, archive = task.with_suffix(".txt"), task.with_suffix(".zip")
    if not archive.exists():
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            packed.write(text, text.name)
    (zipped := scratch / "zipped.toml").write_text(f"extends = '{task}'\ndata.file = '{archive}'\n")
    for name, source in ("text", task), ("zip", zipped):
        for step in "parse", "open the cache of":
            _, memory, seconds = run([sys.executable, "-c", OPEN, str(source)], scratch)
            print(f"  synthetic: {f'{step} the {name}':42} {float(seconds):6.2f} s {memory:5.0f} MiB")
    run([sys.executable, "-c", LARGE_MODEL], scratch)
    ENVIRONMENT["NETGOLF_HOME"] = str(scratch / "another home")
    for step in "parse and grade", "grade":
        seconds, memory, output = run([*NETGOLF, "grade", str(task), "large.h5", "--json"], scratch, (0, 1))
        grade = json.loads(output)
        step += f" {grade['parameters']:,} parameters"
        print(f"  synthetic: {step:42} {seconds:6.2f} s {memory:5.0f} MiB")
    for name in "mean", "linear":
        errors = grade["errors"][name]
        within = ", ".join(f"{share:.1%} within {years}" for years, share in errors["within"].items())
        print(f"  synthetic: {name:6} RMSE {errors['rmse']:.2f}, MAE {errors['mae']:.2f}, {within}")


def search(task: Path, scratch: Path, options: argparse.Namespace) -> None:
    """The whole command, once the table is parsed and the trainer compiled."""
    from grading import NETGOLF, run

    run([*NETGOLF, "train", str(task), "--hidden", "none", "--epochs", "1", "--out", "a.h5"], scratch, (0, 1))
    for budget in options.seconds:
        command = [*NETGOLF, "search", str(task), "--time", str(budget), "--out", "a.h5", "--force", "--json"]
        seconds, memory, output = run(
            command + ["--jobs", options.jobs] * bool(options.jobs), scratch, (0, 1)
        )
        found = json.loads(output)
        print(
            f"  synthetic: {f'search for {budget:g} s':42} {seconds:6.2f} s {memory:5.0f} MiB: "
            f"{found['verdict']}, {found['parameters']:,} parameters, test RMSE {found['test']:.3f}, "
            f"unseen {found['unseen_estimate'] or np.nan:.3f}, {found['trials']:,} trials"
        )


def main(scratch: Path) -> None:
    from grading import ENVIRONMENT, run

    parts = {"parse": parse, "search": search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--folder", type=Path, default=scratch, help="keep the stand-in here, or reuse it")
    parser.add_argument("--seconds", type=float, nargs="+", default=[10, 60], help="for each search")
    parser.add_argument("--jobs")
    options = parser.parse_args()
    folder = options.folder.absolute()
    task = folder / "songs.toml"
    if not task.exists():  # in a process of its own, since a child's peak memory starts at its parent's
        write = f"import pathlib, songs; songs.write_songs(pathlib.Path({str(folder)!r}), {options.rows})"
        run([sys.executable, "-c", write], Path(__file__).parent)
    size = task.with_suffix(".txt").stat().st_size
    print(f"A synthetic stand-in of {size / 2**20:.0f} MiB, on {os.cpu_count()} cores:")
    for part in options.parts:
        ENVIRONMENT["NETGOLF_HOME"] = str(scratch / "home")
        parts[part](task, scratch, options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
