import numpy as np
import pytest
import torch

from symverify.numerics.formats import FORMATS


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("stored", [np.float16, np.float32, np.float64])
def test_values_of_any_format_are_rounded_as_torch_rounds_them(name, stored):
    values = np.random.default_rng(0).normal(size=50).astype(stored)
    held = torch.tensor(values).to(getattr(torch, FORMATS[name].storage))
    assert FORMATS[name].rounded(values).tolist() == held.tolist()
