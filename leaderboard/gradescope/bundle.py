"""Building the zip from which Gradescope makes an autograder."""

import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

from ...common.atomic_write import writing
from ...tasks import Task
from ...tasks.handout import grader_copy
from ..references import with_references_in
from .quota import QUOTA_FILE, quota_for
from .wheel import member, own_wheel

NEEDED = ("h5py", "lazy-loader", "numpy", "onnx", "platformdirs", "psutil", "pyarrow", "pydantic", "tabulate")
"""The libraries that grading imports."""
SCRIPTS = {"setup.sh": "setup.sh", "run_autograder": "run_autograder.sh"}


def write_autograder(
    task: Task, path: str | Path, *, daily_quota: int | None = None, replace: bool = False
) -> None:
    """Raises FileExistsError unless told to replace a file.

    The autograder gets the versions of Python and of the libraries that are running, so it grades alike.
    """
    pins = "".join(f"{name}=={version(name).partition('+')[0]}\n" for name in NEEDED)
    wheel_name, wheel = own_wheel()
    with writing(Path(path), replace=replace) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, script in SCRIPTS.items():
            archive.writestr(member(name, 0o755), Path(__file__).with_name(script).read_text("utf-8"))
        archive.writestr(member("python-version.txt"), f"{sys.version_info.major}.{sys.version_info.minor}\n")
        archive.writestr(member("requirements.txt"), pins)
        archive.writestr(member(wheel_name), wheel)
        if quota := quota_for(task, daily_quota):
            archive.writestr(member(QUOTA_FILE), f"{quota}\n")
        # With any hidden test rows. It has no use for private rows, and can't show what it doesn't hold.
        with tempfile.TemporaryDirectory() as folder:
            grader_copy(with_references_in(task, Path(folder)), folder, private=False)
            for file in sorted(Path(folder).iterdir()):
                archive.write(file, f"task/{file.name}", zipfile.ZIP_DEFLATED, compresslevel=1)
