"""The tour's GRU is described as it is, however its training comes out."""

import torch

from symverify import OutOfBudget, load_report
from symverify.api import demo
from symverify.learned.parity import Tagger


def test_a_gru_is_repaired_and_one_that_is_proved_is_left_alone(tmp_path, monkeypatch):
    repairs, repair = [], demo.repair
    monkeypatch.setattr(demo, "_REPAIR_SECONDS", 60)
    monkeypatch.setattr(
        demo, "repair", lambda *given, **more: repairs.append(repair(*given, **more)) or repairs[0]
    )
    lines = list(demo._tagger(tmp_path))
    assert lines[1][0] == load_report(tmp_path / "gru.json").verdict
    assert lines[-1][0] == "proved" and "any length" in lines[-1][1]
    if repairs:
        assert load_report(tmp_path / "gru-repaired.json")
        monkeypatch.setattr(demo, "train_tagger", lambda seed: repairs[0].repaired)
        assert [label for label, _ in demo._tagger(tmp_path)] == ["trained", "proved"]


def test_failures_of_training_and_repair_are_told(tmp_path, monkeypatch):
    def refuse(*given, **more):
        raise OutOfBudget("the time ran out.")

    torch.manual_seed(0)
    monkeypatch.setattr(demo, "train_tagger", lambda seed: Tagger())
    monkeypatch.setattr(demo, "repair", refuse)
    lines = list(demo._tagger(tmp_path))
    assert "fails 1,000 of 1,000" in lines[0][1]
    assert [label for label, _ in lines] == ["trained", "refuted", "", "repair"]
