import os
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import loky
import numpy as np
import pytest
from safetensors.numpy import save_file
from support import S4, matrices

import symverify

POLICY = 'checkpoints = "runs/**/*.npy"\npresentation = "S4"\n'
INTENDED = '[intended]\ns1 = "(A B)"\ns2 = "(2,3)"\ns3 = [0, 1, 3, 2]\n'


@pytest.fixture
def runs(cli):
    def save(policy=POLICY, **operators):
        Path("symverify.toml").write_text(policy)
        for name, stack in operators.items():
            Path("runs", name).mkdir(parents=True, exist_ok=True)
            np.save(f"runs/{name}/last.npy", stack)

    save(good=matrices(S4, 1e-5))
    return save


def test_a_passing_gate_writes_reports_that_recheck(cli, runs):
    runs(POLICY + 'depth = 100\nformats = ["json", "md"]\nsnap-tolerance = 1\n' + INTENDED)
    assert cli("audit").status == 0
    report = "symverify-reports/runs/good/last.npy.json"
    assert cli("check", report, "--operators", "runs/good/last.npy").status == 0


def test_each_failure_is_explained_and_none_stops_the_rest(cli, runs):
    runs(POLICY + INTENDED, relabelled=matrices(S4[::-1]), broken=np.full((3, 4, 4), np.nan))
    result = cli("audit", "--report", "a.xml", "--report", "a.md")
    assert result.status == 1
    assert "op1 = (1,2)" in result.out
    assert "broken/last.npy: op1 has NaN" in result.err
    suite = ET.parse("a.xml").getroot()[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "Audit failed" in Path("a.md").read_text()


@pytest.mark.parametrize(
    ("policy", "status", "words"),
    [
        (POLICY + "dept = 3", 2, "Did you mean depth?"),
        (POLICY + 'depth = "3"', 2, "depth"),
        (POLICY + "depth = true", 2, "depth"),
        (POLICY + "relations_only = 1", 2, "relations_only"),
        (POLICY + INTENDED + "depth = 3", 2, "intended"),
        (POLICY + '[intended]\ns9 = "(1,2)"', 2, "no such command"),
        ('checkpoints = ["runs/*/*.npy", "*.pt"]', 2, "*.pt"),
        ("checkpoints = [", 2, "TOML"),
        ('presentation = "S4"', 2, "no checkpoints"),
        (POLICY + "max_seconds = 1e-9", 3, ""),
    ],
)
def test_what_fails_the_gate(cli, runs, policy, status, words):
    runs(policy)
    result = cli("audit")
    assert (result.status, words in result.err) == (status, True)


def test_changes_since_the_approved_report(runs):
    symverify.verify("runs/good/last.npy", "S4").save("approved.json")
    runs(
        POLICY + 'approved = "approved.json"',
        leakier=matrices(S4, 1e-4),
        relabelled=matrices(S4[::-1], 1e-5),
    )
    good, leakier, relabelled = symverify.audit().findings
    assert (good.verdict, good.changes) == ("proved", ())
    assert leakier.verdict == "proved"
    assert any("safe depth" in change for change in leakier.changes)
    assert relabelled.verdict == "refuted"
    assert "op1 was (1,2), now (3,4)" in relabelled.reason


def test_an_audit_does_not_audit_its_own_reports(runs):
    runs('checkpoints = "**/*.json"')
    Path("ops.json").write_text(str(S4))
    assert [len(symverify.audit().findings) for _ in range(2)] == [1, 1]


def test_every_executor_gives_the_same_findings(runs, tmp_path):
    from distributed import Client, LocalCluster

    runs(**{f"r{index}": matrices(S4, 0.001 * index) for index in range(20)})
    policy = tmp_path / "symverify.toml"
    expected = symverify.audit(policy)
    assert {finding.verdict for finding in expected.findings} == {"proved", "refuted"}
    with ThreadPoolExecutor(2) as threads:
        assert symverify.audit(policy, executor=threads) == expected
    settings = {"n_workers": 1, "protocol": "tcp", "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        assert symverify.audit(policy, executor=client.get_executor(pure=False)) == expected


def test_a_killed_worker_fails_the_gate(runs):
    with loky.ProcessPoolExecutor(1, initializer=os._exit, initargs=(9,)) as doomed:
        (finding,) = symverify.audit(executor=doomed).findings
    assert (finding.verdict, "killed" in finding.reason) == ("error", True)


def test_the_assertion_shows_the_witness():
    assert symverify.assert_proved(S4, "S4").group.name == "S4"
    with pytest.raises(AssertionError, match=r"\[A B C D\] ends as"):
        symverify.assert_proved([S4[1], S4[0], S4[2]], "S4")


def test_a_matched_folder_of_weights_is_never_passed_over(cli):
    for folder in ("runs/a", "runs/b", "runs/c/checkpoints", "runs/logs"):
        Path(folder).mkdir(parents=True)
    save_file({"ops": matrices(S4)}, "runs/a/model.safetensors")
    save_file({"ops": matrices(S4) / 2}, "runs/b/best.safetensors")
    np.save("runs/c/checkpoints/last.npy", matrices(S4))
    Path("symverify.toml").write_text('checkpoints = "runs/*"')
    found = {finding.checkpoint: finding.verdict for finding in symverify.audit().findings}
    assert found == {"runs/a": "proved", "runs/b": "refuted", "runs/c": "error"}
    Path("symverify.toml").write_text('checkpoints = "runs/**"')
    assert len(symverify.audit().findings) == 3


def test_a_presentation_is_never_taken_from_the_working_directory(cli):
    Path("gate").mkdir()
    np.save("gate/ops.npy", matrices(S4[:1]))
    Path("spec.txt").write_text("<a | a^2>")
    Path("gate/policy.toml").write_text('checkpoints = "*.npy"\npresentation = "spec.txt"')
    with pytest.raises(symverify.InputError, match=r"gate/spec\.txt: cannot read"):
        symverify.audit("gate/policy.toml")
