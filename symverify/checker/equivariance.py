"""Whether a matrix commutes with two actions, for every word in their generators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from .ledger import Json, Skipped, Tick, close, need
from .maps import Map, inverse
from .words import acting


@dataclass(frozen=True)
class LinearMap:
    """The matrix's `entries`, row by row, or None if they are not at hand.

    Both actions have the source's names. Signed ones act on twice as many points as they have
    slots, where point n + j is the negative of slot j.
    """

    entries: Sequence[float] | None
    source: dict[str, Map]
    target: dict[str, Map]
    signed: bool
    tick: Tick


def commutes(subject: LinearMap, theorem: Json, evidence: Json) -> bool:
    """The entries of `W @ source(g) - target(g) @ W` are `W[target(g)[i], source(g)[j]] - W[i, j]`.

    So the largest, over all g, is the widest spread of W on an orbit of the pairs (i, j).
    """
    values, limit = _on_points(subject), Fraction(repr(theorem["tolerance"]))
    if "word" in evidence:
        error = _replayed(subject, values, evidence)
        need(error > limit, "its word is no witness")
    else:
        error = _widest_spread(_extremes(subject, values))
    if "word" in evidence or error <= limit:
        close(evidence["error"], float(error), "its error")
    return error <= limit


def _width(subject: LinearMap) -> int:
    return len(next(iter(subject.source.values())))


def _on_points(subject: LinearMap) -> Sequence[float]:
    if subject.entries is None:
        raise Skipped("the report holds only the digest of so large a matrix; give --operators")
    if not subject.signed:
        return subject.entries
    slots, upper = _width(subject) // 2, list[float]()
    for start in range(0, len(subject.entries), slots):
        row = subject.entries[start : start + slots]
        upper += [*row, *(-x for x in row)]
    return upper + [-x for x in upper]


def _replayed(subject: LinearMap, values: Sequence[float], evidence: Json) -> Fraction:
    row, column, width = evidence["row"], evidence["column"], _width(subject)
    before, after = (_spelt_out(evidence["word"], a) for a in (subject.source, subject.target))
    need(min(row, column) >= 0, "its entry is malformed")
    left, right = values[row * width + before[column]], values[inverse(after)[row] * width + column]
    return abs(Fraction(left) - Fraction(right))


def _spelt_out(word: str, action: dict[str, Map]) -> Map:
    """Only generators may appear in it. A permutation written as cycles need not be in the group."""
    images: Map
    (images,) = replace(acting(action), atom=action.__getitem__).sides(word)
    return images


def _extremes(subject: LinearMap, values: Sequence[float]) -> Iterator[tuple[float, float]]:
    """The least and the greatest value on each orbit."""
    width, seen = _width(subject), bytearray(len(values))
    moves = [
        ([row * width for row in subject.target[name]], columns)
        for name, columns in subject.source.items()
    ]
    start = 0
    while start >= 0:
        orbit, seen[start] = [start], True
        for entry in orbit:
            row, column = divmod(entry, width)
            if not column:
                subject.tick()
            for row_starts, columns in moves:
                if not seen[image := row_starts[row] + columns[column]]:
                    seen[image] = True
                    orbit.append(image)
        held = list(map(values.__getitem__, orbit))
        yield min(held), max(held)
        start = seen.find(False, start)


def _widest_spread(extremes: Iterator[tuple[float, float]]) -> Fraction:
    """Rounding keeps the order of differences, so only those that round to the most can be it."""
    widest, rounded = Fraction(0), 0.0
    for least, greatest in extremes:
        if least < greatest and greatest - least >= rounded:
            widest, rounded = max(widest, Fraction(greatest) - Fraction(least)), greatest - least
    return widest
