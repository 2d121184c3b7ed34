"""The format in which Torch has been told to multiply float32 matrices."""

import sys

# Rounding only the operands to bfloat16 is that format's run with wider sums.
_NARROWEST_FIRST = {"bf16": "bfloat16", "tf32": "tf32"}


def float32_products() -> str:
    """`float32`, unless `torch.set_float32_matmul_precision` or a backend's flag allows less.

    A process that has not imported Torch has set nothing.
    """
    backends = getattr(sys.modules.get("torch"), "backends", None)
    if backends is None:
        return "float32"
    allowed = {backends.cuda.matmul.fp32_precision, backends.mkldnn.matmul.fp32_precision}
    return next((name for key, name in _NARROWEST_FIRST.items() if key in allowed), "float32")


def allow_products(form: str) -> None:
    """Set what `float32_products` gave in another process."""
    if form != float32_products():
        import torch

        levels = {"float32": "highest", "tf32": "high", "bfloat16": "medium"}
        torch.set_float32_matmul_precision(levels[form])
