"""The Cayley graph of the group that operators generate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from symverify.algebra.cayley import graphs
from symverify.algebra.cayley.ball import Ball
from symverify.algebra.cayley.growth import growth
from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import Images
from symverify.algebra.words.action import Action
from symverify.api.actions import action_of
from symverify.budget import Allowance, Progress
from symverify.errors import InputError, OutOfBudget
from symverify.exact import brief
from symverify.io.files import PathLike
from symverify.settings import Constraint, Orientation
from symverify.signatures import Operators, job, settings_among
from symverify.subjects.permutations.settings import CayleySettings

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class Cayley:
    """A Cayley graph, or its ball of a given `radius`. Each part is computed when first read.

    The parts share one budget, which runs only while one of them is being computed.
    """

    action: Action
    inverses: bool
    radius: int | None
    allowance: Allowance
    has_slots: bool = True

    @cached_property
    def order(self) -> int:
        with self.allowance.running() as meter:
            return generate(self.action.images, meter).order

    @cached_property
    def growth(self) -> list[int]:
        """How many elements lie at each distance from the identity."""
        if self.radius is not None:
            return [size for size in np.diff(self._ball.layers).tolist() if size]
        order = self.order
        try:
            with self.allowance.running() as meter:
                return growth(self._moves, order, meter)
        except OutOfBudget as reason:
            raise OutOfBudget(
                f"the group has {brief(order)} elements, and {reason} {graphs.smaller()}"
            ) from None

    @property
    def diameter(self) -> int | None:
        """None for a ball that is not the whole graph."""
        return len(self.growth) - 1 if sum(self.growth) == self.order else None

    @cached_property
    def graph(self) -> nx.MultiDiGraph:
        """Nodes carry `images`, `word` and `distance`, and edges their `command`. Matrices have no `images`."""
        self.require_graph()
        with self.allowance.running() as meter:
            graph = graphs.cayley_graph(self.action, self.inverses, self._ball, meter)
        return graph if self.has_slots else graphs.without_images(graph)

    def require_graph(self) -> None:
        """Refuse, before any search, a whole graph that is past the limits."""
        if self.radius is None:
            graphs.require_graph(self.order, self._moves)

    @cached_property
    def schreier_graph(self) -> nx.MultiDiGraph:
        """The graph on slots, with an edge to where each command moves each slot."""
        if not self.has_slots:
            raise InputError(
                "matrices in any basis have no slots to draw. Ask for the Cayley graph."
            )
        with self.allowance.running() as meter:
            return graphs.schreier_graph(self.action, self.inverses, meter)

    def save(self, path: PathLike, *, schreier: bool = False) -> None:
        """Write the graph, or the one on slots, in the format that the extension of `path` names."""
        from symverify.render.graph_files import save_graph

        with self.allowance.running() as meter:
            save_graph(self.schreier_graph if schreier else self.graph, path, meter)

    @cached_property
    def _ball(self) -> Ball:
        with self.allowance.running() as meter:
            return graphs.ball(self._moves, self.radius, meter)

    @property
    def _moves(self) -> Images:
        return self.action.moves(self.inverses)[1]


@job
def cayley(
    operators: Operators,
    *,
    inverses: bool = False,
    radius: int | None = None,
    kind: Literal["permutation", "signed", "matrix"] | None = None,
    orientation: Orientation | None = None,
    snap_tolerance: float | None = None,
    controller: Literal["mlp"] | None = None,
    model: str | None = None,
    constraint: Constraint | None = None,
    logits: bool | None = None,
    key: str | None = None,
    axis: int | None = None,
    names: Sequence[str] | None = None,
    max_seconds: float | None = None,
    max_megabytes: float | None = None,
    progress: Progress | None = None,
) -> Cayley:
    """The Cayley graph under the commands, and under their inverses too if asked.

    >>> cayley(["(1,2)", "(2,3)"]).growth
    [1, 2, 2, 1]
    """
    settings = CayleySettings.of(settings_among(locals()), "cayley")
    meter = settings.meter(progress)
    action = action_of(operators, settings, meter)
    return Cayley(
        action, settings.inverses, settings.radius, Allowance(meter), not settings.in_any_basis
    )
