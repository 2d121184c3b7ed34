"""A report holds the network that was proved, and the format in which it may have run."""

from types import SimpleNamespace

import numpy as np
import pytest
from forging import folded

from symverify import verify
from symverify.checker.controllers import _format_run
from symverify.operators.stored import Stored


def test_double_weights_are_stored_whole_though_some_would_fit_float32():
    weights = {name: values.astype(float) for name, values in folded().items()}
    weights["1.weight"] *= 1 + 2**-40
    (claim,) = verify(weights, controller="mlp", command_noise=0.24).claims_of("robustness")
    stored = Stored(**claim.evidence["network"]["weights"])
    assert stored.values.tolist() == [x for values in weights.values() for x in values.flat]


@pytest.mark.parametrize(
    ("stored", "settings", "weight", "expected"),
    [
        ("float64", {}, 0.1, "float64"),
        ("float64", {}, float(np.float32(0.1)), "float32"),
        ("float32", {}, 1 + 2**-10, "float16"),
        ("float32", {"matmul_precision": "medium"}, 0.1, "bfloat16"),
        ("float16", {}, 0.1, "float16"),
    ],
)
def test_a_network_may_have_run_in_a_narrower_format_than_its_result(
    stored, settings, weight, expected
):
    subject = SimpleNamespace(report={"stored": {"dtype": stored}}, settings=settings)
    assert _format_run(subject, [weight]) == expected
