import random
from fractions import Fraction

from netgolf.leaderboard import rank
from netgolf.submissions import Grade
from netgolf.tasks.metrics import METRICS


def entry(name, verdict, parameters=None, test=None, metric="accuracy"):
    return Grade(name, "task", verdict, None, METRICS[metric], 0.5, parameters, test=test)


def test_fewest_parameters_then_best_score_with_equals_sharing_a_rank_in_any_order():
    expected = [
        (1, entry("small", "pass", 9, Fraction(85, 100))),
        (2, entry("sharper", "pass", 10, Fraction(90, 100))),
        (3, entry("twin a", "pass", 10, Fraction(86, 100))),
        (3, entry("twin b", "pass", 10, Fraction(86, 100))),
        (5, entry("large", "pass", 500, Fraction(99, 100))),
        (None, entry("close", "fail", 50, Fraction(84, 100))),
        (None, entry("far a", "fail", 2, Fraction(60, 100))),
        (None, entry("far b", "fail", 2, Fraction(60, 100))),
        (None, entry("broken", "invalid")),
    ]
    for seed in range(20):
        shuffled = random.Random(seed).sample([grade for _, grade in expected], len(expected))
        assert [(standing.rank, standing.grade) for standing in rank(shuffled)] == expected


def test_for_an_error_the_lower_score_is_the_better():
    grades = [entry("a", "pass", 5, 8.9, "rmse"), entry("b", "pass", 5, 8.1, "rmse")]
    assert [standing.grade.name for standing in rank(grades)] == ["b", "a"]
