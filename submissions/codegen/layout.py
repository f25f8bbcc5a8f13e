"""Whether the C has a statement for each unit, or one loop over all the links.

The bytes are rough ones for a Cortex-M0. Units that read the same values share one list of them in
statements, and can't in the loop.
"""

from .program import Program

LONGEST_SUM = 6
"""In integers, a longer one takes less room as a table."""


def is_one_loop(program: Program, *, in_integers: bool) -> bool:
    reads = [tuple(unit.sources) for unit in program.units]
    shared = sum(map(len, reads)) - sum(map(len, set(reads)))
    if not in_integers:  # a compiler would write short sums out, and link subtraction for them
        return shared < 25 * len(reads)
    statements = sum(10 if unit.activation == "linear" else 20 for unit in program.units)
    statements += sum(4 * min(len(one), LONGEST_SUM) for one in reads)
    return statements > 70 + 3 * shared  # a link takes the loop twice as long, so it must save a good deal
