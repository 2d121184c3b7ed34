"""A stabiliser chain whose elements have short words, so that their matrices can be multiplied out.

`a[b]` is the permutation that does `b` and then `a`, as the matrix product `A @ B` does. Each element is
`u0 @ u1 @ ...` in just one way, with a factor from each rung.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import Images, identity, invert, is_identity
from symverify.algebra.presentations.relators import Letters
from symverify.budget import Meter
from symverify.errors import Inconsistent

DOING = "splitting the group into cosets"
_FLAT_ORBIT = 48  # up to this size, each factor is a letter of its own
_DEEPEST_TREE = 64
_GENERATORS_KEPT = 12


@dataclass(frozen=True, eq=False)
class Letter:
    """`word` is in the order of execution, with `2 * g` for generator g and `2 * g + 1` for its inverse."""

    images: Images
    word: Letters

    def after(self, other: "Letter") -> "Letter":
        shared = 0
        while shared < min(len(self.word), len(other.word)) and (
            self.word[shared] ^ 1 == other.word[-1 - shared]
        ):
            shared += 1
        word = other.word[: len(other.word) - shared] + self.word[shared:]
        return Letter(self.images[other.images], word)

    @property
    def inverse(self) -> "Letter":
        return Letter(invert(self.images), tuple(x ^ 1 for x in reversed(self.word)))


@dataclass(frozen=True, eq=False)
class Rung:
    """Factor 0 is the identity, and factor j is `letters[steps[j]] @ factor parents[j]`.

    `factors` has their images. They take `base` to each point of its orbit, in the order of a
    breadth-first search that tries the letters in turn.
    """

    base: int
    letters: Sequence[Letter]
    parents: Images
    steps: Images
    factors: Images

    @classmethod
    def of(cls, base: int, letters: Sequence[Letter], meter: Meter) -> "Rung":
        points, seen, parents, steps = [base], {base}, [0], [0]
        rows = [letter.images.tolist() for letter in letters]
        for parent, point in enumerate(points):
            for step, row in enumerate(rows):
                if row[point] not in seen:
                    seen.add(row[point])
                    points.append(row[point])
                    parents.append(parent)
                    steps.append(step)
        meter.reserve(4 * len(points) * len(rows[0]), DOING)
        factors: Images = np.empty((len(points), len(rows[0])), np.uint16)
        factors[0] = identity(len(rows[0]))
        for place in range(1, len(points)):
            factors[place] = letters[steps[place]].images[factors[parents[place]]]
        return cls(base, letters, np.array(parents), np.array(steps), factors)

    def __len__(self) -> int:
        return len(self.parents)

    def path(self, place: int) -> list[int]:
        """The letters of a factor, in the order of execution."""
        steps = []
        while place:
            steps.append(int(self.steps[place]))
            place = int(self.parents[place])
        return steps[::-1]

    def factor(self, place: int) -> Letter:
        word = tuple(chain.from_iterable(self.letters[step].word for step in self.path(place)))
        return Letter(self.factors[place].astype(np.intp), word)

    @property
    def depth(self) -> int:
        return len(self.path(len(self) - 1))

    @cached_property
    def places(self) -> Images:
        """For each point, the factor that takes the base to it, or -1."""
        places = np.full(self.factors.shape[1], -1)
        places[self.factors[:, self.base]] = np.arange(len(self))
        return places

    @cached_property
    def inverses(self) -> Images:
        found: Images = self.factors.argsort(axis=1).astype(np.uint16)
        return found


@dataclass(frozen=True, eq=False)
class Ladder:
    generators: Sequence[Letter]
    rungs: Sequence[Rung]

    @property
    def order(self) -> int:
        return math.prod(map(len, self.rungs))

    @property
    def bases(self) -> list[int]:
        return [rung.base for rung in self.rungs]

    def letters_from(self, level: int) -> list[Letter]:
        """Those that spell the subgroup at that level, and at the top the generators too."""
        own = (letter for rung in self.rungs[level:] for letter in rung.letters)
        return list(dict.fromkeys([*(self.generators if level == 0 else ()), *own]))

    def sifted(self, moved: Images, level: int = 0) -> Images:
        """For elements that take the bases from `level` on to the rows of `moved`, each factor's place."""
        found = np.empty(moved.shape, np.intp)
        for column, rung in enumerate(self.rungs[level:]):
            found[:, column] = places = rung.places[moved[:, 0]]
            if (places < 0).any():
                raise Inconsistent("an element is not in the group that its generators make.")
            if moved.shape[1] > 1:
                moved = rung.inverses[places[:, None], moved[:, 1:]]
        return found

    def products(self, level: int, letter: Letter) -> Images:
        """The places of `letter @ u`, for each factor u of that rung."""
        return self.sifted(letter.images[self.rungs[level].factors[:, self.bases[level:]]], level)

    def word_of(self, images: Images) -> Letters:
        places = self.sifted(images[None, self.bases])[0].tolist()
        found = Letter(identity(len(images)), ())
        for rung, place in zip(self.rungs, places):
            found = found.after(rung.factor(place))
        return found.word


def ladder_of(generators: Images, order: int, meter: Meter) -> Ladder:
    """For a group whose `order` is proved."""
    given = [Letter(row, (2 * number,)) for number, row in enumerate(generators)]
    letters, rungs = _distinct(given), list[Rung]()
    while order > 1:
        meter.tick(DOING)
        tree = Rung.of(
            _base_for(letters), _distinct([*letters, *(x.inverse for x in letters)]), meter
        )
        rungs.append(_shallow(tree, letters, len(tree) == order and not rungs, meter))
        if (order := order // len(tree)) > 1:
            letters = _stabiliser(tree, order, meter)
    return Ladder(given, rungs)


def _base_for(letters: Sequence[Letter]) -> int:
    """A point that few generators move, so that the others go on to the next rung as they are."""
    moving = np.sum([letter.images != identity(len(letter.images)) for letter in letters], axis=0)
    return int(np.where(moving > 0, moving, len(letters) + 1).argmin())


def _distinct(letters: Iterable[Letter]) -> list[Letter]:
    found: dict[bytes, Letter] = {}
    for letter in letters:
        if not is_identity(letter.images):
            found.setdefault(letter.images.tobytes(), letter)
    return list(found.values())


def _shallow(tree: Rung, letters: list[Letter], is_only: bool, meter: Meter) -> Rung:
    """Rounding adds up along the letters of a normal form, so those should be few."""
    if len(tree) <= _FLAT_ORBIT and not is_only:
        return Rung.of(tree.base, [tree.factor(place) for place in range(1, len(tree))], meter)
    rung = Rung.of(tree.base, letters, meter)
    while (depth := rung.depth) > _DEEPEST_TREE:
        place = len(rung) - 1
        for _ in range(depth - math.isqrt(depth)):
            place = int(rung.parents[place])
        rung = Rung.of(tree.base, [*rung.letters, rung.factor(place)], meter)
    return rung


def _stabiliser(tree: Rung, order: int, meter: Meter) -> list[Letter]:
    """The shortest of Schreier's generators, and as many as it takes."""
    found, candidates = list[Letter](), _schreier_generators(tree)
    for size in meter.each((_GENERATORS_KEPT << power for power in range(32)), DOING):
        for letter in candidates:
            if len(found := _distinct([*found, letter])) >= size:
                break
        if found and generate(np.array([x.images for x in found]), meter).order == order:
            return sorted(found, key=lambda letter: len(letter.word))
    raise Inconsistent("a stabiliser is smaller than the group's order allows.")


def _schreier_generators(tree: Rung) -> Iterator[Letter]:
    lengths = np.zeros(len(tree), np.intp)
    for place in range(1, len(tree)):
        lengths[place] = lengths[tree.parents[place]] + len(tree.letters[tree.steps[place]].word)
    ends = tree.places[[letter.images[tree.factors[:, tree.base]] for letter in tree.letters]]
    totals = lengths + lengths[ends] + np.array([[len(x.word)] for x in tree.letters])
    for step, place in zip(
        *np.unravel_index(totals.argsort(axis=None, kind="stable"), totals.shape)
    ):
        moved = tree.letters[step].images[tree.factors[place]]
        if (moved != tree.factors[ends[step, place]]).any():
            back = tree.factor(int(ends[step, place])).inverse
            yield back.after(tree.letters[step].after(tree.factor(int(place))))
