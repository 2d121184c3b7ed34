"""The checker decides the embeddings' laws from the terms that a report quotes."""

import hashlib
import json

import pytest
from forging import document, forged, passed_off

from symverify import prove_embedding_laws
from symverify.checker.recheck import recheck
from symverify.subjects.embeddings.geometry import Linear, Logarithmic

ENCODE = Logarithmic.encode


def requoted(change):
    """Alter the terms in place, and give them the digest that fits."""
    report = forged("laws", {})
    terms = report["terms"]
    change(terms["rows"], terms["operations"])
    text = json.dumps([terms["rows"], terms["operations"]], sort_keys=True)
    terms["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    return report


def test_the_command_and_its_sentences(cli):
    assert cli("laws", "--report", "laws.json").status == 0
    checked = cli("check", "laws.json")
    assert checked.status == 0
    assert "by the terms that the report quotes, e(a) + e(b) = e(a + b)" in checked.out
    rows = [json.dumps(row) for row in forged("laws", {})["terms"]["rows"]]
    assert len(set(rows)) == len(rows) < 50


@pytest.mark.parametrize(
    ("owner", "method", "fault"),
    [
        (Linear, "add", lambda self, left, right: left - right),
        (Linear, "decode", lambda self, vector: -vector[..., 0]),
        (Linear, "encode", lambda self, number: self.space.vector(0, number * number)),
        (Logarithmic, "multiply", lambda self, left, right: left + right),
        (Logarithmic, "divide", Logarithmic.multiply),
        (Logarithmic, "_masked", lambda self, *parts: self.space.vector(1, *parts)),
        (
            Logarithmic,
            "_unless",
            lambda self, _, sign: self.space.where(sign < 0, float("nan"), sign),
        ),
        # These two agree with themselves, yet give neither the sign nor the magnitude.
        (Logarithmic, "encode", lambda self, number: ENCODE(self, number * number)),
        (Logarithmic, "encode", lambda self, number: ENCODE(self, number * 0 + 1)),
    ],
)
def test_faulty_code_is_refuted_and_cannot_be_passed_off(owner, method, fault, monkeypatch):
    monkeypatch.setattr(owner, method, fault)
    report = document(prove_embedding_laws(8, 2.0))
    assert (report["verdict"], recheck(report).status) == ("refuted", 0)
    refuted = sum(claim["verdict"] == "refuted" for claim in report["claims"])
    assert len(recheck(passed_off(report, "law")).wrong) >= refuted


def with_row(operation, axis, *new):
    """One coordinate of a result becomes the last of the `new` rows. -1 is the row before."""

    def change(rows, operations):
        for name, *operands in new:
            rows.append([name, *(len(rows) + x if x in (-1, -2) else x for x in operands)])
        operations[operation][axis] = len(rows) - 1

    return change


NUMBER, OTHER, TWO = ["input", 0, 0], ["input", 1, 0], ["number", "2", "1"]


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda _, operations: operations.update(add=operations["subtract"]), 1, "not proved"),
        (
            lambda _, operations: operations.update(encode_logarithmic=[], multiply=[], divide=[]),
            1,
            "not proved",
        ),
        (
            lambda _, operations: operations["multiply"].append(operations["multiply"][2]),
            1,
            "not proved",
        ),
        (with_row("add", 0, NUMBER, OTHER, ["+", -2, -1], ["log", -1]), 3, "do not settle"),
        (with_row("decode", 0, NUMBER, ["/", -1, -1]), 1, "not proved"),
        (with_row("encode_linear", 0, ["undefined"]), 1, "not proved"),
        (with_row("decode", 0, NUMBER, ["exp", -1]), 3, "does not know"),
        (with_row("decode", 0, TWO, ["log", -1]), 3, "of a constant"),
        (with_row("decode", 0, NUMBER, TWO, ["<", -2, -1], ["if", -1, 0, 0]), 3, "do not settle"),
        (with_row("decode", 0, ["+", 999, 0]), 1, "malformed"),
        (with_row("decode", 0, TWO, *[["*", -1, -1]] * 40), 3, "too long"),
    ],
)
def test_altered_terms_are_not_confirmed(change, status, words):
    ledger = recheck(requoted(change))
    assert ledger.status == status
    assert words in " ".join(ledger.wrong + ledger.skipped)


def test_every_law_must_be_there_and_the_scale_be_the_terms_own():
    assert "missing" in recheck(forged("laws", {"claims": lambda claims: claims[1:]})).wrong[0]
    assert "magnitudes" in recheck(forged("laws", {"settings.scale": 1.0})).wrong[0]
