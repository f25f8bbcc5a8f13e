"""Whatever is done to a valid file, the outcome is a grade or a refusal.

For a long run, with its tally: NETGOLF_MUTATIONS=9000 pytest -s tests/submissions/test_fuzz.py
"""

import io
import json
import os
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import h5py
import numpy as np
import onnx
import pytest
from netgolf.engine import Activate, Dense
from netgolf.submissions import Card, Model, grade, read_model, write_model
from netgolf.submissions.keras.layers import LAYERS
from netgolf.submissions.onnx.operators import OPERATORS
from netgolf.submissions.sandbox import reader
from netgolf.submissions.summary import summarise
from netgolf.tasks import Choices, new_image_task

MUTATIONS = int(os.environ.get("NETGOLF_MUTATIONS", "80"))
"""For each of the three formats, from each of the three sources."""
FIRST_SEED = int(os.environ.get("NETGOLF_FIRST_SEED", "0"))
"""To take a long run in pieces."""
INTEGERS = [0, 1, -1, 2, 3, -2, 7, 255, 2**16, 2**31 - 1, -(2**31), 2**40, 2**63 - 1]
FLOATS = [0.0, -1.0, 0.5, 1e-45, 3e38, -3e38, np.inf, np.nan]
ODD_JSON = [*INTEGERS, *FLOATS, 10**400, None, True, "", "softmax", "../x", "\ud800", [], {}, [[]], [None, 1]]


def mutate_bytes(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4, 16])):
        at, other, size = random.randrange(len(data)), random.randrange(len(data)), random.choice([1, 4, 8])
        match random.randrange(12):
            case 0:
                del data[at + 1 : at + random.choice([2, 9, len(data)])]
            case 1:
                data[at:at] = random.randbytes(size)
            case 2 | 3:
                data[at : at + size] = data[other : other + size]
            case 4 | 5 | 6:
                data[at : at + size] = random.choice(INTEGERS).to_bytes(8, "little", signed=True)[:size]
            case _:
                data[at] ^= 1 << random.randrange(8)
    return bytes(data)


def places(value):
    """Each (container, key) within some JSON, but for initialisers, which no reader looks into."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        if not str(key).endswith(("initializer", "regularizer", "constraint")):
            yield value, key
            yield from places(value[key])


def mutate_json(text, random):
    everywhere = list(places(root := json.loads(text)))
    if not everywhere:
        return text
    container, key = random.choice(everywhere)
    match random.randrange(6):
        case 0:
            del container[key]
        case 1 | 2:
            alike = [(one, name) for one, name in everywhere if name == key]
            source, name = random.choice(random.choice([alike, everywhere]))
            container[key] = json.loads(json.dumps(source[name]))
        case 3 if isinstance(container, list):
            container.append(container[key])
        case _:
            container[key] = random.choice(list(LAYERS) if key == "class_name" else ODD_JSON)
    return json.dumps(root)


def mutate_array(array, random):
    array = np.array(array)
    if array.dtype.kind not in "fi" or not array.size:
        return np.zeros(3)
    with np.errstate(all="ignore"):
        match random.randrange(6):
            case 0:
                return random.choice([array.T, array.ravel(), array[None], array.ravel()[1:], array.flat[0]])
            case 1:
                return array.astype(random.choice(["f2", "f8", "i1", "u8", "?", "c8"]))
        odd = np.array(random.choice(FLOATS if array.dtype.kind == "f" else INTEGERS)).astype(array.dtype)
    array.flat[random.choice([slice(None), random.randrange(array.size)])] = odd
    return array


def mutate_hdf5(data, random):
    buffer, paths = io.BytesIO(data), []
    with h5py.File(buffer, "r+") as file:
        file.visit(paths.append)
        texts = [key for key in ("model_config", "training_config", "netgolf") if key in file.attrs]
        item = file[path := random.choice(paths)]
        if texts and random.random() < 0.7:
            key = random.choice(["model_config", random.choice(texts)])
            file.attrs[key] = mutate_json(file.attrs[key], random)
        elif isinstance(item, h5py.Dataset):
            del file[path]
            file[path] = mutate_array(item[()], random)
        elif item.attrs and random.random() < 0.7:
            item.attrs[random.choice(list(item.attrs))] = random.choice([1, "x", ["a", "a"], [], [[1.5]]])
        else:
            del file[path]
    return buffer.getvalue()


def mutate_zip(data, random):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = random.choice(["config.json"] * 3 + ["model.weights.h5"] * 2 + ["metadata.json"])
    mutate = mutate_json if name.endswith(".json") else random.choice([mutate_hdf5, mutate_bytes])
    members[name] = mutate(members[name], random)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def mutate_graph(data, random):
    graph = (model := onnx.load_from_string(data)).graph
    node = random.choice(graph.node)
    names = ["", *(name for one in graph.node for name in (*one.input, *one.output))]
    match random.randrange(9):
        case 0:
            node.domain, _, node.op_type = random.choice(list(OPERATORS)).rpartition(".")
        case 1 | 2 if node.input:
            node.input[random.randrange(len(node.input))] = random.choice(names)
        case 3 if inside := [one for one in graph.initializer if not one.external_data]:
            tensor = random.choice(inside)
            array = np.asarray(mutate_array(onnx.numpy_helper.to_array(tensor), random))
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        case 4 | 5 | 6 if node.op_type.endswith(("Conv", "Pool")) and node.attribute:
            old = random.choice(node.attribute)
            if old.ints:
                old.ints[random.randrange(len(old.ints))] = random.choice(INTEGERS)
            else:
                old.i, old.s = random.choice(INTEGERS), random.choice([b"SAME_UPPER", b"SAME_LOWER"])
        case 4 if node.attribute:
            old = random.choice(node.attribute)
            value = random.choice([*INTEGERS, *FLOATS, "x", [0], [1, 0], [-1, 2**40], [0.5]])
            old.CopyFrom(onnx.helper.make_attribute(old.name, value))
        case 5:
            random.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = random.choice(INTEGERS)
        case 6:
            graph.output[0].name = random.choice(names)
        case 7:
            random.choice(model.opset_import).version = random.randrange(32)
        case _ if model.metadata_props and model.metadata_props[0].key == "netgolf":
            model.metadata_props[0].value = mutate_json(model.metadata_props[0].value, random)
        case _:
            node.input.append(random.choice(names))
    return model.SerializeToString()


BY_STRUCTURE = {".h5": mutate_hdf5, ".keras": mutate_zip, ".onnx": mutate_graph}


@pytest.fixture
def task_for(make_task):
    @cache
    def make(inputs, outputs):
        rows, classes = np.random.default_rng(0).normal(size=(24, inputs)), max(outputs, 2)
        name = f"task_{inputs}_{outputs}"
        return make_task(rows, np.arange(24) % classes, test=8, threshold=0.4, classes=classes, name=name)

    return make


def outcome(task, file):
    result = grade(task, file)
    json.dumps(result.to_json(), allow_nan=False)
    if result.verdict != "invalid":
        assert summarise(read_model(file, task.image_shape))["parameters"] == result.parameters
        return "graded"
    assert result.reason.isprintable()
    return "time-outs" if "took more than" in result.reason else "refused"


@pytest.fixture
def image_task_for():
    @cache
    def make(shape, classes):
        """A shape that is no image's is read as the pixels of one."""
        pixels = np.random.default_rng(0).integers(0, 256, (40, *shape, 1, 1)[:4], np.uint8)
        if pixels.shape[-1] > 4:
            pixels = np.moveaxis(pixels, 1, -1)
        name = "_".join(map(str, ("images", *shape, classes)))
        np.savez(name, x=pixels, y=np.arange(40) % classes)
        return new_image_task(f"{name}.npz", f"{name}.toml", Choices(threshold="90%")).task

    return make


@pytest.fixture
def fuzz(monkeypatch, task_for, image_task_for):
    @cache
    def task_of(file):
        for side in file.parent.glob(f"{file.name}.data"):
            Path(side.name).write_bytes(side.read_bytes())
        model = read_model(file)
        if model.has_maps:
            return image_task_for(model.input_shape, max(model.output_width, 2))
        return task_for(model.input_width, model.output_width)

    def run(source, files):
        suffix, tally = files[0].suffix, Counter()
        for seed in range(FIRST_SEED, FIRST_SEED + MUTATIONS):
            random = Random(f"{source} {suffix} {seed}")
            task = task_of(file := random.choice(files))
            data = file.read_bytes()
            is_hdf5 = data.startswith(b"\x89HDF")  # whatever its name
            mutate = mutate_bytes if seed % 3 == 0 else BY_STRUCTURE[".h5" if is_hdf5 else suffix]
            (mutant := Path(f"{seed}{suffix}")).write_bytes(mutate(data, random))
            with monkeypatch.context() as patch:
                patch.setattr(reader, "MAX_SECONDS", 2)  # so that each hang costs the test less
                tally[kind := outcome(task, mutant)] += 1
            if kind in ("graded", "refused"):  # the others stay in the test's folder, to be looked into
                mutant.unlink()
        print(f"\n{source} {suffix}: {dict(tally)}")
        return tally

    return run


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", BY_STRUCTURE)
def test_a_mutated_file_of_ours_is_graded_or_refused(fuzz, task_for, suffix):
    task, weights = task_for(3, 1), np.random.default_rng(0).normal(size=(4, 4)).astype("f4")
    layers = [Dense(weights[:3], weights[3]), Activate("elu"), Dense(weights[:, :1], None)]
    card = Card.of(task, task.form(), "a test", 10, {"seed": 0})
    write_model(Model.stack([*layers, Activate("sigmoid")], card=card), file := Path(f"ours{suffix}"))
    assert {"graded", "refused"} <= set(fuzz("our_files", [file]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", BY_STRUCTURE)
def test_a_mutated_file_of_a_framework_is_graded_or_refused(fuzz, cases, suffix):
    sound = [case["path"] for case in cases.values() if case["expect"] == "load" and not case.get("optional")]
    files = [file for file in sound if file.suffix == suffix and file.stat().st_size < 100_000]
    assert {"graded", "refused"} <= set(fuzz("corpus_files", files))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".h5", ".keras"])
def test_a_mutated_convolutional_network_from_keras_is_graded_or_refused(fuzz, keras_images, suffix):
    assert {"graded", "refused"} <= set(fuzz("keras_images", sorted(keras_images.glob(f"*/*{suffix}"))))


@pytest.mark.filterwarnings("error")
def test_a_mutated_convolutional_network_in_onnx_is_graded_or_refused(fuzz):
    files = sorted((Path(__file__).parents[1] / "models" / "onnx_images").glob("*.onnx"))
    assert {"graded", "refused"} <= set(fuzz("onnx_images", files))
