import random
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from netgolf.leaderboard import Entry, Results, Student, standings_of
from netgolf.leaderboard.entries import days_late, missing_entry
from netgolf.submissions import Grade
from netgolf.tasks import Check, UnusableTask, load_task
from netgolf.tasks.metrics import METRICS
from netgolf.tasks.rules import private_bar, private_standard_error


def entry(name, verdict, parameters=None, test=None, train=None, broken=None, metric="accuracy", **more):
    scores = {"train": train or test, "test": test}
    checks = [
        Check(f"{part}_{metric}", None, score, "pass" if broken else verdict, "", "")
        for part, score in scores.items()
    ]
    checks += [Check(broken, None, None, "fail", "", "")] if broken else []
    baseline = 0.5 if metric == "accuracy" else 10
    grade = Grade(
        name, "made", verdict, None, METRICS[metric], baseline, parameters, checks=tuple(checks), **scores
    )
    return Entry(Student(name, name), grade, f"{name}-{parameters}.h5", **more)


def outcome(task, entries, **options):
    return [(one.student.name, one.rank, one.mark) for one in standings_of(task, entries, **options)]


def test_order_and_marks_follow_the_grades_in_any_order_of_entries(sign_task):
    task = sign_task()
    entries = [
        entry("small", "pass", 9, 0.9),
        entry("small", "pass", 30, 1.0),
        entry("small", "fail", 2, 0.8),
        entry("sharper", "pass", 10, 0.95),
        entry("sharper", "invalid"),
        *(entry(name, "pass", 10, 0.91) for name in ("twin a", "twin b")),
        *(entry(name, "pass", 500, 0.99) for name in ("large a", "large b")),
        entry("close", "fail", 50, 0.95, train=0.8),
        entry("far", "fail", 2, 0.6),
        entry("guess", "fail", 2, 0.4),
        entry("deep", "fail", 99, 0.99, broken="hidden_layers"),
        entry("broken", "invalid"),
        missing_entry(task, Student("absent", "absent")),
    ]
    for seed in range(20):
        assert outcome(task, random.Random(seed).sample(entries, len(entries))) == [
            *[("small", 1, 100), ("sharper", 2, 90), ("twin a", 3, 80), ("twin b", 3, 80)],
            *[("large a", 5, 60), ("large b", 5, 60)],
            *[("close", None, 37.5), ("far", None, 12.5), ("guess", None, 0), ("deep", None, 0)],
            *[("broken", None, None), ("absent", None, None)],
        ]


def test_a_lone_pass_gets_the_best_mark(sign_task):
    assert outcome(sign_task(), [entry("a", "pass", 9, 0.9)]) == [("a", 1, 100)]


def test_for_an_error_the_lower_score_is_the_better(make_task):
    task = make_task(np.arange(9.0)[:, None], np.arange(9), test=3, threshold=8, classes=0)
    scores = {"a": ("pass", 7.9), "b": ("pass", 7.1), "c": ("fail", 8.5)}
    entries = [entry(name, verdict, 5, score, metric="rmse") for name, (verdict, score) in scores.items()]
    assert outcome(task, entries) == [("b", 1, 100), ("a", 2, 60), ("c", None, 37.5)]


def test_a_task_can_mark_by_ratio_on_its_own_scale_and_an_heir_can_change_one_key(sign_task):
    sign_task('[marks]\nby = "ratio"\nbest = 20\nlast_pass = 10\nbest_fail = 8')
    Path("heir.toml").write_text('extends = "made.toml"\nmarks.best_fail = 4')
    entries = [entry("a", "pass", 10, 0.9), entry("b", "pass", 40, 0.9), entry("c", "fail", 5, 0.7)]
    assert outcome(load_task("heir.toml"), entries) == [("a", 1, 20), ("b", 2, 12.5), ("c", None, 2)]


def test_marks_that_would_reward_failing_are_refused(sign_task):
    with pytest.raises(UnusableTask, match=r"marks: best \(20\), last_pass \(60\)"):
        sign_task("marks.best = 20")


def test_lateness_costs_marks_but_no_rank_and_a_late_entry_counts_only_if_it_pays(sign_task):
    entries = [
        entry("only late", "pass", 5, 0.9, days_late=2),
        *[entry("gains", "pass", 6, 0.9, days_late=1), entry("gains", "fail", 6, 0.8)],
        *[entry("loses", "pass", 7, 0.9, days_late=1), entry("loses", "pass", 8, 0.9)],
        entry("floor", "fail", 5, 0.6, days_late=9),
    ]
    assert outcome(sign_task("marks.late_penalty = 10"), entries) == [
        *[("only late", 1, 80), ("gains", 2, 70), ("loses", 3, 60), ("floor", None, 0)]
    ]


@pytest.mark.parametrize(("seconds", "days"), [(-90000, 0), (0, 0), (1, 1), (86400, 1), (86401, 2)])
def test_part_of_a_day_counts_as_one(seconds, days):
    assert days_late(datetime(2030, 1, 9) + timedelta(seconds=seconds), datetime(2030, 1, 9)) == days


def test_the_entry_is_fixed_in_public_and_private_scores_show_only_in_final_results(sign_task):
    task = sign_task('split.private = ["0-35"]')
    assert private_bar(task) == pytest.approx(0.9 - 2 * 0.05)
    entries = [
        *[entry("overfit", "pass", 3, 0.9, private=0.7), entry("overfit", "pass", 4, 0.9, private=1.0)],
        entry("near", "pass", 9, 0.9, private=29 / 36),
        entry("wild", "pass", 5, 0.9, private=None),
    ]
    assert outcome(task, entries) == [("overfit", 1, 100), ("wild", 2, 80), ("near", 3, 60)]
    assert "private" not in str([one.to_json() for one in standings_of(task, entries)])
    assert outcome(task, entries, final=True) == [("near", 1, 100), ("overfit", None, 25), ("wild", None, 0)]
    strict = sign_task('split.private = ["0-35"]\nmarks.private_margin = 0')
    assert [rank for _, rank, _ in outcome(strict, entries, final=True)] == [None] * 3


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "rmse"])
def test_the_standard_error_is_the_spread_of_simulated_scores(make_task, metric):
    chance, classes = np.random.default_rng(0), 0 if metric == "rmse" else 2
    targets = chance.random(3000) < 0.2 if classes else chance.laplace(size=3000)
    make_task(
        np.zeros((3000, 1)),
        targets,
        test=9,
        threshold=0.8,
        classes=classes,
        extra='split.private = ["0-299"]',
    )
    Path("heir.toml").write_text(f'extends = "made.toml"\nmetric = "{metric}"')
    task = load_task("heir.toml")
    truth = task.targets("private")

    def predictions():
        if classes:
            return np.where(chance.random(300) < 0.8, truth, 1 - truth)
        return truth + chance.laplace(scale=0.8 / 2**0.5, size=300)

    scores = [float(task.metric.score(predictions(), truth)) for _ in range(2000)]
    assert private_standard_error(task) == pytest.approx(np.std(scores), rel=0.15)


def test_a_late_entry_that_does_not_pay_takes_the_rank_and_leaves_the_mark(sign_task):
    task, late = sign_task("marks.late_penalty = 10"), entry("ann", "pass", 7, 0.9, days_late=2)
    entries = [entry(name, "pass", size, 0.9) for name, size in {"bo": 5, "ann": 25, "cy": 31}.items()]
    assert outcome(task, [*entries, late]) == [("bo", 1, 100), ("ann", 2, 80), ("cy", 3, 60)]
    ann = standings_of(task, [*entries, late])[1]
    assert (ann.entry, ann.earlier) == (late, entries[1])


@pytest.mark.parametrize("by", ["rank", "ratio"])
def test_adding_an_entry_never_lowers_that_students_mark(sign_task, by):
    task, chance = sign_task(f'marks.late_penalty = 7\nmarks.by = "{by}"'), random.Random(0)
    for _ in range(150):
        entries, marks = [], {}
        for _ in range(14):
            name, verdict = chance.choice("abcde"), chance.choice(["pass"] * 4 + ["fail", "invalid"])
            score = chance.choice([0.9, 0.95] if verdict == "pass" else [0.6, 0.89])
            late = chance.choice([0, 0, 1, 2, 9])
            entries.append(entry(name, verdict, chance.randint(1, 6), score, days_late=late))
            before, marks = marks.get(name), {who: mark for who, _, mark in outcome(task, entries)}
            assert before is None or marks[name] >= before


def test_a_file_that_netgolf_failed_on_withholds_that_students_mark_and_no_other(sign_task):
    entries = [entry("ann", "pass", 9, 0.9), entry("ann", "ungraded"), entry("bo", "pass", 20, 0.9)]
    entries += [entry("cy", "invalid", attempt=1), entry("cy", "ungraded")]
    assert outcome(sign_task(), entries) == [("ann", 1, None), ("bo", 2, 60), ("cy", None, None)]
    results = Results(sign_task(), standings_of(sign_task(), entries))
    assert results.standings[2].grade.verdict == "ungraded"
    assert re.fullmatch(r"No mark yet, as netgolf failed.*: ann, cy", results.notices()[0])


@pytest.mark.parametrize(
    ("early", "late", "mark", "by_earlier"),
    [(1, 1, 100, True), (1, 0.5, 100, True), (0.7, 1, 70, False), (0.7, 0.5, 25, True)],
)
def test_after_the_private_rows_the_better_of_the_two_fixed_entries_gives_the_mark(
    sign_task, early, late, mark, by_earlier
):
    task = sign_task('split.private = ["0-35"]\nmarks.late_penalty = 30')
    entries = [
        entry("ann", "pass", 9, 0.9, private=early),
        entry("ann", "pass", 5, 0.9, days_late=1, private=late),
    ]
    [ann] = standings_of(task, [*entries, entry("ann", "pass", 20, 0.9, private=1)], final=True)
    assert (ann.mark, ann.marked.file) == (mark, entries[not by_earlier].file)
    assert ("that entry failed on the private rows" in ann.flags) == (by_earlier and early < 1)
