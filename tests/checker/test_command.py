from forging import forged

from symverify.checker.command import describe
from symverify.checker.recheck import recheck


def test_only_a_confirmed_report_is_called_so_and_its_text_stays_text():
    report = forged(
        "s3", {"claims": lambda claims: [*claims, claims[0] | {"statement": "\x1b[2J"}]}
    )
    lines = describe(report, recheck(report))
    assert all(line.isprintable() and "confirmed" not in line for line in lines)
