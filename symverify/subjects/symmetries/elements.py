"""Group elements acting on real tensors, for witnesses and measurements."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from symverify.checker.reorderings import Reordering
from symverify.checker.rigid_actions import Irrep, Rigid, mirror_sign
from symverify.checker.steps import Shape
from symverify.checker.symmetry_notation import Moving, Part, generators_of, rigid_motion
from symverify.graph.stepping.constants import turning_matrix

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
    turn, still = drawn[1:] - drawn[1:].T, torch.zeros(size).double()
    motions = {"a rotation": _Motion(turn, still, False)}
    motions |= {"a translation": _Motion(0 * turn, drawn[0], False)} if part.translates else {}
    motions |= {"a reflection": _Motion(0 * turn, still, True)} if part.reflects else {}
    for name, motion in motions.items():
        matrix = motion.matrix(Irrep(1)).tolist()
        record = {"name": name, "matrix": matrix, "translation": motion.shift.tolist()}
        moves = [partial(motion.moved, rigid_motion(part, words)) for words in acts]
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


@dataclass(frozen=True)
class _Motion:
    """The exponential of the antisymmetric `turn`, after the mirror if it is `mirrored`."""

    turn: Tensor
    shift: Tensor
    mirrored: bool

    def matrix(self, irrep: Irrep) -> Tensor:
        turn = self.turn if irrep.degree == 1 else torch.zeros(1, 1).double()
        if irrep.degree > 1:
            first, second = (turning_matrix(irrep.degree, plane) for plane in range(2))
            third = first @ second - second @ first
            turn = self.turn[0, 1] * first + self.turn[1, 2] * second + self.turn[0, 2] * third
        signs = [mirror_sign(irrep, i) if self.mirrored else 1 for i in range(len(turn))]
        return torch.linalg.matrix_exp(turn) * torch.tensor(signs)

    def moved(self, moves: Rigid, tensor: Tensor, size: float) -> Tensor:
        for leg, irreps, _ in moves.indices:
            matrices = [self.matrix(irrep).to(tensor) for _, irrep in irreps]
            widths = [copies * len(matrix) for (copies, _), matrix in zip(irreps, matrices)]
            parts = tensor.movedim(leg.axis, -1).unflatten(-1, (-1, leg.size)).split(widths, -1)
            turned = [
                (part.unflatten(-1, (-1, len(matrix))) @ matrix.T).flatten(-2)
                for part, matrix in zip(parts, matrices)
            ]
            tensor = torch.cat(turned, -1)
            tensor = tensor + size * self.shift.to(tensor) if moves.shift else tensor
            tensor = tensor.flatten(-2).movedim(-1, leg.axis)
        return (-tensor if moves.odd and self.mirrored else tensor).contiguous()
