import json
import socket
import subprocess
import sys
import urllib.request
from dataclasses import replace
from pathlib import Path

import optuna
import pytest
from netgolf.engine.trainer import Stop
from netgolf.nas import UnusableStudy, replay, search
from netgolf.nas.trials.objective import run_trial
from netgolf.nas.trials.resources import TrialResources
from netgolf.nas.tuning.storage import open_journal
from netgolf.nas.tuning.study import open_study
from netgolf.tasks import load_task
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

JOURNAL = Path("study/journal.log")


def kept_trials():
    return optuna.load_study(study_name=None, storage=JournalStorage(JournalFileBackend(str(JOURNAL)))).trials


def test_after_kill_9_the_same_command_carries_on_and_has_lost_nothing(netgolf, wait_for):
    line = "search heart-disease --trials 200 --study study --out m.h5 --json"
    with subprocess.Popen([sys.executable, "-m", "netgolf.cli", *line.split()]) as process:
        wait_for(lambda: JOURNAL.exists() and JOURNAL.read_bytes().count(b"\n") > 50)
        process.kill()
    before = kept_trials()
    smallest = min(trial.user_attrs["parameters"] for trial in before if trial.user_attrs["score"] >= 0.85)
    assert len(before) < 200
    with JOURNAL.open("ab") as file:
        file.write(b'{"op_code":4,"worker_id":"cut off in mid-li')

    resumed = search(task := load_task("heart-disease"), trials=len(before), study="study")
    assert (resumed.trials, resumed.grade.parameters) == (len(before), smallest)
    assert replay(task, resumed.network).matches
    assert netgolf(line).json["trials"] == 200
    assert kept_trials()[: len(before)] == before
    assert len(kept_trials()) == 200


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("threshold = 0.9", "threshold"),
        ("limits.units = 9", "limits"),
        ('ignore = ["sepal_width"]', "columns"),
        ('split.test = ["0-9"]', "split"),
        ('data.file = "edited.csv"', "data"),
    ],
)
def test_a_study_for_another_task_or_other_data_is_refused_untouched(change, named):
    search(load_task("iris"), trials=2, study="study")
    journal = JOURNAL.read_bytes()
    Path("edited.csv").write_text(
        load_task("iris").definition.data.file.read_text().replace("5.1,", "5.2,", 1)
    )
    Path("other.toml").write_text(f'extends = "iris"\n{change}')
    with pytest.raises(UnusableStudy, match=f"made for iris, and this task differs in its {named}:"):
        search(load_task("other.toml"), trials=4, study="study")
    assert JOURNAL.read_bytes() == journal


def test_a_study_in_use_and_a_file_that_is_no_study_are_refused(netgolf):
    with open_journal(Path("study"), load_task("iris")), pytest.raises(UnusableStudy, match="another search"):
        search(load_task("iris"), trials=1, study="study")
    JOURNAL.write_text("my diary")
    with pytest.raises(UnusableStudy, match="not a study"):
        search(load_task("iris"), trials=1, study="study")
    assert "not a study" in netgolf("search iris --study study --out m.h5", status=2).stderr
    assert JOURNAL.read_text() == "my diary"


def test_the_real_optuna_dashboard_opens_a_study(free_port, wait_for):
    search(load_task("iris"), trials=12, study="study")
    command = [Path(sys.executable).with_name("optuna-dashboard"), JOURNAL, "--port", str(free_port)]
    with subprocess.Popen(command) as dashboard:
        try:
            wait_for(lambda: socket.create_connection(("127.0.0.1", free_port)).close() is None)
            with urllib.request.urlopen(f"http://127.0.0.1:{free_port}/api/studies/0") as reply:
                assert len(json.load(reply)["trials"]) == 12
        finally:
            dashboard.kill()


def test_a_trial_that_is_stopped_has_failed_but_its_network_is_kept():
    resources = TrialResources(task := load_task("iris"))
    with open_study(resources.profile, 0, 60, Path("study")) as study:
        result = run_trial(resources, Stop(), (proposal := study.propose()).recipe)
        study.record(proposal, replace(result, finished=False))
    assert [(trial.state, trial.value) for trial in kept_trials()] == [(TrialState.FAIL, None)]
    resumed = search(task, trials=1, study="study")
    assert (resumed.trials, resumed.history[0][1].recipe) == (1, result.candidate.recipe)
