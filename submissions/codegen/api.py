"""`export_model` and `formula_of`, as the commands and Python call them."""

from dataclasses import dataclass, replace as changed
from pathlib import Path
from typing import Any, Literal

from ...common.atomic_write import check_free, writing
from ...engine import Network
from ...tasks import Task, UnusableTask
from ..errors import UnreadableModel
from ..grading.declaration import Declaration
from ..grading.input_pipeline import InputPipeline
from ..model import Model
from ..prediction import feed_of
from ..sandbox.pool import read_model
from .c import c_sources, prefix_for
from .calibration import Quantised, calibrate
from .formula import formula
from .program import Program
from .python import python_source
from .unrolling import unroll

SUFFIXES = ".c", ".py", ".onnx"


@dataclass(frozen=True, eq=False)
class Export:
    files: tuple[Path, ...]
    program: Program
    pipeline: InputPipeline
    only_ranks: bool
    """As on the model's card."""
    function: str | None = None
    quantised: Quantised | None = None
    constant_bytes: int = 0

    def to_json(self) -> dict[str, Any]:
        inputs = self.program.inputs
        result = {
            "files": list(map(str, self.files)),
            "function": self.function,
            "inputs": [one.name for one in inputs],
            "categories": {x.name: dict(zip(x.words, x.codes, strict=True)) for x in inputs if x.words},
            "outputs": self.program.outputs,
            "classes": list(self.program.labels),
        }
        if not (whole := self.quantised):
            return result
        return result | {
            "bits": whole.fixed.precision.bits,
            "input_scales": list(whole.fixed.input_scales),
            "output_scale": whole.fixed.output_scale,
            "metric": whole.metric.name,
            "scored_on": whole.part,
            "score": float(whole.score),
            "float_score": float(whole.float_score),
            "baseline": float(whole.baseline),
            "bytes": self.constant_bytes,
        }


def files_for(path: Path, *, bits: int | None, raw: bool, has_task: bool) -> tuple[Path, ...]:
    """Raises ValueError for choices that don't go together."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise ValueError(f"the name {path} must end in {' or '.join(SUFFIXES)}")
    if bits not in (None, 8, 16):
        raise ValueError(f"integers have 8 or 16 bits, not {bits}")
    if bits and suffix != ".c":
        raise ValueError(f"integers are for C, and {path} doesn't end in .c")
    if bits and not has_task:
        raise ValueError("integers are calibrated on a task's training rows: name the task with --task")
    if raw and suffix != ".onnx":
        raise ValueError(f"--raw is for ONNX, and {path} doesn't end in .onnx: leave it out")
    return (path, path.with_suffix(".h")) if suffix == ".c" else (path,)


def export_model(
    model: str | Path | Network,
    path: str | Path,
    *,
    task: Task | None = None,
    bits: Literal[8, 16] | None = None,
    raw: bool = False,
    replace: bool = False,
) -> Export:
    """Write a network on a table as C with its header, Python or ONNX, by the suffix of `path`.

    With a task, it is fed as the grader would feed it. With `bits`, the C uses integers alone, and takes 16
    if 8 lose too much. `raw` ONNX takes each column by name.
    Raises UnreadableModel if it can't be exported, and FileExistsError unless told to replace files.
    """
    files = files_for(path := Path(path), bits=bits, raw=raw, has_task=task is not None)
    check_free(files, replace=replace)
    network, pipeline, program = _read(model, task)
    if not pipeline:
        raise UnreadableModel("it doesn't say which columns it takes, or how: name its task with --task")
    card = network.card if isinstance(network, Model) else None
    result = Export(files, program, pipeline, bool(card and card.only_ranks))
    match path.suffix.lower():
        case ".c":
            whole = calibrate(program, network, pipeline, task, bits) if bits and task else None
            source, header, size = c_sources(whole.fixed if whole else program, name := prefix_for(path.stem))
            result = changed(result, function=f"{name}_predict", quantised=whole, constant_bytes=size)
            contents = [source.encode(), header.encode()]
        case ".py":
            result, contents = changed(result, function="predict"), [python_source(program).encode()]
        case _:
            from .onnx_graph import onnx_bytes

            contents = [onnx_bytes(program, raw)]
    for file, data in zip(files, contents, strict=True):
        with writing(file, replace=replace) as draft:
            draft.write_bytes(data)
    return result


def formula_of(model: str | Path | Network, task: Task | None = None) -> str:
    """A small network as equations. If nothing names its columns, its inputs are x1, x2 and so on."""
    return "\n".join(formula(_read(model, task)[2]))


def _read(model: str | Path | Network, task: Task | None) -> tuple[Network, InputPipeline | None, Program]:
    if task and task.image_shape:
        raise UnusableTask(f"{task.name} is a task on images, and only networks on tables can be exported")
    network, declared = (
        (model, None) if isinstance(model, Network) else (read_model(model), Declaration.beside(Path(model)))
    )
    pipeline = None if network.has_maps else feed_of(network, task, declared)
    if not pipeline:
        return network, None, unroll(network)
    if task:
        pipeline = changed(pipeline, encoder=task.public_encoder(pipeline.encoder))
        return network, pipeline, unroll(network, pipeline, task.public_column(task.target.name))
    assert isinstance(network, Model)
    assert network.card
    return network, pipeline, unroll(network, pipeline, network.card.target)
