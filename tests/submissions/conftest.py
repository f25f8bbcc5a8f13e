import json
from pathlib import Path

import pytest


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
        if "layer Conv1D" in case.get("reason", ""):  # it is read, though not graded on a table
            case |= {"expect": "load", "optional": True}
        found[f"{path.parent.name}/{path.stem}"] = case | {"path": path.with_name(case["file"])}
    return found
