import numpy as np
import pytest
from sequence_models import PARITY, Encoded, built, machine_of, network_of, shortest_failure

from symverify.budget import Meter
from symverify.subjects.sequences.enclosures import Forms
from symverify.subjects.sequences.words import as_ellipsoids, every_word, is_proved_along


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_an_ellipsoid_reaches_as_far_as_the_form_in_every_direction(scale):
    random = np.random.default_rng(0)
    slopes, rest = random.normal(size=(2, 1, 5)), scale * random.random((1, 5))
    found = as_ellipsoids(Forms(np.zeros((1, 5)), rest, slopes, True))
    ways = random.normal(size=(5, 500))
    needed = np.linalg.norm(slopes[:, 0] @ ways, axis=0) + rest[0] @ abs(ways)
    assert (np.linalg.norm(found.slopes[:, 0] @ ways, axis=0) >= needed).all()


@pytest.mark.parametrize("rest", [np.nan, np.inf, 1e200])
def test_a_lost_state_stays_lost(rest):
    assert np.isnan(as_ellipsoids(Forms(np.zeros((1, 2)), np.array([[0, rest]]))).centre).all()


@pytest.mark.parametrize("gain", [1.0, 1.3, 1.5])
def test_the_proof_ends_just_below_the_shortest_failure(gain):
    network, machine = network_of(built(lambda: Encoded(PARITY, gain, 0.1))), machine_of(PARITY)
    cell, shortest = network.cell(Meter()), shortest_failure(network, machine, 12)
    *_, last = every_word(cell, machine, 12, Meter())
    assert last.length == shortest - 1 < 12
    assert not any(is_proved_along(cell, machine, word) for word in last.suspects)
    assert all(is_proved_along(cell, machine, word[:-1]) for word in last.suspects)
