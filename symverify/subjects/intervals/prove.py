"""Proving the axioms of an interval system."""

from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from symverify import limits
from symverify.budget import Meter
from symverify.errors import InputError
from symverify.operators.stored import Stored
from symverify.solver.smt import Prover
from symverify.subjects.intervals.axioms import prove_table_intervals
from symverify.subjects.intervals.findings import IntervalReport


def prove_interval_system(
    points: Iterable[Any],
    elements: Iterable[Hashable],
    operation: Callable[[Any, Any], Hashable],
    interval: Callable[[Any, Any], Hashable],
) -> IntervalReport:
    """Decide Lewin's axioms for `points`, the group of `elements` under `operation`, and `interval`.

    >>> prove_interval_system(range(12), range(12), lambda i, j: (i + j) % 12, lambda s, t: (t - s) % 12)
    <Report on the interval system: proved>
    """
    prover = Prover(Meter())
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
            if not isinstance(value := function(a, b), Hashable) or value not in number:
                raise InputError(
                    f"{name}({a!r}, {b!r}) is {value!r}, which is not among the elements."
                )
            return number[value]

        return np.array([[numbered(a, b) for b in items] for a in items])

    tables = tabulate(operation, elements, "operation"), tabulate(interval, points, "interval")
    claims = prove_table_intervals(points, elements, *tables)
    products, intervals = (Stored.of(table, "exact") for table in tables)
    return IntervalReport.of(
        prover, claims, title="the interval system", products=products, intervals=intervals
    )
