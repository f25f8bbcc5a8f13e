"""What trains sooner: a cohort or single restarts, and how many threads. Neither changes a weight."""

from collections.abc import Callable
from time import perf_counter

from ..training.architecture import LANES, Architecture
from .buffers import slots_for

# In multiply-adds of a slot, fitted to timings of many shapes and batch sizes.
UPDATE, ROW, LAYER_STEP, TURN = 20, 30, 150, 6
WEIGHTS_IN_CACHE, SLOWER_FROM_MEMORY = 10_000, 1.5
SINGLE_EFFICIENCY = 0.85


def max_single(architecture: Architecture, batch_size: int) -> int:
    """The most restarts that are sooner done alone than as one cohort. It is at least 1."""
    size, slots = architecture.parameters, slots_for(batch_size)
    together = size * (3 * batch_size + UPDATE) * (SLOWER_FROM_MEMORY if size > WEIGHTS_IN_CACHE else 1)
    together, single = together + 2 * ROW * batch_size, ROW * batch_size
    for layer in architecture.layers:
        span = slots_for(layer.inputs + 1)
        single += layer.units * (2 * layer.inputs * slots + span * (batch_size + UPDATE))
        single += LAYER_STEP + TURN * span * LANES * slots
    return max(1, int(SINGLE_EFFICIENCY * together / single))


WORK_PER_THREAD = 50_000
"""Weights times rows in each batch, below which a thread would mostly wait for the others."""
WORK_PER_PROBE = 100_000_000
"""Weights times rows for which a rival team is timed: a few milliseconds."""
SHORTEST_RUN, LONGEST_RUN, LOST_TO_PROBES = 4, 100, 0.01
"""The best team then works for as many probes' worth as keep the time lost to that share."""


class TeamTuner:
    """Finds how many threads train a network soonest, by timing it now and then with fewer or more.

    No formula can say. Cores that share no cache pass numbers five times more slowly, the system moves
    threads between them, and other programs come and go.
    """

    def __init__(self, parameters: int, batch_size: int, threads: int) -> None:
        work = parameters * batch_size
        self.most = max(1, min(threads, slots_for(batch_size), work // WORK_PER_THREAD))
        self._sizes = [self.most >> halvings for halvings in range(self.most.bit_length())]
        self._probe = max(1, WORK_PER_PROBE // work)  # in steps
        self._best, self._turn = 0, 1  # a place in `_sizes`, and the way from there to the next rival
        self._left = SHORTEST_RUN  # in probes
        self._pace = 0.0  # the best team's seconds for a step

    def run(self, take_steps: Callable[[int, int, int], None], first: int, end: int) -> None:
        """Call `take_steps(threads, first, end)` for one part of these steps after another."""
        if self.most == 1:
            return take_steps(1, first, end)
        while first < end:
            if not 0 <= self._best + self._turn < len(self._sizes):
                self._turn = -self._turn
            team = self._best if self._left > 0 else self._best + self._turn
            steps, started = min(end - first, self._probe * max(1, self._left)), perf_counter()
            take_steps(self._sizes[team], first, first + steps)
            first, pace = first + steps, (perf_counter() - started) / steps
            if team == self._best:
                self._left, self._pace = self._left - -(-steps // self._probe), pace
            elif pace < self._pace:
                self._best, self._left = team, SHORTEST_RUN
            else:
                run = round((pace / self._pace - 1) / LOST_TO_PROBES) if self._pace else 0
                self._left, self._turn = min(max(SHORTEST_RUN, run), LONGEST_RUN), -self._turn
