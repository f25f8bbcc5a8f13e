import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.graph import Graph
from netgolf.engine.layers import Select


@pytest.fixture(scope="module", params=["committed", "shared"])
def corpus(request):
    """Files that real frameworks wrote: those in tests/models, then the many in ../shared/models."""
    return request.param


@pytest.fixture(scope="module")
def cases(request, corpus):
    """What is known of each file, by FOLDER/NAME. tests/models/make_models.py explains the keys."""
    root = request.getfixturevalue("shared") if corpus == "shared" else Path(__file__).parents[1]
    found = {}
    for path in sorted(root.glob("models/*/*.json")):
        case = json.loads(path.read_text())
        if re.search("layer Conv1D|operator Conv", case.get("reason", "")):  # read, but not for a table
            case |= {"expect": "load", "optional": True}
        found[f"{path.parent.name}/{path.stem}"] = case | {"path": path.with_name(case["file"])}
    return found


@pytest.fixture(params=["one slice", "wide and deep", "towers"])
def sliced(request):
    """A network on three inputs, whose Dense layers each read a part of them."""
    graph, random = Graph(3), np.random.default_rng(0)

    def part(*units):
        return graph.add(Select(np.array(units)), 0)

    def dense(*sources, units=1, activation=("tanh",)):
        width = sum(map(graph.width, sources))
        source = graph.add(Select(np.arange(width)), *sources) if len(sources) > 1 else sources[0]
        layer = Dense(*(random.normal(size=shape).astype(np.float32) for shape in [(width, units), units]))
        return graph.add(Activate(*activation), graph.add(layer, source))

    if request.param == "one slice":
        dense(part(1, 2))
    elif request.param == "wide and deep":
        dense(dense(part(0, 2), units=2, activation=("leaky_relu", (0.1,))), part(1, 2), units=3)
    else:  # Keras orders these layers otherwise than they were made
        dense(dense(part(0)), dense(dense(part(1))), dense(part(2)))
    stored = sum(node.layer.weights for node in graph.nodes if isinstance(node.layer, Dense))
    return Network(3, tuple(graph.nodes), stored)


@pytest.fixture(scope="session")
def keras_images(tmp_path_factory):
    """Convolutional networks, in a folder for each major version. See tests/models/make_keras_images.py."""
    folder = tmp_path_factory.mktemp("keras_images")
    for version in "23":
        with tarfile.open(Path(__file__).parents[1] / f"models/keras{version}_images.tar.xz") as archive:
            archive.extractall(folder / version, filter="data")
    return folder
