"""Building the zip from which Gradescope makes an autograder."""

import sys
import tempfile
import zipfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from ...common.atomic_write import writing
from ...tasks import Task
from ...tasks.handout import grader_copy
from ..kit.wheel import kit_wheel, libraries_for, member, wheel_name
from ..references import with_references_in
from .quota import QUOTA_FILE, quota_for

FOR_LARGE_TABLES = {"pyarrow": "17"}
SCRIPTS = {"setup.sh": "setup.sh", "run_autograder": "run_autograder.sh"}


def write_autograder(
    task: Task, path: str | Path, *, daily_quota: int | None = None, replace: bool = False
) -> None:
    """Raises FileExistsError unless told to replace a file.

    The autograder gets the versions of Python and of the libraries that are running, so it grades alike.
    """
    needed = libraries_for(task) | ({} if task.image_shape else FOR_LARGE_TABLES)
    pins = "".join(f"{_pinned(name, lowest)}\n" for name, lowest in needed.items())
    with writing(Path(path), replace=replace) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, script in SCRIPTS.items():
            archive.writestr(member(name, 0o755), Path(__file__).with_name(script).read_text("utf-8"))
        archive.writestr(member("python-version.txt"), f"{sys.version_info.major}.{sys.version_info.minor}\n")
        archive.writestr(member("requirements.txt"), pins)
        archive.writestr(member(wheel_name(task)), kit_wheel(task, "leaderboard"))
        if quota := quota_for(task, daily_quota):
            archive.writestr(member(QUOTA_FILE), f"{quota}\n")
        # With any hidden test rows. It has no use for private rows, and can't show what it doesn't hold.
        with tempfile.TemporaryDirectory() as folder:
            grader_copy(with_references_in(task, Path(folder)), folder, private=False)
            for file in sorted(Path(folder).iterdir()):
                archive.write(file, f"task/{file.name}", zipfile.ZIP_DEFLATED, compresslevel=1)


def _pinned(name: str, lowest: str) -> str:
    try:
        return f"{name}=={version(name).partition('+')[0]}"
    except PackageNotFoundError:  # building the zip runs no convolution, so onnxruntime need not be here
        return f"{name}>={lowest}"
