"""Whether a table of polynomials moves in a stated way, and guesses at how it might."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from .component_tables import ComponentTable, joined_legs, sizes_of
from .covariants import TRANSLATION, Unknowns, each_index
from .rigid_actions import (
    ZEROS,
    Index,
    Irrep,
    Leg,
    Rigid,
    components_of,
    side_by_side,
    size_of,
)
from .steps import offsets, strides_of
from .surds import Surds, as_rational

_MOST_DEGREE = 16
_MOST_LEGS_GUESSED = 2


def moves_as(unknowns: Unknowns, table: ComponentTable, moves: Rigid, reflections: bool) -> bool:
    """The table has the legs of `moves` written out, and none of those is a diagonal."""
    strides, indices = strides_of(table.shape), each_index(moves)
    distances = [index.leg.stride * strides[index.leg.axis] for index in indices]
    where = offsets(sizes_of(table.legs), [leg.stride * strides[leg.axis] for leg in table.legs])
    entries = dict(zip(where, table.entries, strict=True))

    def beside(start: int, places: tuple[int, ...]) -> Surds:
        return entries[start + sum(map(int.__mul__, places, distances))]

    for offset, entry in entries.items():
        places = tuple(offset // d % index.leg.size for index, d in zip(indices, distances))
        held = (components_of(i.irreps, unknowns.dimensions)[p] for i, p in zip(indices, places))
        if entry and any(irrep.degree == ZEROS for irrep, _ in held):
            return False
        if reflections and unknowns.signs(entry) - {unknowns.stated_sign(moves, places)}:
            return False
        others = partial(beside, offset - sum(map(int.__mul__, places, distances)))
        for motion in unknowns.motions:
            if unknowns.rate(entry, motion) != unknowns.stated_rate(moves, places, others, motion):
                return False
    return True


def guessed_actions(
    unknowns: Unknowns, table: ComponentTable, reflections: bool
) -> Iterator[Rigid]:
    """Irreps side by side along its one leg, or else one irrep or none along each."""
    legs = joined_legs(table.legs)
    if len(legs) == 1 and (irreps := _irreps_along(unknowns, table, reflections)):
        yield side_by_side(legs[0], [(1, irrep) for irrep in irreps], unknowns.dimensions)
    if len(legs) > _MOST_LEGS_GUESSED:
        return
    shift = as_rational(unknowns.rate(table.entries[0], TRANSLATION))
    for chosen in product(*(_indices_along(leg, unknowns.dimensions) for leg in legs)):
        moves = Rigid(frozenset(filter(None, chosen)))
        if shift and [index.irreps for index in moves.indices] == [((1, Irrep(1)),)]:
            yield replace(moves, shift=shift)
        else:
            yield from (replace(moves, odd=odd) for odd in (False, True)[: 1 + reflections])


def _degrees(dimensions: int) -> range:
    return range(1 + (_MOST_DEGREE if dimensions == 3 else 1))


def _indices_along(leg: Leg, dimensions: int) -> Iterator[Index | None]:
    yield None
    for degree in _degrees(dimensions)[1:]:
        copies, rest = divmod(leg.size, size := size_of(degree, dimensions))
        for stride in () if rest else {leg.stride, leg.stride * copies}:
            yield Index(Leg(leg.axis, stride, size), ((1, Irrep(degree)),))


def _irreps_along(
    unknowns: Unknowns, table: ComponentTable, reflections: bool
) -> list[Irrep] | None:
    """Each is told from how its first component turns."""
    found, start, entries = [], 0, table.entries
    while start < len(entries):
        first = entries[start]
        rates = [unknowns.rate(first, plane) for plane in unknowns.motions[:2]]
        for degree in _degrees(unknowns.dimensions) if first else [ZEROS]:
            size = size_of(degree, unknowns.dimensions)
            moves = Rigid(frozenset({Index(Leg(0, 1, size), ((1, Irrep(degree)),))}))
            stated = partial(unknowns.stated_rate, moves, (0,), partial(_at, table, start))
            if start + size <= len(entries) and rates == list(map(stated, unknowns.motions[:2])):
                break
        else:
            return None
        is_odd = reflections and unknowns.signs(first) == {-unknowns.stated_sign(moves, (0,))}
        found.append(Irrep(degree, is_odd))
        start += size
    return found


def _at(table: ComponentTable, start: int, places: tuple[int, ...]) -> Surds:
    return table.entries[start + places[0]]
