"""A headline says no more than was proved."""

import html
from pathlib import Path

import numpy as np
import pytest
from support import DATA, S3, S4, matrices

from symverify import verify

SWAPS = {f"s{i + 1}": f"({i + 1},{i + 2})" for i in range(4)}


@pytest.mark.parametrize(
    ("job", "phrase"),
    [
        (lambda: verify(DATA / "s3.pt", "S3", controller="mlp"), "for up to 60 commands"),
        (lambda: verify(DATA / "s3.pt", controller="mlp"), "assuming a Linear/ReLU stack"),
        (lambda: verify(S3), "no specification was given"),
        (lambda: verify(S3, claims="op1^2 = 1"), "no presentation was given"),
        (lambda: verify(SWAPS, "S4", bind={s: s for s in ("s1", "s2", "s3")}), "s4 was left out"),
        (lambda: verify(S4[::-1], "S4", bind={"s1": "op3", "s3": "op1"}), "taking op3 as s1"),
        (lambda: verify([S4[0]] * 3, "S4", relations_only=True), "only the relations of S4"),
        (lambda: verify(np.log(matrices(S3, 1e-9)), logits=True), "a column softmax of the logits"),
        (lambda: verify({"a": S3, "b": "junk"}, key="a"), "only a was read"),
        (lambda: verify(matrices(S3, 0.5), kind="stochastic"), "for the given matrices only"),
    ],
)
def test_every_headline_carries_the_scope(job, phrase, tmp_path):
    report = job()
    assert report.verdict == "proved"
    assert phrase in str(report).splitlines()[-1]
    assert any(phrase in text for text in report.scope)
    report.save(page := tmp_path / "r.html")
    assert phrase in html.unescape(page.read_text("utf-8").partition("</header>")[0])
    report.save(page := tmp_path / "r.md")
    assert phrase in page.read_text("utf-8").splitlines()[2]


def test_a_plain_proof_names_its_group_and_nothing_else():
    assert verify(S3, "S3").scope == ["against S3"]


def test_with_no_depth_a_recurrent_network_is_asked_about_every_length():
    failing = verify(DATA / "rnn-a5.npz", "A5", kind="recurrent")
    (drift,) = failing.claims_of("drift")
    assert (failing.verdict, drift.evidence["word"]) == ("refuted", failing.tracking.failing_word)
    exact = {"transitions": matrices(S3), "start": np.eye(3)[0], "readout": np.eye(3)}
    assert verify(exact, kind="recurrent", max_seconds=0.5).verdict == "unknown"


def test_the_audit_and_the_export_carry_the_scope(cli):
    np.save("good.npy", matrices(S3, 1e-7))
    np.save("leaky.npy", matrices(S3, 1e-3))
    Path("symverify.toml").write_text('checkpoints = "*.npy"')
    result = cli("audit", "--report", "summary.md")
    depth = verify("leaky.npy").safe_depth
    headline = f"Audit passed: 2 proved; for up to {depth} commands; no specification was given"
    assert headline in result.out
    assert headline in Path("summary.md").read_text()
    assert "no specification" in cli("export", "good.npy", "-o", "e.safetensors").out
