"""What a newcomer reads: the order of claims, what is folded, and the words."""

import base64
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer
from matplotlib.image import imread
from support import S3, S4, matrices

from symverify import verify
from symverify.api.advice import _quoted
from symverify.cli.app import app
from symverify.render.figures import leak_map

ONE_OF_MANY = re.compile(
    r"\b1 (?:\w+ )?(?:command|slot|operator|element|dimension|form|matrice)s\b"
)
REGULAR_S3 = [[1, 0, 4, 5, 2, 3], [2, 3, 0, 1, 5, 4]]


def flat(text):
    return " ".join(text.split())


def test_what_was_asked_leads_and_routine_claims_are_one_line():
    report = verify(matrices(S4, 1e-5), "S4", claims="op1 != op2", depth=5)
    lines = [line[9:] for line in str(report).splitlines() if line.startswith("proved")]
    starts = [
        "op1 != op2",
        "the operators generate S4",
        "after any 5",
        "each operator",
        "13 routine",
    ]
    assert len(lines) == len(starts) and all(map(str.startswith, lines, starts))
    assert "report.text(verbose=True)" in str(report)
    assert "all 17 claims hold" in str(report).splitlines()[-1]


@pytest.mark.parametrize("blur", [1e-5, 0.3])
def test_verbose_lists_every_claim(blur, cli):
    np.save("ops.npy", matrices([np.roll(range(6), 0)] * 5, blur))
    claims = cli("verify", "ops.npy", "-p", "S6", "--json", "-").json["claims"]
    short, whole = (cli("verify", "ops.npy", "-p", "S6", *more) for more in ([], ["--verbose"]))
    assert short.status == whole.status == 1 and "--verbose" in short.out
    assert all(f"{c['verdict']} {c['statement']}" in flat(whole.out) for c in claims)
    assert short.out.splitlines()[-1] == whole.out.splitlines()[-1]


def test_a_routine_claim_that_fails_or_was_asked_about_is_shown():
    leaky = str(verify(matrices(S3) * 1.004, "S3"))
    assert leaky.splitlines()[2].startswith("refuted  one command changes sum(x)")
    assert "one command changes" in str(verify(matrices(S3), "S3", mass_tolerance=1e-3))
    assert "proved   op1^2 = 1" in str(verify(S3, "S3", relations_only=True))


def test_the_checker_folds_likewise(cli):
    verify(S3, "S3").save("r.json")
    assert "op1^2 = 1" not in cli("check", "r.json").out
    assert "proved: op1^2 = 1" in cli("check", "r.json", "--verbose").out


@pytest.mark.parametrize(
    ("operators", "name"),
    [
        (REGULAR_S3, "S3"),
        ([[1, 2, 0], [0, 2, 1]], "D3"),
        ([[1, 0]], "S2"),
        ([[1, 2, 0]], "A3"),
        ([[1, 0, 2, 3], [0, 1, 3, 2]], "V4"),
        ([[1, 0, 3, 2], [0, 3, 2, 1]], "B2"),
    ],
)
@pytest.mark.parametrize("relations_only", [False, True])
def test_a_group_goes_by_the_users_name(operators, name, relations_only, cli):
    report = verify(operators, name, relations_only=relations_only)
    assert report and dict(report.page().facts)["group"].startswith(f"{name}, with")
    report.save("r.json")
    assert cli("check", "r.json").status == 0


def test_a_group_does_not_take_a_name_that_was_refuted():
    assert verify(REGULAR_S3).group.name == "S3"
    assert dict(verify([S4[0], S4[1], S4[0]], "S4").page().facts)["group"] == "S3, with 6 elements"


def test_a_slot_has_the_number_that_cycles_give_it():
    merged = matrices([[0, 1, 3, 3]])
    assert "merges slot 3 and slot 4 into slot 4" in flat(str(verify(merged)))
    assert "op1  3->4" in str(verify(merged, kind="function"))
    assert "for slot 3 sums to 0" in flat(str(verify(merged, kind="doubly-stochastic")))
    assert "op1  1->2 2->-1" in str(verify(np.array([[[0.0, -1], [1, 0]]]), kind="signed"))
    assert "{1, 2}, {3}, {4}" in str(verify([S4[0]]))


@pytest.mark.parametrize("kind", ["permutation", "function", "stochastic", "matrix"])
def test_one_of_anything_is_singular(kind, cli):
    np.save("one.npy", np.ones((1, 1, 1), np.float32))
    shown = cli("verify", "one.npy", "--as", kind, "--depth", 1, "-v", "--report", "r.json").out
    text = flat(shown + cli("check", "r.json", "-v").out)
    assert "1 command " in text and not ONE_OF_MANY.findall(text)


def test_a_useless_bound_on_mixers_is_called_so():
    report = verify(matrices(S3, 0.5) * 1.1, kind="stochastic", depth=40)
    assert "no useful bound" in dict(report.page().facts)["depth"]


def test_a_leak_map_is_pale_below_the_tolerance_and_dark_above():
    def shade(leak, tolerance):
        data = base64.b64decode(leak_map(np.full((2, 2), leak), tolerance).partition(",")[2])
        return 1 - imread(io.BytesIO(data))[0, 0, 0]

    shades = [shade(leak, 0.01) for leak in (0, 1e-5, 0.01, 1)]
    assert shades == pytest.approx([0, 0, 0.5, 1], abs=0.01)
    assert shade(1e-5, 1e-6) > 0.7


def test_the_page_explains_its_leak_maps(cli):
    verify(matrices(S3, 1e-4), snap_tolerance=0.001).save("r.html")
    assert "0.001, the tolerance" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("word", ["Net('GRU', 2)", "it's $HOME", "a'`b`", "a'\\", "plain"])
def test_a_suggested_command_survives_the_shell(word):
    quoted = _quoted(word)
    assert shlex.split(quoted) == [word]
    assert not (quoted.startswith('"') and re.search(r"[$`\\]", quoted))


def test_every_command_and_option_has_help():
    for command in typer.main.get_command(app).commands.values():
        assert command.help
        assert [own.name for own in command.params if not own.help] == []
