import numpy as np
import pytest
import torch
from planted.representations import permuting, turn, verified, without_mean
from support import verdict

ICOSAHEDRAL = without_mean(permuting([1, 0, 3, 2, 4], [2, 1, 4, 3, 0]))


def noisy(noise, skew):
    random = np.random.default_rng(0)
    left, right = np.linalg.qr(random.standard_normal((2, 4, 4)))[0]
    basis = left * np.geomspace(1, skew, 4) @ right
    return basis @ ICOSAHEDRAL @ np.linalg.inv(basis) + noise * random.standard_normal((2, 4, 4))


@pytest.mark.parametrize(("noise", "skew"), [(3e-4, 1), (1e-5, 1), (1e-6, 20)])
def test_a_word_strays_soon_after_the_safe_depth(noise, skew):
    stored = noisy(noise, skew)
    report = verified(stored, "<a, b | a^2, b^3, (a*b)^5>")
    run, exact = report.straying.run, report.exact_matrices
    assert report.safe_depth < run.length <= 4 * report.safe_depth
    state = ideal = run.state.values
    for letter in np.resize([int(name[1:]) for name in run.cycle], run.length):
        state, ideal = stored[letter] @ state, exact[letter] @ ideal
    assert np.linalg.norm(state - ideal) > 0.01 * np.linalg.norm(run.state.values)


def test_the_depth_of_a_known_growth():
    stored = 1.0001 * turn(6, 1)[None]  # 1.0001^100 is the first power past 1.01
    assert verdict(verified(stored, "Z6", depth=99), "drift") == "proved"
    assert verdict(verified(stored, "Z6", depth=100), "drift") != "proved"
    assert verdict(verified(stored, "Z6", depth=110), "drift") == "refuted"


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_torch_stays_within_the_tolerance_in_narrow_formats(dtype):
    stored, random = noisy(1e-4, 2), np.random.default_rng(1)
    report = verified(stored, None, dtype=dtype, tolerance=0.3)
    assert report.safe_depth > 1
    held, exact = torch.tensor(stored).to(getattr(torch, dtype)), report.exact_matrices
    state = torch.tensor(random.standard_normal((4, 100))).to(held.dtype)
    ideal = state.double().numpy()
    sizes = np.linalg.norm(ideal, axis=0)
    for letter in random.integers(2, size=report.safe_depth):
        state, ideal = held[letter] @ state, exact[letter] @ ideal
    assert (np.linalg.norm(state.double().numpy() - ideal, axis=0) <= 0.3 * sizes).all()
