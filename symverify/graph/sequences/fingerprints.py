"""A 64-bit digest of the expression that each entry of a graph is.

Entries with one digest are the same function of the same sources, up to the order of sums. That
shows whether a graph on whole words is one step over and over, with nothing else passed along.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from symverify.errors import Unsupported
from symverify.graph.lowering import DATA, MOVES, RESHAPES
from symverify.graph.nodes import SOURCES, Graph, Node, Ref, substituted
from symverify.graph.run import apply, operation

Prints = NDArray[np.uint64]

_PRODUCTS = {
    **dict.fromkeys(("mm", "bmm"), ("self", "mat2")),
    **{"mv": ("self", "vec"), "dot": ("self", "tensor"), "addmm": ("mat1", "mat2")},
    **{"addmv": ("mat", "vec"), "baddbmm": ("batch1", "batch2"), "vdot": ("self", "other")},
}
_POINTWISE = frozenset(
    "_to_copy copy complex polar gelu silu softplus elu leaky_relu hardtanh masked_fill rsub "
    "log_sigmoid_forward celu mish hardsigmoid hardswish _prelu_kernel _conj_physical".split()
)
_ALONG_DIM = frozenset(
    "sum mean var std amax amin max min argmax argmin linalg_vector_norm norm logsumexp cumsum "
    "_softmax _log_softmax _safe_softmax".split()
)
_OF_THE_LAST_AXES = {"diag_embed": 1, "tril": 2, "triu": 2}
_ONLY_PLACE = ("dim", "keepdim", "device", "dtype", "out")


def _mixed(*parts: Any) -> Prints:
    """SplitMix64's finaliser, after each of the parts in turn. They broadcast."""
    state = np.zeros((), np.uint64)
    with np.errstate(over="ignore"):
        for part in parts:
            if isinstance(part, str):
                part = int.from_bytes(hashlib.sha256(part.encode()).digest()[:8])
            state = state + np.asarray(part, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
            state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            state = state ^ (state >> np.uint64(31))
    return np.asarray(state)


def unknowns(name: str, shape: tuple[int, ...]) -> Prints:
    return _mixed(name, _places(shape))


def _places(shape: Any) -> Prints:
    return np.arange(np.prod(shape, dtype=int), dtype=np.uint64).reshape(shape)


def _lanes(prints: Prints, axes: tuple[int, ...]) -> tuple[Prints, Prints]:
    """One digest for all the entries along `axes`, in their order, and each entry's place in that."""
    places = _places([n if axis in axes else 1 for axis, n in enumerate(prints.shape)])
    return np.asarray(_mixed(prints, places).sum(axes, keepdims=True)), places


def _of_values(tensor: torch.Tensor) -> Prints:
    wide = tensor.detach().cpu().to(torch.complex128).contiguous()
    bits = torch.view_as_real(wide).numpy().view(np.uint64)
    return _mixed(str(tensor.dtype), bits[..., 0], bits[..., 1])


def fingerprints(
    graph: Graph, given: Mapping[int, Prints], known: dict[Any, Prints]
) -> list[Prints]:
    """Of the outputs. `known` keeps those of the nodes that no input reaches, between calls."""
    found = node_prints(graph, given, known)
    return [found[output] for output in graph.outputs]


def node_prints(
    graph: Graph, given: Mapping[int, Prints], known: dict[Any, Prints]
) -> list[Prints]:
    found: list[Prints] = []
    varying = set(given)
    for index, node in enumerate(graph.nodes):
        if index in given:
            found.append(given[index])
        elif varying.intersection(node.operands):
            varying.add(index)
            found.append(_of_node(node, found))
        else:
            if node not in known:
                known[node] = _of_node(node, found)
            found.append(known[node])
    return found


def _of_node(node: Node, earlier: list[Prints]) -> Prints:
    if node.op in SOURCES and node.value is not None:
        return _of_values(node.value)
    name = node.op.partition(".")[0].rstrip("_")
    if "empty" in name:  # no enclosure holds such an entry, so it may only be written over
        return np.zeros(node.shape, np.uint64)
    a = substituted(node.arguments, earlier.__getitem__)
    if node.op == "view.dtype":
        raise Unsupported(f"at {node.line}, it reads the bits of one format as another")
    if name in RESHAPES:
        found = a["self"]
    elif name == "expand":
        found = np.broadcast_to(a["self"], node.shape)
    elif name == "constant_pad_nd":
        filling = _mixed(f"padding {node.dtype} {a['value']}")
        found = _moved(node, a | {"self": np.asarray(a["self"] ^ filling), "value": 0}) ^ filling
    elif name in _PRODUCTS and not (name == "vdot" and node.dtype.is_complex):
        found = _product(a, *_PRODUCTS[name], node)
    elif name in MOVES and not any(
        key in a for key in ("index", "indices") if _is_tensor(a.get(key))
    ):
        found = _moved(node, a)
    else:
        found = _computed(name, node, a, earlier)
    return np.reshape(found, node.shape)


def _is_tensor(value: Any) -> bool:
    return isinstance(value, np.ndarray | list)


def _moved(node: Node, a: dict[str, Any]) -> Prints:
    def as_torch(value: Any) -> Any:
        is_list = isinstance(value, list)
        return list(map(as_torch, value)) if is_list else torch.tensor(value.view(np.int64))

    moved = apply(node, a | {key: as_torch(a[key]) for key in DATA if key in a})
    prints: Prints = moved.numpy().view(np.uint64)
    return prints


def _product(a: dict[str, Any], left: str, right: str, node: Node) -> Prints:
    """With a bias it is the same as the product and then `add`, as Torch may run it either way."""
    columns = a[right][:, None] if a[right].ndim == 1 else a[right]
    rows = np.atleast_2d(a[left])
    lanes = _lanes(rows, (rows.ndim - 1,))[0], _lanes(columns, (columns.ndim - 2,))[0]
    product = np.asarray(_mixed("dot", lanes[0]) + _mixed("dot", lanes[1])).reshape(node.shape)
    if "beta" not in a:
        return _mixed(product)
    scales = {"alpha": 1} if a["alpha"] == a["beta"] == 1 else {"scales": (a["alpha"], a["beta"])}
    return _mixed(f"add {node.dtype} {scales}", _mixed(product), a["self"])


def _computed(name: str, node: Node, a: dict[str, Any], earlier: list[Prints]) -> Prints:
    operands = [earlier[operand] for operand in node.operands]
    plain = {
        key: value
        for key, value in node.arguments.items()
        if key not in _ONLY_PLACE and not isinstance(value, Ref) and key != "indices"
    }
    label = f"{name} {node.dtype} {plain}" + (f" {node.item}" if node.item else "")
    if name in _POINTWISE or torch.Tag.pointwise in operation(node.op).tags:
        return np.broadcast_to(_mixed(label, *operands), node.shape)
    first = operands[0]
    match name:
        case "view_as_real":
            return _mixed(label, first[..., None], _places(2))
        case "view_as_complex":
            return _mixed(label, _lanes(first, (first.ndim - 1,))[0])
        case "embedding" | "index" | "index_select" | "gather":
            return _looked_up(name, a)
        case "scatter" | "scatter_add":
            axis = (a["dim"] % first.ndim,)
            lanes = (_lanes(own, axis)[0] for own in operands)
            return _mixed(label, *lanes, _lanes(first, axis)[1])
        case "native_layer_norm" | "_fused_rms_norm" if not node.item:
            axes = tuple(range(first.ndim - len(a["normalized_shape"]), first.ndim))
            return _mixed(label, *_lanes(first, axes), *operands[1:])
        case _ if name in _ALONG_DIM and not first.ndim:
            return _mixed(label, first)
        case _ if name in _ALONG_DIM:
            dims = (
                [a["dim"]] if isinstance(a.get("dim"), int) else a.get("dim") or range(first.ndim)
            )
            lane, places = _lanes(first, tuple(axis % first.ndim for axis in dims))
            return _mixed(label, lane, places if np.prod(node.shape) > lane.size else 0)
        case _ if name in _OF_THE_LAST_AXES and len(node.shape) > 1:
            axes = tuple(range(first.ndim - _OF_THE_LAST_AXES[name], first.ndim))
            lane = _lanes(first, axes)[0].reshape(*node.shape[:-2], 1, 1)
            return _mixed(label, lane, _places(node.shape[-2:]))
        case _ if all(map(np.isscalar, plain.values())) and name == "_weight_norm_interface":
            whole = (_lanes(own, tuple(range(own.ndim)))[0].item() for own in operands)
            return _mixed(label, a["dim"] % first.ndim, *whole, _places(node.shape))
    raise Unsupported(f"at {node.line}, {name} cannot be followed from one token to the next")


def _looked_up(name: str, a: dict[str, Any]) -> Prints:
    """Each entry is told by its index and by all the entries that it could have been."""
    source, axis = a["weight" if name == "embedding" else "self"], a.get("dim", 0)
    index = a["index" if "index" in a else "indices"]
    if name == "index":
        axis = next(place for place, own in enumerate(index) if own is not None)
        if len(index) > axis + 1:
            raise Unsupported("it indexes several axes at once")
        index = index[axis]
    if not source.ndim:
        raise Unsupported("it indexes a tensor that has no axes")
    axis %= source.ndim
    lanes = _lanes(source, (axis,))[0]
    if name == "gather":
        corner = (slice(None if own == axis else size) for own, size in enumerate(index.shape))
        return _mixed("lookup", lanes[tuple(corner)], index)
    after = source.shape[axis + 1 :]
    lanes = lanes.reshape(*source.shape[:axis], *[1] * index.ndim, *after)
    return _mixed("lookup", lanes, index.reshape(index.shape + (1,) * len(after)))
