"""The order of a group that permutes m blocks of k < m slots as Am or Sm does.

An element is a permutation of the blocks and, for each block, a twist of its k places. The twists
of the generators generate H.

If each generator twists all blocks alike, the group lies in H x Sm. Its elements with no twist and
an even sign are a normal subgroup inside Am, too large to be trivial, and so all of Am.

Otherwise, let an element have a cycle of q blocks, q prime and k < q <= m/2, and no other whose
length q divides. A power moves those blocks alone, and its commutator with a conjugate that shares
one block is a 3-cycle of blocks that fixes the rest. Let an element keep every block in place, twist
the first by h and another not at all. Two commutators with such 3-cycles leave h in one block and a
conjugate of its inverse in another. If these h generate H, the group has all that keeps the blocks
in place with twists that multiply into H'. The quotient by that lies in H/H' x Sm and holds Am.
"""

import math
from collections.abc import Sequence
from itertools import combinations

from .chains import Chain
from .ledger import Tick, need
from .maps import Map, cycle_lengths, has_jordan_cycle, inverse, orbits, parity, period, then
from .words import acting


def wreath_order(
    generators: list[Map], blocks: list[list[int]], elements: list[Map], tick: Tick
) -> int:
    """`elements` has one for Jordan's theorem, then any for the cycle of q blocks and for each h."""
    count, size = len(blocks), len(blocks[0])
    shared_out = sorted(x for block in blocks for x in block) == list(range(len(generators[0])))
    equal = all(len(block) == size for block in blocks)
    need(shared_out and equal and size < count, "its blocks do not share out the slots")
    tops, twists = zip(*(_top_and_twists(generator, blocks, tick) for generator in generators))
    giant, *others = (_top_and_twists(element, blocks, tick)[0] for element in elements)
    need(len(orbits(tops)) == 1 and has_jordan_cycle(giant), "Jordan's theorem does not apply")
    alternating = math.factorial(count) // 2
    if not others:
        need(all(len(set(own)) == 1 for own in twists), "a generator twists the blocks unalike")
        pairs = [_with_sign(own[0], parity(top)) for own, top in zip(twists, tops)]
        return alternating * _normal_closure(pairs, [], tick).order

    need(_has_short_cycle(others[0], size), "no power moves a short cycle of blocks alone")
    free, power = [], acting({"": generators[0]}).power
    for element, top in zip(elements[2:], others[1:]):
        _, own = _top_and_twists(power(element, period(top)), blocks, tick)
        need(tuple(range(size)) in own, "a power twists every block")
        free.append(own[0])
    inner = _normal_closure([tuple(range(size)), *free], [], tick)
    need(all(map(inner.holds, set().union(*twists))), "its twists generate too little")
    free = [_with_sign(twist, 0) for twist in free]
    pairs = [_with_sign(then(*own), parity(top)) for own, top in zip(twists, tops)]
    commutators = [then(inverse(a), inverse(b), a, b) for a, b in combinations(free, 2)]
    totals = _normal_closure(pairs + commutators, free, tick)
    return int(inner.order ** (count - 1)) * alternating * totals.order


def _top_and_twists(element: Map, blocks: list[list[int]], tick: Tick) -> tuple[Map, list[Map]]:
    tick()
    place = {x: (index, i) for index, block in enumerate(blocks) for i, x in enumerate(block)}
    top, twists = [], []
    for block in blocks:
        ends, twist = zip(*(place[element[slot]] for slot in block))
        need(len(set(ends)) == 1, "a generator splits a block")
        top.append(ends[0])
        twists.append(twist)
    return tuple(top), twists


def _has_short_cycle(top: Map, size: int) -> bool:
    lengths = cycle_lengths(top)
    return any(
        all(q % factor for factor in range(2, q)) and sum(n % q == 0 for n in lengths) == 1
        for q in set(lengths)
        if size < q <= len(top) // 2
    )


def _with_sign(twist: Map, odd: int) -> Map:
    return (*twist, len(twist) + odd, len(twist) + 1 - odd)


def _normal_closure(elements: Sequence[Map], under: Sequence[Map], tick: Tick) -> Chain:
    """A complete chain for the least group that holds `elements` and that `under` normalises."""
    kept, waiting = [tuple(range(len(elements[0])))], list(elements)
    chain = Chain(kept, (), tick)
    for element in waiting:
        if not chain.holds(element):
            kept = [*kept, element]
            chain = Chain(kept, (), tick)
            chain.complete()
            waiting += [then(inverse(g), element, g) for g in under]
    return chain
