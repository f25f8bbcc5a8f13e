import numpy as np
import pytest
from netgolf.nas.tuning.pruner import QualifierPruner


def run(sampled_errors, to_beat):
    """Trials that gain about 0.3 from all the rows. Returns which went on, and every one's final error."""
    pruner, went_on = QualifierPruner(), []
    finals = sampled_errors - np.random.default_rng(1).normal(0.3, 0.01, len(sampled_errors))
    for sampled, final in zip(sampled_errors, finals, strict=True):
        went_on.append(sampled <= pruner.prune_above(to_beat))
        pruner.learn(sampled, final if went_on[-1] else None, went_on[-1] and final < to_beat)
    return pruner, np.array(went_on), finals


def test_trials_that_would_set_a_record_go_on_though_their_qualifier_falls_short():
    sampled = np.random.default_rng(0).uniform(9.1, 11, 400)
    pruner, went_on, finals = run(sampled, to_beat=9)
    assert went_on[finals < 8.97].all()
    assert (finals < 8.97).sum() > 20
    assert went_on[finals > 9.5].mean() < 0.05
    assert pruner.forecast(10) == pytest.approx(9.7, abs=0.02)


def test_when_all_seem_hopeless_the_best_few_still_go_on():
    sampled = np.random.default_rng(0).uniform(20, 30, 400)
    _, went_on, _ = run(sampled, to_beat=9)
    assert went_on[0]
    assert 0.03 < went_on.mean() < 0.3
    assert sampled[went_on].mean() < np.quantile(sampled, 0.25)
