import pytest
from forging import document
from support import S3, verdict

from symverify import verify
from symverify.api.approval import held_to, read_approved
from symverify.checker.recheck import recheck


@pytest.mark.parametrize(
    ("operators", "expected"),
    [
        ({"a": S3[0], "b": S3[1]}, "proved"),
        ({"a": S3[0], "b": [2, 1, 0]}, "refuted"),
        ({"b": S3[1], "a": S3[0]}, "refuted"),
        ({"a": S3[0], "c": S3[1]}, "refuted"),
        ({"a": S3[0]}, "refuted"),
    ],
)
def test_only_the_same_operators_are_approved(operators, expected, tmp_path):
    verify({"a": S3[0], "b": S3[1]}).save(path := tmp_path / "approved.json")
    report = held_to(read_approved(path), verify(operators))
    assert (verdict(report, "approval"), recheck(document(report)).status) == (expected, 0)
