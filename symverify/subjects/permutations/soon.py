"""A quick answer to whether a controller would be proved, for use while it is being trained."""

from typing import Any

import numpy as np

from symverify.budget import Meter
from symverify.operators.read import read_operators
from symverify.subjects.permutations.settings import ExactSettings


def is_soon_proved(source: Any, options: ExactSettings, _: Meter) -> bool:
    """False if some column has no entry near 1, so that it cannot snap. Only `verify` says proved."""
    if options.bind or (matrices := read_operators(source, options).matrices) is None:
        return True  # a binding may leave the blurred ones out
    return bool(np.abs(matrices).max(axis=1).min() >= 1 - options.snap_tolerance)
