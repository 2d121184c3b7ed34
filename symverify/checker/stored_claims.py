"""The claims about the stored floats, in exact arithmetic."""

import math
from collections.abc import Iterable
from fractions import Fraction

from .ledger import Json, Skipped, close, need
from .maps import is_permutation
from .rules import Rule
from .subject import Matrix, Subject


def exact_sum(values: Iterable[float]) -> Fraction:
    """`fsum` rounds only once, so what it leaves out can be summed again until nothing is left."""
    rest, total = list(values), Fraction(0)
    while part := math.fsum(rest):
        total += Fraction(part)
        rest.append(-part)
    return total


def _columns_sum_to_one(subject: Subject, theorem: Json, _: Json) -> bool:
    return _sum_to_one((line for m in subject.matrices() for line in zip(*m)), theorem["tolerance"])


def _rows_sum_to_one(subject: Subject, theorem: Json, _: Json) -> bool:
    return _sum_to_one((row for m in subject.matrices() for row in m), theorem["tolerance"])


def _sum_to_one(lines: Iterable[Iterable[float]], tolerance: float) -> bool:
    limit = Fraction(repr(tolerance))
    return all(abs(exact_sum(line) - 1) <= limit for line in lines)


def _none_negative(subject: Subject, *_: Json) -> bool:
    return min(min(row) for matrix in subject.matrices() for row in matrix) >= 0


def is_near(subject: Subject) -> bool:
    """Whether the report's images stand for the operators. This also checks their leaks."""
    tolerance, snapped, ledger = subject.settings["snap_tolerance"], True, subject.ledger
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
        snapped &= _is_within(operator, images, record, Fraction(repr(tolerance)), subject.kind)
    return snapped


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


def _is_within(matrix: Matrix, images: list[int], record: Json, limit: Fraction, kind: str) -> bool:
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


_OF_SUMS = "change operator slot total"
STORED_RULES = {
    "Snaps": Rule(
        "snap",
        "stored",
        "the operators are within {tolerance!r} of the report's exact ones, as {to}".format_map,
        lambda subject, *_: subject.once(is_near),
        evidence="leak operator row column value",
    ),
    "ColumnSums": Rule(
        "conservation",
        "stored",
        "every column's sum is within {tolerance!r} of 1".format_map,
        _columns_sum_to_one,
        evidence=_OF_SUMS,
    ),
    "RowSums": Rule(
        "conservation",
        "stored",
        "every row's sum is within {tolerance!r} of 1".format_map,
        _rows_sum_to_one,
        evidence=_OF_SUMS,
    ),
    "NonNegativeEntries": Rule(
        "non-negativity",
        "stored",
        lambda _: "every entry is at least 0",
        _none_negative,
        evidence="operator row column value",
    ),
}
