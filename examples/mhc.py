"""mHC mixes residual streams by a matrix for each token. Does the mixing keep their sum?"""

from typing import Any

import torch
from hyper_connections.manifold_constrained_hyper_connections import mHC

import symverify

torch.manual_seed(0)
streams = torch.randn(4, 3, 8)  # streams, tokens, features


def mixing(inputs: tuple[torch.Tensor, ...], outputs: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The sum of the streams before the layer, and after it when the branch adds nothing."""
    branch_input, add_residual = outputs
    return inputs[0].sum(0), add_residual(torch.zeros_like(branch_input)).sum(0)


# The default Sinkhorn divides by at least 1e-12, so a row of small entries loses mass.
leaky = symverify.prove_conservation(mHC(4, dim=8), streams, balance=mixing)
assert leaky.verdict == "refuted"
print(leaky)

layer = mHC(4, dim=8, log_domain_sinkhorn=True)
print(symverify.assert_proved(symverify.prove_conservation(layer, streams, balance=mixing)))

# Sinkhorn ends on rows, so columns are only near 1. Audit the matrices that a batch produces.
mixers = layer.residual_mix_constraint_fn(torch.randn(100, 100, 4, 4).tanh())
print(symverify.assert_proved(mixers, kind="doubly-stochastic", orientation="row", depth=60))
