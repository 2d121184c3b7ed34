"""Batches of group elements that remember, as shared products, a word for each."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify.algebra.cayley.ball import Ball
from symverify.algebra.cayley.row_set import RowSet, first_arrivals
from symverify.algebra.jit import Kernel
from symverify.algebra.permutations.images import Images, element_order, identity, invert, orbits
from symverify.algebra.words.word import Interpretation
from symverify.budget import Meter

DOING = "finding short words"
_LOCAL_ENTRIES = 2**24
_COPIES = 6  # of a batch, while it is gathered, multiplied and sorted


@dataclass(frozen=True)
class Words:
    """Elements, each with the length of a word for it and that word's node in a `Speller`."""

    images: NDArray[Any]
    lengths: NDArray[np.float64]
    nodes: Images

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: Any) -> "Words":
        if isinstance(index, np.ndarray) and index.dtype != bool:  # `take` copies rows far faster
            return Words(*(array.take(index, axis=0) for array in vars(self).values()))
        return Words(self.images[index], self.lengths[index], self.nodes[index])

    def __add__(self, other: "Words") -> "Words":
        pairs = zip(vars(self).values(), vars(other).values())
        return Words(*map(np.concatenate, pairs))

    def shortest_first(self) -> "Words":
        return self[self.distinct()]

    def distinct(self) -> Images:
        """Where the distinct elements other than the identity are, shortest first."""
        # NumPy sorts integers of two bytes by counting.
        narrow = self.lengths.max(initial=0) < 2**16
        ranked = np.argsort(self.lengths.astype(np.uint16 if narrow else float), kind="stable")
        seen = RowSet(self.images.shape[1], self.images.shape[1])
        seen.add(identity(self.images.shape[1])[None])
        return ranked[first_arrivals(seen.add(self.images.take(ranked, axis=0)), 1)]


class Speller:
    """Node 0 is the empty word, node m + 1 is move m, and later nodes are products."""

    def __init__(self, moves: Images, meter: Meter) -> None:
        self.moves, self._meter, self._degree = moves, meter, moves.shape[1]
        self._factors: list[tuple[Images, Images]] = []  # for each batch of products
        self._starts: list[int] = []  # and its first node
        self._node_count = len(moves) + 1
        narrow = np.vstack([identity(self._degree), moves]).astype(np.min_scalar_type(self._degree))
        letters = Words(narrow, np.array([0.0] + [1.0] * len(moves)), identity(len(narrow)))
        self.empty, self.letters = letters[:1], letters[1:]

    def product(self, first: Words, second: Words) -> Words:
        """Each of `first` followed by its partner in `second`."""
        self._meter.tick(DOING)
        self._meter.reserve(_COPIES * first.images.nbytes + 32 * self._node_count, DOING)
        self._factors.append((first.nodes.copy(), second.nodes.copy()))
        self._starts.append(self._node_count)
        nodes = self._node_count + np.arange(len(first))
        self._node_count += len(first)
        images = np.empty_like(first.images)
        _follow.sized(2 * images.size)(first.images, second.images, images)
        return Words(images, first.lengths + second.lengths, nodes)

    def spell(self, nodes: list[int]) -> list[int]:
        """The moves of the words at `nodes`, one word after another."""
        word = np.array(nodes, dtype=np.intp)
        while (compound := word > len(self.moves)).any():
            self._meter.tick(DOING)
            self._meter.reserve(64 * len(word), DOING)
            distinct, places = np.unique(word[compound], return_inverse=True)
            pairs = np.column_stack([word, np.zeros_like(word)])
            pairs[compound] = np.array(list(map(self._factors_of, distinct.tolist())))[places]
            word = pairs[pairs > 0]
        return (word[word > 0] - 1).tolist()

    def _factors_of(self, node: int) -> tuple[int, int]:
        batch = bisect_right(self._starts, node) - 1
        first, second = self._factors[batch]
        return first[node - self._starts[batch]], second[node - self._starts[batch]]

    def ball(self, size: int) -> Words:
        """The `size` shortest elements, less the identity."""
        ball = Ball(identity(self._degree), self.moves, self._meter)
        ball.fill(size)
        parents, moves = ball.tree()
        words = self.empty
        for start, end in zip(ball.layers[1:], ball.layers[2:]):
            words += self.product(words[parents[start:end]], self.letters[moves[start:end]])
        return words[1:size]

    def local_elements(self) -> Words:
        """Elements that move few slots, such as 3-cycles. They stay short deep in a chain.

        Commutators of elements that overlap a little move fewer slots than either. The best for
        each orbit are then spread over it by conjugation.
        """
        undo = self._undoing()
        found, inverse = self.letters, undo
        for _ in range(6):
            conjugates = len(found) * (len(self.letters) + 1)
            size = conjugates * (24 * self._degree + 32 * len(found))
            if size > self._meter.bytes or not self._meter.affords(4 * size):
                break
            a, b = (grid.ravel() for grid in np.indices((len(found), len(self.letters))))
            others = found + self._chain(undo[b], found[a], self.letters[b])
            back = inverse + self._chain(undo[b], inverse[a], self.letters[b])
            some, unmoved = others.distinct(), identity(self._degree)
            mine = (found.images != unmoved) * 1.0
            theirs = (others.images[some] != unmoved).T * 1.0
            shared, pairs = mine @ theirs, []
            for orbit in self._meter.each(orbits(self.moves), DOING):
                overlap = np.where(mine[:, orbit] @ theirs[orbit], shared, np.inf)
                pairs.append(np.argsort(overlap, axis=None, kind="stable")[:1_024])
            a, b = np.divmod(np.unique(np.concatenate(pairs)), len(some))
            b = some[b]
            found, inverse = (
                found + self._chain(inverse[a], back[b], found[a], others[b]),
                inverse + self._chain(back[b], inverse[a], others[b], found[a]),
            )
            kept = self._most_local(found, 6)
            found, inverse = found[kept], inverse[kept]
        found = rim = found[self._most_local(found, 2)]
        seen = RowSet(self._degree, self._degree)
        seen.add(found.images)
        entries = min(_LOCAL_ENTRIES, self._meter.bytes // 128)
        while len(rim) and (room := entries // self._degree - len(found)) > 0:
            self._meter.tick(DOING)
            a, b = np.divmod(
                np.arange(min(4 * room, len(rim) * len(self.letters))), len(self.letters)
            )
            rim, known = self._chain(undo[b], rim[a], self.letters[b]), len(seen)
            rim = rim[first_arrivals(seen.add(rim.images), known)]
            found += rim
        return found.shortest_first()

    def _most_local(self, words: Words, each: int) -> Images:
        """For each orbit, where `each` of the words are that move it and few slots in all."""
        ranked = words.distinct()
        moved = words.images[ranked] != identity(self._degree)
        by_size = np.argsort(moved.sum(axis=1), kind="stable")
        touching = (moved[:, orbit].any(axis=1)[by_size] for orbit in orbits(self.moves))
        return np.unique(np.concatenate([ranked[by_size[hit][:each]] for hit in touching]))

    def _undoing(self) -> Words:
        """A word for each move's inverse: another move, or else a power."""
        number = {move.tobytes(): index for index, move in enumerate(self.moves)}
        powers = Interpretation[Words](lambda _: self.empty, lambda w: self._chain(*w), lambda w: w)
        undo = self.empty[:0]
        for index, move in enumerate(self.moves):
            known = number.get(invert(move).tobytes())
            exponent = element_order(move) - 1 if known is None else 1
            undo += powers.power(self.letters[[index if known is None else known]], exponent)
        return undo

    def _chain(self, *factors: Words) -> Words:
        return reduce(self.product, factors)


@Kernel
def _follow(first: NDArray[Any], second: NDArray[Any], products: NDArray[Any]) -> None:
    for row in range(len(first)):
        for slot in range(first.shape[1]):
            products[row, slot] = second[row, first[row, slot]]
