"""What the values of an ATen operation's operands can decide, apart from its result's values."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from symverify.graph.capture.trees import map_tensors, tensors_of

# Beside views and pointwise operations, these give a result of one shape on any values.
_TOTAL = frozenset(
    "mm bmm addmm baddbmm addbmm mv addmv dot vdot convolution sum mean prod amax amin max min "
    "argmax argmin any all var std var_mean std_mean logsumexp linalg_vector_norm cumsum cumprod "
    "_softmax _safe_softmax _log_softmax native_layer_norm native_group_norm native_batch_norm "
    "cat stack flip roll repeat tril triu diag_embed constant_pad_nd sort topk _to_copy copy_ "
    "clone _unsafe_view unsafe_split lift_fresh_copy fill_ zero_ masked_fill masked_fill_ where "
    "gelu glu softplus leaky_relu elu hardtanh log_sigmoid_forward floor_divide zeros_like "
    "ones_like full_like empty_like rand_like randn_like new_zeros new_ones new_full new_empty "
    "_scaled_dot_product_flash_attention_for_cpu _local_scalar_dense".split()
)
# These are total too, but for an index that is out of range.
_INDEXING = frozenset(
    "embedding index index_select gather take scatter scatter_add scatter_reduce index_put "
    "index_add index_copy index_fill".split()
)
_INDICES = ("index", "indices")
_DIVIDING = frozenset("div floor_divide remainder fmod".split())

Varies = Callable[[Tensor], bool]


def may_raise(func: Any, given: dict[str, Any], varies: Varies) -> bool:
    """Whether `func` might raise on some values of the operands that vary, and not on others."""
    name = _name(func)
    if name in _INDEXING:
        return any(map(varies, tensors_of([given.get(key) for key in _INDICES])))
    if name in _DIVIDING:
        whole = [x for x in tensors_of(given["other"]) if not x.is_floating_point()]
        return any(map(varies, whole))
    return not _is_total(func) and any(map(varies, tensors_of(given)))


def deciding_shapes(func: Any, given: dict[str, Any], varies: Varies) -> list[Tensor]:
    """The operands whose values Torch needs to tell the shapes of the results, if any of them vary."""
    name = _name(func)
    if name == "index":
        return [mask for mask in tensors_of(given["indices"]) if mask.element_size() == 1]
    if name == "_pack_padded_sequence":
        return [given["lengths"]]
    if torch.Tag.dynamic_output_shape in func.tags:
        return tensors_of(given)
    if _is_total(func) or name in _INDEXING or not _returns_tensors(func):
        return []
    varying = list(filter(varies, tensors_of(given)))
    return varying if varying and not _runs_on_shapes(func, given) else []


def _runs_on_shapes(func: Any, given: dict[str, Any]) -> bool:
    try:
        func(**map_tensors(lambda tensor: torch.empty_like(tensor, device="meta"), given))
    except Exception:
        return False
    return True


def _name(func: Any) -> str:
    name: str = func.overloadpacket.__name__
    return name.removesuffix("_")


def _is_total(func: Any) -> bool:
    tagged = torch.Tag.pointwise in func.tags or torch.Tag.inplace_view in func.tags
    return func.is_view or tagged or not _TOTAL.isdisjoint((_name(func), f"{_name(func)}_"))


def _returns_tensors(func: Any) -> bool:
    """New ones: an operation in place keeps its target's shape."""
    return any("Tensor" in str(r.type) and not r.alias_info for r in func._schema.returns)
