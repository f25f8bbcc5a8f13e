"""Finding and grading the model files in a folder."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..submissions import SUFFIXES, Grade, grade
from ..tasks import Task


def grade_folder(task: Task, folder: str | Path) -> tuple[list[Grade], list[Path]]:
    """A grade for each model file in or below `folder`, named by its path there, and the files passed over."""
    folder = Path(folder)
    found = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if not path.is_dir()]
    visible = [path for path in found if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    models = [path for path in visible if path.suffix.lower() in SUFFIXES]
    stems = Counter(path.with_suffix("") for path in models)
    names = [path if stems[path.with_suffix("")] > 1 else path.with_suffix("") for path in models]
    grades = [
        replace(grade(task, folder / path), name=name.as_posix())
        for path, name in zip(models, names, strict=True)
    ]
    return grades, sorted(set(visible) - set(models))
