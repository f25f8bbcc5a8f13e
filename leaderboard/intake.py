"""Finding and grading the model files in a folder."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ..submissions import SUFFIXES, Grade, grade
from ..submissions.declaration import declaration_path
from ..tasks import Task

MODEL_SUFFIXES = (
    *SUFFIXES,
    ".hdf5",
    ".pkl",
    ".pickle",
    ".joblib",
    ".pt",
    ".pth",
    ".prm",
    ".tflite",
    ".safetensors",
)
"""Those that can't be read are entries all the same, so that their authors are told what to hand in."""
READERS = 2
"""Files under way at once, each in a reading process. Scoring is quicker than reading, and keeps up."""


def grade_folder(task: Task, folder: str | Path) -> tuple[list[Grade], list[Path]]:
    """A grade for each model file in or below `folder`, named by its path there, and the other files."""
    folder = Path(folder)
    found = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if not path.is_dir()]
    visible = [path for path in found if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    models = [path for path in visible if path.suffix.lower() in MODEL_SUFFIXES]
    stems = Counter(path.with_suffix("") for path in models)

    def grade_entry(path: Path) -> Grade:
        name = path if stems[path.with_suffix("")] > 1 else path.with_suffix("")
        return replace(grade(task, folder / path), name=name.as_posix())

    task.baseline()  # reads the table once, before the threads want it
    with ThreadPoolExecutor(READERS) as pool:
        grades = list(pool.map(grade_entry, models))
    used = set()
    for file in (folder / path for path in models):
        used |= {file, declaration_path(file), file.with_name(f"{file.name}.data")}
    return grades, [path for path in visible if folder / path not in used]
