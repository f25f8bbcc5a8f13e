"""Which of a graph's outputs is graded, and whether the others say the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...engine import Activate
from ..errors import UnreadableModel
from .patterns import Anything, first_match, step
from .terms import Pending, Term

_x = Anything("x")
_sigmoid = step("sigmoid", _x)
SAME_ORDER = (
    step("softmax", _x, 1)
    | step("log_softmax", _x, 1)
    | _sigmoid
    | _sigmoid / step("spread", step("reduce_add", _sigmoid, 1), 1)
)
"""Steps after which the largest of a row's scores is still the largest."""
PROBABLE = step("greater", _sigmoid, step("constant", 0.5)) | step("round", _sigmoid)
POSITIVE = step("greater", _x, step("constant", 0))


@dataclass(frozen=True)
class Answer:
    scores: Term
    labels: tuple[str, ...]
    from_logits: bool


def answer(outputs: Sequence[Term]) -> Answer:
    scores: list[Term] = []
    decided: list[Term] = []  # the scores from which each label output is taken
    namings: set[tuple[str, ...]] = set()
    logits: set[Term] = set()
    for term in outputs:
        if isinstance(term.layer, Pending) and term.layer.kind in ("label", "table"):
            (decided if term.layer.kind == "label" else scores).append(term.inputs[0])
            namings.add(term.layer.classes)
        elif term.width == 1 and first_match(PROBABLE, term):
            decided.append(term.inputs[0])
            logits.add(term.inputs[0].inputs[0])
        elif (
            term.width == 1 and first_match(POSITIVE, term) and not isinstance(term.inputs[0].layer, Activate)
        ):
            decided.append(term.inputs[0])
            logits.add(term.inputs[0])
        else:
            scores.append(term)
    if len({_ranked(term) for term in scores}) > 1:
        raise UnreadableModel(
            f"it has {len(scores)} different outputs: export a model that gives only its scores"
        )
    # Probabilities come later than the logits that they are made from.
    graded = max(scores or decided, key=lambda term: term.number)
    if any(_ranked(term) is not _ranked(graded) for term in decided) or len(namings - {()}) > 1:
        raise UnreadableModel(
            "its label output is not the class with the largest score: export it with only its scores"
        )
    return Answer(graded, max(namings, default=()), graded in logits)


def _ranked(term: Term) -> Term:
    """The earliest scores that put the classes in the same order."""
    while found := first_match(SAME_ORDER, term):
        term = found["x"]
        if term.width == 1:  # a single score is held against a threshold, which a second sigmoid would move
            break
    return term
