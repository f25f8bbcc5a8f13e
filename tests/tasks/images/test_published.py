"""The built-in sets' layouts, on small files of the same form."""

import gzip
import hashlib
import re
import shutil
import struct
import subprocess
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from netgolf.tasks import UnusableTask, load_task
from netgolf.tasks.definition import BUILTIN

RANDOM = np.random.default_rng(0)
GREY, COLOUR = (
    RANDOM.integers(0, 256, (12, 28, 28), np.uint8),
    RANDOM.integers(0, 256, (12, 3, 32, 32), np.uint8),
)
LABELS = (np.arange(12) % 10).astype(np.uint8)
IDX = {
    "train-images-idx3-ubyte": struct.pack(">4I", 2051, 10, 28, 28) + GREY[:10].tobytes(),
    "train-labels-idx1-ubyte": struct.pack(">2I", 2049, 10) + LABELS[:10].tobytes(),
    "t10k-images-idx3-ubyte": struct.pack(">4I", 2051, 2, 28, 28) + GREY[10:].tobytes(),
    "t10k-labels-idx1-ubyte": struct.pack(">2I", 2049, 2) + LABELS[10:].tobytes(),
}
RECORDS = [bytes([label]) + image.tobytes() for label, image in zip(LABELS, COLOUR, strict=True)]
BATCHES = {
    name: b"".join(RECORDS[2 * place : 2 * place + 2])
    for place, name in enumerate([*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin"])
}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def small(name, files, downloads=""):
    """A built-in task, on twelve images in place of its own."""
    hashed = sha256("".join(map(sha256, files.values())).encode())
    form = load_task(name).definition.data.published_as
    Path("small.toml").write_text(
        f'extends = "{name}"\nsplit.test = ["10-11"]\n[data]\nrows = 12\npublished_as = "{form}"\n'
        f'values_sha256 = "{hashed}"\n[data.downloads]\n{downloads}'
    )
    return load_task("small.toml")


def written(folder, files, rename=str, pack=bytes):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        Path(folder, rename(name)).write_bytes(pack(data))
    return Path(folder)


def as_keras():
    np.savez("mnist.npz", x_test=GREY[10:], x_train=GREY[:10], y_train=LABELS[:10], y_test=LABELS[10:])
    return "mnist.npz"


def as_tar(folder):
    with tarfile.open("cifar.tar.gz", "w:gz") as archive:
        archive.add(folder)
    return "cifar.tar.gz"


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "cifar-10"])
def test_a_built_in_hash_follows_from_those_of_the_published_files(name):
    task = load_task(name)
    published = re.findall(r"^# ([0-9a-f]{64}) ", (BUILTIN / f"{name}.toml").read_text(), re.MULTILINE)
    assert task.definition.data.values_sha256 == sha256("".join(published).encode())
    assert (task.judged_on, task.data_status, len(task.target.categories)) == (("test",), "to download", 10)


@pytest.mark.parametrize(
    "save",
    [
        lambda: written("raw", IDX),
        lambda: written("raw", IDX, "{}.gz".format, gzip.compress) / "t10k-labels-idx1-ubyte.gz",
        lambda: written("raw", IDX, "{}.gz".format),
        lambda: written("raw", IDX, lambda name: name.replace("-idx", ".idx")),
        lambda: written(written("data/MNIST/raw", IDX), IDX, "{}.gz".format, gzip.compress).parents[1],
        lambda: shutil.make_archive("archive", "zip", written("raw", IDX, "{}.gz".format, gzip.compress)),
        as_keras,
    ],
)
def test_mnist_is_recognised_in_each_of_its_usual_forms(save):
    small("mnist", IDX).add_data(save())
    task = load_task("small.toml")
    assert np.array_equal(task.images("test"), GREY[10:, ..., None])
    assert np.array_equal(task.targets("train"), LABELS[:10])
    assert isinstance(task.stored_images[0].base, np.memmap)


@pytest.mark.parametrize("pack", [Path, as_tar])
def test_cifar_is_read_from_its_planes(pack):
    (task := small("cifar-10", BATCHES)).add_data(pack(written("cifar-10-batches-bin", BATCHES)))
    assert np.array_equal(task.images("train"), COLOUR[:10].transpose(0, 2, 3, 1))
    assert task.values("test", ["r0c1_2", "label"]).tolist() == [
        [COLOUR[n, 2, 0, 1], n % 10] for n in (10, 11)
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            IDX | {"t10k-labels-idx1-ubyte": struct.pack(">2I2B", 2049, 2, 1, 0)},
            "a pixel, a label or the order",
        ),
        (IDX | {"train-images-idx3-ubyte": IDX["train-images-idx3-ubyte"][:-1]}, "train-images is cut short"),
        (IDX | {"train-images-idx3-ubyte": gzip.compress(GREY.tobytes())[:-30]}, "damaged or cut short"),
        (dict(list(IDX.items())[:3]), "without t10k-labels"),
        (BATCHES, "12 of 32 x 32 x 3, not 12 of 28 x 28 x 1"),
        ({"test_batch": b"\x80\x02"}, "pickled"),
        ({"notes.txt": b""}, "neither IDX"),
    ],
)
def test_other_files_are_refused_and_not_kept(files, cause):
    with pytest.raises(UnusableTask, match=cause):
        small("mnist", IDX).add_data(written("raw", files))
    assert not load_task("small.toml").has_data


def test_a_folder_with_two_sets_is_refused():
    written("data/fashion", IDX), written("data/digits", IDX)
    with pytest.raises(UnusableTask, match="holds both"):
        small("mnist", IDX).add_data("data")


def test_downloads_are_checked_by_hash():
    folder = written("served", IDX, "{}.gz".format, gzip.compress)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            lines = [
                f'"http://127.0.0.1:{server.server_port}/{path.name}" = "{sha256(path.read_bytes())}"'
                for path in folder.iterdir()
            ]
            with pytest.raises(UnusableTask, match=r"wrong hash.*add-data"):
                small("mnist", IDX, lines[0][:-65] + "0" * 64 + '"').images("test")
            with pytest.raises(UnusableTask, match=r"HTTP status 404.*add-data"):
                small("mnist", IDX, lines[0].replace(".gz", ".zip")).images("test")
            assert np.array_equal(small("mnist", IDX, "\n".join(lines)).images("train")[..., 0], GREY[:10])
        finally:
            server.shutdown()
    assert load_task("small.toml").data_status == "ready"


def test_the_real_fashion_mnist_has_its_well_known_mean_and_deviation(shared):
    folder = subprocess.check_output(["bash", shared / "data/get-fashion-mnist"], text=True).strip()
    (task := load_task("fashion-mnist")).add_data(folder)
    assert task.channel_statistics.round(4).tolist() == [[0.2860], [0.3530]]
    assert np.bincount(task.targets("test").astype(int)).tolist() == [1000] * 10
