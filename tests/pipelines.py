"""Random layouts and polynomials of tensors that move, and whether an eager run moves as is claimed.

The matrices here share no code with the product's. Degree 2 comes from the harmonics themselves.
"""

import math
from fractions import Fraction
from itertools import combinations
from random import Random

import torch
from torch import nn

from symverify.budget import Meter
from symverify.checker.rigid_actions import ZEROS, Index, Irrep, Leg, Rigid, side_by_side
from symverify.checker.rigid_symmetry import RigidSymmetry
from symverify.graph.capture.calls import capture
from symverify.graph.stepping.constants import as_roots, as_stored
from symverify.graph.stepping.operations import stepped

MOST_ENTRIES = 300
MOST_DRAWS = 2 * MOST_ENTRIES
ROOT = math.sqrt(3)


def harmonics(x, y, z):
    return [
        ROOT * x * z,
        ROOT * x * y,
        y * y - (x * x + z * z) / 2,
        ROOT * y * z,
        ROOT / 2 * (z * z - x * x),
    ]


def matrix_of(irrep, turn):
    sign = turn.det() if irrep.odd else 1
    if irrep.degree < 2:
        return sign * (
            turn if irrep.degree == 1 else torch.eye(1).double() * (irrep.degree != ZEROS)
        )
    points = torch.randn(3, 20, generator=torch.Generator().manual_seed(0)).double()
    before, after = (torch.stack(harmonics(*own)) for own in (points, turn @ points))
    return sign * after @ before.pinverse()


def moved(tensor, moves, turn, shift):
    for (axis, stride, size), irreps, _ in moves.indices:
        matrix = torch.block_diag(*(matrix_of(x, turn) for n, x in irreps for _ in range(n)))
        rows = tensor.unflatten(axis, (-1, size, stride)).movedim(axis + 1, -1) @ matrix.T
        rows = rows + float(moves.shift) * shift if moves.shift else rows
        tensor = rows.movedim(-1, axis + 1).flatten(axis, axis + 2)
    return tensor * turn.det() if moves.odd else tensor


def random_action(random, shape, dimensions, group):
    """One that `acts` could state for a tensor of that shape."""
    odd = "S" not in group and random.random() < 0.3
    axes = [axis for axis, size in enumerate(shape) if size == dimensions]
    kind = random.choice(["vector", "point", "point", "irreps", "irreps", "fixed"])
    if kind == "irreps" and dimensions == 3 and shape:
        axis, irreps = random.randrange(len(shape)), []
        rest = shape[axis]
        while rest:
            degree = random.choice([x for x in (0, 1, 1, 2) if 2 * x < rest])
            irreps.append((1, Irrep(degree, odd and random.random() < 0.5)))
            rest -= 2 * degree + 1
        return side_by_side(Leg(axis, 1, shape[axis]), irreps, 3)
    if kind == "fixed" or not axes:
        return Rigid(odd=odd)
    chosen = random.sample(axes, 2 if axes[1:] and random.random() < 0.3 else 1)
    indices = frozenset(Index(Leg(axis, 1, dimensions)) for axis in chosen)
    if kind == "point" and "E" in group and not chosen[1:]:
        return Rigid(indices, shift=Fraction(1))
    return Rigid(indices, odd)


def reshaped(random, x):
    rest, shape = x.numel(), []
    for _ in range(random.randrange(3)):
        shape.append(random.choice([n for n in range(1, rest + 1) if rest % n == 0]))
        rest //= shape[-1]
    return x.reshape(*shape, rest)


def restacked(random, x, y, axis):
    """One formula for every component, perhaps with a slip in one."""
    parts, others = x.unbind(axis), y.unbind(axis)
    total = sum(a * b for a, b in zip(parts, others))
    first = y.select(random.randrange(y.ndim), 0)
    formulas = [
        lambda a, b: a,
        lambda a, b: a * total,
        lambda a, b: a - b,
        lambda a, b: 2 * a - b,
        lambda a, b: a * b,
        lambda a, b: a - a.mean(),
        lambda a, b: a.sum(0, keepdim=True) + b,
        lambda a, b: a.flip(0),
        lambda a, b: a * first,
        lambda a, b: a / (1 + total * total),
        lambda a, b: torch.where(total > 0, a, b),
    ]
    formula = random.choice(formulas)
    made = [formula(a, b) for a, b in zip(parts, others)]
    if random.random() < 0.3:
        place = random.randrange(len(made))
        made[place] = random.choice(formulas)(parts[place], random.choice(others))
    return torch.stack(made, random.randrange(x.ndim))


def weighted_mean(random, x, y, axis):
    offsets = y - y.mean(axis, keepdim=True)
    weights = offsets.square().sum(random.randrange(y.ndim), keepdim=True).tanh() + 1
    own, other = (random.choice([axis, axis, axis, 0, (0, -1)]) for _ in range(2))
    shares = [weights / weights.sum(other, keepdim=True), weights.softmax(axis), weights]
    if random.random() < 0.5:
        return (random.choice(shares) * x).sum(own, keepdim=True)
    return (weights * x).sum(own, keepdim=True) / weights.sum(other, keepdim=True)


def random_result(random, pool, weight):
    x = random.choice(pool[-3:] if random.random() < 0.6 else pool)
    y, like = random.choice(pool), random.choice([own for own in pool if own.shape == x.shape])
    axis, other = random.randrange(x.ndim), random.randrange(x.ndim)
    size, keep = x.shape[axis], random.random() < 0.5
    start = random.randrange(size)
    along = [size if own == axis else 1 for own in range(x.ndim)]
    numbers = torch.tensor([random.choice([0, 1, 1, 1, -1, 2.0]) for _ in range(size)]).double()
    places = [random.randrange(size) for _ in range(random.randint(1, 4))]
    return random.choice(
        [
            lambda: reshaped(random, x),
            lambda: x.flatten(min(axis, other), max(axis, other)),
            lambda: x.transpose(axis, other),
            lambda: x.unsqueeze(axis).repeat_interleave(random.choice([1, 2, 3]), axis),
            lambda: x.repeat_interleave(random.choice([2, 3]), axis),
            lambda: x.narrow(axis, start, random.randint(1, size - start)),
            lambda: x.select(axis, start),
            lambda: x.index_select(axis, torch.tensor(places)),
            lambda: x.gather(axis, y.square().sum().gt(9).long().expand(x.shape) % size),
            lambda: x.roll(random.choice([1, 3]), axis),
            lambda: x.diagonal(0, axis, other),
            lambda: torch.cat([x, like], axis),
            lambda: torch.cat([x, y], axis),
            lambda: torch.stack([x, like], axis),
            lambda: nn.functional.pad(x, (random.choice([0, 1, 3]), random.choice([1, 3]))),
            lambda: x + y,
            lambda: x - like,
            lambda: x * y,
            lambda: x * like,
            lambda: x * 0,
            lambda: torch.zeros_like(x),
            lambda: x / x.sum(axis, keepdim=True),
            lambda: x.softmax(axis),
            lambda: x * random.choice([0.5, -1, 2, ROOT, math.pi]),
            lambda: x + 1,
            lambda: x / (1 + y * y),
            lambda: x.unsqueeze(axis) * like.unsqueeze(other + 1),
            lambda: (x * like).sum(axis, keepdim=keep),
            lambda: x.sum(axis, keepdim=keep),
            lambda: x.mean((axis, other) if axis != other else axis, keepdim=keep),
            lambda: x - x.mean(axis, keepdim=True),
            lambda: x * numbers.view(along),
            lambda: x + numbers.view(along),
            lambda: x * weight[:size].view(along),
            lambda: x @ y.transpose(0, -1),
            lambda: x.masked_fill(numbers.view(along) > 0, 0),
            lambda: torch.where(y > 0, x, like),
            lambda: random.choice([torch.tanh, torch.abs, torch.relu])(x),
            lambda: torch.linalg.cross(x, like, dim=axis),
            lambda: random.choice([1, math.pi]) * torch.stack(harmonics(*x.unbind(axis)), other),
            *[lambda: restacked(random, x, like, axis)] * 5,
            *[lambda: weighted_mean(random, x, like, axis)] * 2,
        ]
    )()


class Replayed(Random):
    """Draws that were made beforehand, since a capture refuses a forward that makes its own."""

    def __init__(self, draws):
        self.draws = iter(draws)

    def random(self):
        return next(self.draws)


class Pipeline(nn.Module):
    """It returns every tensor that it makes. Only the draws that fit are run."""

    def __init__(self, random, examples, length):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(MOST_ENTRIES).double())
        self.draws, pool = [], list(examples)
        while len(self.draws) < length:
            draws = [random.random() for _ in range(MOST_DRAWS)]
            try:
                result = random_result(Replayed(draws), pool, self.weight)
            except (RuntimeError, IndexError, TypeError):
                continue
            if 0 < result.ndim < 5 and result.numel() <= MOST_ENTRIES and result.abs().max() < 1e3:
                self.draws.append(draws)
                pool.append(result)

    def forward(self, *inputs):
        pool = list(inputs)
        for draws in self.draws:
            pool.append(random_result(Replayed(draws), pool, self.weight))
        return pool[len(inputs) :]


def claims_about(seed, length=12, guesses=8):
    """For each action that is found or confirmed for a result, whether an eager run bears it out."""
    random = Random(seed)
    torch.manual_seed(seed)
    n, group = random.choice([2, 3, 3, 3, 3, 4]), random.choice(["SO", "O", "SE", "E", "E"])
    sizes = [n, n, n, 1, 2, 4, 6, 9]
    shapes = [random.choices(sizes, k=random.randint(1, 3)) for _ in range(2)]
    shapes = [shape for shape in (*shapes, shapes[0]) if math.prod(shape) < 100] or [[n]]
    stated = [random_action(random, shape, n, group) for shape in shapes]
    examples = tuple(torch.randn(shape).double() for shape in shapes)
    module = Pipeline(random, examples, length)

    turn = torch.linalg.matrix_exp((drawn := torch.randn(n, n).double()) - drawn.T)
    turn[0] *= 1 if "S" in group else -1
    shift = torch.randn(n).double()
    before = module(*examples)
    after = module(*(moved(x, moves, turn, shift) for x, moves in zip(examples, stated)))

    meter, snap = Meter(), random.choice([as_stored, as_roots])
    graph = capture(module, examples, meter, counting=True)[0]
    steps = stepped(graph, meter, stored_weights=False, snap=snap)
    walk = RigidSymmetry(steps.builder.steps, stated, n, "S" not in group, lambda: None)
    for index, plain, wanted in zip(steps.outputs, before, after, strict=True):
        guessed = [random_action(random, plain.shape, n, group) for _ in range(guesses)]
        claimed = [moves for moves in guessed if walk.verdict(index, moves) is None]
        if isinstance(found := walk.found[index], Rigid) and _has_matrices(found):
            claimed.append(found)
        for moves in dict.fromkeys(claimed):
            yield moves, torch.allclose(moved(plain, moves, turn, shift), wanted, atol=1e-7)


def _has_matrices(moves):
    assert not any(a.overlaps(b) for a, b in combinations(moves.legs, 2))
    return all(x.power == 1 and all(own.degree < 3 for _, own in x.irreps) for x in moves.indices)
