"""The format in which Torch has been told to multiply float32 matrices."""

import sys
from typing import Any

# Rounding only the operands to bfloat16 is that format's run with wider sums.
_NARROWEST_FIRST = {"bf16": "bfloat16", "tf32": "tf32"}


def float32_products(module: Any = None) -> str:
    """`float32`, unless `torch.set_float32_matmul_precision` or a backend's flag allows less.

    A process that has not imported Torch has set nothing. The recurrent layers and convolutions of a
    `module` have flags of their own, which on a GPU allow tf32 by default.
    """
    backends = getattr(sys.modules.get("torch"), "backends", None)
    if backends is None:
        return "float32"
    allowed = {backends.cuda.matmul.fp32_precision, backends.mkldnn.matmul.fp32_precision}
    if module is not None:
        allowed |= {_allowed_in(layer) for layer in module.modules()}
    return next((name for key, name in _NARROWEST_FIRST.items() if key in allowed), "float32")


def _allowed_in(layer: Any) -> str | None:
    import torch

    is_recurrent = isinstance(layer, torch.nn.RNNBase)
    if not (is_recurrent or isinstance(layer, torch.nn.modules.conv._ConvNd)):
        return None
    is_on_gpu = any(weight.is_cuda for weight in layer.parameters())
    backend: Any = torch.backends.cudnn if is_on_gpu else torch.backends.mkldnn
    flags = backend.rnn if is_recurrent else backend.conv
    return flags.fp32_precision if backend.enabled else None


def allow_products(form: str) -> None:
    """Set what `float32_products` gave in another process."""
    if form != float32_products():
        import torch

        levels = {"float32": "highest", "tf32": "high", "bfloat16": "medium"}
        torch.set_float32_matmul_precision(levels[form])
