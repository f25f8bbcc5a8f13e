"""`grade` and `write_model` as they are called from Python, with a file, a network or a live model."""

from os import PathLike
from pathlib import Path
from typing import Any

from ..common.atomic_write import check_free, writing
from ..engine import Network
from ..tasks import Task
from .grading import grader
from .grading.declaration import Declaration
from .grading.record import Grade


def grade(
    task: Task, model: Any, declared: Declaration | None = None, *, scaler: Any = None, **declarations: Any
) -> Grade:
    """Grade a model. One that can't be read, exported, fed or run in time is `invalid`.

    `model` is a file's path, a Network, a torch Module, a Keras model, a scikit-learn estimator or Pipeline,
    or a list of (weights, bias, activation), with weights of shape (inputs, units).
    `scaler` is a fitted scikit-learn transformer that feeds it. `declarations` are MODEL.toml's keys.
    They take precedence over `declared`, that over a MODEL.toml, and that over what the file says.
    Raises GradingFault where the fault is not the model's.
    """
    declared = merged(task, declared, declarations)
    if isinstance(model, str | PathLike | Network) and scaler is None:
        return grader.grade(task, model if isinstance(model, Network) else Path(model), declared)
    from .live.grading import grade_live

    return grade_live(task, model, declared, scaler)


def write_model(
    model: Any,
    path: str | Path,
    *,
    task: Task | None = None,
    replace: bool = False,
    scaler: Any = None,
    **declarations: Any,
) -> None:
    """Write one file that holds a model, as `grade` takes it, and its declarations.

    A live model's file is first checked against it, on the training rows of `task` or else on random rows.
    Raises UnreadableModel if that fails, and FileExistsError unless told to replace a file.
    """
    from .writing import model_bytes, writable_suffix

    path = Path(path)
    suffix = writable_suffix(path)
    check_free([path], replace=replace)
    if isinstance(model, Network) and scaler is None and not declarations:
        data = model_bytes(model, path)
    else:
        from .live.export import export

        data = export(model, task, merged(task, None, declarations), scaler, suffix).data
    with writing(path, replace=replace) as draft:
        draft.write_bytes(data)


def merged(task: Task | None, declared: Declaration | None, declarations: dict[str, Any]) -> Declaration:
    if not isinstance(task, Task | None):
        raise TypeError(f"the task is a {type(task).__name__}: give what netgolf.tasks.load_task returns")
    if not declarations:
        return declared or Declaration()
    from .live.declaring import declaration_of

    return declaration_of(declarations).over(declared or Declaration())
