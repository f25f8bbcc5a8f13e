"""What it takes to add to the engine, tried on a copy of it."""

import re
import subprocess
import sys


def insert(path, after, text):
    source = path.read_text(encoding="utf-8")
    assert source.count(after) == 1
    path.write_text(source.replace(after, after + text), encoding="utf-8")


def test_a_new_kind_of_layer_fails_type_checking_wherever_it_needs_a_rule(engine_copy):
    insert(engine_copy / "layers.py", "\nArray = np.ndarray\n", "class Pool: ...\n")
    insert(engine_copy / "layers.py", "\nLayer = ", "Pool | ")
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--no-site-packages",
        "--ignore-missing-imports",
        "-m",
        "netgolf.engine",
    ]
    errors = subprocess.run(command, capture_output=True, text=True).stdout
    unhandled = re.findall(r'(\w+)\.py:\d+: error: .*"assert_never" has incompatible type "Pool"', errors)
    assert sorted(unhandled) == ["counting", "graph", "layers", "topology"]
