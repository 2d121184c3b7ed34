"""The claims about the stored floats, in exact arithmetic."""

import math
from collections.abc import Iterable, Sequence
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
    """Whether the report's images stand for the operators."""
    claim = subject.claim_of("Snaps")
    return snaps_hold(subject, claim["evidence"].get("potentials", {}) if claim else {})


def _all_snap(subject: Subject, _: Json, evidence: Json) -> bool:
    if "potentials" in evidence:
        need(evidence["potentials"], "it has no potentials")
    return subject.once(is_near)


def snaps_hold(subject: Subject, potentials: Json) -> bool:
    """This also checks the leaks, and the `potentials` of those operators that have any."""
    are_assigned = not subject.exact and subject.kind != "function"
    need(
        set(potentials) <= set(subject.images if are_assigned else ()),
        "potentials are out of place",
    )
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
        limit, own = Fraction(repr(tolerance)), potentials.get(record["name"])
        leak = _leak(operator, images, record)
        _require_nearest(operator, images, own, limit, leak, subject.kind)
        snapped &= leak <= limit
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


def _leak(matrix: Matrix, images: list[int], record: Json) -> Fraction:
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
    return leak


def _require_nearest(
    matrix: Matrix,
    images: list[int],
    potentials: list[str] | None,
    limit: Fraction,
    leak: Fraction,
    kind: str,
) -> None:
    """That the verdict on `images` is the verdict on the one nearest operator.

    Where the `limit` or the `leak` is below 1/2, only the columns' largest entries can make that operator. Otherwise
    `images` must win each column outright once `potentials` are taken from the rows, which takes
    the same from every permutation.
    """
    largest = [column.index(max(column)) for column in zip(*matrix)]
    if largest != images and (kind == "function" or is_permutation(largest)):
        need(any(matrix[i][j] < 1 - limit for j, i in enumerate(largest)), "a nearer one exists")
    if potentials is not None:
        shifts = [Fraction(*map(int, text.split("/"))) for text in potentials]
        rows = [
            [Fraction(x) - shift for x in row] for row, shift in zip(matrix, shifts, strict=True)
        ]
        need(_wins_outright(rows, images), "its potentials do not single out its permutation")
    if 2 * min(limit, leak) >= 1:
        has_signs = kind != "signed" or all(matrix[i][j] for j, i in enumerate(images))
        if not (has_signs and (potentials or _wins_outright(matrix, images))):
            raise Skipped("with a leak of 1/2 or more, it cannot tell which permutation is nearest")


def _wins_outright(rows: Sequence[Sequence[float | Fraction]], images: list[int]) -> bool:
    columns = zip(zip(*rows), images)
    return all(sum(x >= column[image] for x in column) == 1 for column, image in columns)


_OF_SUMS = "change operator slot total"
STORED_RULES = {
    "Snaps": Rule(
        "snap",
        "stored",
        "the operators are within {tolerance!r} of the report's exact ones, as {to}".format_map,
        _all_snap,
        evidence="leak potentials.* operator row column value",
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
