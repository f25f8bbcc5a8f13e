import json
from dataclasses import replace

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.submissions import Declaration, Grade, grade, read_model, write_model
from netgolf.submissions.grading.text import grade_text
from netgolf.tasks.rules import check_private


@pytest.mark.parametrize("classes", [2, 0])
@pytest.mark.parametrize(
    ("extra", "declared", "private"),
    [
        ("", {}, None),
        ("", {"offset": (0.25,)}, None),
        ("", {"scaling": "none"}, 0.625),
        ("limits.parameters = 1", {}, None),
        ("", {"columns": ("absent",)}, None),
    ],
    ids=["guessed", "own scaler", "private rows", "not run", "invalid"],
)
def test_a_stored_grade_comes_back_whole_from_its_json(make_task, classes, extra, declared, private):
    inputs = np.linspace(-3, 3, 30)[:, None]
    targets = inputs[:, 0] > 0.3 if classes else inputs[:, 0] + 0.1
    task = make_task(inputs, targets, test=7, threshold=0.7, classes=classes, extra=extra)
    task = replace(task, definition=task.definition.model_copy(update={"within": (0.05, 2.0)}))
    layers = [Dense(np.ones((1, 1), "f4"), np.zeros(1, "f4")), Activate("sigmoid" if classes else "linear")]
    write_model(Network.stack(layers), "m.h5")
    live = grade(task, model := read_model("m.h5"), Declaration(**declared))
    if private:
        live = live.with_check(check_private(task, private, 0.7))
        assert (live.verdict, live.private) == ("fail" if classes else "pass", private)
    stored = live.stored(model)
    back = Grade.from_record(json.loads(json.dumps(stored.to_record())))
    assert replace(back, metric=task.metric) == stored
    assert (back.to_json(), grade_text(back)) == (live.to_json(), grade_text(live))
