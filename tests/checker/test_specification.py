"""The checker ties a report to what its specification says that it is."""

import json

import pytest
from forging import document, forged, passed_off
from support import S3, S4, matrices

from symverify import Presentation, read_presentation, verify
from symverify.algebra.presentations.families import FAMILIES
from symverify.algebra.presentations.library import named_presentations
from symverify.checker import library
from symverify.checker.command import describe
from symverify.checker.recheck import recheck
from symverify.subjects.permutations.request import Request

NAMES = [entry.name for entry in named_presentations()]
MEMBERS = [f"{letter}{n}" for letter, family in FAMILIES.items() for n in range(family.least, 13)]


def test_the_checker_knows_what_each_name_of_the_library_stands_for():
    assert sorted(library._ENTRIES) == sorted(NAMES)
    assert {letter: family.least for letter, family in FAMILIES.items()} == library._LEAST_MEMBER
    for name in NAMES + MEMBERS:
        written = read_presentation(name)
        turned = written.generators[1:] + written.generators[:1]
        for operators in (written.generators, turned, [f"op {g}" for g in turned]):
            binding = dict(zip(written.generators, operators))
            record = Request(written, written.renamed(binding), binding).record()
            library.check_name(record.model_dump())


def without(kinds):
    return lambda claims: [claim for claim in claims if claim["kind"] not in kinds]


def test_a_quotient_is_not_its_own_standard():
    report = forged("quotient", {})
    report["specification"]["standard"] = [record["images"] for record in report["operators"]]
    report = passed_off(report, "presents")
    assert recheck(report).wrong == ["the specification: the standard action is not S4's"]
    nameless = json.loads(json.dumps(report).replace('"name": "S4"', '"name": null'))
    assert "an action that the report itself gives" in " ".join(recheck(nameless).scope)


@pytest.mark.parametrize(
    "standard", [lambda rows: None, lambda rows: rows[::-1]], ids=["none", "another"]
)
def test_an_entry_that_has_a_standard_action_keeps_it(standard):
    rubik = read_presentation("Rubik")
    record = Request(rubik, rubik, dict(zip(rubik.generators, rubik.generators))).record()
    with pytest.raises(Exception, match="standard action is not Rubik's"):
        library.check_name(record.model_dump() | {"standard": standard(record.standard)})


def test_a_presentation_cannot_be_emptied_in_part():
    changes = {"claims": without({"presents"}), "verdict": "proved", "specification.generators": []}
    assert "no generators" in recheck(forged("quotient", changes)).wrong[0]
    changes |= {"specification.name": None, "specification.binding": {}}
    changes |= {"specification.relations": [], "claims": without({"presents", "relation"})}
    assert "specification: no presentation was given" in recheck(forged("quotient", changes)).scope


@pytest.mark.parametrize(
    ("name", "status"), [("S4", 1), ("D3", 1), ("A5", 1), ("S999999999", 1), ("S1", 3), ("M24", 3)]
)
def test_a_name_is_not_borrowed(name, status):
    report = forged("s3", {"specification.name": name, "claims.presents.theorem.name": name})
    assert recheck(report).status == status


def test_a_users_own_name_is_not_confirmed():
    written = read_presentation("<a,b | a^2, b^2, (ab)^3>")
    report = verify(S3, Presentation(written.generators, written.relations, "Mine"))
    assert "no Mine" in recheck(document(report)).skipped[0]


def test_a_generator_is_defined_only_by_a_relation():
    plr = read_presentation("PLR").standard
    report = document(verify({name: plr[name] for name in "LR"}, "PLR"))
    assert recheck(report).status == 0
    report["specification"]["definitions"]["P"] = "R*(L*R)^15"
    assert "unbound" in recheck(report).wrong[0]


@pytest.mark.parametrize(
    "statement",
    [
        "AC = op1 = (1,2)",
        "AD = op1 @ op2 @ op1 = (1,3)",
        "op1 = op1 = op1",
        "AC = op2 @ op1 @ op2 = (1,3)",
    ],
)
@pytest.mark.parametrize("kept", [True, False])
def test_no_derivation_can_be_added_or_replaced(statement, kept):
    report = forged("exact", {})
    (claim,) = [claim for claim in report["claims"] if claim["kind"] == "derivation"]
    others = report["claims"] if kept else without({"derivation"})(report["claims"])
    name, _, text = statement.partition(" = ")
    theorem = {"type": "Derives", "name": name, "text": text}
    report["claims"] = [claim | {"statement": statement, "theorem": theorem}, *others]
    assert f"{statement}: the specification calls for no such claim" in recheck(report).wrong


@pytest.mark.parametrize(
    "operators",
    [
        [f"({i},{i + 1})" for i in range(1, 8)],
        {"a b": "(2,3)", "c": "(1,2)", "d": "(1,2)", "e": "(4,5)"},
        {"AB": "(1,2)", "AC": "(2,3)"},
        ["(1,2)", "(2,26)"],
        ["(1,2)", "(2,27)"],
    ],
)
def test_honest_derivations(operators):
    assert recheck(document(verify(operators))).status == 0


def test_the_last_lines_say_what_was_confirmed():
    report = document(
        verify(
            matrices([*S4, S4[0]], 1e-5),
            "S4",
            bind={f"s{i}": f"op{i}" for i in (1, 2, 3)},
            relations_only=True,
            depth=60,
            tolerance=0.5,
        )
    )
    lines = describe(report, recheck(report))
    assert lines.pop(-2).startswith("fields not rechecked: ")
    assert lines[-7:] == [
        "operators: 3 (op1, op2, op3) on 4 slots, as permutation",
        "files: none was compared with the report; give --operators",
        "specification: the library's S4, with s1 = op1, s2 = op2, s3 = op3; "
        "its relations only, so a quotient would pass",
        "left out: op4",
        "tolerances: snap_tolerance 0.01, mass_tolerance 1e-05, tolerance 0.5",
        f"depth: asked for 60 commands; a length of up to {report['safe_depth']:,} is safe in float32",
        f"confirmed: all {len(report['claims'])} claims; the verdict is proved",
    ]


def approving(name, verdict, **differences):
    """A report that was compared with an approval of itself, but for `differences`."""
    report = forged(name, {})
    mixes = "mixing" in report
    report["specification"]["approved"] = {
        "sha256": "0" * 64,
        "kind": report["settings"]["kind"],
        "slots": report["slots"],
        "names": [record["name"] for record in report["operators"]],
        "images": [record["images"] for record in report["operators"]],
        "outputs": report.get("tracking") and report["tracking"]["outputs"],
        "stored_sha256": report["stored"]["sha256"] if mixes else None,
    } | differences
    claim = {"kind": "approval", "about": "stored" if mixes else "exact", "verdict": verdict}
    claim |= {"theorem": {"type": "ApprovedMatrices" if mixes else "ApprovedOperators"}}
    report["claims"].append(claim | {"detail": "", "evidence": {}})
    report["verdict"] = max(report["verdict"], verdict, key=["proved", "unknown", "refuted"].index)
    return report


@pytest.mark.parametrize(
    ("name", "differences", "truth"),
    [
        ("s3", {}, "proved"),
        ("s3", {"kind": "function"}, "refuted"),
        ("s3", {"slots": 4}, "refuted"),
        ("s3", {"names": ["op2", "op1"]}, "refuted"),
        ("s3", {"images": S3[::-1]}, "refuted"),
        ("blurred", {}, "unknown"),
        ("mixers", {}, "proved"),
        ("mixers", {"stored_sha256": "0"}, "refuted"),
        ("recurrent", {}, "proved"),
        ("recurrent", {"outputs": [0, 2, 1]}, "refuted"),
        ("no machine", {}, "unknown"),
    ],
)
def test_approvals(name, differences, truth):
    for verdict in ("proved", "refuted", "unknown"):
        ledger = recheck(approving(name, verdict, **differences))
        assert bool(ledger.wrong) == (verdict not in (truth, "unknown"))


def test_an_approval_and_its_claim_go_together():
    report = approving("s3", "proved")
    assert "missing" in recheck(report | {"claims": report["claims"][:-1]}).wrong[0]
    report["specification"]["approved"] = None
    assert "no such claim" in recheck(report).wrong[0]


def test_a_snap_that_is_left_unknown_supports_nothing():
    report = forged("s3", {"claims.snap.verdict": "unknown"})
    report["verdict"] = max(
        report["verdict"], "unknown", key=["proved", "unknown", "refuted"].index
    )
    assert recheck(report).status == 1
    assert recheck(forged("s3", {"drift.run": None})).status == 0
