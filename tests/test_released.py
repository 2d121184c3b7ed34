"""What users stored with a release opens whole."""

import json
import shutil

import pytest
import torch
from support import DATA, S3

import symverify
from symverify.checker.recheck import recheck

RELEASED = DATA / "released"
REPORTS = sorted(RELEASED.glob("*-report.json"))
WITHOUT_CERTIFICATES = "module leaky recurrent tracks noise map laws intervals".split()
# A sentence is rendered from its theorem, and this one now speaks of tokens.
REWORDED = {
    "after any 500 commands in float64, the network's output is the machine's": (
        "on every word of up to 500 tokens, in float64, the output is the machine's"
    )
}


def holds(new, old):
    """Fields of other subjects, which held nothing, may be gone."""
    if isinstance(old, dict):
        new = new or {}
        return all(holds(new.get(key), old[key]) for key in old.keys() - {"schema_version"})
    if isinstance(old, list) and old and isinstance(old[0], dict):
        return len(new) == len(old) and all(map(holds, new, old))
    old = REWORDED.get(old, old) if isinstance(old, str) else old
    return new == old or (new is None and old == [])


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_reports_load_whole_and_render(path, tmp_path):
    report = symverify.load_report(path)
    report.save(tmp_path / "again.json")
    assert holds(json.loads((tmp_path / "again.json").read_text()), json.loads(path.read_text()))
    report.save(tmp_path / "again.html")
    assert str(report).splitlines()[-1].startswith(report.verdict.upper())


def test_the_model_and_the_executor_still_run():
    state = torch.tensor([1.0, 2.0, 3.0])
    model = symverify.load_model(RELEASED / "model.safetensors")
    executor = symverify.load_executor(RELEASED / "executor.safetensors")
    assert model.run(["s1", "s2"], state).tolist() == [2, 3, 1]
    assert executor.run(["s1", "s2"], state).tolist() == [2, 3, 1]
    assert [op.images for op in symverify.verify(model, "S3").operators] == S3


def test_the_policy_passes_against_its_approved_report(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    (finding,) = symverify.audit(folder / "policy.toml").findings
    assert (finding.verdict, len(finding.reports)) == ("proved", 2)


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_reports_check_as_they_did_before_and_after_they_are_saved_again(path, tmp_path):
    symverify.load_report(path).save(tmp_path / "again.json")
    for file in (path, tmp_path / "again.json"):
        ledger = recheck(json.loads(file.read_text()))
        uncovered = path.stem.removesuffix("-report") in WITHOUT_CERTIFICATES
        assert (ledger.wrong, ledger.status) == ([], 3 if uncovered else 0)


def test_a_sentence_that_no_release_wrote_is_not_migrated(tmp_path):
    text = (RELEASED / "model-report.json").read_text().replace("of order 6", "of order 7")
    assert recheck(json.loads(text)).status == 1
    (tmp_path / "edited.json").write_text(text)
    with pytest.raises(symverify.InputError, match="not that in its evidence"):
        symverify.load_report(tmp_path / "edited.json")
