"""A presentation as a loss, for users' own training loops."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

from symverify.algebra.characters.guards import Guard, group_guards, monoid_guards
from symverify.algebra.presentations.presentation import bind as bind_generators
from symverify.algebra.presentations.relators import normalise
from symverify.algebra.words.word import IDENTITY, Commutator, Interpretation, Relation, Word
from symverify.budget import Budget, Meter
from symverify.errors import InputError
from symverify.learned.word_products import ONE, Products, Program
from symverify.settings import Orientation
from symverify.signatures import Presented
from symverify.subjects.permutations.specification import read_presentation

_LEAST_SINGULAR_VALUE = 0.01  # of an operator that counts as invertible
_UNKNOWN_ORDER_MARGIN = 1.0  # distinct 0/1 matrices are at least this far apart, squared
_SLACK = 0.99  # so that rounding leaves an exact representation beyond its margins
_LEAST_MARGIN = 1e-30  # float32 can divide by it

Given = Tensor | Sequence[Tensor] | Mapping[str, Tensor]
Element = tuple[int, int]  # the numbers of a product and of its inverse


@dataclass(frozen=True)
class _Plan:
    """The `program` gives the differences of the `relations`, and then of the guards.

    The operators that are `unbounded` must be invertible, though no relation gives their order.
    """

    program: Program
    relations: int
    unbounded: list[int]


class PresentationLoss(nn.Module):
    """Zero where square matrices satisfy the relations and break none of the `guards`.

    A relation costs the squared Frobenius distance between its sides. A guard `u != v` costs up to
    1 as its sides meet. If `is_complete`, every proper quotient breaks a guard; `guarded` says what
    they are. With `unitary`, an inverse is the adjoint and the operators must also be unitary,
    which suits soft permutations.
    """

    def __init__(
        self,
        presentation: Presented,
        *,
        orientation: Orientation = "column",
        unitary: bool = False,
        bind: Mapping[str, str] | None = None,
        max_seconds: float = Budget.seconds,
    ) -> None:
        super().__init__()
        if orientation not in ("column", "row"):
            raise InputError(f"orientation is 'column' or 'row', not {orientation!r}.")
        meter = Meter(Budget(max_seconds))
        self.presentation = given = read_presentation(presentation, meter=meter)
        self._orientation, self._unitary, self._bind = orientation, unitary, dict(bind or {})
        self._orders: dict[str, int] = {}
        if given.is_monoid:
            if unitary:
                raise InputError("a monoid's operators need not have inverses. Leave out unitary.")
            guards = monoid_guards(given, meter)
        else:
            relators = normalise(given, meter)
            guards = group_guards(given, relators, meter)
            for root, order in relators.powers.items():
                if len(root) == 1:
                    self._orders[given.generators[root[0] >> 1]] = order
        self.is_complete, self.guarded = guards.are_complete, guards.meaning
        self._guards = guards.each
        self._margins = [_margin(guard) for guard in guards.each]
        self._plans: dict[tuple[str, ...], _Plan] = {}

    @property
    def guards(self) -> list[str]:
        """Each as a claim that `verify` reads."""
        return [str(Relation(own.left, own.right, equal=False)) for own in self._guards]

    def extra_repr(self) -> str:
        rest = "no quotient passes" if self.is_complete else "a quotient may pass"
        return f"{self.presentation.title}, guarding {self.guarded}: {rest}"

    def forward(self, operators: Given) -> Tensor:
        """Operators `(..., generators, n, n)`, or a list or mapping of `(..., n, n)`, give `(...)`."""
        relations, collapse = self.terms(operators)
        return relations + collapse

    def terms(self, operators: Given) -> tuple[Tensor, Tensor]:
        """The cost of the relations and that of the guards, to be logged or weighted apart."""
        names, stack = self._stacked(operators)
        if names not in self._plans:
            self._plans[names] = self._plan(names)
        plan, device = self._plans[names], stack.device.type
        may_cast = torch.amp.is_autocast_available(device)
        with torch.autocast(device, enabled=False) if may_cast else nullcontext():
            one = torch.eye(stack.shape[-1], dtype=stack.dtype, device=stack.device)
            inverses, cost = self._inverses(stack, plan.unbounded, one)
            given = torch.cat([one.expand_as(stack[:1]), stack, inverses])
            distances = _squared(plan.program.differences(given)).movedim(0, -1)
        apart = distances[..., plan.relations :] / distances.new_tensor(self._margins)
        collapse = (1 - apart).relu().square().sum(-1)
        return distances[..., : plan.relations].sum(-1) + cost, collapse

    def _inverses(self, stack: Tensor, unbounded: list[int], one: Tensor) -> tuple[Tensor, Any]:
        """Stand-ins for inverses, and a cost that is zero only where they are exact."""
        if self._unitary:
            return stack.mH, _squared(stack @ stack.mH - one).sum(0)
        if not unbounded:
            return stack[:0], 0
        own = stack[unbounded]
        least = torch.linalg.svdvals(own.where(own.isfinite(), 0))[..., -1]
        shortfall = (_LEAST_SINGULAR_VALUE - least).relu()
        # Damped least squares stays finite at a singular matrix, and has no damping far from one.
        q, r = torch.linalg.qr(torch.cat([own, shortfall[..., None, None] * one], -2))
        inverses = torch.linalg.solve_triangular(r, q[..., : len(one), :].mH, upper=True)
        return inverses, (shortfall / _LEAST_SINGULAR_VALUE).square().sum(0)

    def _plan(self, names: tuple[str, ...]) -> _Plan:
        given = self.presentation
        is_ordered = [given.is_monoid or name in self._orders for name in names]
        unbounded = [at for at, known in enumerate(is_ordered) if self._unitary or not known]
        products = Products(len(names) + len(unbounded))
        values: dict[Any, Element] = {}

        def product(factors: Sequence[Element]) -> Element:
            forwards, inverses = [own[0] for own in factors], [own[1] for own in factors]
            return products.of(forwards), products.of(inverses[::-1])

        def inverted(element: Element) -> Element:
            if given.is_monoid:
                raise InputError("a relation has an inverse, and a monoid has none.")
            return element[1], element[0]

        meaning = Interpretation[Element](values.__getitem__, product, inverted)
        for at, name in enumerate(names):
            if at in unbounded:
                inverse = 1 + len(names) + unbounded.index(at)
            else:
                inverse = meaning.power((1 + at, ONE), self._orders.get(name, 1) - 1)[0]
            values[name] = 1 + at, inverse
        for name, word in given.definitions(names).items():
            values[name] = meaning.of(word)

        def sides(left: Word, right: Word) -> tuple[int, int]:
            if isinstance(left, Commutator) and right == IDENTITY:  # it then needs no inverse
                a, b = meaning.of(left.left)[0], meaning.of(left.right)[0]
                return products.of([a, b]), products.of([b, a])
            return meaning.of(left)[0], meaning.of(right)[0]

        equal = [sides(own.left, own.right) for own in given.relations]
        # A power stands for an inverse only where the order holds, which may be merely implied.
        equal += [(meaning.power(values[name], n)[0], ONE) for name, n in self._orders.items()]
        equal = list(dict.fromkeys(equal))
        apart = [sides(own.left, own.right) for own in self._guards]
        return _Plan(products.program(equal + apart), len(equal), unbounded)

    def _stacked(self, operators: Any) -> tuple[tuple[str, ...], Tensor]:
        """The generators that are given, and their matrices along the first axis, acting on rows."""
        if isinstance(operators, Tensor) and operators.ndim >= 2:
            operators = operators.unbind(-3) if operators.ndim > 2 else [operators]
        if isinstance(operators, Sequence | nn.ParameterList):
            operators = {f"op{at}": own for at, own in enumerate(operators, 1)}
        is_named = isinstance(operators, Mapping | nn.ParameterDict)
        matrices = dict(operators.items()) if is_named else {}
        if not matrices or not all(
            isinstance(name, str) and isinstance(own, Tensor) for name, own in matrices.items()
        ):
            raise InputError("the loss takes Torch matrices: a stack, a list or a mapping by name.")
        binding = bind_generators(self.presentation, list(matrices), self._bind, "the input")
        chosen = [matrices[name] for name in binding.values()]
        shape, *others = shapes = sorted({tuple(own.shape) for own in chosen})
        if others or len(shape) < 2 or not 0 < shape[-1] == shape[-2]:
            raise InputError(
                f"the operators must be square and of one shape, not {', '.join(map(str, shapes))}."
            )
        if len({own.device for own in chosen}) > 1:
            raise InputError("the operators are on different devices. Move them to one.")
        dtype = reduce(torch.promote_types, map(_wide_format, chosen))
        stack = torch.stack([own.to(dtype) for own in chosen])
        return tuple(binding), stack.mT if self._orientation == "column" else stack


def _wide_format(matrix: Tensor) -> torch.dtype:
    if matrix.dtype in (torch.float64, torch.complex128):
        return matrix.dtype
    return torch.complex64 if matrix.is_complex() else torch.float32


def _squared(matrices: Tensor) -> Tensor:
    return (matrices * matrices.conj()).real.sum((-2, -1))


def _margin(guard: Guard) -> float:
    """A matrix of order p has an eigenvalue 2 sin(pi/p) or more from 1, so in any basis it is that far."""
    if guard.order is None:
        return _SLACK * _UNKNOWN_ORDER_MARGIN
    return _SLACK * max((2 * math.sin(math.pi * (1 / guard.order))) ** 2, _LEAST_MARGIN)
