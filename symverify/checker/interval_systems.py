"""Reports on interval systems: Lewin's axioms, on the two tables that the report stores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .fields import Fields, account_for_fields, below
from .ledger import Json, Ledger, Tick, how_many, need, stored_part
from .maps import Map, then
from .rules import Rule, check_claims
from .subject import chunks, entries_of

_TABLE_FIELDS = Fields(
    {
        *"products intervals".split(),
        *below("products", "dtype shape sha256 base64"),
        *below("intervals", "dtype shape sha256 base64"),
    },
    set(),
)


@dataclass(frozen=True)
class _Tables:
    """`products[i][j]` is the element i*j, and `intervals[s][t]` the one from point s to t."""

    products: list[Map]
    intervals: list[Map]
    tick: Tick

    @cached_property
    def is_group(self) -> bool:
        """By Light's test: the b with (a*b)*c = a*(b*c) for all a and c are closed under products.

        So it is enough to test elements that generate the rest. A monoid in which every element
        has a right inverse is a group.
        """
        table, same = self.products, tuple(range(len(self.products)))
        one = table.index(same) if same in table else None
        if one is None or any(row[one] != a or one not in row for a, row in enumerate(table)):
            return False
        generators, reached, seen = [], [one], {one}
        for b in (element for element in same if element not in seen):
            self.tick()
            if any(table[row[b]] != then(table[b], row) for row in table):
                return False
            generators.append(b)
            for element in reached:
                new = {table[element][generator] for generator in generators} - seen
                seen |= new
                reached.extend(new)
        return True


def check_interval_system(report: Json, files: Sequence[Path], ledger: Ledger) -> None:
    stored = [stored_part(report, key) for key in ("products", "intervals")]
    need(not files and not report["inputs"], "it is about no files")
    account_for_fields(report, _TABLE_FIELDS, INTERVAL_RULES, ledger)
    products, intervals = map(_square_table, stored)
    in_range = all(min(row) >= 0 and max(row) < len(products) for row in (*products, *intervals))
    need(in_range, "a table names an element that is not there")
    asked = [{"type": name} for name in INTERVAL_RULES]
    tables = _Tables(products, intervals, ledger.tick)
    check_claims(tables, report["claims"], asked, INTERVAL_RULES, ledger)
    if ledger.status == 0:
        ledger.scope = [
            f"operation: the report's table on {how_many(len(products), 'element')}, SHA-256 {stored[0]['sha256']}",
            f"intervals: the report's table on {how_many(len(intervals), 'point')}, SHA-256 {stored[1]['sha256']}",
        ]


def _square_table(stored: Json) -> list[Map]:
    rows, columns = stored["shape"]
    need(stored["dtype"] == "exact" and rows == columns > 0, "a table is malformed")
    return list(map(tuple, chunks(entries_of(stored), columns)))


def _composes(tables: _Tables, _: Json, evidence: Json) -> bool:
    """In a group, the cases that start at one point r give all the others.

    They say that int(s, t) = int(r, s)^-1 * int(r, t).
    """
    products, intervals = tables.products, tables.intervals
    if "points" in evidence:
        r, s, t = evidence["points"]
        fails = products[intervals[r][s]][intervals[s][t]] != intervals[r][t]
        need(min(r, s, t) >= 0 and fails, "its points are no witness")
        return False
    for from_r in intervals[:1] if tables.is_group else intervals:
        tables.tick()
        if any(then(from_s, products[i]) != from_r for i, from_s in zip(from_r, intervals)):
            return False
    return True


def _leads_to_one_point(tables: _Tables, _: Json, evidence: Json) -> bool:
    elements = list(range(len(tables.products)))
    if "point" in evidence:
        point, interval = evidence["point"], evidence["interval"]
        fails = interval in elements and tables.intervals[point].count(interval) != 1
        need(point >= 0 and fails, "its point and interval are no witness")
        return False
    return all(sorted(row) == elements for row in tables.intervals)


INTERVAL_RULES = {
    "IntervalGroup": Rule(
        "group",
        "exact",
        lambda _: "the operation's table is that of a group",
        lambda tables, *_: tables.is_group,
    ),
    "IntervalsCompose": Rule(
        "intervals",
        "exact",
        lambda _: "int(r, s) * int(s, t) = int(r, t) for all points r, s and t",
        _composes,
        evidence="points",
    ),
    "IntervalsUnique": Rule(
        "intervals",
        "exact",
        lambda _: "for each point s and element i, exactly one point t has int(s, t) = i",
        _leads_to_one_point,
        evidence="point interval",
    ),
}
