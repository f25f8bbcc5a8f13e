import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.reports import task_page
from netgolf.submissions import grade
from netgolf.tasks import rules


class SevenAtMost(rules.Limit):
    def bound(self, task):
        return 7


def network(*hidden):
    widths = [1, *hidden, 1]
    layers = [
        Dense(np.ones(widths[n : n + 2], "f4"), np.zeros(widths[n + 1], "f4")) for n in range(len(hidden) + 1)
    ]
    return Network.stack([*layers, Activate("sigmoid")])


@pytest.fixture
def task(make_task):
    inputs = np.tile([[-1.0], [1.0]], (10, 1))
    return make_task(inputs, inputs[:, 0] > 0, test=6, threshold=0.9, extra="limits.all_columns = true")


@pytest.mark.parametrize("stops_run", [False, True])
def test_one_entry_gives_a_limit_its_check_and_its_words(task, monkeypatch, netgolf, stops_run):
    limit = SevenAtMost(
        "all_units", "units in all", lambda model: sum(model.network.hidden_layers), stops_run
    )
    monkeypatch.setattr(rules, "LIMITS", (*rules.LIMITS, limit))
    assert grade(task, network(4, 3)).verdict == "pass"
    result = grade(task, network(4, 4))
    assert (result.reason, result.breaks_a_limit) == ("all units is 8, and must be at most 7", True)
    assert result.test == (None if stops_run else 1)
    assert "At most 7 units in all." in task_page(task)
    assert "at most 7 units in all" in netgolf("task show made.toml").output


def test_the_private_rows_are_one_more_score_and_no_limit(task):
    result = grade(task, network()).with_check(rules.check_private(task, 0.75, 0.8))
    assert [check.kind for check in result.checks[:4]] == ["score", "score", "private", "limit"]
    assert (result.verdict, result.breaks_a_limit, result.worst_error) == ("fail", False, 0.25)
    assert result.reason == "private accuracy is 75.00%, and must be at least 80.00%"


@pytest.mark.parametrize(("measure", "size"), [("nonzero", 4), ("macs", 4), ("parameters", 7)])
def test_each_size_has_its_limit(make_task, measure, size):
    inputs = np.tile([[-1.0], [1.0]], (10, 1))
    for bound, broken in (size, []), (size - 1, [measure]):
        extra = f'size = "{measure}"\nlimits.{measure} = {bound}'
        task = make_task(inputs, inputs[:, 0] > 0, test=6, threshold=0.5, extra=extra)
        result = grade(task, network(2))
        assert result.size(task.definition.size) == result.to_json()[measure] == size
        assert [check.rule for check in result.broken] == broken
