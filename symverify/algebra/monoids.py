"""Monoids of functions on slots: their elements, reset words and presentations."""

from collections.abc import Iterator, Sequence

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.permutations.images import Images, identity
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import LETTER_BYTES, TooLong, spelling
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.errors import OutOfBudget, Unsupported

Path = Sequence[int]

MOST_ELEMENTS = 20_000_000
_MOST_DEFINED = 2_000_000
_COLLISIONS = 20_000
_RESETTING = "looking for a reset word"
_TABLED_SLOTS = 1_024
_PAIR_BYTES = 16
_LETTERS_A_TICK = 10_000


def elements(images: Images, meter: Meter) -> Ball:
    """Every product of the functions `images`, the empty one included."""
    ball = Ball(identity(images.shape[1]), images, meter)
    if not ball.fill(MOST_ELEMENTS):
        raise Unsupported(f"the monoid has over {MOST_ELEMENTS:,} elements, too many to list.")
    return ball


def collisions(ball: Ball, moves: int) -> Iterator[tuple[Path, Path]]:
    """Pairs of different short words that are the same element of the whole `ball`."""
    for (state, move), end in np.ndenumerate(ball.ends(max(1, _COLLISIONS // moves))):
        longer = [*ball.path(state), move]
        if longer != (shorter := ball.path(int(end))):
            yield longer, shorter


def reset_word(images: Images, meter: Meter) -> list[int] | tuple[int, int]:
    """A word that sends every slot to one slot, or else two slots that no word brings together.

    There is such a word exactly when every pair can be merged, and merging pair after pair finds one.
    """
    slots = images.shape[1]
    if slots <= _TABLED_SLOTS and _PAIR_BYTES * slots * slots <= meter.bytes:
        return _reset_by_table(images, meter)
    word, occupied = [], identity(slots)
    while len(occupied := np.unique(occupied)) > 1:
        pair = occupied[[0, -1]]
        path = _merging_path(images, pair, meter)
        if path is None:
            return int(pair[0]), int(pair[1])
        for command in meter.each(path, _RESETTING):
            occupied = images[command][occupied]
        word += path
    return word


def _merging_path(images: Images, pair: Images, meter: Meter) -> list[int] | None:
    """A shortest word that merges `pair`, from the pairs that it can reach."""
    ball = Ball(pair, images, meter)
    while len(rim := ball.rim):
        if (met := rim[:, 0] == rim[:, 1]).any():
            return ball.path(ball.layers[-2] + int(met.argmax()))
        ball.grow(images.shape[1] ** 2)
    return None


def _reset_by_table(images: Images, meter: Meter) -> list[int] | tuple[int, int]:
    """With few slots, one search back from the merged pairs finds a first command for all of them."""
    slots = images.shape[1]
    merging = np.zeros((slots, slots), np.int32)
    merged = np.eye(slots, dtype=bool)
    while True:
        before = merged.copy()
        for command, row in enumerate(meter.each(images, _RESETTING)):
            new = before[np.ix_(row, row)] & ~merged
            merging[new], merged = command, merged | new
        if np.array_equal(before, merged):
            break
    if not merged.all():
        first, second = np.argwhere(~merged)[0].tolist()
        return first, second
    word, occupied = [], identity(slots)
    while len(occupied := np.unique(occupied)) > 1:
        meter.tick(_RESETTING)
        while occupied[0] != occupied[1]:
            word.append(command := int(merging[occupied[0], occupied[1]]))
            occupied = images[command][occupied]
    return word


def presented_monoid(presentation: Presentation, meter: Meter) -> Action:
    """How each generator multiplies the monoid's elements. One that a relation inverts gets an inverse."""
    names = presentation.generators
    doing = "spelling out the relations"
    letters_of = spelling(names).metered(meter, doing).of
    rules, size = [], 0
    try:
        for relation in presentation.relations:
            rules.append((letters_of(relation.left), letters_of(relation.right)))
            size += sum(map(len, rules[-1]))
            meter.reserve(LETTER_BYTES * size, doing)
    except TooLong:
        raise Unsupported("a relation is too long to enumerate a monoid with.") from None
    inverted = {letter for rule in rules for side in rule for letter in side if letter & 1}
    rules += [(pair, ()) for x in inverted for pair in ((x, x - 1), (x - 1, x))]
    number = {x: index for index, x in enumerate([*range(0, 2 * len(names), 2), *inverted])}
    paths = [
        ([number[x] for x in left], [number[x] for x in right])
        for left, right in meter.each(rules, doing)
    ]
    return Action(names, _enumerate(len(number), paths, meter)[: len(names)])


def _enumerate(letters: int, rules: Sequence[tuple[Path, Path]], meter: Meter) -> Images:
    """Todd–Coxeter. Element 0 is the identity, and two are only ever joined because a rule says so."""
    most = min(_MOST_DEFINED, meter.bytes // (100 + 40 * letters))
    rules = [*rules, *(([x], [x]) for x in range(letters))]  # these only fill each row
    table: list[list[int]] = [[-1] * letters]
    parent = [0]

    def find(element: int) -> int:
        while parent[element] != element:
            parent[element] = parent[parent[element]]
            element = parent[element]
        return element

    def follow(element: int, word: Path) -> int:
        for letter in word:
            if table[element][letter] < 0:
                if len(table) > most:
                    raise OutOfBudget(
                        f"enumerating the presented monoid did not end within {most:,} elements."
                    )
                table[element][letter] = len(table)
                parent.append(len(table))
                table.append([-1] * letters)
            element = find(table[element][letter])
        return element

    traced = _LETTERS_A_TICK
    for element, _ in enumerate(table):
        for left, right in rules if parent[element] == element else ():
            if (traced := traced + len(left) + len(right) + 1) > _LETTERS_A_TICK:
                meter.tick(f"enumerating the monoid ({len(table):,} defined)")
                traced = 0
            pairs = [(follow(find(element), left), follow(find(element), right))]
            for pair in pairs:
                kept, dead = sorted(map(find, pair))
                parent[dead] = kept
                for letter, end in enumerate(table[dead] if dead != kept else ()):
                    if table[kept][letter] < 0:
                        table[kept][letter] = end
                    elif end >= 0:
                        pairs.append((end, table[kept][letter]))
    alive = [element for element, merged_into in enumerate(parent) if element == merged_into]
    number = {element: index for index, element in enumerate(alive)}
    return np.array([[number[find(end)] for end in table[element]] for element in number]).T
