"""An MC-LSTM should store what flows in until it flows out. Check neuralhydrology's own cell."""

import torch
from neuralhydrology.modelzoo.mclstm import MCLSTM
from neuralhydrology.utils.config import Config

import symverify

torch.manual_seed(0)
settings = {"model": "mclstm", "hidden_size": 16, "initial_forget_bias": -3, "head": "regression"}
data = {"mass_inputs": ["rain"], "dynamic_inputs": ["heat"], "target_variables": ["flow"]}
cell = MCLSTM(Config(settings | data)).mclstm
rain, heat = torch.rand(30, 1, 1), torch.randn(30, 1, 1)  # days, basins, features

# The outputs are what leaves on each day, and what is stored after it.
balance = "x_m.sum((0, 2)) == outputs[0].sum((0, 2)) + outputs[1][-1].sum(-1)"

# A row of the redistribution gate is a normalised ReLU. When all of it is zero, water vanishes.
leaky = symverify.prove_conservation(cell, (rain, heat), balance=balance)
assert leaky.verdict == "refuted"
print(leaky)

# A softmax in each gate always hands out exactly the whole.
for gate in (cell.input_gate, cell.redistribution):
    gate.activation = torch.nn.Softmax(dim=-1)
report = symverify.prove_conservation(cell, (rain, heat), balance=balance, non_negative=[0])
print(symverify.assert_proved(report))
