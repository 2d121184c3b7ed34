import mpmath
import numpy as np
import pytest
import torch
import torch.nn.functional as F

from symverify.subjects.sequences.functions import ACCURACY, FUNCTIONS, line_through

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
POSITIVE = ("log", "log1p", "sqrt", "rsqrt", "reciprocal")


@pytest.mark.parametrize("level", [False, True])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_band_holds_the_exact_function(name, level):
    random = np.random.default_rng(0)
    low = random.normal(size=24) * 10 ** random.uniform(-3, 1.5, 24)
    low = np.abs(low) if name in POSITIVE else low
    high = low + np.geomspace(1e-17, 30, 24) ** 0.5 * (np.arange(24) > 0)
    with np.errstate(all="ignore"), mpmath.workdps(40):
        slope, least, most, size = line_through(name, low, high, level=level)
        for i, places in enumerate(np.linspace(low, high, 9).T):
            for x in map(mpmath.mpf, places):
                value = EXACT[name](x)
                assert least[i] <= value - (0 if slope is None else float(slope[i]) * x) <= most[i]
                assert abs(value) <= size[i] * (1 + 1e-12) + 1e-15


@pytest.mark.parametrize("name", POSITIVE)
def test_a_range_on_which_it_is_undefined(name):
    with np.errstate(all="ignore"):
        assert np.isnan(line_through(name, np.array([-2.0]), np.ones(1), level=False)[1:3]).all()


PLACES = torch.cat([torch.linspace(-80, 80, 20_001), torch.linspace(-2, 2, 20_001) ** 3])


def roundings_off(found, name, places):
    exact = FUNCTIONS[name].value(places.double().numpy())
    sizes = np.abs(exact) + FUNCTIONS[name].floor
    return (np.abs(found.double().numpy() - exact) / sizes).max() * 2**24


@pytest.mark.parametrize("name", [*POSITIVE, *"tanh sigmoid erf exp sin cos softplus".split()])
def test_torch_is_as_accurate_as_assumed(name):
    places = PLACES.abs() + 1e-9 if name in POSITIVE else PLACES
    found = (getattr(torch, name, None) or getattr(F, name))(places)
    assert roundings_off(found, name, places) <= FUNCTIONS[name].roundings


@pytest.mark.parametrize(("gate", "name"), [(1, "sigmoid"), (2, "tanh")])
def test_so_is_the_fused_lstm(gate, name):
    layer, places = torch.nn.LSTM(1, 1).requires_grad_(False), PLACES[None, :, None]
    for part in layer.parameters():
        part.zero_()
    layer.weight_ih_l0[gate], layer.bias_ih_l0[0] = 1, 60
    memory = torch.full_like(places, float(name == "sigmoid"))
    assert roundings_off(layer(places, (0 * memory, memory))[1][1], name, places) <= ACCURACY
