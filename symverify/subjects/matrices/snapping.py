"""Finding a finite group and an exact representation of it near the stored matrices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symverify import limits
from symverify.algebra.characters.actions import (
    Permutations,
    coset_actions,
    fewest_points,
    from_regular,
    side_by_side,
)
from symverify.algebra.characters.ladder import Ladder, ladder_of
from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import is_permutation
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import letters_to_word, normalise
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Power, Relation
from symverify.budget import Meter
from symverify.errors import Incomplete
from symverify.subjects.matrices.averaging import Guess, averaged, nearest_unitary
from symverify.subjects.matrices.discovery import GAPS, near_relators
from symverify.subjects.matrices.images import Multiplied
from symverify.subjects.matrices.nearest import nearest
from symverify.subjects.matrices.norms import Matrices, Near, adjoint, spectral
from symverify.subjects.matrices.parts import (
    Blocks,
    Split,
    blocks_of,
    prove_real_blocks,
    prove_split,
)
from symverify.subjects.matrices.stability import Stable, prove_stable

MOST_ORDER = 10**9
_EFFORTS = (2**10, 2**14, 2**19)  # cosets that an enumeration may trace
_DISCOVERY_EFFORT = 2**13
_HOPELESS = 30  # times the tolerance. Averaging alone comes nearer than that
_NEAREST_SHARE = 0.5  # of the time that is left
_BY_CHANCE = 10
_GRID = 2**20


@dataclass(frozen=True, eq=False)
class Found:
    """A guess at exact matrices for a `group`, about `distance` from the stored ones."""

    group: Permutations
    ladder: Ladder
    guess: Guess
    distance: float


@dataclass(frozen=True, eq=False)
class Snapped:
    """An exact, faithful representation of the group that `images` generate is `basis` times one that is
    within `stable.error` of `multiplied`, times the inverse of `basis`.

    `blocks` are real if the matrices are, and `fine` are the complex ones inside them. `source` is the
    group that it was found for, which may be larger.
    """

    multiplied: Multiplied
    stable: Stable
    basis: Matrices
    blocks: list[slice]
    fine: Blocks
    split: Split
    source: Permutations

    @property
    def images(self) -> Matrices:
        return np.array([letter.images for letter in self.multiplied.ladder.generators])

    @cached_property
    def contents(self) -> list[list[int]]:
        """For each of the `blocks`, the kinds of the parts in it."""
        parts = list(zip(self.fine.spans, self.split.kinds))
        return [[k for x, k in parts if own.start <= x.start < own.stop] for own in self.blocks]

    def in_users_basis(self, unitary: Matrices) -> Near:
        """Holds the exact matrix of the element whose computed unitary one that is."""
        basis = Near(self.basis)
        return basis @ Near(unitary, self.stable.error) @ basis.inverse


def search(
    stored: Matrices,
    names: Sequence[str],
    given: Presentation | None,
    tolerance: float,
    meter: Meter,
) -> Found | None:
    """The first that is within `tolerance`, or else the nearest. It satisfies the `given` relations."""
    best = None
    if given:
        best = _best_of(_presented(given, names, meter), stored, tolerance, meter)
        if best and (best.distance <= tolerance or best.group.is_whole):
            return best
    for gap in GAPS:
        try:
            groups = _discovered(stored, names, given, gap, meter)
            found = _best_of(groups, stored, tolerance, meter)
        except Incomplete:
            if best is None:
                raise
            break
        if found and (best is None or _is_better(found, best, tolerance)):
            best = found
        if best and best.distance <= min(tolerance, np.sqrt(GAPS[-1])) / best.group.order:
            break
    return best


def _is_better(found: Found, best: Found, tolerance: float) -> bool:
    """Any angle is within about 1 / n^2 of a multiple of 1 / n, so a larger group must fit far better."""
    if best.distance > tolerance:
        return found.distance < best.distance
    luck = max(1, found.group.order / best.group.order) ** 2
    return found.distance * luck * _BY_CHANCE < best.distance


def _best_of(
    groups: Iterator[Permutations], stored: Matrices, tolerance: float, meter: Meter
) -> Found | None:
    best, tried = None, set[int]()
    for group in groups:
        if group.order > MOST_ORDER:
            raise Incomplete(f"a group of over {MOST_ORDER:,} elements is past what can be proved.")
        if group.order not in tried:
            tried.add(group.order)
            ladder = ladder_of(group.images, group.order, meter)
            if guess := averaged(ladder, stored, meter):
                if spectral(stored - guess.matrices).max() < _HOPELESS * tolerance * np.linalg.cond(
                    guess.basis
                ):
                    guess = nearest(guess, stored, meter.share(_NEAREST_SHARE))
                found = Found(group, ladder, guess, float(spectral(stored - guess.matrices).max()))
                best = found if best is None or found.distance < best.distance else best
        if best and best.group.order == group.order:
            best = replace(best, group=replace(best.group, is_whole=group.is_whole))
        if group.is_whole or (best and best.distance <= tolerance):
            break
    return best


def _presented(given: Presentation, names: Sequence[str], meter: Meter) -> Iterator[Permutations]:
    if given.standard and given.standard.degree <= limits.SLOTS:
        images = given.standard.select(names).images
        order = generate(images, meter).order
        yield Permutations(fewest_points(images, order, meter), order, is_whole=True)
        return
    for effort in _EFFORTS:
        yield from _actions(given, names, effort, meter)


def is_seen_finite(given: Presentation, meter: Meter) -> bool:
    return any(x.is_whole for x in _actions(given, given.generators, _DISCOVERY_EFFORT, meter))


def _actions(
    given: Presentation, names: Sequence[str], effort: int, meter: Meter
) -> Iterator[Permutations]:
    """A relator too long to enumerate with was left out, so each action is held to them all."""
    for group in coset_actions(normalise(given, meter), effort, meter):
        action = Action(given.generators, group.images)
        if action.satisfies(given.relations, meter):
            yield replace(group, images=action.select(names).images)


def _discovered(
    stored: Matrices, names: Sequence[str], given: Presentation | None, gap: float, meter: Meter
) -> Iterator[Permutations]:
    given = given or Presentation(tuple(names), ())
    try:
        for powers in near_relators(stored, gap, meter):
            more = (Relation(Power(letters_to_word(names, x), n)) for x, n in powers.items())
            both = Presentation(given.generators, (*given.relations, *more))
            for group in _actions(both, names, _DISCOVERY_EFFORT, meter):
                yield replace(group, is_whole=False)
                if group.is_whole:
                    return
    except np.linalg.LinAlgError:
        return


def prove_snapped(found: Found, meter: Meter) -> Snapped:
    """Raises `OutOfBudget` unless it exists, with its irreducible parts, and is faithful on its group."""
    ladder, (unitary, basis) = found.ladder, (found.guess.unitary, found.guess.basis)
    is_complex = np.iscomplexobj(unitary)
    blocks = blocks_of(_multiplied(ladder, unitary, meter), None, is_complex=is_complex)
    blocks = _in_order(blocks, unitary)
    unitary, basis = (
        nearest_unitary(adjoint(blocks.basis) @ unitary @ blocks.basis),
        basis @ blocks.basis,
    )
    for _ in range(2):
        multiplied = _multiplied(ladder, unitary, meter)
        stable, fine = prove_stable(multiplied), Blocks(np.eye(len(basis)), blocks.spans)
        fine = fine if is_complex else blocks_of(multiplied, fine, is_complex=True)
        if (split := prove_split(multiplied, stable, fine)).is_faithful:
            if not is_complex:
                prove_real_blocks(multiplied, blocks.spans, fine, split)
            return Snapped(multiplied, stable, basis, blocks.spans, fine, split, found.group)
        table = _regular_action(unitary, meter)
        images, order = from_regular(table, meter), table.shape[1]
        both = side_by_side(found.group.images, images)
        if (generate(images, meter).order, generate(both, meter).order) != (
            order,
            found.group.order,
        ):
            break  # it is a guess, and not a quotient after all
        ladder = ladder_of(images, order, meter)
    raise Incomplete("float64's rounding is too coarse to tell the group's elements apart.")


def _multiplied(ladder: Ladder, unitary: Matrices, meter: Meter) -> Multiplied:
    return Multiplied.of(ladder, unitary, adjoint(unitary), meter)


def _in_order(blocks: Blocks, unitary: Matrices) -> Blocks:
    """By size and then by trace, so that equivalent blocks come together and trivial ones first."""
    turned = adjoint(blocks.basis) @ unitary @ blocks.basis

    def key(span: slice) -> tuple[float, ...]:
        own = turned[:, span, span]
        traces = np.einsum("sii->s", np.concatenate([own, own @ own[0], own @ own[-1]]))
        return span.stop - span.start, *np.round(np.concatenate([-traces.real, -traces.imag]), 6)

    spans = sorted(blocks.spans, key=key)
    ends = np.cumsum([0, *(span.stop - span.start for span in spans)]).tolist()
    return Blocks(
        np.hstack([blocks.basis[:, span] for span in spans]), list(map(slice, ends, ends[1:]))
    )


def _regular_action(unitary: Matrices, meter: Meter) -> Matrices:
    """On the images of a random vector, which only the kernel leaves alone."""
    random = np.random.default_rng(0)
    rim, views = (
        random.standard_normal((1, len(unitary[0]))),
        random.standard_normal((len(unitary[0]), 2)),
    )
    numbers: dict[tuple[int, ...], int] = {}

    def keys(vectors: Matrices) -> list[tuple[int, ...]]:
        return list(
            map(tuple, np.rint((vectors @ views * (1 + 0.7j)).real * _GRID).astype(int).tolist())
        )

    numbers[keys(rim)[0]], rows = 0, []
    while len(rim):
        meter.tick("listing the matrices")
        after, fresh = (rim @ unitary.mT).transpose(1, 0, 2).reshape(-1, rim.shape[1]), []
        for place, key in enumerate(keys(after)):
            fresh += [place] * (key not in numbers)
            rows.append(numbers.setdefault(key, len(numbers)))
        if len(numbers) > limits.SLOTS:
            raise Incomplete(f"they generate a proper quotient of over {limits.SLOTS:,} elements.")
        rim = after[fresh]
    table = np.reshape(rows, (-1, len(unitary))).T
    if not is_permutation(table):
        raise Incomplete("float64's rounding is too coarse to tell the group's elements apart.")
    return np.ascontiguousarray(table)
