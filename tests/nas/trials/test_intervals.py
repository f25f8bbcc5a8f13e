from pathlib import Path

import numpy as np
import pytest
from netgolf.nas.trials.intervals import score_interval
from netgolf.tasks.metrics import METRICS


def interval(name, given, truth, groups=None):
    metric, groups = METRICS[name], np.arange(len(truth)) if groups is None else groups
    return score_interval(
        metric,
        lambda kept: float(metric.score(given[kept], truth[kept])),
        groups,
        metric.design_effect(truth),
    )


@pytest.mark.parametrize(
    ("name", "rows", "rare", "score"),
    [
        ("accuracy", 30, 0.5, 0.95),
        ("accuracy", 400, 0.5, 0.7),
        ("balanced_accuracy", 300, 0.05, 0.8),
        ("rmse", 60, 0, 2),
    ],
)
def test_it_holds_the_true_score_about_as_often_as_it_says(name, rows, rare, score):
    random, truth, found = np.random.default_rng(0), 1.0 * (np.arange(rows) < rare * rows), []
    for _ in range(150):
        right = random.random(rows) < score
        given = random.normal(0, score, rows) if name == "rmse" else np.where(right, truth, 1 - truth)
        found.append(interval(name, given, truth))
    low, high = np.array(found).T
    assert np.mean((low <= score) & (score <= high)) >= 0.91
    assert np.mean(high - low) < 0.4 * score


def test_a_perfect_score_on_few_rows_leaves_doubt():
    truth = np.arange(20.0) % 2
    assert interval("accuracy", truth, truth) == pytest.approx((0.025 ** (1 / 20), 1))


def test_copies_within_groups_add_no_certainty():
    errors = np.random.default_rng(0).normal(size=30)
    copied = interval("rmse", errors.repeat(10), np.zeros(300), np.arange(30).repeat(10))
    assert copied == pytest.approx(interval("rmse", errors, np.zeros(30)))
    assert interval("rmse", errors, np.zeros(30), np.zeros(30)) is None


def test_the_text_the_json_and_the_report_give_it(netgolf):
    found = netgolf("search iris --trials 3 --size 40 --out m.h5 --report page.html --json").json
    low, high = found["unseen_interval"]
    assert low < found["unseen_estimate"] <= high
    sentence = f"95% interval is {low:.2%} to {high:.2%}"
    assert sentence in " ".join(Path("page.html").read_text(encoding="utf-8").split())
    assert sentence in " ".join(netgolf("search iris --trials 3 --size 40 --out n.h5").output.split())
