"""Reports on modules. Their claims are confirmed for the graphs that they hold."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .fields import Fields, account_for_fields, below
from .graph_facts import condensed
from .graph_proofs import Means, require_balance, require_non_negative, rounding_bound
from .graph_reading import ModuleGraph, read_graph
from .graph_rounding import inputs_read
from .graph_values import Primitive
from .ledger import Json, Ledger, Skipped, how_many, need
from .rounding import FORMATS
from .rules import Rule, check_claims

_MODULE_FIELDS = Fields(
    {"graphs.*", "computed_graphs.*", *below("settings", "non_negative dtype slot_weights")},
    below("settings", "shapes mode balance model key"),
)
_WORDS_OF_A_MODULE = ("module", "kept", "measure", "provisos")
_TOTALS = ("the total", "the weighted total")
_IN_THE_GRAPH = "in the graph that the report holds, for all weights and inputs"
_OF_A_RUN = "inputs.* weights.* culprit.* weights_seed"


@dataclass
class _Module:
    report: Json
    means: Means

    @cached_property
    def real(self) -> list[ModuleGraph]:
        return self._graphs("graphs", computed=False)

    @cached_property
    def computed(self) -> list[ModuleGraph]:
        return self._graphs("computed_graphs", computed=True)

    def claim(self, theorem_type: str) -> Json:
        return next(c for c in self.report["claims"] if c["theorem"]["type"] == theorem_type)

    def require_proof(self, theorem: Json) -> None:
        if self.claim(theorem["type"])["verdict"] == "refuted":
            raise Skipped(
                "a refutation rests on a run of the real module in Torch, which this checker "
                "cannot repeat"
            )

    def require_totals(self, graphs: list[ModuleGraph]) -> None:
        """If the balance is said to be of totals, its sides must be those."""
        weights = self.report["settings"].get("slot_weights")
        for graph in graphs if self.claim("KeepsBalance")["theorem"]["kept"] in _TOTALS else ():
            before, after = (_totalled(side, weights) for side in graph.sides)
            from_input = before is not None and before.kind == "source" and before.detail == 0
            if not (from_input and after is graph.outputs[0]):
                raise Skipped("the sides of the graph's balance are not written as the totals")

    def _graphs(self, key: str, *, computed: bool) -> list[ModuleGraph]:
        if not self.report.get(key):
            raise Skipped("the report holds no graph, as none of version 1 does. Prove it again")
        return [read_graph(document, computed=computed) for document in self.report[key]]


def _totalled(side: Primitive, weights: list[float] | None) -> Primitive | None:
    """The tensor of which `side` is the total along the last axis."""
    total = side.operands[0] if side.kind == "move" and side.detail is None else side
    if total.kind != "sum" or total.detail != tuple(range(len(total.shape)))[-1:]:
        return None
    (summed,) = total.operands
    if not weights:
        return summed
    if summed.kind != "mul":
        return None
    tensor, factors = summed.operands
    fits = tensor.shape == summed.shape and factors.shape == tensor.shape[-1:] == (len(weights),)
    same = factors.kind == "constant" and condensed(factors.detail) == condensed(weights)
    return tensor if fits and same else None


def _says_balance(theorem: Json) -> str:
    sides = "the two sides of its balance are finite and equal"
    if theorem["kept"] in _TOTALS:
        sides = f"{theorem['kept']} along the last axis of the first output is the first input's"
    return f"{_IN_THE_GRAPH}, {sides}, over the reals"


def _decide_balance(module: _Module, theorem: Json, _: Json) -> bool:
    module.require_proof(theorem)
    module.require_totals(module.real)
    require_balance(module.real, module.means)
    return True


def _says_signs(theorem: Json) -> str:
    given = ", ".join(map(str, theorem["given"]))
    unless = f"unless an input at position {given} is"
    return f"{_IN_THE_GRAPH}, no output is negative over the reals, {unless}"


def _decide_signs(module: _Module, theorem: Json, _: Json) -> bool:
    module.require_proof(theorem)
    need(all(type(position) is int for position in theorem["given"]), "a position is malformed")
    require_non_negative(module.real, theorem["given"], module.means)
    return True


def _says_rounding(theorem: Json) -> str:
    rounding = f"{_IN_THE_GRAPH}, rounding in {theorem['dtype']}"
    if theorem["bound"] is None:
        return f"{rounding} moves the balance by a bounded amount"
    most = f"{theorem['bound']:g} * max(X, 2^{FORMATS[theorem['dtype']].scale})"
    return f"{rounding} moves the balance by at most {most}"


def _decide_rounding(module: _Module, theorem: Json, evidence: Json) -> bool:
    module.require_proof(theorem)
    module.require_totals(module.computed)
    error = rounding_bound(module.computed, theorem["dtype"], module.means)
    need(evidence["bound"] == theorem["bound"], "its evidence has another bound")
    if not error <= theorem["bound"]:
        raise Skipped(f"the least bound that this checker can show is {error:.3g}")
    return True


MODULE_RULES = {
    "KeepsBalance": Rule(
        "conservation",
        "exact",
        _says_balance,
        _decide_balance,
        answers=_WORDS_OF_A_MODULE,
        evidence=f"{_OF_A_RUN} for_any_gate_values",
    ),
    "NonNegativeOutputs": Rule(
        "non-negativity",
        "exact",
        _says_signs,
        _decide_signs,
        answers=_WORDS_OF_A_MODULE,
        evidence=_OF_A_RUN,
    ),
    "RoundingBound": Rule(
        "rounding",
        "executed",
        _says_rounding,
        _decide_rounding,
        rests_on=("conservation",),
        answers=(*_WORDS_OF_A_MODULE, "bound"),
        evidence="bound",
    ),
}


def check_module(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    account_for_fields(report, _MODULE_FIELDS, MODULE_RULES, ledger)
    ledger.aside |= {f"claims[].theorem.{key}" for key in _WORDS_OF_A_MODULE}
    if files:
        digests = {hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
        need(digests <= {file["sha256"] for file in report["inputs"]}, "it is about other files")
    else:
        ledger.aside.add("inputs")
    module = _Module(report, Means(ledger.tick))
    check_claims(module, report["claims"], _asked_of_a_module(report), MODULE_RULES, ledger)
    if ledger.status == 0:
        ledger.scope = list(_scope_of_a_module(module))


def _asked_of_a_module(report: Json) -> Iterator[Json]:
    yield {"type": "KeepsBalance"}
    if dtype := report["settings"].get("dtype"):
        yield {"type": "RoundingBound", "dtype": dtype}
    if given := report["settings"].get("non_negative"):
        yield {"type": "NonNegativeOutputs", "given": given}


def _scope_of_a_module(module: _Module) -> Iterator[str]:
    proved = {claim["kind"] for claim in module.report["claims"] if claim["verdict"] == "proved"}
    if not proved:
        return
    sources = (value for value in module.real[0].values if value.kind == "source")
    inputs = (f"{v.detail} of shape {list(v.shape)}" for v in sources if type(v.detail) is int)
    size = sum(len(graph.values) for graph in module.real)
    yield f"graph: {how_many(size, 'value')}, from inputs {', '.join(inputs) or 'that it does not read'}"
    if "rounding" in proved:
        read = {value.detail for graph in module.computed for value in inputs_read(graph.sides)}
        yield (
            f"rounding: X is the largest magnitude in the inputs at positions {sorted(read)}; it is "
            "assumed that nothing overflows, that matrices are multiplied in that format, and that "
            "Torch's functions stay in their ranges"
        )
    yield (
        "trusted: the capture, that is, that this graph is what the module and its balance compute. "
        "The module itself was not run"
    )
