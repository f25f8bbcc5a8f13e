import gc
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from netgolf.cli.app import app
from netgolf.tasks import Choices, load_task, new_image_task
from typer.testing import CliRunner

os.environ.setdefault("KERAS_BACKEND", "jax")
# The tests' networks are tiny: optimising them, and threads that spin between them, take longer than they do.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
gc.set_threshold(100_000)  # with every framework loaded, each full collection takes a large part of a second
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a data cache and a working folder of its own."""
    monkeypatch.setenv("NETGOLF_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files that may not be part of the project.

    .ci/run looks for it too, and says when it is there, so that a wrong path here can't skip tests unseen.
    """
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("NETGOLF_TEST_SHARED") else pytest.skip)("needs the folder ../shared")
    return SHARED


@pytest.fixture(scope="session")
def pima_file(shared):
    return Path(subprocess.check_output(["bash", shared / "data/get-pima"], text=True).strip())


@pytest.fixture
def builtin(request):
    """Load a built-in task, giving it its data if the package doesn't ship that."""

    def load(name):
        task = load_task(name)
        if name == "pima":
            task.add_data(request.getfixturevalue("pima_file"))
        elif name.startswith("heart-failure"):
            task.add_data(
                request.getfixturevalue("shared") / "data/heart_failure_clinical_records_dataset.csv"
            )
        return task

    return load


@pytest.fixture
def make_task(tmp_path):
    """A task on arrays, with columns x0, x1 ... and y. The last `test` rows are its test rows."""

    def make(inputs, targets, *, test, threshold, classes=2, extra="", name="made"):
        names = [f"x{index}" for index in range(inputs.shape[1])]
        table = np.column_stack([inputs, targets])
        np.savetxt(tmp_path / f"{name}.csv", table, "%.17g", ",", header=",".join([*names, "y"]), comments="")
        lines = [
            f'target = "y"\nmetric = "{"accuracy" if classes else "rmse"}"\nthreshold = {threshold}',
            f'data.file = "{name}.csv"\nsplit.test = ["{len(table) - test}-{len(table) - 1}"]',
            *(f"columns.{column} = {{}}" for column in names),
            f"columns.y.categories = {list(range(classes))}\n{extra}",
        ]
        (tmp_path / f"{name}.toml").write_text("\n".join(lines))
        return load_task(tmp_path / f"{name}.toml")

    return make


@pytest.fixture
def netgolf():
    """Run a command line in this process. With --json, the result's `json` is what it printed."""

    def run(line, *more, status=0):
        result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        result.json = json.loads(result.stdout) if "--json" in line else None
        return result

    return run


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def wait_for():
    """Wait until something holds, for as long as a very slow machine could need."""

    def wait(holds):
        for _ in range(12_000):
            with suppress(OSError):
                if holds():
                    return
            time.sleep(0.01)
        pytest.fail("waited two minutes in vain")

    return wait


@pytest.fixture
def on_own_disk(tmp_path):
    """Run a shell script that may mount folders, which nobody else sees. `netgolf` is a command in it."""
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe).returncode:
        pytest.skip("needs to mount a disk of its own")

    def run(script):
        start = f'netgolf() {{ "{sys.executable}" -m netgolf.cli "$@"; }}\n'
        start += 'read_only() { mount --bind "$1" "$1" && mount -o remount,ro,bind "$1"; }\n'
        done = subprocess.run(["unshare", "-rm", "sh", "-ec", start + script], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def bars():
    """Noisy images of shape (count, 6, 8, channels), in which the class is the row that has a bright bar."""

    def make(count, channels=1, seed=0):
        random, labels = np.random.default_rng(seed), np.arange(count) % 3
        pixels = random.integers(0, 120, (count, 6, 8, channels), np.uint8)
        pixels[np.arange(count), 2 * labels, :, 0] += 100
        return pixels, labels

    return make


@pytest.fixture
def image_task(bars):
    """A task on 300 `bars`, in bars.toml. Keywords are its `Choices`."""

    def make(channels=1, **choices):
        pixels, labels = bars(300, channels)
        np.savez("bars.npz", x=pixels, y=labels, classes=["top", "middle", "<low>"])
        return new_image_task("bars.npz", "bars.toml", Choices(threshold="90%", **choices), replace=True).task

    return make
