"""How stored operators are run: in which format, and as what arithmetic."""

from dataclasses import replace
from typing import Any, TypeVar

from symverify.errors import Unsupported
from symverify.numerics.formats import FORMATS, Format
from symverify.numerics.precision import float32_products
from symverify.operators.operator_set import OperatorSet
from symverify.settings import Executed

S = TypeVar("S", bound=Executed)


def format_of(stored: OperatorSet, options: Executed) -> Format:
    return FORMATS[options.dtype or ("float32" if stored.dtype == "exact" else stored.dtype)]


def require_one_product(stored: OperatorSet) -> None:
    """The bounds are for an executor that takes one dot product for each slot."""
    if stored.applied_at:
        raise Unsupported(
            f"at {stored.applied_at} the forward does not apply an operator as one matrix product, "
            "so it rounds in a way that is not covered. Verify the matrices to bound their product."
        )


def in_torchs_precision(
    settings: S, stored: OperatorSet, module: Any = None
) -> tuple[S, dict[str, str]]:
    """Unless a format is named, float32 runs as this process has told Torch to run it.

    Also gives what a report records of that.
    """
    products = float32_products(module)
    if products == "float32" or (settings.dtype or stored.dtype) not in ("float32", "exact"):
        return settings, {}
    chosen: Any = settings.dtype or products
    return replace(settings, dtype=chosen), {"matmul_precision": products}
