"""What each of Torch's core operations does to tensors of term numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._pytree import tree_map

from symverify.tracing.terms import FRACTION, NON_NEGATIVE, POSITIVE, UNIT, Range, Terms

Numbers = NDArray[np.int64]

# Operations that only move values about. They run for real, on the numbers of the terms.
MOVES = frozenset(
    "alias clone contiguous detach detach_ lift_fresh_copy view _unsafe_view reshape expand permute "
    "t transpose squeeze unsqueeze slice select narrow split split_with_sizes unbind cat stack flip "
    "roll repeat diagonal index index_select gather slice_scatter select_scatter copy tril triu "
    "embedding".split()
)
# Sums with whole coefficients, which are read off the operation's Jacobian.
ADDITIONS = frozenset("cumsum scatter_add index_add index_put".split())
INDEXED = ADDITIONS | {"index", "index_select", "gather", "embedding"}
# The ranges of operations that are otherwise arbitrary.
RANGES = {
    "sigmoid": FRACTION,
    "hardsigmoid": UNIT,
    "exp": POSITIVE,
    "softplus": POSITIVE,
    "sqrt": NON_NEGATIVE,
    **dict.fromkeys(("tanh", "sin", "cos", "erf"), Range(-1, 1)),
}
_JACOBIAN_ENTRIES = 2**24


@dataclass(frozen=True, eq=False)
class Symbolic:
    """A tensor of terms. It is `learned` if it is a parameter, moved about at most."""

    numbers: Numbers
    learned: bool = False


class Unsupported(Exception):
    """This use of an operation is not carried exactly, so its result is arbitrary."""


class Arithmetic:
    """One method for each operation, named as in ATen. Arguments are tensors or scalars."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    def lift(self, value: Any) -> Numbers:
        if isinstance(value, Symbolic):
            return value.numbers
        if isinstance(value, torch.Tensor):
            return self._each(self._terms.constant, np.array(value.detach().cpu().tolist(), object))
        if isinstance(value, int | float | Fraction):
            return np.array(self._terms.constant(value))
        raise Unsupported

    def _each(self, function: Callable[..., int], *arrays: Any) -> Numbers:
        with np.errstate(invalid="ignore"):  # Python's `sum` sets this flag on infinite ranges
            return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), np.int64)

    def _pairwise(self, function: Callable[[int, int], int], a: Any, b: Any) -> Symbolic:
        return Symbolic(self._each(function, self.lift(a), self.lift(b)))

    def _along(self, function: Callable[[Numbers], Any], a: Any, dim: int) -> Numbers:
        return np.apply_along_axis(function, dim, np.atleast_1d(self.lift(a)))

    def move(self, operation: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Indices must be constants, so that only floating tensors are replaced by numbers."""

        def lifted(value: Any) -> Any:
            floating = isinstance(value, torch.Tensor) and value.is_floating_point()
            return (
                torch.tensor(self.lift(value)).contiguous()
                if floating or isinstance(value, Symbolic)
                else value
            )

        moved = operation(*tree_map(lifted, arguments), **options)
        learned = isinstance(arguments[0], Symbolic) and arguments[0].learned
        return tree_map(lambda numbers: Symbolic(numbers.numpy(), learned), moved)

    def addition(self, operation: Any, arguments: tuple[Any, ...]) -> Symbolic:
        places = [
            place
            for place, value in enumerate(arguments)
            if isinstance(value, Symbolic) or (torch.is_tensor(value) and value.is_floating_point())
        ]
        inputs = [self.lift(arguments[place]) for place in places]
        if sum(array.size for array in inputs) ** 2 > _JACOBIAN_ENTRIES:
            raise Unsupported

        def apply(*values: Any) -> Any:
            given = dict(zip(places, values))
            return operation(*(given.get(place, value) for place, value in enumerate(arguments)))

        zeros = tuple(torch.zeros(array.shape, dtype=torch.float64) for array in inputs)
        shape = apply(*zeros).shape
        blocks = torch.autograd.functional.jacobian(apply, zeros)
        rows = torch.cat([block.reshape(shape.numel(), -1) for block in blocks], dim=1).numpy()
        # A write that overwrites another has a gradient too, so check against the operation.
        probes = [torch.arange(1.0, zero.numel() + 1).double().view(zero.shape) for zero in zeros]
        predicted = rows @ np.concatenate([probe.numpy().ravel() for probe in probes])
        if (
            not np.isin(rows, range(1024)).all()
            or (predicted != apply(*probes).flatten().numpy()).any()
        ):
            raise Unsupported
        flat = np.concatenate([array.ravel() for array in inputs])
        sums = [self._terms.sum(np.repeat(flat, row.astype(int))) for row in rows]
        return Symbolic(np.array(sums).reshape(shape))

    def add(self, a: Any, b: Any, alpha: Any = 1) -> Symbolic:
        scaled = b if alpha == 1 else self.mul(b, alpha)
        return self._pairwise(lambda x, y: self._terms.sum([x, y]), a, scaled)

    def sub(self, a: Any, b: Any, alpha: Any = 1) -> Symbolic:
        return self.add(a, b, -alpha)

    def rsub(self, a: Any, b: Any, alpha: Any = 1) -> Symbolic:
        return self.add(b, a, -alpha)

    def neg(self, a: Any) -> Symbolic:
        return self.mul(a, -1)

    def mul(self, a: Any, b: Any) -> Symbolic:
        return self._pairwise(self._terms.product, a, b)

    def div(self, a: Any, b: Any, rounding_mode: str | None = None) -> Symbolic:
        if rounding_mode:
            raise Unsupported
        return self._pairwise(self._terms.quotient, a, b)

    def reciprocal(self, a: Any) -> Symbolic:
        return self.div(1, a)

    def pow(self, a: Any, exponent: Any) -> Symbolic:
        if not isinstance(exponent, int | float) or exponent not in (1, 2, 3, 4):
            raise Unsupported
        return reduce(self.mul, [Symbolic(self.lift(a))] * int(exponent))

    def maximum(self, a: Any, b: Any) -> Symbolic:
        return self._pairwise(self._terms.maximum, a, b)

    def minimum(self, a: Any, b: Any) -> Symbolic:
        return self._pairwise(self._terms.minimum, a, b)

    def relu(self, a: Any) -> Symbolic:
        return self.maximum(a, 0)

    def abs(self, a: Any) -> Symbolic:
        return self.maximum(a, self.neg(a))

    def clamp(self, a: Any, min: Any = None, max: Any = None) -> Symbolic:
        raised = Symbolic(self.lift(a)) if min is None else self.maximum(a, min)
        return raised if max is None else self.minimum(raised, max)

    def hardtanh(self, a: Any, min_val: Any = -1, max_val: Any = 1) -> Symbolic:
        return self.clamp(a, min_val, max_val)

    def where(self, condition: Any, a: Any, b: Any) -> Symbolic:
        if isinstance(condition, torch.Tensor):
            return Symbolic(np.where(condition.cpu().numpy(), self.lift(a), self.lift(b)))
        return self.add(self.mul(condition, a), self.mul(self.rsub(condition, 1), b))

    def sum(self, a: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Symbolic:
        """The caller restores the result's shape, so `keepdim` needs no handling."""
        numbers = np.atleast_1d(self.lift(a))
        dims = list(dim) if dim else list(range(numbers.ndim))
        moved = np.moveaxis(numbers, dims, range(-len(dims), 0))
        rows = moved.reshape(*moved.shape[: -len(dims)], -1)
        return Symbolic(self._along(self._terms.sum, Symbolic(rows), -1))

    def mean(self, a: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Symbolic:
        total = self.sum(a, dim)
        return self.div(total, self.lift(a).size // total.numbers.size)

    def mm(self, a: Any, b: Any) -> Symbolic:
        if any(isinstance(factor, Symbolic) and factor.learned for factor in (a, b)):
            raise Unsupported("a learned layer")
        left = self.lift(a)[..., :, :, None]
        right = self.lift(b)[..., None, :, :]
        return self.sum(self.mul(Symbolic(left), Symbolic(right)), [-2])

    bmm = mm

    def addmm(self, bias: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Symbolic:
        product = self.mm(a, b)
        return self.add(bias if beta == 1 else self.mul(bias, beta), product, alpha)

    def constant_pad_nd(self, a: Any, pad: list[int], value: Any = 0) -> Symbolic:
        padded = torch.constant_pad_nd(torch.tensor(self.lift(a)), pad, int(self.lift(value)))
        return Symbolic(padded.numpy())

    def _softmax(self, a: Any, dim: int, half_to_float: bool = False) -> Symbolic:
        return Symbolic(self._along(self._simplex_point, a, dim))

    def _simplex_point(self, logits: Numbers) -> list[int]:
        shares = self._terms.simplex(len(logits), "softmax")
        for share in shares:
            self._terms.ranges[share] = self._terms.above_zero(FRACTION)
        return shares

    def _log_softmax(self, a: Any, dim: int, half_to_float: bool = False) -> Symbolic:
        return self.sub(a, Symbolic(np.expand_dims(self.logsumexp(a, [dim]).numbers, dim)))

    def logsumexp(self, a: Any, dim: list[int], keepdim: bool = False) -> Symbolic:
        """Arbitrary, except that `exp(a - logsumexp(a))` is a point of the simplex."""
        if len(dim) != 1:
            raise Unsupported
        terms = self._terms

        def normaliser(logits: Numbers) -> int:
            total = terms.variable("logsumexp")
            for logit, share in zip(logits, self._simplex_point(logits)):
                terms.exponentials[terms.difference(logit, total)] = share
            return total

        return Symbolic(self._along(normaliser, a, dim[0]))

    def exp(self, a: Any) -> Symbolic:
        terms = self._terms

        def exponential(power: int) -> int:
            if power not in terms.exponentials:
                terms.exponentials[power] = terms.variable("exp", terms.above_zero(POSITIVE))
            return terms.exponentials[power]

        return Symbolic(self._each(exponential, self.lift(a)))


CARRIED = frozenset(
    "add sub rsub neg mul div reciprocal pow maximum minimum relu abs clamp hardtanh where sum mean "
    "mm bmm addmm constant_pad_nd _softmax _log_softmax logsumexp exp".split()
)
