"""Group elements acting on real tensors, for witnesses and measurements."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from symverify.checker.reorderings import Reordering
from symverify.checker.steps import Shape
from symverify.checker.symmetry_notation import Moving, Part, generators_of
from symverify.errors import Unsupported

Move = Callable[[Tensor, float], Tensor]  # with the size of a translation


@dataclass(frozen=True)
class Element:
    """`moves` has one for each input and then each output. `record` describes it for a report."""

    part: Part
    name: str
    record: dict[str, Any]
    moves: Sequence[Move]


def elements_of(part: Part, acts: Sequence[Moving], shapes: Sequence[Shape]) -> Iterator[Element]:
    """A finite group's generators. For a rigid one, a rotation, a translation and a reflection."""
    if part.family != "rigid":
        for name, reorderings in generators_of(part, acts, shapes).items():
            moves = [partial(_reordered, own) for own in reorderings]
            yield Element(part, name, {"name": name}, moves)
        return
    size, random = part.dimensions, torch.Generator().manual_seed(0)
    drawn = torch.randn(size + 1, size, generator=random, dtype=torch.float64)
    rotation, still = torch.linalg.matrix_exp(drawn[1:] - drawn[1:].T), torch.zeros(size).double()
    mirror = torch.diag(torch.tensor([-1.0, *[1.0] * (size - 1)])).double()
    motions = {"a rotation": (rotation, still)}
    motions |= {"a translation": (mirror.abs(), drawn[0])} if part.translates else {}
    motions |= {"a reflection": (mirror, still)} if part.reflects else {}
    for name, (matrix, shift) in motions.items():
        record = {"name": name, "matrix": matrix.tolist(), "translation": shift.tolist()}
        sign = -1 if name == "a reflection" else 1
        moves = [partial(_moved, words, matrix, sign, shift) for words in acts]
        yield Element(part, name, record, moves)


def _reordered(moves: Reordering, tensor: Tensor, _: float) -> Tensor:
    for axes, order in moves.factors:
        last = tuple(range(-len(axes), 0))
        arranged = tensor.movedim(axes, last)
        tensor = (
            arranged.flatten(last[0])[..., list(order)].view(arranged.shape).movedim(last, axes)
        )
    if moves.renumbering:
        tensor = torch.tensor(moves.renumbering).argsort().to(tensor)[tensor]
    return tensor.contiguous()


def _moved(
    words: Moving, matrix: Tensor, sign: int, shift: Tensor, tensor: Tensor, size: float
) -> Tensor:
    for word in words:
        if word.name in ("vector", "pseudovector", "point", "irreps"):
            own = _wigner(word.irreps, matrix) if word.name == "irreps" else matrix
            for axis in word.axes:
                turned = tensor.movedim(axis, -1) @ own.to(tensor).T
                turned = turned + size * shift.to(tensor) if word.name == "point" else turned
                tensor = turned.movedim(-1, axis)
        tensor = sign * tensor if word.name.startswith("pseudo") else tensor
    return tensor.contiguous()


def _wigner(irreps: str, matrix: Tensor) -> Tensor:
    """Degrees 0 and 1 are the matrix itself, up to the sign that a reflection gives."""
    sign, blocks = float(torch.linalg.det(matrix).sign()), []
    for term in irreps.split("+"):
        copies, _, kind = term.rpartition("x")
        if int(kind[:-1]) > 1:
            raise Unsupported("there is no rule for irreps of degree 2 or more")
        block = sign * matrix if int(kind[:-1]) else torch.ones(1, 1).double()
        blocks += [block * (sign if kind.endswith("o") else 1)] * int(copies or 1)
    return torch.block_diag(*blocks)
