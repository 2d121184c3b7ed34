"""The claims about the stored floats, in exact arithmetic."""

import math
from collections.abc import Iterable
from fractions import Fraction

from .ledger import Json, Ledger, Skipped, close, need
from .maps import is_permutation
from .subject import Matrix, Subject

_NOUNS = {"permutation": "permutation", "signed": "signed permutation", "function": "function"}


def exact_sum(values: Iterable[float]) -> Fraction:
    """`fsum` rounds only once, so what it leaves out can be summed again until nothing is left."""
    rest, total = list(values), Fraction(0)
    while part := math.fsum(rest):
        total += Fraction(part)
        rest.append(-part)
    return total


def check_sums(subject: Subject, ledger: Ledger) -> None:
    tolerance, matrices = subject.settings["mass_tolerance"], subject.matrices()

    def sum_to_one(lines: Iterable[Iterable[float]]) -> bool:
        limit = Fraction(repr(tolerance))
        return all(abs(exact_sum(line) - 1) <= limit for line in lines)

    columns = (column for matrix in matrices for column in zip(*matrix))
    rows = [row for matrix in matrices for row in matrix]
    text = f"one command changes sum(x) by at most {tolerance:g} * sum(abs(x))"
    ledger.settle("conservation", "stored", text, lambda _: sum_to_one(columns))
    if subject.mixes:
        least = min(map(min, rows))
        ledger.settle("non-negativity", "stored", "no entry is negative", lambda _: least >= 0)
    if subject.kind == "doubly-stochastic":
        text = f"each row sums to 1 within {tolerance:g}"
        ledger.settle("conservation", "stored", text, lambda _: sum_to_one(rows))


def check_snap(subject: Subject, ledger: Ledger) -> bool:
    """Whether the report's images stand for the operators."""
    tolerance, snapped = subject.settings["snap_tolerance"], True
    for record, operator in zip(subject.report["operators"], subject.stored, strict=True):
        ledger.tick()
        images, signs = _images_and_signs(record, subject)
        if subject.exact:
            merging = subject.kind != "function" and not is_permutation(operator)
            need(merging or (operator, 0) == (images, record["leak"]), "the images differ")
            need(min(signs) > 0, "the signs differ")
            if merging:
                ledger.aside |= {"operators[].images", "operators[].leak"}
            snapped &= operator == images
            continue
        if subject.kind == "signed":
            mains = (operator[i][j] * signs[j] for j, i in enumerate(images))
            need(min(mains) >= 0, "the signs differ")
            operator = [list(map(abs, row)) for row in operator]
        snapped &= _is_near(operator, images, record, Fraction(repr(tolerance)), subject.kind)
    text = f"each operator is within {tolerance:g} of one {_NOUNS[subject.kind]}"
    undecided = ledger.verdict_of("snap", "stored", text) == "unknown"
    ledger.settle("snap", "stored", text, lambda _: snapped)
    return snapped and not undecided


def _images_and_signs(record: Json, subject: Subject) -> tuple[list[int], list[int]]:
    images, n = record["images"], subject.slots
    signs = [1] * n
    if subject.kind == "signed":
        negatives = [(image + n) % (2 * n) for image in images[:n]]
        need(images[n:] == negatives and is_permutation(images), "the signs differ")
        signs = [-1 if image >= n else 1 for image in images[:n]]
        images = [image % n for image in images[:n]]
    fits = subject.kind == "function" or is_permutation(images)
    in_range = len(images) == n and set(images) <= set(range(n))
    need(fits and in_range, f"{record['name']} is malformed")
    return images, signs


def _is_near(matrix: Matrix, images: list[int], record: Json, limit: Fraction, kind: str) -> bool:
    """Below a leak of 1/2, only the columns' largest entries can make the nearest operator."""
    sizes = [list(map(abs, row)) for row in matrix]
    for j, i in enumerate(images):
        sizes[i][j] = 0.0
    rows, columns = list(map(exact_sum, sizes)), list(map(exact_sum, zip(*sizes)))
    for j, i in enumerate(images):
        shortfall = abs(Fraction(matrix[i][j]) - 1)
        rows[i] += shortfall
        columns[j] += shortfall
    leak = max(rows + columns)
    close(record["leak"], float(leak), f"the leak of {record['name']}")
    largest = [column.index(max(column)) for column in zip(*matrix)]
    if largest != images and (kind == "function" or is_permutation(largest)):
        need(any(matrix[i][j] < 1 - limit for j, i in enumerate(largest)), "a nearer one exists")
    if 2 * min(limit, leak) >= 1:
        raise Skipped("with a leak of 1/2 or more, it cannot tell which permutation is nearest")
    return leak <= limit
