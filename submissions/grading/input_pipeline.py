"""The steps from a table's values to a model's outputs, and running them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ...common.text import listed
from ...engine import Network
from ...engine.counting import Charge
from ...engine.layers import Scale
from ...engine.network import Precision
from ...tasks import Encoder, InputForm, Part, Scaler, Task
from ...tasks.tables.limits import chunks
from ..deadline import timed
from .output_decoding import OutputDecoder

CELLS_KEPT = 2**16


@dataclass(frozen=True, eq=False)
class InputPipeline:
    """All that lies between a table's parsed values and a model's answers."""

    form: InputForm
    encoder: Encoder
    scaler: Scaler
    decoder: OutputDecoder
    guessed: bool = False
    own_scaler: bool = False
    """Whether the author chose the scaler's numbers."""
    scaled_inside: bool = False
    """Whether the scaling is none because the model shows that it takes the columns as they are."""
    rival: str | None = field(default=None, kw_only=True)
    """Another way of feeding it, which the training rows could not tell from this one."""
    charges: tuple[Charge, ...] = ()
    """For what its author chose in filling and encoding the columns."""
    notes: tuple[str, ...] = ()
    doubtful_zeros: tuple[str, ...] = ()
    """The columns whose zeros may have been replaced in training, though nothing says so."""
    doubts: tuple[str, ...] = ()
    """Sentences on what was guessed, and may well have been otherwise."""
    scalings_tried: int = 1
    scalings_passing: int = 0
    """Of those, how many meet the threshold on the training rows."""

    def outputs(self, network: Network, values: np.ndarray, precision: Precision | None = None) -> np.ndarray:
        """For values of shape (rows, form.columns)."""
        some = chunks(len(values), network.input_width)
        return self._run(network, (_fed(values[rows], *self._steps) for rows in some), precision)

    def outputs_for(self, task: Task, network: Network, part: Part) -> np.ndarray:
        """For all of a part's rows. Those of a small table are encoded and scaled once for a whole class."""
        if len(task.rows[part]) * network.input_width <= CELLS_KEPT:
            return self._run(network, [_kept_inputs(task, part, *self._steps)])
        values = (
            task.values(part, self.form.columns, rows) for rows in task.chunks(part, network.input_width)
        )
        return self._run(network, (_fed(some, *self._steps) for some in values))

    def test_answers(self, task: Task, network: Network) -> np.ndarray | None:
        """What the metric takes. None if this copy lacks the rows, or they are hidden and it overflows there.

        That tells of those rows, so it must be a failure, which uses quota as an invalid file doesn't.
        """
        if not task.has_test_rows:
            return None
        outputs = self.outputs_for(task, network, "test")
        if task.definition.split.hide_test and not np.isfinite(outputs).all():
            return None
        return self.decoder.scored(outputs, task.metric)

    @property
    def _steps(self) -> tuple[Encoder, Scaler | None]:
        return self.encoder, None if self.own_scaler else self.scaler

    def _run(
        self, network: Network, blocks: Iterable[np.ndarray], precision: Precision | None = None
    ) -> np.ndarray:
        whole = self.as_counted(network)
        units, outputs = whole.input_width + sum(node.width for node in whole.nodes), []
        for inputs in blocks:
            for few in chunks(len(inputs), units):  # so few that even the largest network is soon done
                with timed():
                    outputs.append(Network.predict(whole, inputs[few], precision))  # past its own encoders
        return np.concatenate(outputs)

    def as_counted(self, network: Network) -> Network:
        """A scaler whose numbers the author chose is counted and computed as it would be inside the file."""
        if not self.own_scaler:
            return network
        return network.after(Scale(1 / self.scaler.scale, -self.scaler.offset / self.scaler.scale))

    def __str__(self) -> str:
        scaling = "its own scaler" if self.own_scaler else f"scaling {self.form.scaling}"
        swapped = ", classes swapped" if self.decoder.swapped else ""
        taken = zip(self.form.columns, self.encoder.missing, strict=False)
        gaps = listed(name for name, value in taken if value is not None)
        encoding = f"encoding {self.form.encoding}{f', missing values filled ({gaps})' if gaps else ''}"
        cutoff = "" if self.decoder.cutoff is None else f" with the cut-off {self.decoder.cutoff:g}"
        return f"{encoding}, {scaling}, output read as a {self.decoder.name}{cutoff}{swapped}"


@np.errstate(all="ignore")
def _fed(values: np.ndarray, encoder: Encoder, scaler: Scaler | None) -> np.ndarray:
    return scaler(encoder(values)) if scaler else encoder(values)


@lru_cache(64)
def _kept_inputs(task: Task, part: Part, encoder: Encoder, scaler: Scaler | None) -> np.ndarray:
    return _fed(task.values(part, [column.name for column in encoder.columns]), encoder, scaler)


def outputs_of_each(task: Task, network: Network, pipelines: list[InputPipeline]) -> list[np.ndarray]:
    """For the training rows. If those are so few that a run's cost is mostly its own, one run serves all."""
    if pipelines[0].own_scaler or len(task.rows["train"]) * network.input_width > CELLS_KEPT:
        return [one.outputs_for(task, network, "train") for one in pipelines]
    inputs = np.concatenate([_kept_inputs(task, "train", *one._steps) for one in pipelines])
    return list(pipelines[0]._run(network, [inputs]).reshape(len(pipelines), -1, network.output_width))
