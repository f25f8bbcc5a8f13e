"""What netgolf needs of a live model, whatever its framework."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np

from ...common.text import printable
from ..errors import UnreadableModel

Shape = tuple[int, ...]
"""Of one row or image, as a model takes it."""
Export = Callable[[], bytes]


@dataclass(frozen=True)
class LiveModel:
    exports: tuple[Export, ...]
    """The ways to get its file, the quickest first. The next is tried if one gives no faithful file."""
    run: Callable[[Any], Any]
    """Its outputs for an array or DataFrame of shape (rows, width), laid out as its file takes them."""
    suffix: str = ".onnx"
    names: Sequence[str] = ()
    """Of its inputs, if it has any for them."""
    declared: Mapping[str, Any] = field(default_factory=dict)
    """What it knows of itself that its file would lose, such as a cut-off."""
    tolerance: float = 1e-3
    notes: tuple[str, ...] = ()
    """Sentences for its grade."""


def is_a(thing: object, module: str, name: str) -> bool:
    """`isinstance`, without importing the module: nothing is of a class that has yet to be imported."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def require(exporter: str) -> None:
    if not find_spec(exporter):
        raise ModuleNotFoundError(
            f"exporting this model takes {exporter}: run `pip install {exporter}` "
            f"(in a notebook, `%pip install {exporter}`), and try again",
            name=exporter,
        )


def as_array(values: Any) -> np.ndarray:
    """Of a tensor of any framework, on any device, or of anything else that NumPy takes."""
    if is_a(values, "torch", "Tensor"):
        values = values.detach().cpu().double()
    return np.asarray(values, np.float64)


def names_of(model: Any) -> list[str]:
    """Of the DataFrame's columns, if it was fitted on one."""
    return [str(name) for name in getattr(model, "feature_names_in_", ())]


def as_fitted(model: Any, inputs: Any) -> Any:
    """A copy of the inputs, as a DataFrame or an array, whichever the model was fitted on."""
    if not (names := names_of(model)):
        return np.array(inputs)
    import pandas as pd

    return pd.DataFrame(inputs, copy=True).set_axis(names, axis=1)


def failure(what: str, error: BaseException, remedy: str = "") -> UnreadableModel:
    """With one line of the first cause, since an exporter's errors run to pages."""
    *_, first = _causes(error)
    said = printable(next(iter(str(first).strip().splitlines()), "")[:200]).rstrip(".")
    return UnreadableModel(f"{what} ({type(first).__name__}: {said}){remedy and f': {remedy}'}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
