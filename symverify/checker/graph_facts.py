"""Facts about the entries of a tensor, as a list that repeats to fill it.

Most tensors need a single fact, and a mask needs no more for a larger batch.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any

from .graph_values import (
    Lengths,
    Primitive,
    broadcast_steps,
    lanes_of,
    require_listable,
    strided_places,
)

Facts = list[Any]


def condensed(facts: Facts) -> Facts:
    return facts[:1] if facts and facts.count(facts[0]) == len(facts) else facts


def each_fact(facts: Sequence[Any], shape: Lengths, whole: Lengths) -> Sequence[Any]:
    """A fact for every entry, once a tensor of `shape` is broadcast to `whole`."""
    if len(facts) != (size := math.prod(shape)):
        require_listable(size)
        facts = list(facts) * (size // len(facts))
    if size == math.prod(whole):
        return facts
    return list(map(facts.__getitem__, strided_places(0, broadcast_steps(shape, whole))))


def _last_axes(facts: Facts, shape: Lengths, least: int = 0) -> Lengths:
    """The fewest of the last axes, but at `least` so many, that `facts` fill by repeating."""
    tails = (shape[len(shape) - count :] for count in range(least, len(shape)))
    return next((tail for tail in tails if math.prod(tail) % len(facts) == 0), shape)


def pointwise_facts(
    rule: Callable[..., Any], whole: Lengths, *given: tuple[Facts, Lengths]
) -> Facts:
    """`rule` at each entry, on the facts of tensors of the given shapes."""
    if all(len(facts) == 1 for facts, _ in given):
        return [rule(*(facts[0] for facts, _ in given))]
    tails = [(facts, _last_axes(facts, shape)) for facts, shape in given]
    varying = whole[len(whole) - max(len(tail) for _, tail in tails) :]
    return condensed(list(map(cache(rule), *(each_fact(*tail, varying) for tail in tails))))


def moved_facts(move: Primitive, parts: Sequence[Facts]) -> Facts:
    if move.detail is None or all(len(facts) == 1 and facts == parts[0] for facts in parts):
        return parts[0]
    if move.only_broadcasts:
        return pointwise_facts(lambda fact: fact, move.shape, (parts[0], move.operands[0].shape))
    each = (each_fact(facts, v.shape, v.shape) for facts, v in zip(parts, move.operands))
    found = list(map(list(chain.from_iterable(each)).__getitem__, move.places))
    periods = (math.prod(move.shape[axis:]) for axis in range(len(move.shape), -1, -1))
    return next(found[:n] for n in periods if found[:n] * (len(found) // n) == found)


def lane_facts(
    rule: Callable[[Counter[Any]], Any], facts: Facts, shape: Lengths, axes: Lengths
) -> Facts:
    """`rule` for each lane along `axes`, on how often each fact occurs in it."""
    if len(facts) == 1:
        return [rule(Counter({facts[0]: math.prod(shape[axis] for axis in axes)}))]
    tail = _last_axes(facts, shape, len(shape) - min(axes, default=len(shape)))
    starts, offsets = lanes_of(tail, tuple(axis - len(shape) + len(tail) for axis in axes))
    listed = each_fact(facts, tail, tail)
    return condensed([rule(Counter([listed[start + k] for k in offsets])) for start in starts])


def product_facts(
    rule: Callable[[Counter[Any]], Any], product: Primitive, left: Facts, right: Facts
) -> Facts:
    """`rule` for each entry of a matrix product, on how often each pair of facts is multiplied."""
    a, b = product.operands
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    if len(left) == len(right) == 1:
        return [rule(Counter({(left[0], right[0]): inner}))]
    require_listable(product.size)
    left, right = list(each_fact(left, a.shape, a.shape)), list(each_fact(right, b.shape, b.shape))
    kinds: dict[tuple[Any, ...], int] = {}

    def kind_of(line: Facts) -> int:
        return kinds.setdefault(tuple(line), len(kinds))

    across = [kind_of(left[start : start + inner]) for start in range(0, a.size, inner)]
    down = [
        [kind_of(right[start + k : start + inner * columns : columns]) for k in range(columns)]
        for start in range(0, b.size, inner * columns)
    ]
    lines = list(kinds)
    found = cache(lambda row, column: rule(Counter(zip(lines[row], lines[column]))))
    return condensed([found(row, c) for n, row in enumerate(across) for c in down[n // rows]])
