import numpy as np
import torch
import torch.nn.functional as F
from sequence_models import PARITY, Encoded, all_words, built, cell_of, machine_of

from symverify.budget import Meter
from symverify.subjects.sequences.invariant import find_invariant


def test_real_states_stay_in_their_boxes():
    model, words = built(lambda: Encoded(PARITY, 3, 0.1)), np.tile(all_words(6), 5)
    found = find_invariant(cell_of(model), machine_of(PARITY), Meter())
    with torch.no_grad():
        inputs = F.one_hot(torch.tensor(words)).float()
        real = model.rnn(inputs, model.first.repeat(1, len(words), 1))[0].numpy()
    places = np.zeros(len(words), int)
    for tokens, states in zip(words.T, real.swapaxes(0, 1)):
        boxes = found.boxes[places := found.after[tokens, places]]
        assert (boxes.low <= states).all() and (states <= boxes.high).all()


def test_there_is_none_for_a_machine_that_differs_only_late():
    after = [[0, 1], *([state, state + 1] for state in range(1, 30)), [30, 30]]
    late = {"start": 0, "next": after, "output": [state % 2 for state in range(31)]}
    assert not find_invariant(
        cell_of(built(lambda: Encoded(PARITY, 9))), machine_of(late), Meter(), 2**12
    )
