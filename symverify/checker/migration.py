"""Reports of version 1 as version 2. `load_report` and the checker both go through this.

Version 1 gave each theorem only as a sentence, so the patterns here are those sentences, for good.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from .ledger import Json

VERSION = 2
_Theorem = Callable[[re.Match[str], Json, Json], Json]  # from the sentence, evidence and report

_OF_OPERATORS = "safe_depth slots operators specification stored conventions"
_OWN_FIELDS = {
    "recurrent": f"{_OF_OPERATORS} group monoid tracking stored_ends",
    **dict.fromkeys(("stochastic", "doubly-stochastic"), f"{_OF_OPERATORS} mixing"),
    **dict.fromkeys(("permutation", "signed", "function"), f"{_OF_OPERATORS} group monoid drift"),
}
_OPTIONAL_FIELDS = f"{_OF_OPERATORS} group monoid mixing tracking drift stored_ends"
_LAW_NAMES = {
    "e(a) + e(b) = e(a + b)": "linear",
    "adding the embeddings of a and b gives that of a + b": "add",
    "subtracting the embedding of b from that of a gives that of a - b": "subtract",
    "decoding e(a) gives a": "decode",
    "the log magnitudes of non-zero a and b add up to that of a*b": "magnitude",
    "multiplying gives the sign of a*b": "sign",
    "multiplying sets the zero mask exactly when a*b = 0": "zero",
    "multiplying the embeddings of a and b gives that of a*b": "multiply",
    "dividing the embedding of a*b by that of non-zero b gives that of a": "divide",
}
_PROVISO = "(?:, (?P<proviso>while the inputs that are not tensors stay .*))?"
_AFTER = r"after any (?P<depth>[\d,]+) commands in (?P<dtype>\w+), "
_AXIOMS = "(?P<compose>intervals compose)|each point and interval lead to exactly one point"


def migrated(report: Json) -> Json:
    """Raises `ValueError` or `LookupError` on what no release wrote."""
    if report["schema_version"] == VERSION:
        return report
    if report["schema_version"] != 1:
        raise ValueError(f"version {report['schema_version']!r} is not known. Upgrade symverify")
    is_operators = report["subject"] == "operators"
    own = _OWN_FIELDS[report["settings"]["kind"]].split() if is_operators else []
    foreign = {key for key in _OPTIONAL_FIELDS.split() if key not in own}
    kept = {key: x for key, x in report.items() if not (key in foreign and _is_empty(x))}
    claims = [claim | {"theorem": _theorem_of(claim, report)} for claim in report["claims"]]
    if is_operators and report["settings"]["kind"] == "recurrent":
        kept |= {"tracking": _tracking_of(report), "cones": None, "cell": None, "invariant": None}
    return kept | {"schema_version": VERSION, "claims": claims}


def _tracking_of(report: Json) -> Json | None:
    """Version 1 kept the moves only of a proved machine, and never the cones that proved a depth."""
    if (tracking := report["tracking"]) is None:
        return None
    return {
        "moves": [operator["images"] for operator in report["operators"]],
        "names": [operator["name"] for operator in report["operators"]],
        "is_given": False,
        "method": "cones" if tracking["safe_depth"] else None,
        "is_shortest": False,
        "failure": None,
        "compared": None,
        **tracking,
    }


def _is_empty(value: Any) -> bool:
    return not any(value.values()) if isinstance(value, dict) else value is None or value == []


def _theorem_of(claim: Json, report: Json) -> Json:
    for pattern, build in _SENTENCES_OF_KIND.get(claim["kind"], ()):
        if found := re.fullmatch(pattern, claim["statement"], re.DOTALL):
            return build(found, claim["evidence"], report)
    raise ValueError(f"no release wrote the claim {claim['statement'][:80]!r}")


def _setting(found: re.Match[str], report: Json, key: str) -> float:
    """The sentence rounds a number to six digits, and the settings hold all of it."""
    exact = report["settings"].get(key)
    return exact if exact is not None and f"{exact:g}" == found["x"] else float(found["x"])


def _plain(name: str, /, **fields: Any) -> _Theorem:
    return lambda *_: {"type": name, **fields}


def _tolerant(name: str, key: str, field: str = "tolerance") -> _Theorem:
    return lambda found, _, report: {"type": name, field: _setting(found, report, key)}


def _spelt(name: str) -> _Theorem:
    return lambda found, *_: {"type": name, **found.groupdict()}


def _snaps(found: re.Match[str], _: Json, report: Json) -> Json:
    tolerance = _setting(found, report, "snap_tolerance")
    return {"type": "Snaps", "to": found["to"].split()[0], "tolerance": tolerance}


def _commutes(found: re.Match[str], evidence: Json, report: Json) -> Json:
    count, witnesses = len(report["operators"]), evidence.get("not_commuting")
    apart = None if witnesses is None else [witness[:2] for witness in witnesses]
    return {"type": "Commutation", "pairs": count * (count - 1) // 2, "apart": apart}


def _counts(found: re.Match[str], evidence: Json, _: Json) -> Json:
    order = Decimal(evidence["order"])
    if found["order"] not in (f"{order:,}", f"about {order:.3e}"):
        raise ValueError("the order in a claim is not that in its evidence")
    return {"type": f"{found['noun'].capitalize()}Order", "order": evidence["order"]}


def _presents(found: re.Match[str], _: Json, report: Json) -> Json:
    monoid = report["settings"]["kind"] == "function" or report["monoid"] is not None
    return {"type": "Presents", "name": found["name"], "monoid": monoid}


def _axiom(found: re.Match[str], _: Json, report: Json) -> Json:
    if report["subject"] == "operators":
        return {"type": "ActionIntervals", "axiom": "compose" if found["compose"] else "unique"}
    return {"type": "IntervalsCompose" if found["compose"] else "IntervalsUnique"}


def _drifts(name: str, **fields: Any) -> _Theorem:
    def build(found: re.Match[str], _: Json, report: Json) -> Json:
        run = {"type": name, "depth": int(found["depth"].replace(",", "")), "dtype": found["dtype"]}
        if "x" not in found.groupdict():
            return run | fields
        return run | {"tolerance": _setting(found, report, "tolerance")}

    return build


def _of_a_module(name: str) -> _Theorem:
    def build(found: re.Match[str], _: Json, report: Json) -> Json:
        fields: Json = found.groupdict()
        proviso = fields.pop("proviso")
        if name == "NonNegativeOutputs":
            fields["given"] = report["settings"]["non_negative"]
        if name == "RoundingBound":
            bound = fields.get("bound")
            fields |= {"measure": "max(abs(x))", "bound": bound and float(bound)}
        return {"type": name, "provisos": [proviso] if proviso else [], **fields}

    return build


_SENTENCES_OF_KIND: dict[str, list[tuple[str, _Theorem]]] = {
    "snap": [(r"each operator is within (?P<x>\S+) of one (?P<to>.+)", _snaps)],
    "conservation": [
        (
            r"one command changes sum\(x\) by at most (?P<x>\S+) \* sum\(abs\(x\)\)",
            _tolerant("ColumnSums", "mass_tolerance"),
        ),
        (r"each row sums to 1 within (?P<x>\S+)", _tolerant("RowSums", "mass_tolerance")),
        (r"the snapped operators keep sum\(x\) exactly", _plain("KeepsTotal")),
        ("the snapped operators keep the length of x exactly", _plain("KeepsLength")),
        (
            f"for all weights and inputs, (?P<module>.+?) keeps (?P<kept>the [a-z ]+){_PROVISO}",
            _of_a_module("KeepsBalance"),
        ),
    ],
    "orthogonality": [(r"each snapped operator has P @ P\.T = I", _plain("Orthogonal"))],
    "commutation": [(".* commute(; every other pair does)?", _commutes)],
    "derivation": [(r"(?P<name>\w+) = (?P<text>.+)", _spelt("Derives"))],
    "relation": [("(?P<text>.+)", _spelt("RelationHolds"))],
    "equation": [("(?P<text>.+)", _spelt("EquationHolds"))],
    "order": [
        ("the operators generate a (?P<noun>group|monoid) of order (?P<order>.+)", _counts),
        ("the generated group's order", _plain("GroupOrder", order=None)),
        ("the generated monoid's order", _plain("MonoidOrder", order=None)),
    ],
    "reset": [
        ("some word sends every slot to one slot", _plain("Reset", exists=True)),
        ("no word sends every slot to one slot", _plain("Reset", exists=False)),
        ("whether some word resets the slots", _plain("Reset", exists=None)),
    ],
    "presents": [
        (
            "the operators generate (?:the presented (?:group|monoid)|(?P<name>.+)), "
            "not a quotient of it",
            _presents,
        )
    ],
    "intervals": [(_AXIOMS, _axiom)],
    "group": [("the intervals form a group", _plain("IntervalGroup"))],
    "drift": [
        (
            _AFTER + r"every slot is within (?P<x>\S+) \* max\(abs\(x\)\) of the exact result",
            _drifts("SlotDrift"),
        ),
        (
            _AFTER + r"sum\(x\) has changed and sum\(abs\(x\)\) has grown by at most (?P<x>\S+) "
            r"\* sum\(abs\(x\)\)",
            _drifts("ProductDrift"),
        ),
        (_AFTER + "the network's output is the machine's", _drifts("Tracks", step=None)),
    ],
    "robustness": [
        (
            r"a command off by up to (?P<x>\S+) leaves each column's largest entry in place",
            _tolerant("Robust", "command_noise", "noise"),
        )
    ],
    "non-negativity": [
        ("no entry is negative", _plain("NonNegativeEntries")),
        (f"for all weights, no output is negative{_PROVISO}", _of_a_module("NonNegativeOutputs")),
    ],
    "rounding": [
        (
            r"in (?P<dtype>\w+), the total changes by at most (?P<bound>\S+) \* max\(abs\(x\)\)"
            + _PROVISO,
            _of_a_module("RoundingBound"),
        ),
        (
            rf"rounding in (?P<dtype>\w+) keeps the total in bounds{_PROVISO}",
            _of_a_module("RoundingBound"),
        ),
    ],
    "machine": [("the outputs follow a finite machine", _plain("FollowsMachine", step=None))],
    "equivariance": [
        (
            r"for every g, each entry of W @ source\(g\) - target\(g\) @ W is within (?P<x>\S+)",
            _tolerant("MapCommutes", "tolerance"),
        )
    ],
    "law": [(re.escape(text), _plain("Law", name=name)) for text, name in _LAW_NAMES.items()],
}
