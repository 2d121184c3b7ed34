"""What a walk over the steps found, in the user's terms."""

from collections.abc import Sequence
from typing import Any

from symverify.checker.reorderings import Reordering
from symverify.checker.rigid_actions import VECTOR, ZEROS, Index, Rigid
from symverify.checker.steps import Lost
from symverify.checker.symmetry import Pass
from symverify.errors import count
from symverify.graph.nodes import Graph
from symverify.graph.stepping.builder import Builder
from symverify.subjects.symmetries.findings import PartRecord

_MOST_PARTS = 500
_CAUSES = {
    "no rule": "there is no rule for {op}",
    "output": "an output moves as {moves}, which is not what was stated",
    "reshape": "a reshape mixes an axis that moves with another. Was a transpose meant?",
    "operands": "{op} joins {operand} with something that moves in another way",
    "numbers": "{op} computes with the numbers of items, which change when they are renumbered",
    "order": "{op} depends on the order along an axis that moves",
    "part": "{op} takes a part that the group does not map to itself",
    "window": "the windows of {op} do not map to each other, because of its stride or padding",
    "nonlinear": "{op} acts on each component of a vector by itself",
    "sign": "{op} acts on a number whose sign a reflection changes",
    "components": "{op} singles out, or adds up, the components of a vector",
    "unlike": "{op} joins {operand} with something that moves in another way",
    "added": "{op} adds {operand} to something that moves in another way",
    "weighted": "{op} weighs the components of a vector unequally, by {operand}",
    "points": "{op} multiplies points, which a translation moves. Take differences first",
    "cross": "{op} is not along the axis of two vectors",
}


def cause_of(lost: Lost, walk: Pass, b: Builder, graph: Graph) -> str:
    op = graph.nodes[b.origins[lost.at]].op.partition(".")[0].strip("_")
    source = None if lost.operand is None else _source_of(lost.operand, b, graph)
    text = _CAUSES[lost.cause]
    operand = "a tensor" if source is None else source.name or "a constant"
    if source is not None and lost.cause == "operands":
        text = "{operand} differs between entries that the group exchanges"
    if source is not None and lost.cause == "added" and walk.part.family == "rigid":
        text = "{operand}, which stays as it is, is added to something that moves"
    moves = described(walk.found[lost.at]) if lost.cause == "output" else ""
    text = text.format(op=op, operand=operand, moves=moves)
    if source is not None and source.op == "weight" and not source.value.any():
        text += ". It is zero now, and training will change it"
    return text


def _source_of(index: int, b: Builder, graph: Graph) -> Any:
    """The weight or constant that a static step starts from."""
    if not b.steps[index].static:
        return None
    while b.steps[index].operands:
        named = (x for x in b.steps[index].operands if b.steps.constant(x) is None)
        index = next(named, b.steps[index].operands[0])
    node = graph.nodes[b.origins[index]]
    return node if node.op in ("weight", "constant", "state") else _Scalar


class _Scalar:
    op, name = "constant", ""


def described(found: Reordering | Rigid | Lost) -> str:
    if isinstance(found, Lost):
        return "unknown"
    if isinstance(found, Reordering):
        axes = [f"reordered along {', '.join(map(str, axes))}" for axes, _ in found.factors]
        return "; ".join([*axes, *(["renumbered"] if found.renumbering else [])]) or "fixed"
    if not found.legs:
        return "pseudoscalar" if found.odd else "fixed"
    axes = sorted(str(leg.axis) for leg in found.legs)
    if any(index.power > 1 for index in found.indices):
        return f"products of components along {', '.join(axes)}"
    if any(index.irreps != VECTOR for index in found.indices):
        first, *others = sorted(found.indices)
        return " and ".join([_irreps(first, found.odd), *(_irreps(x, False) for x in others)])
    name = "point" if found.shift == 1 else "pseudovector" if found.odd else "vector"
    scaled = f", translated {found.shift} times as far" if found.shift not in (0, 1) else ""
    return f"{name}({','.join(axes)}){scaled}"


def _irreps(index: Index, odd: bool) -> str:
    terms = (
        f"{count(copies, 'zero')}"
        if irrep.degree == ZEROS
        else f"{copies}x{irrep.degree}{'eo'[(irrep.degree + irrep.odd + odd) % 2]}"
        for copies, irrep in index.irreps
    )
    return f"irreps({index.leg.axis}, {'+'.join(terms)})"


def parts_of(walks: Sequence[Pass], b: Builder) -> list[PartRecord]:
    """Each submodule in the order in which it first computes, with how its last result moves."""
    last: dict[str, int] = {}
    for index, line in enumerate(b.lines):
        if b.steps[index].operands and not b.steps[index].static:
            path = line.module.split(".") if line.module else []
            last |= {".".join(path[:depth]): index for depth in range(len(path) + 1)}
    lost = min((walk.lost.at for walk in walks if walk.lost), default=None)
    broken = None if lost is None else b.lines[lost].module

    def moves(index: int) -> str:
        found = dict.fromkeys(described(walk.found[index]) for walk in walks)
        return (
            "unknown"
            if "unknown" in found
            else " + ".join(x for x in found if x != "fixed") or "fixed"
        )

    return [
        PartRecord(module=path, moves=moves(index), breaks=path == broken)
        for path, index in list(last.items())[:_MOST_PARTS]
    ]
