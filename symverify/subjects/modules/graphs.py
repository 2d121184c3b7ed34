"""A module's captured graphs, in the form that a report holds and that its proofs are about."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from symverify.checker.graph_reading import ModuleGraph, read_graph
from symverify.checker.graph_rounding import inputs_read
from symverify.checker.ledger import Skipped
from symverify.claims.claim import Claim
from symverify.graph.documents import written
from symverify.graph.lowering import lower
from symverify.graph.nodes import Graph, Line


class Graphs:
    """Over the reals, or as `computed` by the machine. Each form is made when first asked for."""

    def __init__(self, captured: Sequence[Graph]) -> None:
        self._captured = captured
        self._written: dict[bool, list[dict[str, Any]]] = {}
        self._read: dict[bool, list[ModuleGraph]] = {}

    @cached_property
    def lines(self) -> dict[str, Line]:
        """By their text."""
        return {str(node.line): node.line for graph in self._captured for node in graph.nodes}

    def written(self, *, computed: bool) -> list[dict[str, Any]]:
        if computed not in self._written:
            each = (written(lower(graph, exact=not computed)) for graph in self._captured)
            self._written[computed] = list({repr(found): found for found in each}.values())
        return self._written[computed]

    def read(self, *, computed: bool) -> list[ModuleGraph]:
        if computed not in self._read:
            documents = self.written(computed=computed)
            self._read[computed] = [read_graph(found, computed=computed) for found in documents]
        return self._read[computed]

    def measure(self, names: Sequence[str]) -> str:
        """The largest entry of the whole inputs of which the balance reads some part."""
        sizes = []
        with suppress(Skipped):  # then there is no bound either
            graphs = self.read(computed=True)
            positions = {value.detail for graph in graphs for value in inputs_read(graph.sides)}
            sizes = [f"abs({names[position]})" for position in sorted(positions)]
        return f"max({', '.join(sizes or ['abs(inputs)'])})"

    def behind(self, claims: Sequence[Claim]) -> dict[str, Any]:
        """The report's fields for the graphs that the proved `claims` are about."""
        proved = {claim.about for claim in claims if claim.verdict == "proved"}
        return {
            "graphs": self.written(computed=False) if proved else [],
            "computed_graphs": self.written(computed=True) if "executed" in proved else [],
        }
