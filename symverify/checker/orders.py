"""The order of a permutation group, from a certificate for each of its direct factors."""

import math
from collections.abc import Iterator, Sequence

from .chains import Chain, mixed_elements
from .ledger import Json, Tick, need
from .maps import Map, has_jordan_cycle, inverse, orbits, parity, period, restricted, then
from .wreaths import wreath_order

# The fields that each method has a use for, besides `slot` and `method`.
_PROOF_FIELDS = {
    "cycles": set(),
    "jordan": {"program", "elements"},
    "wreath": {"program", "elements", "blocks"},
    "chain": {"program", "elements", "base"},
    "bound": {"program", "elements", "base", "blocks"},
}
_JORDAN_SLOTS = 8  # fewer leave no room for its cycle


def group_order(generators: Sequence[Map], tick: Tick, proofs: Sequence[Json] = ()) -> int:
    """Generators that share no moved slot commute, so the factors' orders multiply.

    Each of `proofs` names its factor by the least slot. A factor that has none is searched.
    """
    by_slot, order = {proof["slot"]: proof for proof in proofs}, 1
    need(len(by_slot) == len(proofs), "two certificates are for one factor")
    for slots, own in _direct_factors(generators, tick):
        local, proof = restricted(own, slots), by_slot.pop(slots[0], None)
        order *= _searched(local, tick) if proof is None else _certified(local, slots, proof, tick)
    need(not by_slot, "a certificate is for no factor")
    return order


def _direct_factors(generators: Sequence[Map], tick: Tick) -> Iterator[tuple[list[int], list[Map]]]:
    """The least sets of slots that no generator spans, each with the generators that move it."""
    part_of = {slot: [slot] for slot in range(len(generators[0]))}
    moving = []
    for generator in generators:
        tick()
        moved = [slot for slot, image in enumerate(generator) if slot != image]
        parts = sorted({part_of[x][0]: part_of[x] for x in moved}.values(), key=len)
        for smaller in parts[:-1]:
            parts[-1] += smaller
            part_of.update(dict.fromkeys(smaller, parts[-1]))
        if moved:
            moving.append((moved[0], generator))
    own: dict[int, list[Map]] = {}
    for slot, generator in moving:
        own.setdefault(part_of[slot][0], []).append(generator)
    return ((sorted(part_of[slot]), members) for slot, members in own.items())


def _searched(generators: list[Map], tick: Tick) -> int:
    if order := _by_cycle_lengths(generators):
        return order
    size = len(generators[0])
    giant = size >= _JORDAN_SLOTS and len(orbits(generators)) == 1
    if giant and any(has_jordan_cycle(element) for element in mixed_elements(generators)):
        return _giant_order(generators)
    chain = Chain(generators, (), tick)
    chain.complete()
    return chain.order


def _certified(generators: list[Map], slots: list[int], proof: Json, tick: Tick) -> int:
    method, number = proof["method"], {slot: index for index, slot in enumerate(slots)}
    idle = proof.keys() - {"slot", "method", *_PROOF_FIELDS[method]}
    need(not idle, "a certificate has idle parts")
    if method == "cycles":
        need(order := _by_cycle_lengths(generators), "the cycle lengths do not give the order")
        return order
    if method == "jordan":
        (letter,) = proof["elements"]
        values = Chain(generators, (), tick).run(proof["program"])
        need(letter == len(values), "its element is not the program's last")
        shown = len(orbits(generators)) == 1 and has_jordan_cycle(values[-1][: len(slots)])
        need(shown, "Jordan's theorem does not apply")
        return _giant_order(generators)
    if method == "wreath":
        values = Chain(generators, (), tick).run(proof["program"])
        letters = range(1, len(values) + 1)
        need(all(x in letters for x in proof["elements"]), "its elements are malformed")
        elements = [tuple(values[x - 1][: len(slots)]) for x in proof["elements"]]
        blocks = [[number[x] for x in block] for block in proof["blocks"]]
        return wreath_order(generators, blocks, elements, tick)
    need(len(set(proof["base"])) == len(proof["base"]), "its base repeats a slot")
    chain = Chain(generators, [number[slot] for slot in proof["base"]], tick)
    chain.run(proof["program"], proof["elements"])
    if method == "chain":
        chain.complete()
    else:
        bound = _wreath_bound(generators, [[number[x] for x in block] for block in proof["blocks"]])
        chain.complete(bound)
        need(chain.order == bound, "the chain does not meet the bound")
    return chain.order


def _by_cycle_lengths(generators: list[Map]) -> int:
    """The order of a cyclic or dihedral group, else 0. Two involutions generate twice their product's."""
    distinct: list[Map] = []
    for generator in generators:
        if generator not in distinct and inverse(generator) not in distinct:
            distinct.append(generator)
        if len(distinct) > 2:
            return 0
    if len(distinct) == 1:
        return period(distinct[0])
    *flips, turn = sorted(map(period, [*distinct, then(*distinct)]))
    return 2 * turn if flips == [2, 2] else 0


def _giant_order(generators: list[Map]) -> int:
    return math.factorial(len(generators[0])) // (1 if any(map(parity, generators)) else 2)


def _wreath_bound(generators: list[Map], blocks: list[list[int]]) -> int:
    """The group lies in the product, over its orbits, of Sn, or of Sk wr Sm for m blocks of k.

    The signs on each orbit and on each orbit's blocks map that product onto a power of Z2, of which
    the group reaches only what its generators' signs span.
    """
    block_of = {slot: index for index, block in enumerate(blocks) for slot in block}
    need(len(block_of) == sum(map(len, blocks)), "its blocks overlap")
    bound, signs = 1, []
    for orbit in orbits(generators):
        actions = [restricted(generators, orbit)]
        own = sorted({block_of[slot] for slot in orbit if slot in block_of})
        if own:
            members = [blocks[index] for index in own]
            actions.append(_on_blocks(generators, orbit, members))
            bound *= math.factorial(len(members[0])) ** len(members) * math.factorial(len(members))
        else:
            bound *= math.factorial(len(orbit))
        signs += [sum(parity(g) << i for i, g in enumerate(action)) for action in actions]
    basis: list[int] = []
    for vector in signs:
        rest = vector
        for known in basis:
            rest = min(rest, rest ^ known)
        if rest:
            basis.append(rest)
    return bound >> (len(signs) - len(basis))


def _on_blocks(generators: list[Map], orbit: list[int], blocks: list[list[int]]) -> list[Map]:
    """The action on two or more blocks that share out an orbit. They are then all of one size."""
    shared_out = sorted(slot for block in blocks for slot in block) == orbit
    need(shared_out and 1 < len(blocks) < len(orbit), "its blocks do not share out an orbit")
    number = {frozenset(block): index for index, block in enumerate(blocks)}
    images = [[frozenset(g[slot] for slot in block) for block in blocks] for g in generators]
    need(all(block in number for row in images for block in row), "a generator splits a block")
    return [tuple(number[block] for block in row) for row in images]
