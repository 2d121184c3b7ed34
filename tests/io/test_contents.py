from itertools import pairwise, permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from support import DATA, S3, matrices

from symverify import InputError, verify
from symverify.io.arrays import Unordered
from symverify.operators.stacks import stack_in

OPERATORS = torch.tensor(matrices(S3))
STACK = torch.load(DATA / "s3.pt")
RECURRENT = dict(np.load(DATA / "rnn-s3.npz"))
HEAT = torch.tensor(2.0)


@pytest.mark.parametrize(
    ("saved", "options", "named"),
    [
        (RECURRENT | {"readout_bias": np.ones(6)}, {"kind": "recurrent"}, "readout_bias"),
        (RECURRENT | {"bias": [1, 2]}, {"kind": "recurrent"}, "bias"),
        ({"net": RECURRENT, "gain": HEAT}, {"kind": "recurrent"}, "gain"),
        ({"ops": OPERATORS, "temperature": HEAT}, {}, "temperature"),
        ({"ops": OPERATORS, "optimal": {"a": OPERATORS}}, {}, "`key`"),
        ({"ops": OPERATORS, "config": {"gain": HEAT}}, {}, "`key`"),
        ({"ops": OPERATORS, "temperature": 9}, {"logits": True}, "temperature"),
        (STACK | {"temperature": HEAT}, {"controller": "mlp"}, "temperature"),
        ({"model": STACK, "mask": OPERATORS}, {"controller": "mlp"}, "mask"),
        ({"model": STACK, "ema": STACK}, {"controller": "mlp"}, "several"),
        ({"model": STACK, "hparams": {"activation": "gelu"}}, {"controller": "mlp"}, "activation"),
    ],
)
def test_nothing_goes_unread(saved, options, named):
    with pytest.raises(InputError, match=named):
        verify(saved, **options)


def test_a_key_leaves_the_rest_out_and_the_headline_says_so():
    report = verify({"model": STACK, "mask": OPERATORS}, "S3", controller="mlp", key="model")
    assert report and "only model was read" in report.scope


def test_a_glob_takes_one_matrix_a_layer_in_natural_order():
    layers = {"l10.mix.weight": OPERATORS[1], "l2.mix.weight": OPERATORS[0], "l2.gate": HEAT}
    report = verify({"model": layers}, key="l*.mix.weight")
    found = [(operator.name, operator.images) for operator in report.operators]
    assert found == [("l2.mix.weight", S3[0]), ("l10.mix.weight", S3[1])]
    with pytest.raises(InputError, match="has no"):
        verify({"model": layers}, key="*.absent")


def test_safetensors_layers_are_ordered_by_number_or_shape(cli):
    save_file(STACK, "numbered.safetensors")
    names = [
        f"{layer}.{part}" for layer in ("in", "hidden", "a_out") for part in ("weight", "bias")
    ]
    save_file(dict(zip(names, STACK.values())), "named.safetensors")
    for file in ("numbered.safetensors", "named.safetensors"):
        assert verify(file, "S3", controller="mlp")
    save_file(dict(zip(names, STACK.values())) | {"mix.weight": torch.eye(64)}, "two.safetensors")
    with pytest.raises(InputError, match="order"):
        verify("two.safetensors", controller="mlp")


@given(st.lists(st.sampled_from([2, 3, 5, 9]), min_size=2, max_size=5))
def test_an_order_is_taken_exactly_when_no_other_fits(widths):
    shapes = {f"{'edcba'[i]}.weight": (b, a) for i, (a, b) in enumerate(pairwise([*widths, 9]))}
    fitting = [
        list(order)
        for order in permutations(shapes)
        if shapes[order[-1]][0] == 9
        and all(shapes[a][0] == shapes[b][1] for a, b in pairwise(order))
    ]
    tree = Unordered({name: np.zeros(shapes[name]) for name in sorted(shapes)})
    if len(fitting) == 1:
        assert list(stack_in(tree)) == fitting[0]
    else:
        with pytest.raises(InputError, match="order"):
            stack_in(tree)
