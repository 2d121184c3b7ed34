"""Whether a graph of steps commutes with a group. `equivariance` on a module is decided here too.

docs/soundness/equivariance.md has the argument.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from .fields import Fields, account_for_fields, below
from .finite_symmetry import FiniteSymmetry
from .ledger import Json, Ledger, Skipped, Tick, need
from .reorderings import UNMOVED
from .rigid_actions import INVARIANT
from .rigid_symmetry import RigidSymmetry
from .rules import Rule, check_claims
from .steps import Lost, Steps
from .surds import read_root
from .symmetry_notation import (
    Moving,
    Part,
    generators_of,
    named_part,
    read_acts,
    require_meaningful,
    rigid_motion,
)


@dataclass(frozen=True)
class Pass:
    """One walk over the steps: for an `element` of a finite part, or for all of a rigid one."""

    part: Part
    element: str | None
    found: Sequence[Any]
    ties: set[int]
    lost: Lost | None


def passes(
    steps: Steps,
    inputs: Sequence[int],
    outputs: Sequence[int],
    counts: Sequence[int],
    parts: Sequence[Part],
    acts: Sequence[Moving],
    tick: Tick,
) -> Iterator[Pass]:
    """The graph commutes with the group if nothing is `lost` in any of these.

    The parts generate the group, so it is enough that the graph commutes with each. The steps in
    `counts` must not move at all: the graph stands only for calls in which they have certain values.
    """
    shapes, count = [steps[index].shape for index in (*inputs, *outputs)], len(inputs)

    def outcome(part: Part, element: str | None, walk: Any, wanted: Sequence[Any]) -> Pass:
        still = [INVARIANT if part.family == "rigid" else UNMOVED] * len(counts)
        lost = filter(None, map(walk.verdict, [*outputs, *counts], [*wanted[count:], *still]))
        return Pass(
            part, element, walk.found, walk.ties, min(lost, key=lambda x: x.at, default=None)
        )

    for part in parts:
        if part.family != "rigid":
            for element, moves in generators_of(part, acts, shapes).items():
                yield outcome(part, element, FiniteSymmetry(steps, moves, tick), moves)
            continue
        motions = [rigid_motion(part, words) for words in acts]
        walk = RigidSymmetry(steps, motions, part.dimensions, part.reflects, tick)
        yield outcome(part, None, walk, motions)


def group_parts(names: Sequence[str], generators: Json | None) -> list[Part]:
    """A group that is given by its `generators` comes first among the `names`."""
    own = [Part(names[0], "items", generators=generators)] if generators else []
    named = list(map(named_part, names[len(own) :]))
    need(names and all(named), "the group is malformed")
    return [*own, *filter(None, named)]


def _read_steps(graph: Json) -> tuple[Steps, list[int]]:
    written = graph["steps"]
    steps = Steps(lambda index: written[index][2].get("values"))
    for op, operands, detail in written:
        steps.add(op, operands, detail)
    inputs = [index for index, step in enumerate(steps) if step.op == "input"]
    positions = [steps[index].detail["position"] for index in inputs]
    need(positions == list(range(len(inputs))), "the inputs are malformed")
    ends = [*graph["outputs"], *graph["counts"]]
    need(all(0 <= index < len(steps) for index in ends), "the outputs are malformed")
    return steps, inputs


def snap_distance(steps: Steps) -> Fraction:
    """How far any constant's `values` are from those `stored`, relative to its largest entry."""
    found = Fraction(0)
    for detail in (step.detail for step in steps if step.op == "given"):
        if "stored" not in detail:
            need(not any(map(read_root, detail.get("values", ()))), "no float is a square root")
            continue
        pairs = set(zip(detail["stored"], detail["values"], strict=True))
        gap = max(_snap_gap(Fraction(stored), value) for stored, value in pairs)
        need(any(detail["stored"]) and not detail["weight"], "it snaps a weight, or zeros")
        found = max(found, gap / Fraction(max(map(abs, detail["stored"]))))
    return found


def _snap_gap(stored: Fraction, value: Any) -> Fraction:
    """For a root r of the same sign as s, |s - r| is |s^2 - r^2| / (|s| + |r|), and |r| >= min(|s|, r^2 / |s|)."""
    if not (root := read_root(value)):
        need(not isinstance(value, str), "a constant is snapped to something that is no number")
        return abs(stored - Fraction(value))
    square, size = root.square * root.factor**2, abs(stored)
    need(root.factor * stored > 0, "a constant is snapped to another sign")
    return abs(size**2 - square) / (size + min(size, square / size))


def _distance_in(report: Json) -> Fraction:
    distances = (snap_distance(_read_steps(graph)[0]) for graph in report["graphs"])
    return max(distances, default=Fraction(0))


def _constants_snap(subject: tuple[Json, Ledger], theorem: Json, _: Json) -> bool:
    return _distance_in(subject[0]) <= Fraction(theorem["distance"])


def _graph_commutes(subject: tuple[Json, Ledger], theorem: Json, evidence: Json) -> bool | None:
    report, ledger = subject
    if "element" in evidence:
        raise Skipped("a refutation rests on a run of the module itself, which needs Torch")
    parts, ties = group_parts(theorem["group"], theorem["generators"]), False
    need(report["graphs"], "it holds no graph")
    for graph in report["graphs"]:
        steps, inputs = _read_steps(graph)
        given, made = ([steps[index].shape for index in end] for end in (inputs, graph["outputs"]))
        need(list(map(list, given)) == report["settings"]["shapes"], "the inputs' shapes differ")
        acts = read_acts(theorem["acts"], given, made)
        require_meaningful(parts, acts, given + made, len(given))
        quoted = (step.detail for step in steps if step.op == "given" and "values" in step.detail)
        need(theorem["stored_weights"] or not any(d["weight"] for d in quoted), "it fixes a weight")
        for walk in passes(
            steps, inputs, graph["outputs"], graph["counts"], parts, acts, ledger.tick
        ):
            if walk.lost:
                return None
            ties |= bool(walk.ties)
    need(theorem["without_ties"] or not ties, "it holds only without ties")
    need(
        theorem["snapped"] == (_distance_in(report) > 0),
        "whether its constants are snapped differs",
    )
    return True


def _symmetry_sentence(theorem: Json) -> str:
    weights = "the weights that it quotes" if theorem["stored_weights"] else "all weights"
    group = " x ".join(theorem["group"])
    own = ", by the generators that the report gives" if theorem["generators"] else ""
    ties = ", where nothing that it sorts is tied" if theorem["without_ties"] else ""
    graph = "the graph in the report" + (
        ", with its constants snapped," if theorem["snapped"] else ""
    )
    return f"for {weights}, {graph} commutes with {group}{own} as {theorem['acts']}{ties}"


SYMMETRY_RULES = {
    "ConstantsSnap": Rule(
        "snap",
        "stored",
        "snapping moves no constant by over {distance:.3g} of its largest entry".format_map,
        _constants_snap,
        answers=("distance",),
    ),
    "ModuleCommutes": Rule(
        "equivariance",
        "exact",
        _symmetry_sentence,
        _graph_commutes,
        answers=("module", "generators", "without_ties", "snapped", "provisos"),
        evidence="element.* inputs.* weights_seed weights.* defect",
    ),
}
_SYMMETRY_FIELDS = Fields(
    {"graphs", "graphs[].steps.*", "graphs[].outputs", "graphs[].counts"}
    | below("settings", "group acts stored_weights shapes"),
    {"culprit", "parts", "defect"} | below("settings", "mode model key weights_from"),
)


def check_symmetry(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    account_for_fields(report, _SYMMETRY_FIELDS, SYMMETRY_RULES, ledger)
    if files:
        ledger.skipped.append("the files: only Torch can tell whether the graph is that module's")
    ledger.aside |= {"inputs", "claims[].theorem.module", "claims[].theorem.provisos"}
    question = {key: report["settings"][key] for key in ("group", "acts", "stored_weights")}
    asked = [{"type": "ModuleCommutes", **question}]
    asked += [{"type": "ConstantsSnap"}] if _distance_in(report) else []
    check_claims((report, ledger), report["claims"], asked, SYMMETRY_RULES, ledger)
    if ledger.status == 0:
        ledger.scope = [
            f"inputs: tensors of shapes {', '.join(map(str, report['settings']['shapes']))}",
            "graph: as the report holds it. That it is what the module computes was not rechecked",
        ]
