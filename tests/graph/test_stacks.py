import numpy as np
import pytest
import torch
from torch import nn

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.capture.calls import capture
from symverify.graph.lowering import lower
from symverify.graph.stacks import stack_of


def test_every_command_must_read_the_same_units():
    (graph,) = capture(nn.Linear(2, 4), (torch.eye(2),), Meter(), weights_vary=False)
    lowered = lower(graph, exact=True)
    (command,), (logits,) = lowered.of(graph.inputs), lowered.of(graph.outputs)
    places = np.arange(8).reshape(2, 2, 2)
    assert len(stack_of(lowered, logits, places, command).layers) == 1
    places[1] = places[1].T.copy()
    with pytest.raises(Unsupported):
        stack_of(lowered, logits, places, command)
