"""A wheel of the part of netgolf that grades, made from the running files, however they were installed."""

import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterator
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from ... import KIT_MARKER, __version__
from ...tasks import Task

PARTS = (
    *(f"cli/{name}.py" for name in ("__init__", "__main__", "app", "interrupts", "options", "output")),
    *(f"cli/{name}.py" for name in ("models", "submit", "task_facts", "tasks")),
    "common",
    "engine",
    "leaderboard/__init__.py",
    "leaderboard/__init__.pyi",
    "leaderboard/course/__init__.py",
    "leaderboard/course/client.py",
    "leaderboard/errors.py",
    "submissions",
    "tasks",
)
LEFT_OUT = (
    "engine/kernels",
    "engine/stepwise.py",
    "engine/trainer.py",
    "leaderboard/kit",
    "tasks/authoring",
    "tasks/builtin",  # whose tables have the rows that a task made from one of them may hide
)
LIBRARIES = {
    "h5py": "3.12.1",
    "lazy-loader": "0.4",
    "markdown-it-py": "3",
    "numpy": "2.0",
    "onnx": "1.17",
    "platformdirs": "4",
    "psutil": "5.9.5",
    "pydantic": "2.9",
    "requests": "2.32.2",
    "rich": "13.9",
    "tabulate": "0.9",
    "typer": "0.19",
}
"""Each with its lowest version. Above Colab's, pip would replace a library that is already running there."""
FOR_IMAGES = {"onnxruntime": "1.20"}
WHEEL = "Wheel-Version: 1.0\nGenerator: netgolf\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
METADATA = """\
Metadata-Version: 2.4
Name: netgolf
Version: {version}
Summary: The part of netgolf that grades, inspects and submits a model.
License-Expression: MIT
Requires-Python: >=3.11
Provides-Extra: images
"""


def libraries_for(task: Task) -> dict[str, str]:
    return LIBRARIES | FOR_IMAGES if task.image_shape else LIBRARIES


def wheel_name(task: Task) -> str:
    return f"netgolf-{_version(task)}-py3-none-any.whl"


def kit_wheel(task: Task, *more: str) -> bytes:
    """With `more` folders than the students' kit has. All that it knows of the task is what to require."""
    about = {
        "METADATA": METADATA.format(version=_version(task))
        + "".join(f"Requires-Dist: {name}>={lowest}\n" for name, lowest in libraries_for(task).items())
        + "".join(
            f'Requires-Dist: {name}>={lowest}; extra == "images"\n' for name, lowest in FOR_IMAGES.items()
        ),
        "WHEEL": WHEEL,
        "entry_points.txt": "[console_scripts]\nnetgolf = netgolf.cli.app:main\n",
    }
    for file in distribution("netgolf").files or ():
        if file.name == "LICENSE":
            about["licenses/LICENSE"] = file.read_text("utf-8")
    info = f"netgolf-{_version(task)}.dist-info"
    files = dict(_sources((*PARTS, *more))) | {
        f"{info}/{path}": text.encode() for path, text in about.items()
    }
    lines = [f'"{path}",sha256={_digest(data)},{len(data)}\n' for path, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*lines, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as wheel:
        for path, data in files.items():
            wheel.writestr(member(path), data)
    return contents.getvalue()


def member(name: str, mode: int = 0o644) -> zipfile.ZipInfo:
    """A compressed file of a zip, with Unix permissions on any system, and no date that could differ."""
    info = zipfile.ZipInfo(name)
    info.create_system, info.external_attr = 3, (0o100000 | mode) << 16
    info.compress_type = zipfile.ZIP_DEFLATED
    return info


def _version(task: Task) -> str:
    """Another than the full product's, so that pip replaces either with the other, and never mixes them."""
    return f"{__version__}+kit{'.images' if task.image_shape else ''}"


def _sources(parts: Collection[str]) -> Iterator[tuple[str, bytes]]:
    yield "netgolf/__init__.py", _origin("netgolf").read_bytes()
    yield f"netgolf/{KIT_MARKER}", b"This is the part of netgolf that grades, inspects and submits.\n"
    for folder in sorted({part.partition("/")[0] for part in parts}):
        root = _origin(f"netgolf.{folder}").parent
        for path in sorted(root.rglob("*")):
            inner = PurePosixPath(folder, *path.relative_to(root).parts)
            is_debris = any(name.startswith((".", "__pycache__")) for name in inner.parts)
            is_wanted = any(map(inner.is_relative_to, parts)) and not any(map(inner.is_relative_to, LEFT_OUT))
            if is_wanted and not is_debris and path.is_file():
                yield f"netgolf/{inner}", path.read_bytes()


def _origin(package: str) -> Path:
    """Its __init__.py, found without importing it, which for some takes a second."""
    spec = find_spec(package)
    assert spec
    return Path(str(spec.origin))


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
