from itertools import islice

import numpy as np
import pytest
from sequence_models import PARITY, Encoded, built, machine_of, network_of, shortest_failure

from symverify.budget import Meter
from symverify.subjects.sequences.boxes import Boxes, BoxStepper, _merged, merged_depths


@pytest.mark.parametrize("most", [1, 7, 50])
def test_each_box_lies_in_a_merged_one_of_its_own_state(most):
    random = np.random.default_rng(0)
    low = random.normal(size=(200, 3))
    boxes = Boxes(low, low + random.random((200, 3)), random.integers(4, size=200))
    found = _merged(boxes, most)
    inside = (found.low <= boxes.low[:, None]) & (boxes.high[:, None] <= found.high)
    assert (inside.all(2) & (found.states == boxes.states[:, None])).any(1).all()
    assert len(found.states) == max(4, most)


@pytest.mark.parametrize("is_affine", [False, True])
@pytest.mark.parametrize("gain", [1.3, 1.5, 4])
def test_merging_never_passes_a_failure(gain, is_affine):
    network, machine = network_of(built(lambda: Encoded(PARITY, gain, 0.1))), machine_of(PARITY)
    stepper = BoxStepper(network.cell(Meter()), machine, Meter(), is_affine=is_affine)
    *_, depth = islice(merged_depths(stepper, 4), 12)
    assert depth < shortest_failure(network, machine, 12)
    assert (depth == 12) == (gain == 4)
