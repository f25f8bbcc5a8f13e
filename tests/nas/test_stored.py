"""Models and studies that release 0.1.0 wrote. If a model stops replaying, raise `TRAINER_VERSION`."""

import gzip
import json
import runpy
from pathlib import Path

import optuna
import pytest
from netgolf.nas import replay, search
from netgolf.submissions import read_model
from netgolf.tasks import load_task
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

STORED = Path(__file__).parent / "stored"
JOURNAL = Path("study/journal.log")


def task_for(name):
    return runpy.run_path(STORED / "make.py")["large_task"]() if "large" in name else load_task("iris")


def trials():
    storage = JournalStorage(JournalFileBackend(str(JOURNAL)))
    return optuna.load_study(study_name="netgolf", storage=storage).trials


def restore(name):
    JOURNAL.parent.mkdir()
    JOURNAL.write_bytes(gzip.decompress((STORED / f"{name}-study.log.gz").read_bytes()))


@pytest.mark.parametrize("name", ["dropout", "sgd", "large", "large-no-bias"])
def test_a_stored_model_replays_bit_for_bit(name):
    assert replay(task_for(name), read_model(STORED / f"{name}.onnx")).matches


@pytest.mark.parametrize(
    ("name", "count", "networks", "front", "winner"),
    [("small", 8, 128, [12], 12), ("large", 16, 256, [3, 4, 9, 13, 17, 33], 13)],
)
def test_a_stored_study_resumes_whole(name, count, networks, front, winner):
    restore(name)
    task, before = task_for(name), trials()
    result = search(task, trials=count, study="study")
    assert (result.trials, result.networks_trained, result.grade.parameters) == (count, networks, winner)
    assert [candidate.parameters for candidate in result.front] == front
    assert replay(task, result.network).matches
    assert search(task, trials=count + 3, study="study").trials == count + 3
    assert trials()[:-3] == before


def test_a_trial_that_was_stopped_and_stored_as_pruned_is_not_taken_for_a_result():
    restore("small")
    *lines, last = JOURNAL.read_text().splitlines()
    stopped = json.loads(last) | {"state": TrialState.PRUNED.value, "value": None}
    JOURNAL.write_text("\n".join([*lines, json.dumps(stopped), ""]))
    result = search(load_task("iris"), trials=7, study="study")
    assert (result.trials, result.networks_trained, result.grade.parameters, len(trials())) == (7, 128, 12, 8)


def test_a_trial_that_ends_after_its_qualifier_is_pruned_and_still_counts():
    restore("large")
    first = search(task := task_for("large"), trials=28, study="study")
    pruned = [trial for trial in trials() if trial.state == TrialState.PRUNED]
    assert pruned
    assert pruned == [trial for trial in trials()[16:] if trial.user_attrs["parameters"] is None]
    assert all(trial.value is None for trial in pruned)
    again = search(task, trials=28, study="study")
    assert (len(trials()), again.trials, again.networks_trained) == (28, 28, first.networks_trained)
