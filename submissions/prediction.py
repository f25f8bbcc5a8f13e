"""Running a model on new rows, as they stand in a table."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..common.text import csv_line
from ..engine import Network
from ..tasks import Column, InputForm, Scaler, TableHints, Task, UnreadableTable
from ..tasks.metrics import Metric
from ..tasks.tables.limits import chunks
from ..tasks.tables.reader import read_new_rows, read_table, read_targets
from .errors import UnreadableModel
from .grading.declaration import Declaration
from .grading.input_pipeline import InputPipeline
from .grading.inputs.api import find_feed
from .grading.output_decoding import OutputDecoder, check_outputs
from .model import Model


@dataclass(frozen=True)
class TableScore:
    """On the rows of a table that have the target."""

    metric: Metric
    score: float
    baseline: float
    """Of the one answer that suits these rows best."""
    rows: int

    def __str__(self) -> str:
        metric, score, baseline = self.metric, *map(self.metric.show, (self.score, self.baseline))
        return (
            f"On the {self.rows:,} row{'s' * (self.rows > 1)} with a target: {metric.title} {score}, "
            f"against {baseline} {metric.guess}."
        )

    def to_json(self) -> dict[str, Any]:
        return {"metric": self.metric.name, "score": self.score, "baseline": self.baseline, "rows": self.rows}


@dataclass(frozen=True, eq=False)
class Predictions:
    outputs: np.ndarray
    pipeline: InputPipeline | None = field(default=None, repr=False)
    """None, as are the target and the answers, for a model of which nothing is known but its layers."""
    target: Column | None = None
    answers: np.ndarray | None = None
    """A class number or a predicted value for each row."""
    filled: int = 0
    """How many cells were missing or unseen, and took the training rows' usual value."""
    unseen: dict[str, list[str]] = field(default_factory=dict)
    """By column, the words that are none of its categories."""
    files: tuple[str, ...] = ()
    """The file of each row, if they are pictures."""
    left_out: list[str] = field(default_factory=list)
    """Notes on a folder's files that could not be read as pictures."""
    score: TableScore | None = None
    unscored: str = ""
    """Why there is no score, though the table has the target."""

    def to_json(self) -> dict[str, Any]:
        if self.target is None or self.answers is None:
            return dict.fromkeys(("target", "predictions", "classes", "score")) | {
                "outputs": self.outputs.tolist()
            }
        labels, given = self.target.categories, self.answers.tolist()
        return {
            "target": self.target.name,
            **({"files": list(self.files)} if self.files else {}),
            "predictions": [labels[number] for number in given] if labels else given,
            "classes": given if labels else None,
            "score": self.score and self.score.to_json(),
            "outputs": self.outputs.tolist(),
        }

    def write_csv(self, stream: IO[str]) -> None:
        """A regression's answers; or else any labels and class numbers, and then the outputs."""
        columns = [(f"output_{number}", "%.7g", cells) for number, cells in enumerate(self.outputs.T)]
        if self.target and self.answers is not None:
            if self.target.categories:
                labels = np.array([csv_line([word]) for word in self.target.categories], object)
                columns[:0] = ("prediction", "%s", labels[self.answers]), ("class", "%d", self.answers)
            else:
                columns = [("prediction", "%.8g", self.answers)]
        if self.files:
            columns.insert(0, ("file", "%s", np.array([csv_line([name]) for name in self.files], object)))
        names, formats, arrays = zip(*columns, strict=True)
        line = ",".join(formats) + "\n"  # several times as quick as the csv module
        stream.write(",".join(names) + "\n")
        for rows in chunks(len(self.outputs), len(columns)):
            cells = zip(*(array[rows].tolist() for array in arrays), strict=True)
            stream.write("".join(map(line.__mod__, cells)))


def predict_table(
    model: Model,
    path: str | Path,
    task: Task | None = None,
    declared: Declaration | None = None,
    hints: TableHints | None = None,
) -> Predictions:
    """Predict each row of a table. The model's columns are found by name, and any others are passed over.
    If it has the target too, the answers are scored.

    With a task, the model is fed as the grader would feed it. Without, a model that netgolf didn't write
    takes the table's columns as they stand. For a task on images, `path` holds pictures.
    """
    if task and task.image_shape:
        return _predict_images(model, Path(path), task, declared or Declaration())
    if model.has_maps or Path(path).is_dir() or Path(path).suffix.lower() == ".npz":
        raise UnreadableTable(
            "to predict from images, name a task on images with --task: it says how they are fed"
        )
    if not (pipeline := feed_of(model, task, declared)):
        return _raw(model, Path(path), hints)
    if task:
        target, table, metric = task.target, tuple(task.definition.columns), task.metric
    else:
        assert model.card
        target, table, metric = model.card.target, model.card.table, model.card.scored_by
    own = pipeline.form.columns
    layouts = [own, table, [name for name in table if name != target.name]]
    layouts = [names for names in layouts if set(own) <= set(names)]
    values, unlisted = read_new_rows(Path(path), pipeline.encoder.columns, layouts, hints or TableHints())
    outputs = pipeline.outputs(model, values)
    overflown = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
    if len(overflown) and (model.card or len(overflown) < len(outputs)):  # else the model may be at fault
        raise UnreadableModel(
            f"it overflows on row {overflown[0] + 1:,} of the {len(outputs):,}: look there for a cell far "
            "beyond those that it was trained on"
        )
    filled, unseen = int(np.isnan(values).sum()), {name: list(words) for name, words in unlisted.items()}
    result = Predictions(outputs, pipeline, target, pipeline.decoder.answers(outputs), filled, unseen)
    try:
        truth = read_targets(Path(path), pipeline.encoder.columns, target, layouts, hints or TableHints())
    except UnreadableTable as error:
        return replace(result, unscored=str(error))
    if truth is None or not (known := ~np.isnan(truth)).any():
        return result
    given, truth = pipeline.decoder.scored(outputs[known], metric), truth[known]
    if np.isnan(score := float(metric.score(given, truth))):
        return replace(result, unscored=f"{metric.title} needs rows of both classes")
    baseline = float(metric.score(metric.guesses(truth, len(target.categories), len(truth)), truth))
    return replace(result, score=TableScore(metric, score, baseline, len(truth)))


def _predict_images(model: Model, path: Path, task: Task, declared: Declaration) -> Predictions:
    """Predict a picture, each in a folder, or those of an .npz, with the model fed as the grader feeds it."""
    from ..tasks.images.unlabelled import read_unlabelled

    assert task.image_shape
    images, files, left_out = read_unlabelled(path, task.image_shape)
    pipeline = find_feed(task, model, declared)
    places = {name: place for place, name in enumerate(task.columns)}
    taken = images.reshape(len(images), -1).take([places[name] for name in pipeline.form.columns], axis=1)
    outputs = pipeline.outputs(model, taken)
    answers = pipeline.decoder.answers(outputs)
    return Predictions(outputs, pipeline, task.target, answers, files=files, left_out=left_out)


def feed_of(model: Network, task: Task | None, declared: Declaration | None) -> InputPipeline | None:
    """As a task's grader feeds it, or else as its card says. None if it has neither."""
    if task:
        return find_feed(task, model, declared or Declaration())
    said = (declared or Declaration()).over_file(model).said()
    if any(key not in ("epochs", "output") and (key, said[key]) != ("scaling", "none") for key in said):
        raise UnreadableModel("it declares columns or a scaling that only its task can supply: add --task")
    if not (isinstance(model, Model) and (card := model.card)):
        return None
    check_outputs(model, card.target)
    if (width := len(card.encoder.names)) != model.input_width:
        raise UnreadableModel(f"it takes {model.input_width} inputs, but its own note lists {width}")
    form = InputForm(tuple(column.name for column in card.columns), card.encoding)
    return InputPipeline(
        form, card.encoder, Scaler(np.zeros(width), np.ones(width)), OutputDecoder.usual(card.target)
    )


def _raw(model: Model, path: Path, hints: TableHints | None) -> Predictions:
    width = model.preparation.width if model.preparation else model.input_width
    names = [f"#{number + 1}" for number in range(width)]
    try:
        values = read_table(
            path, [Column(name=name) for name in names], [names], hints=hints, any_header=True
        )
        if np.isnan(values).any():
            raise UnreadableTable(f"{path}: it has missing cells")
    except UnreadableTable as error:
        raise UnreadableTable(
            f"{error}. The model doesn't name its columns: give exactly its {len(names)} inputs, or --task"
        ) from None
    outputs = model.predict(values)
    OutputDecoder("value").answers(outputs)  # refuses outputs that are not finite
    return Predictions(outputs)
