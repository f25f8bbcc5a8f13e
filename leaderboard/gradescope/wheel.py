"""A wheel of netgolf, made from the files that are running, however they were installed."""

import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

FOLDERS = ("cli", "common", "engine", "leaderboard", "nas", "reports", "submissions", "tasks")
WHEEL = "Wheel-Version: 1.0\nGenerator: netgolf\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel() -> tuple[str, bytes]:
    """Its file name and its contents."""
    installed = distribution("netgolf")
    name = f"netgolf-{installed.version}"
    about = {
        # A source checkout's .egg-info has the second name.
        "METADATA": installed.read_text("METADATA") or installed.read_text("PKG-INFO") or "",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
        "WHEEL": WHEEL,
    }
    for file in installed.files or ():
        if file.parts[:2] == (f"{name}.dist-info", "licenses"):
            about["/".join(file.parts[1:])] = file.read_text()
    files = dict(_sources()) | {f"{name}.dist-info/{path}": text.encode() for path, text in about.items()}
    record = f"{name}.dist-info/RECORD"
    lines = [f'"{path}",sha256={_digest(data)},{len(data)}\n' for path, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as wheel:
        for path, data in files.items():
            wheel.writestr(member(path), data)
    return f"{name}-py3-none-any.whl", contents.getvalue()


def _origin(package: str) -> Path:
    """Its __init__.py, found without importing it, which for some takes a second."""
    spec = find_spec(package)
    assert spec
    return Path(str(spec.origin))


def member(name: str, mode: int = 0o644) -> zipfile.ZipInfo:
    """A compressed file of a zip, with Unix permissions on any system, and no date that could differ."""
    info = zipfile.ZipInfo(name)
    info.create_system, info.external_attr = 3, (0o100000 | mode) << 16
    info.compress_type = zipfile.ZIP_DEFLATED
    return info


def _sources() -> Iterator[tuple[str, bytes]]:
    yield "netgolf/__init__.py", _origin("netgolf").read_bytes()
    for folder in FOLDERS:
        root = _origin(f"netgolf.{folder}").parent
        for path in sorted(root.rglob("*")):
            inner = path.relative_to(root)
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in inner.parts):
                yield f"netgolf/{folder}/{inner.as_posix()}", path.read_bytes()


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
