"""Torch's fused encoder, which an unwatched call may run in place of the Python that is recorded."""

from types import FrameType
from typing import Any

import torch
from torch import nn
from torch.nn.utils.parametrize import type_before_parametrizations

from symverify.errors import Unsupported

_LAYER, _STACK = nn.TransformerEncoderLayer, nn.TransformerEncoder
_BLOCKS = ("_sa_block", "_ff_block")
_PARTS = {
    "self_attn": nn.MultiheadAttention,
    **dict.fromkeys(("linear1", "linear2"), nn.Linear),
    **dict.fromkeys(("norm1", "norm2"), nn.LayerNorm),
}
_DROPOUTS = ("dropout", "dropout1", "dropout2")
_ACTIVATIONS = {1: (nn.functional.relu, nn.ReLU), 2: (nn.functional.gelu, nn.GELU)}


def is_fusable(called: FrameType) -> bool:
    return called.f_code is _LAYER.forward.__code__ or called.f_code is _STACK.forward.__code__


def require_as_recorded(called: FrameType) -> None:
    """`called` is a fusable forward. Its fast path must compute what its Python does."""
    given = called.f_locals
    if not torch.backends.mha.get_fastpath_enabled():
        return
    if called.f_code is _LAYER.forward.__code__:
        _require_stock(given["self"])
    elif given["src_key_padding_mask"] is not None and given["mask"] is None:
        _require_mask_check(given["self"])


def _require_mask_check(stack: Any) -> None:
    """The fast path drops as many last tokens as are masked. The recorder sees only its check."""
    nests = getattr(stack, "use_nested_tensor", False) and not stack.layers[0].training
    if nests and not getattr(stack, "mask_check", True):
        raise Unsupported(
            "with mask_check=False, Torch's encoder takes all padding to be at the end, in some "
            "calls and not in others. Build it with enable_nested_tensor=False"
        )


def _require_stock(layer: Any) -> None:
    """The fused kernel reads the parts' weights and runs none of their code, so they must be Torch's."""
    fusable = layer.activation_relu_or_gelu and getattr(layer.self_attn, "batch_first", False)
    if layer.training or not fusable:
        return
    function, kind = _ACTIVATIONS[layer.activation_relu_or_gelu]
    altered = [name for name in _BLOCKS if not _has_own(layer, name, _LAYER)]
    altered += [name for name in _PARTS if not _is_stock(getattr(layer, name), _PARTS[name])]
    altered += [name for name in _DROPOUTS if not _is_idle(getattr(layer, name))]
    exact = getattr(layer.activation, "approximate", "none") == "none"
    if layer.activation is not function and not (_is_stock(layer.activation, kind) and exact):
        altered.append("activation")
    if altered:
        raise Unsupported(
            f"Torch's fused encoder layer would skip its {altered[0]} in some calls and not in "
            "others. Call torch.backends.mha.set_fastpath_enabled(False) wherever it runs"
        )


def _has_own(part: Any, method: str, kind: type) -> bool:
    return getattr(getattr(part, method), "__func__", None) is getattr(kind, method)


def _is_stock(part: Any, kind: type) -> bool:
    is_kind = isinstance(part, nn.Module) and type_before_parametrizations(part) is kind
    return is_kind and _has_own(part, "forward", kind)


def _is_idle(part: nn.Module) -> bool:
    return _is_stock(part, nn.Identity) or (_is_stock(part, nn.Dropout) and not part.training)
