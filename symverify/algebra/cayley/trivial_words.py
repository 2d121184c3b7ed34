"""Words that an action sends to the identity."""

from collections.abc import Iterator
from itertools import combinations, islice
from random import Random

import numpy as np

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.cayley.factorisation import short_word
from symverify.algebra.cayley.word_tables import WordTables
from symverify.algebra.permutations.images import element_order, follow, identity, invert
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Commutator, Power, Product, Word, from_letters
from symverify.budget import Meter

_PAIRS = 5_000
_BALL_ENTRIES = 2**22
_RANDOM_WORDS = 24


def power_relator(action: Action, word: Word, meter: Meter) -> Word:
    """The least power of `word` that is trivial."""
    meter.tick("finding relators")
    order = element_order(action.evaluate(word, meter))
    return word if order == 1 else Power(word, order)


def coxeter_relators(action: Action, meter: Meter) -> list[Word]:
    """The orders of the generators and of their products in pairs."""
    words: list[Word] = [*action.names, *map(Product, combinations(action.names, 2))]
    return [power_relator(action, word, meter) for word in words]


def short_relators(action: Action, meter: Meter, most: int = 300) -> Iterator[Word]:
    """Orders of short words and short cycles of the Cayley graph, from `most` of its elements."""
    yield from (power_relator(action, name, meter) for name in action.names)
    letters, moves = action.moves(inverses=True)
    ball = Ball(identity(action.degree), moves, meter)
    most = max(len(moves), min(most, _BALL_ENTRIES // moves.size))
    ball.fill(most)
    paths = [
        [letters[move] for move in ball.path(state)]
        for state in meter.each(range(min(len(ball), most)), "finding relators")
    ]
    ends = ball.ends(len(paths))
    yield from (
        from_letters([(first, 1), (second, -1)])
        for first, second in islice(combinations(action.names, 2), _PAIRS)
        if np.array_equal(action[first], action[second])
    )
    for pair in islice(combinations(action.names, 2), _PAIRS):
        yield power_relator(action, Product(pair), meter)
        yield power_relator(action, Commutator(*pair), meter)
    for path, row in zip(paths, meter.each(ends, "finding relators")):
        if len(path) > 1:
            yield power_relator(action, from_letters(path), meter)
        for letter, end in zip(letters, row.tolist()):
            if 0 <= end < len(paths) and paths[end] != [*path, letter] and paths[end] != path[:-1]:
                back = [(name, -exponent) for name, exponent in reversed(paths[end])]
                yield from_letters([*path, letter, *back])


def random_relators(action: Action, order: int, meter: Meter) -> Iterator[Word]:
    """Random words, each followed by a way back to the identity.

    Unlike the short relators, these are spread over all the words that the action makes trivial.
    """
    letters, moves = action.moves(inverses=True)
    tables = WordTables(moves, order, meter, thorough=False)
    random = Random(0)
    for index in range(_RANDOM_WORDS):
        word = random.choices(range(len(moves)), k=5 + index * (len(moves) + 8))
        undo = invert(follow(moves, word, meter))
        word += short_word(tables, undo, meter, beam=False)
        yield from_letters(letters[move] for move in word)
