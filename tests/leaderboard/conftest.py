import io
import os
import shutil
import sysconfig
import venv
import zipfile
from importlib.metadata import Distribution, distribution, requires
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.graph import Graph
from netgolf.engine.maps import Convolution, as_map, flatten
from netgolf.submissions import write_model
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"


@pytest.fixture(scope="session")
def program():
    """Finds a program by any of its names. Without it the test is skipped, but under CI it fails."""

    def find(*names):
        if not (path := next(filter(None, map(shutil.which, names)), None)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")
        return path

    return find


def wanted_here(lines):
    needs = map(Requirement, lines or ())
    return [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]


@pytest.fixture(scope="session")
def python_with(tmp_path_factory):
    """Makes a new environment with a wheel, what it requires and some more libraries. Gives its Python.

    The libraries are links to this environment's, so nothing is downloaded.
    """

    def make(wheel, *more):
        venv.create(folder := tmp_path_factory.mktemp("python"), symlinks=True)
        site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        shutil.unpack_archive(wheel, site, "zip")
        waiting, seen = [*more, *wanted_here(Distribution.at(next(site.glob("*.dist-info"))).requires)], set()
        while waiting:
            if (name := canonicalize_name(waiting.pop())) not in seen:
                seen.add(name)
                waiting += wanted_here(requires(name))
                library = distribution(name)
                for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                    if not (site / top).exists():
                        (site / top).symlink_to(library.locate_file(top))
        return str(folder / "bin/python")

    return make


@pytest.fixture
def own_imports():
    """Environment variables with which a Python imports only what it has installed."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*OFFLINE.split(), "--no-first-run"])


@pytest.fixture
def page(browser):
    """A tab, in which no script may fail and the page's own policy may have to block nothing."""
    faults = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        yield tab
    assert not faults


@pytest.fixture
def sign_task(make_task):
    """The class is whether x0 is above 0, but for the 40 private rows, where x1 takes a part."""

    def make(extra=""):
        inputs = np.random.default_rng(0).normal(size=(200, 2))
        inputs[40:, 1] *= 0.001
        return make_task(inputs, inputs[:, 0] > 0, test=40, threshold=0.9, extra=extra)

    return make


@pytest.fixture
def model_bytes(tmp_path):
    """A file that passes `sign_task` with 3 parameters, or 4 * units + 1. `weights` can spoil it."""

    def make(units=0, weights=(5, 0), suffix=".h5"):
        first = np.repeat(np.float32(weights)[:, None], units or 1, axis=1)
        layers = [Dense(first, np.zeros(units or 1, "f4"))]
        if units:
            layers += [Activate("tanh"), Dense(np.ones((units, 1), "f4"), np.zeros(1, "f4"))]
        write_model(
            Network.stack([*layers, Activate("sigmoid")]), path := tmp_path / f".m{suffix}", replace=True
        )
        return path.read_bytes()

    return make


@pytest.fixture
def unzipped(model_bytes):
    """The members of a .keras file, each under `prefix`."""

    def make(prefix, units=0, weights=(5, 0)):
        with zipfile.ZipFile(io.BytesIO(model_bytes(units, weights, ".keras"))) as archive:
            return {prefix + name: archive.read(name) for name in archive.namelist()}

    return make


@pytest.fixture
def zipped():
    """The bytes of a zip of these files, which is also written to `path` if one is given."""

    def make(files, path=None, compression=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        if path:
            Path(path).write_bytes(buffer.getvalue())
        return buffer.getvalue()

    return make


@pytest.fixture(params=["zip", "folder"])
def download(request, zipped):
    """A class's files, once as a zip and once unpacked."""

    def make(files):
        if request.param == "zip":
            zipped(files, "class.zip")
            return "class.zip"
        for name, content in files.items():
            (path := Path("class", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return "class"

    return make


@pytest.fixture
def convolutional():
    """A random network for `image_task`, with its units in any order."""

    def make(seed, order=slice(None), noise=0):
        random, graph = np.random.default_rng(seed), Graph(48)
        weights = [random.normal(size=shape) for shape in ((3, 3, 1, 6), (6,), (4, 6, 6, 3))]
        kernel, bias, dense = (np.float32(one * random.normal(1, noise, one.shape)) for one in weights)
        layers = (
            as_map((6, 8, 1)),
            Convolution(kernel[..., order], bias[order]),
            Activate("relu"),
            flatten((4, 6, 6)),
            Dense(dense[:, :, order].reshape(-1, 3), None),
        )
        for value, layer in enumerate(layers):
            graph.add(layer, value)
        return Network(48, tuple(graph.nodes), 0)

    return make
