import gzip
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.submissions import UnreadableModel, read_model, write_model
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


def test_the_table_loads_no_formats_library():
    code = "import sys, netgolf.submissions.writing; print({'h5py', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
