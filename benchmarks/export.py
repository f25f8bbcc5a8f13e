"""Exported winners on a Cortex-M0, beside emlearn's MLP and tree. Prints a Markdown table.

python benchmarks/export.py [tuning|TABLE ...] [--trials 100] [--cache DIR]

It needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and weka, for its segment table. Each model is
linked with all that it needs of libgcc and libm, and run on every held-out row in the unicorn emulator.
"""

import argparse
import pickle
import struct
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import emlearn
import numpy as np
import pandas as pd
import unicorn
from held_out import (
    LEAVES,
    MLP,
    MLP_INPUTS,
    TUNING,
    UNITS,
    forward_order,
    held_out_error,
    parsed,
    split_table,
    task_of,
)
from netgolf.nas import search
from netgolf.submissions import export_model, read_model, write_model
from netgolf.tasks import Task
from scipy.io import arff
from sklearn import model_selection, neural_network, tree
from unicorn import arm_const as arm

TABLES = *(f"modeldata/{name}" for name in ("mlc_churn", "credit_data", "hpc_data", "concrete")), "segment"
SEGMENT = "/usr/share/doc/weka/examples/segment-challenge.arff"
START, INPUTS, OUTPUTS, STACK, RETURN = 0x1000, 0x80000, 0x90000, 0xA0000, 0xB0000
GCC = (
    "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -flto -ffunction-sections -fdata-sections -nostartfiles "
    f"--specs=nano.specs -Wl,--gc-sections,-N,--no-warn-rwx-segments,-Ttext={START:#x},-e,entry"
).split()
COUNTED_ROWS = 20


class Measured(NamedTuple):
    what: str
    error: float
    flash: int
    ram: int
    """Static data and the deepest stack, without the caller's inputs and outputs."""
    instructions: int


class Peer(NamedTuple):
    kind: str
    size: int
    error: float
    model: Any
    rows: np.ndarray
    """The held-out ones, as it takes them."""


def run_on_chip(
    source: str, rows: np.ndarray, folder: Path
) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """What `entry(inputs, outputs)` returns and its first output for each row, as bits, and what it costs."""
    (folder / "chip.c").write_text(source)
    subprocess.run([*GCC, f"-I{emlearn.includedir}", "chip.c", "-lm", "-o", "chip"], cwd=folder, check=True)
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", "chip", "chip.bin"], cwd=folder, check=True)
    text, data, bss = map(
        int, subprocess.check_output(["arm-none-eabi-size", "chip"], cwd=folder).split()[6:9]
    )
    (entry,) = struct.unpack_from("<I", (folder / "chip").read_bytes(), 24)
    instructions, deepest = 0, STACK

    def count(chip: unicorn.Uc, *_: object) -> None:
        nonlocal instructions, deepest
        instructions, deepest = instructions + 1, min(deepest, chip.reg_read(arm.UC_ARM_REG_SP))

    def results(some: np.ndarray, hook: Callable[..., None] | None = None) -> Iterator[tuple[int, int]]:
        chip = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        chip.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        chip.mem_map(0, 2**20)
        chip.mem_write(START, (folder / "chip.bin").read_bytes())
        if hook:
            chip.hook_add(unicorn.UC_HOOK_CODE, hook)
        for row in some:
            chip.mem_write(INPUTS, row.tobytes())
            for register, value in ("R0", INPUTS), ("R1", OUTPUTS), ("SP", STACK), ("LR", RETURN + 1):
                chip.reg_write(getattr(arm, f"UC_ARM_REG_{register}"), value)
            chip.emu_start(entry, RETURN)
            yield chip.reg_read(arm.UC_ARM_REG_R0), *struct.unpack("<I", chip.mem_read(OUTPUTS, 4))

    counted = len(list(results(rows[:COUNTED_ROWS], count)))
    returned, first = np.array(list(results(rows)), np.uint32).T
    return returned, first, (text + data, data + bss + STACK - deepest, round(instructions / counted))


def ours(file: Path, task: Task, held: pd.DataFrame, bits: Any, folder: Path) -> Measured:
    facts = export_model(file, folder / "model.c", task=task, bits=bits, replace=True).to_json()
    rows = parsed(task, held, facts["inputs"])
    for at, name in enumerate(facts["inputs"]):
        if codes := facts["categories"].get(name):
            rows[:, at] = np.take([*codes.values(), np.nan], np.nan_to_num(rows[:, at], nan=-1).astype(int))
    if bits:
        rows = np.nan_to_num(np.round(rows * facts["input_scales"]), nan=-(2**31))
    source = (folder / "model.c").read_text().replace("model_predict", "entry")
    classes, first, cost = run_on_chip(source, rows.astype(kind := np.int32 if bits else np.float32), folder)
    answers = classes if facts["classes"] else first.view(kind) / facts.get("output_scale", 1)
    what = f"netgolf, {facts['bits']} bits" if bits else "netgolf, floats"
    return Measured(what, held_out_error(task, held, answers), *cost)


def target_scaling(task: Task) -> tuple[float, float]:
    targets = task.targets("train")
    return (0, 1) if task.target.categories else (targets.mean(), targets.std())


def peers(task: Task, held: pd.DataFrame) -> Iterator[Peer]:
    """Those of held_out.py, and MLPs of relu. Filling, encoding and scaling cost them nothing on the chip."""
    encoder, classes = task.encoder(task.form(encoding="onehot")), len(task.target.categories)
    rows = encoder(np.vstack([task.values(part, task.columns) for part in task.rows]))
    mean, spread, (shift, scale) = rows.mean(axis=0), rows.std(axis=0) + 1e-12, target_scaling(task)
    rows, unseen = (rows - mean) / spread, (encoder(parsed(task, held, list(task.columns))) - mean) / spread
    targets = (np.concatenate([task.targets(part) for part in task.rows]) - shift) / scale
    order = forward_order(rows, 1.0 * (targets[:, None] == range(classes)) if classes else targets[:, None])

    def peer(kind: str, size: int, model: Any, fitted: np.ndarray, other: np.ndarray) -> Peer:
        answers = model.fit(fitted, targets).predict(other) * scale + shift
        return Peer(kind, size, held_out_error(task, held, answers), model, other)

    whole = [(512 * one).clip(-32767, 32767).round().astype(np.int16) for one in (rows, unseen)]
    for leaves in LEAVES:
        kind = tree.DecisionTreeClassifier if classes else tree.DecisionTreeRegressor
        yield peer(
            "tree", 2 * leaves - 1, kind(max_leaf_nodes=leaves, min_samples_leaf=3, random_state=0), *whole
        )
    kind = neural_network.MLPClassifier if classes else neural_network.MLPRegressor
    for count in {len(order[:count]) for count in MLP_INPUTS}:
        taken = [one[:, order[:count]] for one in (rows, unseen)]
        for units in UNITS:
            size = (count + 1) * units + (units + 1) * (classes if classes > 2 else 1)
            for activation in "tanh", "relu":
                yield peer(
                    "MLP", size, kind(hidden_layer_sizes=[units], **MLP | {"activation": activation}), *taken
                )


def theirs(peer: Peer, task: Task, held: pd.DataFrame, folder: Path) -> Measured:
    """In whichever form takes the least flash. An inline MLP fails to export in emlearn 0.23."""
    classes, is_tree, found = bool(task.target.categories), peer.kind == "tree", []
    kind, dtype = ("int16_t", np.int16) if is_tree else ("float", np.float32)
    options = {} if is_tree or classes else {"return_type": "regressor"}
    for method in ["inline"] * is_tree + ["loadable"] * (not is_tree or peer.rows.shape[1] < 128):
        with chdir(folder):  # it compiles a copy for this machine into ./tmp
            source = emlearn.convert(peer.model, method=method, **options).save(name="peer")
        call = f"return peer_{'regress1' if options else 'predict'}(inputs, {peer.rows.shape[1]});"
        source += f"\n{'int' if classes else 'float'} entry(const {kind} *inputs) {{ {call} }}\n"
        returned, _, cost = run_on_chip(source, peer.rows.astype(dtype), folder)
        shift, scale = target_scaling(task)
        error = held_out_error(task, held, returned if classes else returned.view(np.float32) * scale + shift)
        found.append(Measured(f"emlearn, {peer.kind} of {peer.size}", error, *cost))
    return min(found, key=lambda one: one.flash)


def table(name: str) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    if name != "segment":
        return split_table(name, 0)
    rows = pd.DataFrame(arff.loadarff(SEGMENT)[0])
    rows["class"] = rows["class"].str.decode("ascii")
    given, held = model_selection.train_test_split(rows, test_size=0.25, random_state=0)
    return given, held, "class"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the winners and the peers")
    options = parser.parse_args()
    np.seterr(all="ignore")  # importing emlearn makes even an underflow raise
    print("| table | model | held out | flash | RAM | instructions |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    ratios: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as temporary, warnings.catch_warnings(action="ignore"):
        folder = Path(temporary)
        for name in [name for one in options.tables for name in (TUNING if one == "tuning" else [one])]:
            given, held, target = table(name)
            task, short = task_of(given, target), name.rpartition("/")[2]
            winner, kept = (
                (options.cache or folder) / f"{short}{end}" for end in (f"-{options.trials}.onnx", ".pickle")
            )
            if not winner.exists():
                write_model(search(task, seed=0, jobs=1, trials=options.trials).network, winner)
            if not kept.exists():
                kept.write_bytes(pickle.dumps(list(peers(task, held))))
            floats, whole = (ours(winner, task, held, bits, folder) for bits in (None, 8))
            rivals, level = {}, []
            for kind in "MLP", "tree":
                others = [one for one in pickle.loads(kept.read_bytes()) if one.kind == kind]
                good = [one for one in others if one.error <= floats.error]
                peer = min(good, key=lambda x: x.size) if good else min(others, key=lambda x: x.error)
                one = theirs(peer, task, held, folder)
                rivals[kind] = one if good else one._replace(what=f"{one.what}, the best, but worse")
                level += [one.flash] * bool(good)
            least = min(level or [one.flash for one in rivals.values()])
            for form, one in ("floats", floats), ("integers", whole):
                ratios.setdefault(f"{form} over the MLP", []).append(one.flash / rivals["MLP"].flash)
                ratios.setdefault(f"{form} over the smaller that does as well", []).append(one.flash / least)
            label = f"{short}, {read_model(winner).parameters} parameters"
            for one in floats, whole, *rivals.values():
                score = task.metric.show(task.metric.to_score(one.error))
                print(f"| {label} | {one.what} | {score} |", *(f"{x:,} |" for x in one[2:]), flush=True)
                label = ""
    for about, each in ratios.items():
        listed = ", ".join(f"{ratio:.2f}" for ratio in each)
        print(f"\nFlash of {about}: {listed}; geometric mean {geometric_mean(each):.2f}.")


if __name__ == "__main__":
    main()
