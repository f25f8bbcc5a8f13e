"""A torch Module. Only a copy of it is ever run or exported."""

import copy
import io
from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from types import MethodType
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from ..errors import UnreadableModel
from .model import LiveModel, Shape, as_array, failure, require

OPSET = 18
CONTAINERS = (list, tuple, set, dict)
TRAIN_DIFFERENTLY = (nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm, nn.RReLU)
UNTRACED = "its forward() leaves PyTorch, as with .numpy() or .item(): use only torch's own operations"
RANDOM = (
    "it gives other outputs each time that it runs, even after model.eval(): in forward(), write dropout as "
    "`F.dropout(x, p, training=self.training)`, and add noise only if self.training"
)


def live_model(model: nn.Module, shapes: Sequence[Shape]) -> LiveModel:
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise UnreadableModel("its lazy layers have no weights yet: train it first")
    if not any(True for _ in model.parameters()) and not any(_parts(model, nn.Module)):
        raise UnreadableModel(f"it is a {type(model).__name__}, which has no weights: give the network")
    is_double = any(one.dtype == torch.float64 for one in model.parameters())
    is_half = any(one.dtype in (torch.float16, torch.bfloat16) for one in model.parameters())
    # A forward() that casts its input with .double() runs in nothing else.
    dtype = torch.float64 if is_double else torch.float32
    with torch.random.fork_rng(devices=[]):
        try:
            own = _copy(model, dtype)
        except Exception as error:
            raise failure("it can't be copied", error, "keep only layers and tensors in it") from None
        example = _example(own, [*shapes, *_own_shapes(own)], dtype)

    def run(inputs: Any) -> np.ndarray:
        rows = torch.tensor(np.asarray(inputs, np.float64), dtype=dtype).reshape(-1, *example.shape[1:])
        return _run(own, rows) if len(example) > 1 else np.stack([_run(own, row[None]) for row in rows])

    notes = []
    if any(one.training and isinstance(one, TRAIN_DIFFERENTLY) for one in model.modules()):
        notes.append("It is in training mode. To measure the same score yourself, first call `model.eval()`.")
    if is_half:
        notes.append("It has 16-bit weights and is computed in float32, so its outputs may differ slightly.")
    ways = partial(_traced, any_batch=len(example) > 1), _traced, _compiled
    return LiveModel(tuple(partial(way, own, example) for way in ways), run, notes=tuple(notes))


def _copy(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """On the CPU, in evaluation mode, and without the wrappers that only make it faster."""
    memo: dict[int, Any] = {}
    for part in _parts(model, object):
        if isinstance(part, torch.Tensor) and not isinstance(part, nn.Parameter):
            # deepcopy refuses the result of a computation, such as a pruned layer's weight.
            memo[id(part)] = part.detach().to("cpu", dtype if part.is_floating_point() else None, copy=True)
        elif not isinstance(part, (nn.Module, nn.Parameter, MethodType, *CONTAINERS)):
            memo[id(part)] = part  # a logger, an optimiser or a data loader
    for module in reversed(list(model.modules())):
        is_parallel = isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel)
        if (inner := dict(module.named_children()).get("module" if is_parallel else "_orig_mod")) is not None:
            memo[id(module)] = copy.deepcopy(inner, memo)
    own = copy.deepcopy(model, memo)
    for module in [own, *_parts(own, nn.Module)]:
        module.to("cpu", dtype).eval()
    return own


def _parts(whole: Any, kind: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """All of a kind that a module holds, with layers in plain lists, which torch itself overlooks."""
    seen = set() if seen is None else seen
    if isinstance(whole, nn.Module) and not isinstance(whole, torch.jit.ScriptModule):
        whole = vars(whole)
    for part in whole.values() if isinstance(whole, dict) else whole if isinstance(whole, CONTAINERS) else ():
        if id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, kind):
                yield part
            yield from _parts(part, kind, seen)


def _own_shapes(model: nn.Module) -> list[Shape]:
    """For a model that comes without a task or doesn't fit it: the width of each matrix of weights."""
    return list(dict.fromkeys((one.shape[1],) for one in model.parameters() if one.ndim == 2))


def _example(model: nn.Module, shapes: Sequence[Shape], dtype: torch.dtype) -> torch.Tensor:
    """Some rows in the first shape that it takes, or one row if it takes them only one at a time."""
    errors: list[Exception] = []
    for rows in 3, 1:
        for shape in shapes:
            example = torch.linspace(0.1, 1, rows * prod(shape), dtype=dtype).reshape(rows, *shape)
            try:
                forwards, backwards = (
                    _run(model, one).reshape(rows, -1) for one in (example, example.flip(0))
                )
                if not np.array_equal(forwards.ravel(), _run(model, example).ravel(), equal_nan=True):
                    raise UnreadableModel(RANDOM)
                # A wrong shape may be broadcast or reshaped into rows that are not the example's.
                if np.allclose(forwards, backwards[::-1], 1e-3, 1e-4, equal_nan=True):
                    return example
            except UnreadableModel:
                raise
            except Exception as error:
                errors.append(error)
    remedy = "check that model(x) runs on one tensor of rows, and give its task"
    if not errors:
        raise UnreadableModel(f"the shape of its input can't be told: {remedy}")
    raise failure(f"it doesn't run on inputs of shape {('rows', *shapes[0])}", errors[0], remedy)


def _run(model: nn.Module, rows: torch.Tensor) -> np.ndarray:
    with torch.no_grad():
        outputs = model(rows.clone())
    if isinstance(outputs, tuple | list) and len(outputs) == 1:
        (outputs,) = outputs
    if not isinstance(outputs, torch.Tensor):
        raise UnreadableModel(
            f"its forward() returns a {type(outputs).__name__}: return one tensor, of scores or probabilities"
        )
    return as_array(outputs)


def _traced(model: nn.Module, example: torch.Tensor, *, any_batch: bool = False) -> bytes:
    """TorchScript's exporter takes milliseconds where the newer one takes seconds, and needs no package."""
    file: Any = io.BytesIO()
    axes = {"input": {0: "rows"}} if any_batch else None
    options: dict[str, Any] = {"input_names": ["input"], "dynamic_axes": axes, "opset_version": OPSET}
    with torch.random.fork_rng(devices=[]):
        torch.onnx.export(model, (example.clone(),), file, dynamo=False, **options)
    if not onnx.load_from_string(file.getvalue()).graph.input:
        raise UnreadableModel(UNTRACED)
    return bytes(file.getvalue())


def _compiled(model: nn.Module, example: torch.Tensor) -> bytes:
    require("onnxscript")
    with torch.random.fork_rng(devices=[]):
        program = torch.onnx.export(model, (example.clone(),), dynamo=True, verbose=False)
    return bytes(program.model_proto.SerializeToString())
