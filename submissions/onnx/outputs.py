"""Which of a graph's outputs is graded, and whether the others say the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...engine import Activate
from ..errors import UnreadableModel
from .patterns import Anything, first_match, step
from .tabular.decisions import decision
from .tabular.linear import GUARDED, linear_scores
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
OPPOSITES = step("pair", -_x, _x)
"""The scores that skl2onnx gives two classes, where scikit-learn has one."""


@dataclass(frozen=True)
class Answer:
    scores: Term
    labels: tuple[str, ...]
    from_logits: bool
    cutoff: float | None = None


def answer(outputs: Sequence[Term]) -> Answer:
    scores: list[Term] = []
    decided: list[Term] = []  # the scores from which each label output is taken
    namings: set[tuple[str, ...]] = set()
    logits: set[Term] = set()
    cutoffs: set[float] = set()
    for term in outputs:
        if isinstance(term.layer, Pending) and term.layer.kind in ("label", "table"):
            (decided if term.layer.kind == "label" else scores).append(term.inputs[0])
            namings.add(term.layer.classes)
        elif found := decision(term):
            score, cutoff = found
            decided.append(score)
            if cutoff == 0.5 and first_match(_sigmoid, score):
                logits.add(score.inputs[0])
            elif cutoff == 0 and not isinstance(score.layer, Activate):
                logits.add(score)
            else:
                cutoffs.add(cutoff)
        else:
            scores.append(term)
    if cutoffs:
        if len(decided) > 1 or any(_ranked(term) is not _ranked(decided[0]) for term in scores):
            raise UnreadableModel(
                "it has other outputs than a score and its cut-off: export only one of them"
            )
        return Answer(decided[0], (), False, cutoffs.pop())
    if len(scores) == len(decided) == 1 and len(namings - {()}) == 1:
        is_usual = _ranked(scores[0]) is _ranked(decided[0]) and not first_match(GUARDED, scores[0])
        if not is_usual and (plain := linear_scores(decided[0], scores[0])):
            return Answer(plain, max(namings), False)
        if scores[0] is decided[0] and (pair := first_match(OPPOSITES, scores[0])):
            return Answer(pair["x"], max(namings), True)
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
