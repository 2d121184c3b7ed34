"""Saying which representation it is: its parts, their characters and their names."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from symverify.algebra.characters.classes import (
    Class,
    conjugacy_classes,
    partitions,
    spell_value,
    symmetric_character,
    with_cycle_type,
)
from symverify.algebra.characters.ladder import ladder_of
from symverify.algebra.permutations.images import Images, element_order, is_identity
from symverify.algebra.presentations.relators import letters_to_word
from symverify.algebra.words.word import spell
from symverify.budget import Meter
from symverify.errors import Incomplete, Inconsistent
from symverify.subjects.matrices.findings import ClassRecord, PartRecord
from symverify.subjects.matrices.images import Multiplied
from symverify.subjects.matrices.norms import Matrices, adjoint
from symverify.subjects.matrices.snapping import Snapped

_MOST_CLASSES = 256
_MOST_POINTS = 14  # of a symmetric group whose parts are named


def representatives(snapped: Snapped) -> list[slice]:
    """One block for each kind of irreducible part."""
    kinds = snapped.split.kinds
    return [snapped.fine.spans[kinds.index(kind)] for kind in range(max(kinds) + 1)]


def describe(
    snapped: Snapped, names: Sequence[str], meter: Meter
) -> tuple[list[ClassRecord], list[PartRecord]]:
    """The classes are the generators alone if there are too many to list."""
    ladder, kinds = snapped.multiplied.ladder, snapped.split.kinds
    is_large = ladder.order > _MOST_CLASSES and len(snapped.fine.spans) == len(snapped.basis)
    classes = None if is_large else conjugacy_classes(ladder, _MOST_CLASSES, meter)
    classes = classes or [Class(x.images, x.word, None) for x in ladder.generators]
    turns = _turns(snapped, np.array([own.images for own in classes]))
    orders = [element_order(own.images) for own in classes]
    records = [
        ClassRecord(
            word=spell(letters_to_word(names, own.word)),
            size=own.size,
            order=order,
            value=spell_value([k for kind in kinds for k in row[kind]], order),
        )
        for own, order, row in zip(classes, orders, turns)
    ]
    times, called = Counter(kinds), _names(snapped, names, meter)
    parts = [
        PartRecord(
            degree=span.stop - span.start,
            multiplicity=times[kind],
            name=called[kind],
            character=[spell_value(row[kind], order) for order, row in zip(orders, turns)],
            blocks=blocks_holding(snapped, kind),
        )
        for kind, span in enumerate(representatives(snapped))
    ]
    return records, parts


def blocks_holding(snapped: Snapped, kind: int | None) -> list[int]:
    return [block for block, kinds in enumerate(snapped.contents) if kind in kinds]


def _on_parts(snapped: Snapped, matrices: Matrices) -> list[Matrices]:
    turned = adjoint(snapped.fine.basis) @ matrices @ snapped.fine.basis
    return [turned[:, span, span] for span in representatives(snapped)]


def _turns(snapped: Snapped, elements: Images) -> list[list[list[int]]]:
    """For each element of order n and each part, its eigenvalues as powers of exp(2 pi i / n)."""
    orders, found = np.array([[element_order(own)] for own in elements]), []
    if not snapped.split.error * orders.max() < 1:  # an eigenvalue is then within 1/4 of a step
        raise Incomplete("float64's rounding is too coarse to tell neighbouring frequencies apart.")
    for blocks in _on_parts(snapped, snapped.multiplied.at(elements)):
        turns = np.angle(np.linalg.eigvals(blocks)) / (2 * np.pi) * orders
        if np.abs(turns - np.rint(turns)).max() > 1 / 4:
            raise Inconsistent("an exact matrix has an eigenvalue that its order does not allow.")
        found.append((np.rint(turns).astype(int) % orders).tolist())
    return [list(row) for row in zip(*found)]


def trivial_kind(snapped: Snapped) -> int | None:
    rows = zip(*_turns(snapped, snapped.images))
    return next((kind for kind, own in enumerate(rows) if all(x == [0] for x in own)), None)


def _names(snapped: Snapped, names: Sequence[str], meter: Meter) -> list[str | None]:
    found = _partitions(snapped, meter) or _frequencies(snapped, names)
    found = found or [None] * len(representatives(snapped))
    if (trivial := trivial_kind(snapped)) is not None and not (found[trivial] or "").startswith(
        "["
    ):
        found[trivial] = "trivial"
    return found


def _partitions(snapped: Snapped, meter: Meter) -> list[str | None] | None:
    """For a symmetric group on its own points, even if it is seen only through a quotient."""
    source, points = snapped.source, snapped.source.images.shape[1]
    if not (2 < points <= _MOST_POINTS and source.order == math.factorial(points)):
        return None
    multiplied = snapped.multiplied
    if multiplied.ladder.order < source.order:
        ladder, unitary = ladder_of(source.images, source.order, meter), multiplied.generators
        multiplied = Multiplied.of(ladder, unitary, adjoint(unitary), meter)
    shapes = list(partitions(points))
    elements = multiplied.at(np.array(list(map(with_cycle_type, shapes))))
    found: list[str | None] = []
    for blocks in _on_parts(snapped, elements):
        values = np.rint(np.einsum("gii->g", blocks).real).astype(int).tolist()[::-1]
        fits = (
            x
            for x in shapes
            if all(symmetric_character(x, y) == v for y, v in zip(shapes[::-1], values))
        )
        found.append(str(list(next(fits))))
    return found


def _frequencies(snapped: Snapped, names: Sequence[str]) -> list[str | None] | None:
    """Of each generator if they commute, and of the rotation if they make a dihedral group."""
    images, order = snapped.images, snapped.multiplied.ladder.order
    own = dict(zip(map(spell, names), images))
    if len(snapped.fine.spans) > len(snapped.basis) - 1:
        periods = list(map(element_order, images))
        if snapped.source.is_whole and len(images) == 1:
            periods = [snapped.source.order]
        scales = [period // element_order(row) for period, row in zip(periods, images)]
        return [
            "frequency "
            + ", ".join(
                f"{k * scale} of {period}" + f" in {name}" * (len(images) > 1)
                for (k,), scale, period, name in zip(turns, scales, periods, own)
            )
            for turns in zip(*_turns(snapped, images))
        ]
    own |= {f"{a}*{b}": own[b][own[a]] for a, b in combinations(list(own)[:8], 2)}
    for name, rotation in own.items():
        if 2 * element_order(rotation) == order and _is_reversed(rotation, images):
            (turns,) = _turns(snapped, rotation[None])
            half = order // 2
            return [
                f"frequency {min(row)} of {half} in {name}" + ", a sign" * (len(row) == 1)
                for row in turns
            ]
    return None


def _is_reversed(rotation: Images, images: Images) -> bool:
    """Whether each generator commutes with it, or is an involution that turns it back."""
    return all(
        np.array_equal(row[rotation], rotation[row])
        or (is_identity(row[row]) and is_identity(row[rotation[row[rotation]]]))
        for row in images
    )
