from decimal import Decimal
from fractions import Fraction
from random import Random

import mpmath
import pytest
import torch
from support import S3, verdict

import symverify
from symverify import InputError, LinearEmbedding, LogEmbedding, prove_interval_system, verify
from symverify.budget import Meter
from symverify.solver import smt
from symverify.subjects.embeddings import geometry, laws
from symverify.subjects.embeddings.geometry import MAGNITUDE

compute = symverify.create_unified_model().compute


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("1847*392", "724024"), ("1+2*3", "7"), ("0.1+0.2", "0.3"), ("-2^2", "-4"), ("2**3**2", "512"),
        ("2^-1", "0.5"), ("(-2)**(6/2)", "-8"), ("8 ÷ 4 × 2", "4"), ("1-2-3", "-4"), ("--3", "3"),
        ("root(-27, 3)", "-3"), ("√16+cbrt(8)", "6"), ("sqrt(4)^3", "8"), ("1E20+1e19", "1.1e+20"),
        ("0*5", "0"), ("0^2", "0"), ("0^0", "1"), ("1/3", "0.333333333333333"), ("789123*456789", "360462706047"),
        ("1e-30*1e-30", "1e-60"), ("2^-3*4", "0.5"), ("(" * 5000 + "1" + ")" * 5000, "1"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_values(text, shown):
    assert str(compute(text)) == shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5/0", "zero"), ("1/(0.1+0.2-0.3)", "may be zero"), ("0^-1", "zero"), ("sqrt(-4)", "negative"),
        ("root(-1, 4)", "negative"), ("(-8)^(1/3)", "negative"), ("1e200*1e200", "overflow"),
        ("1e308+1e308", "overflow"), ("9^9^9", "overflow"), ("1e999", "overflow"), ("1e-999", "underflow"),
        ("1e-200*1e-200", "underflow"), ("2+*3", "column 3"), ("1,5", "column 2"), ("2 3", "operator"),
        ("(1", "ends"), ("", "ends"), ("1)", "column 2"), ("root(8)", "comma"), ("root(8,3,1)", "column"),
        ("__import__('os')", "column 1"), ("root(2, 0.5)", "whole"), ("root(2, 0)", "whole"), ("root(2, -2)", "whole"),
        ("nan", "column 1"), ("root 8", "column"),
    ],
)  # fmt: skip
def test_errors(text, cause):
    with pytest.raises(InputError, match=cause):
        compute(text)


def expression(random, depth, signs, number):
    if depth == 0 or random.random() < 0.1:
        digits = random.choice(
            [str(random.randrange(20)), f"{random.random():.{random.randrange(1, 19)}f}"]
        )
        text = digits + random.choice(["", "", f"e{random.randrange(-40, 40)}"])
        return text, number(text)
    (u, a), (v, b), sign = (
        *(expression(random, depth - 1, signs, number) for _ in "ab"),
        random.choice(signs),
    )
    n = random.randrange(-4, 6)
    return {
        "+": lambda: (f"({u}+{v})", a + b), "-": lambda: (f"({u}-{v})", a - b),
        "*": lambda: (f"({u}*{v})", a * b), "/": lambda: (f"({u}/{v})", a / b),
        "c": lambda: (f"(({u}+{v})-{u})", b), "n": lambda: (f"({u}^{n})", a**n),
        "r": lambda: (f"root({u},3)", mpmath.sign(a) * mpmath.cbrt(abs(a))),
        "p": lambda: (f"(({u}*{u})^({n}/7))", (a * a) ** (mpmath.mpf(n) / 7)),
    }[sign]()  # fmt: skip


@pytest.mark.parametrize(("signs", "number"), [("+-*/cn", Fraction), ("+-*/cnrp", mpmath.mpf)])
def test_the_bound_and_the_digits_hold(signs, number):
    random, checked = Random(0), 0
    with mpmath.workdps(1500):
        for _ in range(2500):
            try:
                text, truth = expression(random, random.randrange(1, 5), signs, number)
                result = compute(text)
            except (ZeroDivisionError, InputError):
                continue
            checked += 1
            assert abs(number(result.value) - truth) <= number(result.error_bound) + number(
                "1e-400"
            ), text
            if "±" not in (shown := str(result)) and result.error_bound:
                assert abs(number(shown) - truth) <= number(
                    f"1e{Decimal(shown).as_tuple().exponent}"
                ), text
    assert checked > 1800


def test_calc(cli):
    assert cli("calc", "1847*392").out == "724024\n"
    assert cli("calc", "-5+3", "--json", "-").json["value"] == -2
    assert cli("calc", "-sqrt(4)").out == "-2\n"
    assert (cli("calc", "5/0").status, cli("laws").status) == (2, 0)


def test_the_modules_are_batched_differentiable_and_accurate():
    linear, log = LinearEmbedding(8, scale=1e5), LogEmbedding(8, scale=25)
    a = torch.tensor([[-3.5, 1847.0], [0.25, 9.0]], dtype=torch.float64, requires_grad=True)
    b = a.flip(1)
    for found, wanted in (
        (linear.decode(linear.add(linear(a), linear(b))), a + b),
        (linear.decode(linear.subtract(linear(a), linear(b))), a - b),
        (log.decode(log.multiply(log(a), log(b))), a * b),
        (log.decode(log.divide(log(a), log(b))), a / b),
        (log.decode(log.power(log(a), 3)), a**3),
        (log.decode(log.root(log(a**3), 3)), a),
    ):
        assert torch.allclose(found, wanted, rtol=1e-13, atol=0)
        slopes = (torch.autograd.grad(y[0].sum(), a, retain_graph=True)[0] for y in (found, wanted))
        assert torch.allclose(*slopes)
    assert log.decode(log.multiply(log(0), log(5))) == 0
    assert log.decode(log.divide(log([0, 1]), log(0))).isnan().all()
    assert log.decode(log.root(log(-4), 2)).isnan()
    assert (log(a).shape, list(log.parameters())) == ((2, 2, 8), [])
    assert log.float()(a).dtype == torch.float32
    assert log.to("meta")(3.0).device.type == "meta"


@pytest.mark.parametrize(
    ("owner", "method", "fault"),
    [
        (geometry.Linear, "add", lambda self, left, right: left - right),
        (geometry.Logarithmic, "multiply", lambda self, left, right: left + right),
        (geometry.Logarithmic, "_masked", lambda self, *parts: self.space.vector(1, *parts)),
    ],
)
def test_the_laws_are_about_the_code_that_runs(owner, method, fault, monkeypatch):
    assert symverify.prove_embedding_laws(8, 25.0)
    monkeypatch.setattr(owner, method, fault)
    assert symverify.prove_embedding_laws(8).verdict == "refuted"


def test_interval_systems_from_functions():
    def verdicts(interval, size=12, operation=lambda i, j: (i + j) % 12):
        return [
            c.verdict[0]
            for c in prove_interval_system(range(size), range(12), operation, interval).claims
        ]

    assert verdicts(lambda s, t: (t - s) % 12) == list("ppp")
    assert verdicts(lambda s, t: (t + s) % 12) == list("prp")
    assert (
        verdicts(lambda s, t: 2 * (t - s) % 12)
        == verdicts(lambda s, t: (t - s) % 12, 7)
        == list("ppr")
    )
    assert verdicts(lambda s, t: (t - s) % 12, operation=max)[0] == "r"
    loop = [[0, 1, 2, 3, 4], [1, 0, 3, 4, 2], [2, 4, 0, 1, 3], [3, 2, 4, 0, 1], [4, 3, 1, 2, 0]]
    report = prove_interval_system([0], range(5), lambda i, j: loop[i][j], lambda s, t: 0)
    assert verdict(report, "group") == "refuted"


def test_interval_systems_from_operators():
    for name in ("Z12", "T/I", "PLR"):
        assert verify(symverify.read_presentation(name).standard, name, interval_system=True)
    for operators in (S3, ["(1,2)", "(3,4)"]):
        assert verdict(verify(operators, interval_system=True), "intervals") == "refuted"


def test_the_axiom_does_not_make_logarithms_vanish(monkeypatch):
    def sides(_, e, a, b):
        return e.encode(a * b)[MAGNITUDE], (e.encode(a) - e.encode(b))[MAGNITUDE]

    monkeypatch.setitem(laws.LAWS, "false", ("ab", sides))
    assert laws.prove_law("false", 4, 1.0, smt.Prover(Meter())).verdict == "refuted"
