"""A task's hand-out together with the kit: in a folder, and as the zip that a server gives out."""

import shutil
import tempfile
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

from ...common.atomic_write import check_free, draft_in, writing
from ...tasks import InputForm, Task, copy_task
from .notebook import notebook_name, starter_notebook
from .wheel import kit_wheel, member, wheel_name

ADDRESSES_KEPT = 4


def write_kit(
    task: Task, folder: str | Path, form: InputForm | None = None, *, replace: bool = False
) -> list[Path]:
    """Write the students' copy of a task, the wheel and the notebook, and give their paths."""
    files = {
        Path(folder, wheel_name(task)): kit_wheel(task),
        Path(folder, notebook_name(task)): starter_notebook(task).encode(),
    }
    check_free(files, replace=replace)
    paths = copy_task(task, folder, form, replace=replace)
    for path, data in files.items():
        with writing(path, replace=replace) as draft:
            draft.write_bytes(data)
    return [*paths, *files]


class Download:
    """One task's zip, which is packed once. Only its notebook differs, by the address that it hands in to.

    A server learns its address from each request, and what one student's says must never reach another.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self._zips: dict[str, Path] = {}
        self._packed: Path | None = None
        self._lock = threading.Lock()

    def zip_for(self, address: str) -> Path:
        with self._lock:
            self._zips[address] = path = self._zips.pop(address, None) or self._with_notebook(address)
            if len(self._zips) > ADDRESSES_KEPT:
                with suppress(OSError):  # Windows keeps a file that is being sent
                    self._zips.pop(next(iter(self._zips))).unlink()
            return path

    def _with_notebook(self, address: str) -> Path:
        if not self._packed:
            with tempfile.TemporaryDirectory() as folder:
                copy_task(self.task, folder)
                Path(folder, wheel_name(self.task)).write_bytes(kit_wheel(self.task))
                self._packed = Path(shutil.make_archive(str(Path(tempfile.mkdtemp(), "data")), "zip", folder))
        # Under a new name, since one before may still be on its way to someone.
        path = shutil.copyfile(self._packed, draft_in(self._packed.parent))
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(member(notebook_name(self.task)), starter_notebook(self.task, address))
        return path
