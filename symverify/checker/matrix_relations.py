"""What the relations say of the stored matrices themselves, and of all that are near them."""

from functools import reduce

from .balls import Ball, unit_matrix
from .ledger import Json, Skipped, need
from .subject import Subject
from .words import TOKEN, Meaning

_FIGURE_PRECISION = 1 + 1e-6


def _difference_of_sides(subject: Subject, text: str, radius: float) -> Ball:
    """For any matrices within `radius` of the stored ones."""
    specification = subject.report["specification"]
    need(text in specification["relations"], "its relation is not one of the specification's")
    need("!=" not in TOKEN.findall(text), "a relation is no equation")
    known = {name: Ball(matrix, radius) for name, matrix in zip(subject.names, subject.matrices())}
    definitions, same = specification["definitions"], Ball(unit_matrix(subject.slots))
    need(known.keys().isdisjoint(definitions), "an operator is defined twice")

    def atom(name: str) -> Ball:
        if name not in known:
            (known[name],) = words.sides(definitions[name])
        return known[name]

    def after(first: Ball, second: Ball) -> Ball:
        subject.ledger.tick()
        return second @ first

    def multiply(*steps: Ball) -> Ball:
        return reduce(after, [step for step in steps if step is not same] or [same])

    words = Meaning(atom, multiply, lambda ball: ball.inverse)
    left, right = words.sides(text)
    difference: Ball = left - right
    return difference


def check_broken_relator(subject: Subject, tolerance: float, evidence: Json) -> None:
    found = _difference_of_sides(subject, evidence["relation"], tolerance)
    gap, reach = evidence["gap"], evidence["reach"]
    rounding = _difference_of_sides(subject, evidence["relation"], 0.0).radius
    need(0 <= reach < gap, "its gap is within reach")
    need(gap <= (found.norm[1] + rounding) * _FIGURE_PRECISION, "its two sides are nearer")
    if not (found.least > 0 and found.radius <= reach * _FIGURE_PRECISION):
        raise Skipped(f"this checker bounds the reach only by {found.radius:.6g}")


def is_nearly_satisfied(subject: Subject, theorem: Json, evidence: Json) -> bool | None:
    """Only a snap proves it, and then the relation is claimed of the exact matrices."""
    if "relation" not in evidence:
        return None
    need(evidence["relation"] == theorem["text"], "its witness is another relation")
    check_broken_relator(subject, theorem["tolerance"], evidence)
    return False


def has_small_residual(subject: Subject, theorem: Json, evidence: Json) -> bool:
    found = _difference_of_sides(subject, theorem["text"], 0.0)
    least, most, tolerance = evidence["least"], evidence["most"], theorem["tolerance"]
    need(0 <= least <= found.most and (most is None or found.least <= most), "the residual differs")
    is_inside = most is None or found.most <= most * _FIGURE_PRECISION
    is_inside &= least <= found.least * _FIGURE_PRECISION
    if not is_inside or found.least <= tolerance < found.most:
        raise Skipped(f"this checker puts the residual between {found.least} and {found.most}")
    return bool(found.most <= tolerance)
