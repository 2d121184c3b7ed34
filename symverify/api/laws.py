"""Proving the embeddings' laws and the axioms of interval systems."""

import time
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from symverify import limits
from symverify.api.reports import build_report
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.render.report import Report
from symverify.solver.smt import Prover
from symverify.subjects.embeddings.geometry import DIMENSION, require_shape
from symverify.subjects.embeddings.laws import LAWS, prove_law
from symverify.subjects.permutations.intervals import prove_table_intervals


def prove_embedding_laws(dim: int = DIMENSION, scale: float = 1.0) -> Report:
    """Prove, over the reals, that operations on the embeddings are arithmetic on the numbers."""
    require_shape(dim, scale)
    started, prover = time.perf_counter(), Prover(Meter())
    claims = [prove_law(statement, dim, scale, prover) for statement in LAWS]
    settings = {"dim": dim, "scale": scale}
    return build_report(
        prover, started, claims, title="the embeddings", subject="embeddings", settings=settings
    )


def prove_interval_system(
    points: Iterable[Any],
    elements: Iterable[Hashable],
    operation: Callable[[Any, Any], Hashable],
    interval: Callable[[Any, Any], Hashable],
) -> Report:
    """Decide Lewin's axioms for `points`, the group of `elements` under `operation`, and `interval`.

    >>> prove_interval_system(range(12), range(12), lambda i, j: (i + j) % 12, lambda s, t: (t - s) % 12)
    <Report on the interval system: proved>
    """
    started = time.perf_counter()
    points, elements = (
        list(islice(items, limits.TABLE_ELEMENTS + 1)) for items in (points, elements)
    )
    limits.require(max(len(points), len(elements)), limits.TABLE_ELEMENTS, "points or intervals")
    number = {element: index for index, element in enumerate(elements)}
    if not points or not 0 < len(number) == len(elements):
        raise InputError(
            "an interval system needs points, and group elements that are all different."
        )

    def tabulate(function: Callable[[Any, Any], Hashable], items: list[Any], name: str) -> Any:
        def numbered(a: Any, b: Any) -> int:
            if (value := function(a, b)) not in number:
                raise InputError(
                    f"{name}({a!r}, {b!r}) is {value!r}, which is not among the elements."
                )
            return number[value]

        return np.array([[numbered(a, b) for b in items] for a in items])

    tables = tabulate(operation, elements, "operation"), tabulate(interval, points, "interval")
    claims = prove_table_intervals(points, elements, *tables)
    return build_report(
        Prover(Meter()), started, claims, title="the interval system", subject="intervals"
    )
