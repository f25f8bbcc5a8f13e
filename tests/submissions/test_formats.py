import gzip
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.submissions import UnreadableModel, formats, read_model, write_model
from netgolf.submissions.formats import USUAL_SUFFIXES, is_model_start

NETWORK = Network.stack([Dense(np.ones((1, 1), "f4"), np.ones(1, "f4")), Activate("sigmoid")])


@pytest.mark.parametrize("suffix", USUAL_SUFFIXES)
def test_a_model_is_known_by_its_first_bytes_whatever_its_name(suffix):
    write_model(NETWORK, f"model{suffix}")
    renamed = Path(f"model{suffix}").rename("model.pkl")
    assert is_model_start(renamed.read_bytes()[:64])
    assert read_model(renamed).parameters == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (pickle.dumps({}), "pickle"),
        (gzip.compress(b"x"), "compressed archive"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b'\x08\x01\0\0\0\0\0\0{"weight"', "safetensors"),  # which begins as ONNX does
    ],
)
@pytest.mark.parametrize("name", ["model.h5", "model.onnx"])
def test_what_is_no_model_is_named_whatever_its_name(name, data, cause):
    Path(name).write_bytes(data)
    assert not is_model_start(data)
    with pytest.raises(UnreadableModel, match=cause):
        read_model(name)


@pytest.mark.parametrize("name", ["model.pt", "model.hdf5", "model"])
def test_a_suffix_that_is_only_recognised_is_not_written(name):
    with pytest.raises(ValueError, match=r"must end in \.h5 or \.keras or \.onnx"):
        write_model(NETWORK, name)


@pytest.fixture
def folder():
    write_model(NETWORK, "zipped.keras")
    with zipfile.ZipFile("zipped.keras") as archive:
        archive.extractall("net.keras")
    return Path("net.keras")


@pytest.mark.parametrize(
    "line", ["grade made.toml {} --json", "inspect {} --json", "predict {} rows.csv --task made.toml"]
)
def test_an_unzipped_keras_file_is_read_as_its_zip(folder, make_task, netgolf, line):
    make_task(np.ones((4, 1)), np.ones(4), test=2, threshold=1)
    Path("rows.csv").write_text("x0\n1\n-3\n")
    assert netgolf(line.format(folder)).stdout == netgolf(line.format("zipped.keras")).stdout


@pytest.mark.parametrize("declaration", ["net.toml", "net.keras/MODEL.toml"])
def test_its_declaration_may_lie_beside_it_or_inside(folder, make_task, netgolf, declaration):
    make_task(np.ones((4, 1)), np.ones(4), test=2, threshold=1)
    Path(declaration).write_text("epochs = 9000")
    assert "epochs is 9,000" in netgolf(f"grade made.toml {folder} --json", status=1).json["reason"]


def test_its_members_share_the_limit_on_a_file_and_none_is_read_through_a_link(folder, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", (folder / "model.weights.h5").stat().st_size)
    with pytest.raises(UnreadableModel, match=r"net\.keras is larger than the limit"):
        formats.parse_model(folder)
    (folder / "config.json").symlink_to((folder / "config.json").rename("config.json").absolute())
    with pytest.raises(UnreadableModel, match="it is a folder"):
        formats.parse_model(folder)


def test_the_table_loads_no_formats_library():
    code = "import sys, netgolf.submissions.writing; print({'h5py', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
