import numpy as np
import pytest
import sample_modules
import torch
from support import DATA

import symverify
from symverify import verify


def test_a_module_that_is_said_to_be_a_plain_stack_must_be_one():
    right, wrong = sample_modules.Emitter(), sample_modules.WrongAxis()
    for module in (right, wrong):
        module.load_state_dict(torch.load(DATA / "s3.pt"))
    assert verify(right, "S3", controller="mlp") and verify(right.controller, controller="mlp")
    right.controller[1] = torch.nn.Tanh()
    for module in (right.controller, wrong):
        with pytest.raises(symverify.InputError, match="does not compute"):
            verify(module, controller="mlp")


@pytest.mark.parametrize("emits", ["operators", "logits"])
def test_a_module_that_is_said_to_be_a_plain_stack_is_still_the_one_proved(emits):
    (whole := sample_modules.Emitter()).load_state_dict(torch.load(DATA / "s3.pt"))
    module = whole if emits == "operators" else whole.controller
    assert verify(module, controller="mlp", command_noise=0.1)
    module.register_forward_pre_hook(lambda _, x: (x[0] + 1e4 * (x[0] - x[0].round()),))
    with pytest.raises(symverify.InputError, match="no part of a Linear/ReLU stack"):
        verify(module, controller="mlp", command_noise=0.1)


def test_layers_that_do_not_fit_each_other():
    weights = {"0.weight": np.ones((5, 2), "f"), "1.weight": np.ones((4, 6), "f")}
    with pytest.raises(symverify.InputError, match="does not fit the layer before it"):
        verify(weights, controller="mlp")
