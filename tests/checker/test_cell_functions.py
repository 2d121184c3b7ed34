"""The lines around each function hold its true values, and lie within the prover's."""

import math

import mpmath
import numpy as np
import pytest

from symverify.checker.cell_functions import CELL_FUNCTIONS
from symverify.subjects.sequences.functions import FUNCTIONS, line_through

EXACT = {
    **{name: getattr(mpmath, name) for name in "tanh erf exp log log1p sqrt sin cos".split()},
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "length": lambda x: mpmath.sqrt(max(x, 0)),
    "rsqrt": lambda x: 1 / mpmath.sqrt(x),
    "reciprocal": lambda x: 1 / x,
    "relu": lambda x: max(x, 0),
    "square": lambda x: x * x,
    "above": lambda x: int(x > 0),
    "at least": lambda x: int(x >= 0),
}


def ranges():
    random = np.random.default_rng(0)
    middles = random.normal(size=40) * 10 ** random.uniform(-2, 1.5, 40)
    widths = 10 ** random.uniform(-1, 0.7, 40) * random.choice([1, 1, 1, 1e-5, 1e-13, 0], 40)
    return [*zip((middles - widths).tolist(), (middles + widths).tolist()), (0.0, 1.0), (-1.0, 0.0)]


def test_the_functions_and_their_accuracy_are_the_provers():
    own, provers = (
        {k: (f.roundings, f.floor) for k, f in x.items()} for x in (CELL_FUNCTIONS, FUNCTIONS)
    )
    assert own == provers


@pytest.mark.parametrize("is_level", [True, False])
@pytest.mark.parametrize("name", CELL_FUNCTIONS)
def test_bands_hold_the_true_values_and_are_as_narrow_as_the_provers(name, is_level):
    function, defined = CELL_FUNCTIONS[name], 0
    for low, high in ranges():
        slope, least, most, size = function.band(low, high, is_level)
        with np.errstate(all="ignore"):
            _, *provers = line_through(name, np.array([low]), np.array([high]), level=is_level)
        assert math.isnan(least) == (not np.isfinite(provers).all())
        if math.isnan(least):
            continue
        defined += 1
        assert most - least <= (provers[1] - provers[0]) * (1 + 1e-9) or high - low < 1e-11
        turns = [x for x in function.turns(slope) if low < x < high] if function.turns else []
        with mpmath.workprec(120):
            for x in map(mpmath.mpf, [*np.linspace(low, high, 9).tolist(), *turns]):
                value = EXACT[name](x)
                assert least <= value - slope * x <= most
                assert abs(value) <= size * (1 + 1e-15) + 1e-15 * function.floor
    assert defined > 10


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("log", 0.0, 1.0),
        ("log1p", -1.0, 1.0),
        ("sqrt", -1e-9, 1.0),
        ("rsqrt", 0.0, 1.0),
        ("reciprocal", -1.0, 1.0),
        ("exp", 0.0, 1e3),
        ("square", 0.0, 1e200),
        ("tanh", math.nan, 1.0),
        ("above", 1.0, math.inf),
    ],
)
def test_nothing_is_said_where_a_function_may_be_undefined(name, low, high):
    assert math.isnan(CELL_FUNCTIONS[name].band(low, high, True)[1])
