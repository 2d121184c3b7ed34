"""Operators from their logits, by the constraint that a controller would apply."""

from symverify.io.arrays import Array, as_array
from symverify.learned.constraints import constraint_named
from symverify.learned.model import as_tensor


def constrained(logits: Array, constraint: str, orientation: str) -> Array:
    if not logits.dtype.startswith(("float", "bfloat")):
        logits = as_array(logits.values.astype("float32"))
    return as_array(constraint_named(constraint, orientation)(as_tensor(logits)))
