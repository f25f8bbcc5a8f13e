import copy
import json
import stat
import struct
import zipfile

import h5py
import numpy as np
import pytest
from netgolf.engine.graph import MAX_NODES
from netgolf.submissions.errors import UnreadableModel
from netgolf.submissions.keras import read_h5, read_keras
from netgolf.submissions.limits import MAX_CONFIG_BYTES, MAX_FILE_BYTES, MAX_NESTING

KERNEL = "model_weights/dense/kernel:0"


def virtual(file):
    layout = h5py.VirtualLayout((2, 2), "f")
    layout[:] = h5py.VirtualSource("other.h5", "kernel", (2, 2))
    file.create_virtual_dataset(KERNEL, layout)


KERNELS = {
    "an external link": lambda file: file.update({KERNEL: h5py.ExternalLink("other.h5", "kernel")}),
    "a soft link": lambda file: file.update({KERNEL: h5py.SoftLink("/model_weights")}),
    "a cycle": lambda file: file.update({KERNEL: file["/"]}),
    "a second hard link": lambda file: file.update({KERNEL: file["model_weights"]}),
    "external storage": lambda file: file.create_dataset(KERNEL, (2, 2), "f", external=[("other", 0, 16)]),
    "a virtual dataset": virtual,
    "filter": lambda file: file.create_dataset(
        KERNEL, (2, 2), "f", compression=32001, allow_unknown_filter=True
    ),
    "chunked": lambda file: file.create_dataset(KERNEL, (2, 2), "f", chunks=(9, 9), maxshape=(None, None)),
    "ordinary numbers": lambda file: file.create_dataset(KERNEL, data=[["a", "b"], ["c", "d"]]),
    "limit of 20,000,000 weights": lambda file: file.create_dataset(KERNEL, (2**20, 2**20), "f", chunks=True),
    "nested past the limit": lambda file: file.create_group("a/" * 200),
    "NaN": lambda file: file.create_dataset(KERNEL, data=np.full((2, 2), np.nan)),
    "don't fit": lambda file: file.create_dataset(KERNEL, data=np.ones((2, 3))),
    "incomplete": lambda file: None,
}


@pytest.mark.parametrize("cause", KERNELS)
def test_a_kernel_that_is_not_a_plain_array_is_refused(files, cause):
    def edit(file):
        del file[KERNEL]
        KERNELS[cause](file)

    with pytest.raises(UnreadableModel, match=cause):
        read_h5(files.h5(edit=edit))


def test_the_weights_inside_a_zip_are_vetted_too(files):
    members = files.members(arrays={"layers": h5py.ExternalLink("other.h5", "layers")})
    with pytest.raises(UnreadableModel, match="external link"):
        read_keras(files.zip(members))


def link():
    member = zipfile.ZipInfo("assets/link")
    member.external_attr = stat.S_IFLNK << 16
    return member


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "leads out") for name in ("../x", "/x", "a\\..\\..\\x", "C:\\x")),
        (link(), "is a link"),
        (zipfile.ZipInfo("config.json"), "there twice"),
    ],
)
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_with_a_suspect_member_is_refused(files, name, cause):
    with pytest.raises(UnreadableModel, match=cause):
        read_keras(files.zip(files.members() | {name: "x"}))


def test_a_zip_is_refused_for_the_size_that_it_declares(files):
    data = bytearray(files.zip(files.members()))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, MAX_FILE_BYTES + 1)
    with pytest.raises(UnreadableModel, match="unpacks to more than"):
        read_keras(bytes(data))


def test_compression_that_cannot_be_bounded_is_refused(files):
    with pytest.raises(UnreadableModel, match="compressed in a way"):
        read_keras(files.zip(files.members(), zipfile.ZIP_BZIP2))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("model/data.pkl", "PyTorch"),
        ("model/saved_model.pb", "SavedModel"),
        ("model/config.json", "zipped folder"),
        ("work/model.h5", "unpack it"),
        ("model.weights.h5", "weights only"),
        ("config.json", "no weights"),
        ("essay.txt", "not a .keras file"),
    ],
)
def test_another_kind_of_zip_is_named(files, name, cause):
    with pytest.raises(UnreadableModel, match=cause):
        read_keras(files.zip({name: "x"}))


def test_a_file_of_weights_alone_is_named(files):
    with pytest.raises(UnreadableModel, match=r"weights only.*model\.save"):
        read_h5(files.members()["model.weights.h5"])


def test_a_file_that_is_cut_off_is_refused(files):
    for read, data in (read_h5, files.h5()), (read_keras, files.zip(files.members())):
        with pytest.raises(UnreadableModel, match="cut off"):
            read(data[: len(data) // 2])


def nested(files, depth):
    return files.stack(nested(files, depth - 1)) if depth else files.stack(files.layer("Identity"))


def multiplying(files, depth):
    """Each level calls the one below ten times."""
    if not depth:
        return files.graph(files.layer("Identity", "it", [["in", 0, 0]]))
    inner = multiplying(files, depth - 1)
    inner["inbound_nodes"] = [[["in", 0, 0]], *([["graph", call, 0]] for call in range(1, 10))]
    return files.graph(inner, call=10)


CONFIGS = {
    "nested past the limit": lambda f: nested(f, MAX_NESTING + 1),
    "called more than the limit": lambda f: multiplying(f, 12),
    "limit of 2,000 layers": lambda f: f.stack(*[f.layer("Identity")] * MAX_NODES),
    "limit of 262,144 units": lambda f: f.stack(f.layer("RepeatVector", n=10**12)),
    "limit is 1 to": lambda f: f.stack(shape=[10**6, 10**6]),
    "larger than the limit": lambda f: " " * MAX_CONFIG_BYTES + "{}",
    "cycle": lambda f: f.graph(f.layer("ReLU", "a", [["b", 0, 0]]), f.layer("ReLU", "b", [["a", 0, 0]])),
    "option 'gain'": lambda f: f.stack(f.layer("ReLU", gain=2)),
    "damaged": lambda f: "[" * 100_000,
    "custom layer": lambda f: f.stack(f.layer("ReLU") | {"module": "os"}),
}


@pytest.mark.parametrize("cause", CONFIGS)
def test_a_hostile_description_is_refused(files, cause):
    with pytest.raises(UnreadableModel, match=cause):
        read_h5(files.h5(CONFIGS[cause](files)))


def test_models_within_the_limits_are_read(files):
    chain = [files.layer("ReLU", str(n), [[str(n - 1) if n else "in", 0, 0]]) for n in range(1500)]
    assert len(read_h5(files.h5(files.graph(*chain))).nodes) == 1500
    assert read_h5(files.h5(nested(files, MAX_NESTING))).input_width == 2


def test_weights_on_a_layer_that_has_none_show_it_to_be_custom(files):
    with pytest.raises(UnreadableModel, match="custom layer"):
        read_h5(files.h5(files.stack(files.layer("ReLU")), {"it": {"gain": files.kernel}}))


def test_a_name_from_the_file_cannot_break_the_message(files):
    with pytest.raises(UnreadableModel) as caught:
        read_h5(files.h5(files.stack(files.layer("\x1b[2J\n\ud800" * 999, "\n" * 999))))
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 400


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def test_any_value_anywhere_in_the_json_gives_a_working_model_or_a_refusal(files):
    config = files.graph(
        files.dense("dense", [["in", 0, 0, {}]], activation="softmax"),
        files.layer("Concatenate", "join", [["dense", 0, 0], ["in", 0, 0]], axis=-1),
        files.layer("Rescaling", "scale", [["join", 0, 0]], scale=[1, 2, 3, 4]),
    )
    members, outcomes = files.members(config), set()
    for *path, last in places(config):
        for junk in (None, -1, 1e999, "x", [], [[2]], {}):
            holder = damaged = copy.deepcopy(config)
            for key in path:
                holder = holder[key]
            holder[last] = junk
            try:
                model = read_keras(
                    files.zip(members | {"config.json": json.dumps(damaged)}, zipfile.ZIP_STORED)
                )
            except UnreadableModel:
                outcomes.add("refused")
            else:
                assert model.predict(np.ones((3, model.input_width))).shape == (3, model.output_width)
                assert model.parameters >= 0
                outcomes.add("read")
    assert outcomes == {"read", "refused"}
