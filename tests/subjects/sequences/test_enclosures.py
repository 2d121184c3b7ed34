from fractions import Fraction

import numpy as np
import pytest

from symverify.numerics.formats import FORMATS
from symverify.subjects.sequences.cell import Op
from symverify.subjects.sequences.enclosures import Encloser, Forms, least_margins

exact = np.vectorize(Fraction, otypes=[object])
OPERATIONS = {
    "add": (2, None, lambda a, b: a + b),
    "mul": (2, None, lambda a, b: a * b),
    "blend": (3, None, lambda w, a, b: w * a + (1 - w) * b),
    "matmul": (2, (1, 2, 2, 2), lambda a, b: (a.reshape(2, 2) @ b.reshape(2, 2)).ravel()),
}


def value_of(forms, unknowns):
    return exact(forms.centre[0]) + exact(unknowns) @ exact(forms.slopes[:, 0])


@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("width", [0, 1e-9, 1])
@pytest.mark.parametrize("kind", OPERATIONS)
def test_the_exact_result_is_within_the_rest_at_the_same_unknowns(kind, width, is_round):
    random, (operands, detail, compute) = np.random.default_rng(0), OPERATIONS[kind]
    for _ in range(10):
        parts = random.normal(size=(operands, 4, 1, 4))
        given = [Forms(x[0], width * abs(x[1]), width * x[2:], is_round) for x in parts]
        found = Encloser(FORMATS["float64"]).apply(Op(kind, 4, detail=detail), given)
        unknowns = random.choice([-1, 1], 2) * (0.707 if is_round else 1.0)
        rests = (exact(x.rest[0] * random.choice([-1, 1], 4)) for x in given)
        value = compute(*(value_of(x, unknowns) + rest for x, rest in zip(given, rests)))
        assert (abs(value - value_of(found, unknowns)) <= exact(found.rest[0])).all()
        assert (found.ends[0][0] <= value).all() and (value <= found.ends[1][0]).all()


@pytest.mark.parametrize("scale", [1e-23, 1, 1e15])
def test_a_float32_sum_in_any_order_is_enclosed(scale):
    random = np.random.default_rng(0)
    left, right = (random.normal(size=(2, 16)) * scale).astype("f")
    given = [Forms(left.astype(float)[None]), Forms(right.astype(float))]
    op = Op("matmul", 1, detail=(1, 1, 16, 1), roundings=16)
    low, high = Encloser(FORMATS["float32"]).apply(op, given).ends
    sums = [random.permutation(left * right).cumsum()[-1] for _ in range(100)]
    assert low <= min(sums) and max(sums) <= high


def test_terms_that_may_overflow_prove_nothing_though_they_cancel():
    given = [Forms(np.array([[3e38, 3e38, -3e38, -3e38]])), Forms(np.ones(4))]
    encloser = Encloser(FORMATS["float32"])
    total = encloser.apply(Op("matmul", 1, detail=(1, 1, 4, 1), roundings=4), given)
    for name in ("tanh", "relu", "sin", "above"):
        found = encloser.apply(Op("function", 1, detail=name), [total])
        logits = encloser.apply(
            Op("gather", 2, detail=slice(0, 2)), [Forms(np.full(1, 9.0)), found]
        )
        assert least_margins(logits, np.array([0])) == -np.inf


def test_margins_cancel_what_moves_together_and_a_tie_is_none():
    centre, slopes = np.array([[1.0, 0], [1, 0], [1, 1]]), np.array([[[5.0, 5], [5, -5], [0, 0]]])
    found = least_margins(Forms(centre, 0 * centre, slopes), np.zeros(3, int))
    assert 0.99 < found[0] < 1 and found[1] < -9 and found[2] < 0
