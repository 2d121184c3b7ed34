"""The manual's table has one row for each claim that a report can hold, and no others."""

import importlib
import re

from support import ROOT

from symverify.claims.claim import Statement

ROW = re.compile(r"^\| \[`([\w-]+)`\]\(\S+\) `(\w+)` \| `(\w+)` \|", re.M)


def descendants(base):
    for child in base.__subclasses__():
        yield child
        yield from descendants(child)


def statement_types():
    for path in (ROOT / "symverify").rglob("statements.py"):
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    own = (found for found in descendants(Statement) if found.__module__.startswith("symverify."))
    return {found for found in own if not found.__name__.startswith("_")}


def test_each_statement_has_one_row_with_its_kind_and_what_it_is_about():
    rows = ROW.findall((ROOT / "docs" / "claims.md").read_text(encoding="utf-8"))
    wanted = [(found.kind, found.__name__, found.about) for found in statement_types()]
    assert rows and sorted(rows) == sorted(wanted)
