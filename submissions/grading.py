"""The grader: model + task -> grade. Every verdict in netgolf comes from here."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ..engine import Network
from ..tasks import Check, Encoding, InputForm, Scaling, Task
from ..tasks.metrics import Metric, Score
from ..tasks.rules import Measurements, check_rules
from .errors import UnreadableModel
from .formats import read_model
from .model import Model
from .outputs import answers

Verdict = Literal["pass", "fail", "invalid"]


@dataclass(frozen=True)
class Declaration:
    """What a model's author says about it. What is left out comes from the file."""

    columns: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    scaling: Scaling | None = None
    epochs: int | None = None


@dataclass(frozen=True)
class Grade:
    name: str
    """The model file's name, without its suffix."""
    task: str
    verdict: Verdict
    reason: str | None
    metric: Metric
    baseline: Score
    parameters: int | None = None
    stored_parameters: int | None = None
    hidden_layers: list[int] | None = None
    train: Score | None = None
    test: Score | None = None
    inputs: InputForm | None = None
    checks: tuple[Check, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "verdict": self.verdict,
            "reason": self.reason,
            "parameters": self.parameters,
            "stored_parameters": self.stored_parameters,
            "hidden_layers": self.hidden_layers,
            "metric": self.metric.name,
            "train": None if self.train is None else float(self.train),
            "test": None if self.test is None else float(self.test),
            "baseline": float(self.baseline),
            "inputs": self.inputs and asdict(self.inputs),
            "checks": [
                {"rule": check.rule, "limit": check.limit, "value": check.value, "status": check.status}
                for check in self.checks
            ],
        }


def grade(task: Task, model: str | Path | Network, declared: Declaration | None = None) -> Grade:
    """Grade a model file or a network. One that can't be read or fed is `invalid`, with the reason."""
    name, baseline = "model" if isinstance(model, Network) else Path(model).stem, task.baseline()
    declared = declared or Declaration()
    try:
        network = model if isinstance(model, Network) else read_model(model)
        card = network.card if isinstance(network, Model) else None
        try:
            form = task.form(
                declared.columns or ([column.name for column in card.columns] if card else None),
                declared.encoding or (card.encoding if card else "ordinal"),
                declared.scaling or "none",
            )
        except ValueError as error:
            raise UnreadableModel(str(error)) from None
        training, testing = task.inputs(form, "train", "test")
        if training.shape[1] != network.input_width:
            raise UnreadableModel(f"it takes {network.input_width} inputs, not {training.shape[1]}")
        train = task.metric.score(answers(network.predict(training), task.target), task.targets("train"))
        test = task.metric.score(answers(network.predict(testing), task.target), task.targets("test"))
    except UnreadableModel as error:
        return Grade(name, task.name, "invalid", str(error), task.metric, baseline)
    hidden, epochs = network.hidden_layers, declared.epochs or (card.epochs if card else None)
    measured = Measurements(
        train, test, network.parameters, len(hidden), max(hidden, default=0), len(form.columns), epochs
    )
    checks = check_rules(task, measured)
    broken = [
        f"{check.rule.replace('_', ' ')} is {check.found}, and must be {check.wanted}"
        for check in checks
        if check.status == "fail"
    ]
    return Grade(
        name,
        task.name,
        "fail" if broken else "pass",
        "; ".join(broken) or None,
        task.metric,
        baseline,
        network.parameters,
        network.stored_parameters,
        hidden,
        train,
        test,
        form,
        checks,
    )
