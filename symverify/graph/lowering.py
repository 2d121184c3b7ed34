"""What each ATen operation computes, in primitives. One with no rule is `unknown`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch

from symverify.graph.nodes import SOURCES, Graph, Node, Ref, substituted
from symverify.graph.primitives import Builder, Kind, Value
from symverify.graph.run import apply, operation

RESHAPES = frozenset("view _unsafe_view squeeze unsqueeze view_copy".split())
# These only move the entries of the arguments in `DATA`, so they are run on entry numbers.
MOVES = frozenset(
    "permute t transpose slice select narrow_copy split split_with_sizes unsafe_split "
    "unsafe_split_with_sizes unbind cat stack flip roll rot90 repeat diagonal unfold index "
    "index_select gather take embedding slice_scatter select_scatter diagonal_scatter as_strided "
    "as_strided_scatter pixel_shuffle pixel_unshuffle".split()
)
_VIEWS = frozenset(
    "permute t transpose slice select split split_with_sizes unbind diagonal unfold".split()
)
# Moves that Torch has no kernel for on whole numbers. They are run on numbers held as floats.
_FLOAT_MOVES = frozenset(
    f"{name}{axes}d"
    for name in ("reflection_pad", "replication_pad", "upsample_nearest")
    for axes in (1, 2, 3)
)
# The overloads that the rules were written for. Others, such as `view.dtype`, mean something else.
_OVERLOADS = frozenset(
    "default Tensor Scalar int self other dim dims src value sizes correction dim_IntList IntList "
    "unary ScalarOther ScalarSelf Tensor_Scalar Tensor_mode Scalar_mode ScalarOpt_dim "
    "ScalarOpt_dim_dtype ScalarOpt_dtype".split()
)
DATA = ("self", "tensors", "src", "weight")
_SELECTORS = ("index", "indices", "condition", "mask")
FUNCTIONS = frozenset(
    "exp sigmoid hardsigmoid tanh sin cos erf atan sqrt rsqrt log log2 log10 log1p".split()
)
# Finite for all finite arguments.
_FINITE = (
    MOVES
    | _FLOAT_MOVES
    | frozenset(
        "gelu silu elu celu selu leaky_relu _prelu_kernel mish hardswish log_sigmoid_forward "
        "threshold softshrink hardshrink glu sign sgn floor ceil round trunc frac atan2 asinh sinh cosh "
        "expm1 exp2 logaddexp hypot sort topk cumsum cumprod prod convolution avg_pool2d avg_pool3d "
        "_adaptive_avg_pool2d _trilinear "
        "upsample_linear1d upsample_bilinear2d adaptive_max_pool2d cummax cummin "
        "linalg_cross _cdist_forward mkldnn_rnn_layer _cudnn_rnn _thnn_fused_lstm_cell "
        "_thnn_fused_gru_cell _scaled_dot_product_flash_attention_for_cpu index_add index_put "
        "index_copy index_fill scatter scatter_add diag_embed native_dropout bernoulli rand rand_like "
        "randn randn_like normal uniform".split()
    )
)
_FRACTIONS = ("bernoulli", "rand", "rand_like")  # from 0 to 1
_NORMS = frozenset(
    "native_layer_norm native_group_norm native_batch_norm _native_batch_norm_legit "
    "_native_batch_norm_legit_no_training _fused_rms_norm".split()
)
_HIGHEST_POWER = 8
_LEAST_EPSILON = torch.finfo(torch.float32).tiny  # fused norms compute in at least that format


class _NoRule(Exception):
    """This use of an operation is not carried."""


@dataclass(frozen=True)
class Lowered:
    """The value of each node of `graph`."""

    graph: Graph
    values: list[Value]

    def of(self, nodes: tuple[int, ...]) -> list[Value]:
        return [self.values[node] for node in nodes]


def lower(graph: Graph, *, exact: bool) -> Lowered:
    """Over the reals if `exact`. Otherwise each value is one that the machine computes and rounds."""
    builder, values = Builder(exact=exact), []
    for index, node in enumerate(graph.nodes):
        builder.line, builder.dtype, builder.asked = node.line, node.dtype, index >= graph.boundary
        if node.op == "constant":
            values.append(builder.constant(node.value))
        elif node.op == "state" and node.value is not None and not node.value.isfinite().all():
            values.append(builder.make("unknown", node.shape, detail="NaN or infinity in a state"))
        elif node.op in SOURCES:
            values.append(builder.make("source", node.shape, detail=node.op))
        else:
            arguments = substituted(node.arguments, values.__getitem__)
            operands = [values[n] for n in node.operands]
            dtypes = tuple(graph.nodes[n].dtype for n in node.operands)
            values.append(lower_node(builder, node, arguments, operands, dtypes))
    return Lowered(graph, values)


def lower_node(
    b: Builder,
    node: Node,
    a: dict[str, Any],
    operands: list[Value],
    dtypes: tuple[torch.dtype, ...],
) -> Value:
    """`dtypes` are the operands' formats in Torch. A value that an exact cast gave keeps its own."""
    name = node.op.partition(".")[0].rstrip("_")
    try:
        if node.random or not all(node.shape) or not _is_plain_overload(node, dtypes):
            raise _NoRule
        if name in RESHAPES:
            return b.reshape(a["self"], node.shape)
        if name == "expand":
            return b.expand(a["self"], node.shape)
        if name in MOVES or (name in _FLOAT_MOVES and _has_exact_scale(a, node)):
            return _moved(b, node, a, torch.float64 if name in _FLOAT_MOVES else torch.long)
        rules = _RULES if node.dtype.is_floating_point else _WHOLE_RULES
        if name not in rules or not all(operand.size for operand in operands):
            raise _NoRule
        made = rules[name](b, a, node)
        return (
            b.reshape(made, node.shape)
            if made.size == np.prod(node.shape)
            else b.expand(made, node.shape)
        )
    except _NoRule:
        if name == "exponential" and 0 < a["lambd"] < np.inf:
            return b.function("exp", b.make("opaque", node.shape, detail=name))
        finite = name in _FINITE or _is_safe_norm(name, a) or _is_safe_pool(name, a)
        finite &= not any(isinstance(x, float) and not np.isfinite(x) for x in a.values())
        finite |= not node.dtype.is_floating_point
        unique = node.random or "empty" in name
        key = None if unique else (node.op, node.item, _plain_arguments(node), dtypes, node.dtype)
        made = b.make(
            "opaque" if finite else "unknown", node.shape, *operands, detail=name, key=key
        )
        fraction = name in _FRACTIONS and node.dtype.is_floating_point
        return _clamp(b, made, 0, 1) if fraction else made


def _is_plain_overload(node: Node, dtypes: tuple[torch.dtype, ...]) -> bool:
    """With `out=`, Torch computes in the operands' format and then casts, so those must agree."""
    overload = node.op.partition(".")[2]
    if not overload.endswith("out"):
        return overload in _OVERLOADS
    selectors = sum(len(_refs_in(node.arguments.get(key))) for key in _SELECTORS)
    alike = sum(dtype != node.dtype for dtype in dtypes) <= selectors
    return alike and (overload.removesuffix("out").rstrip("_") or "default") in _OVERLOADS


def _refs_in(given: Any) -> list[Ref]:
    return [r for r in (given if isinstance(given, list) else [given]) if isinstance(r, Ref)]


def _has_exact_scale(a: dict[str, Any], node: Node) -> bool:
    """Upsampling finds its sources in floating point, which is exact for a power of two."""
    if "output_size" not in a:
        return True
    scales = [scale for key, scale in a.items() if key.startswith("scales")]
    factors = [new / old for new, old in zip(node.shape[2:], a["self"].shape[2:])]
    return all(
        np.frexp(factor)[0] == 0.5 and scale in (None, factor)
        for factor, scale in zip(factors, scales, strict=True)
    )


def _is_safe_pool(name: str, a: dict[str, Any]) -> bool:
    """A dilated window may hold nothing but padding, and then gives minus infinity."""
    if name != "max_pool2d_with_indices":
        return False
    return not np.any(a["padding"]) or bool(np.all(np.equal(a["dilation"], 1)))


def _plain_arguments(node: Node) -> str:
    return repr(substituted(node.arguments, lambda _: "tensor"))


def _is_safe_norm(name: str, a: dict[str, Any]) -> bool:
    """Whether it divides by the root of something positive."""
    if name not in _NORMS or not (a.get("eps") or 0) >= _LEAST_EPSILON:
        return False
    if (variance := a.get("running_var")) is None or a.get("training"):
        return True
    return variance.kind == "constant" and bool((variance.detail >= 0).all())


def _indices(value: Any) -> Any:
    """Constant indices as tensors."""
    if isinstance(value, list):
        return list(map(_indices, value))
    if not isinstance(value, Value):
        return value
    if value.kind != "constant":
        raise _NoRule
    return torch.tensor(value.detail).to(value.dtype)


def _moved(b: Builder, node: Node, a: dict[str, Any], held_as: torch.dtype) -> Value:
    data = {key: a[key] for key in DATA if key in a}
    rest = {key: _indices(value) for key, value in a.items() if key not in data}
    if "out" in rest:
        rest["out"] = torch.zeros(node.shape, dtype=held_as)
    operands = [
        v for given in data.values() for v in (given if isinstance(given, list) else [given])
    ]

    def how(*numbers: torch.Tensor) -> torch.Tensor:
        each = (part.to(held_as) for part in numbers)
        moved = {
            key: [next(each) for _ in given] if isinstance(given, list) else next(each)
            for key, given in data.items()
        }
        return apply(node, rest | moved).long()

    if not node.dtype.is_floating_point and any(v.dtype != node.dtype for v in operands):
        raise _NoRule
    indexed = tuple(v for key in rest for v in _values_in(a[key]))
    key = node.op, node.item, _plain_arguments(node), indexed

    def view(blank: torch.Tensor) -> Any:
        found = operation(node.op)(**rest, self=blank)
        return found if isinstance(found, torch.Tensor) else found[node.item]

    is_view = node.op.partition(".")[0] in _VIEWS
    return b.move(node.shape, operands, how, key, view if is_view else None)


def _values_in(given: Any) -> list[Value]:
    return [v for v in (given if isinstance(given, list) else [given]) if isinstance(v, Value)]


def _cast(b: Builder, a: Any, node: Node) -> Value:
    """Over the reals a change of format changes nothing, unless it is to whole numbers."""
    if not isinstance(a, Value):
        return b.constant(a if b.exact else torch.tensor(a, dtype=node.dtype))
    if a.dtype == node.dtype or a.dtype == torch.bool:
        return a
    if not node.dtype.is_floating_point:
        raise _NoRule
    return a if b.exact or b.asked else b.pointwise("cast", a)


def _where(b: Builder, condition: Value, a: Any, other: Any) -> Value:
    a, other = b.constant(a), b.constant(other)
    if condition.kind != "constant":
        if condition.dtype != torch.bool:
            condition = b.negation(b.compare("eq", condition, 0))
        return b.pointwise("where", condition, a, other)
    shape = np.broadcast_shapes(condition.shape, a.shape, other.shape)
    mask = torch.tensor(condition.detail).bool()
    return b.move(shape, [a, other], lambda x, y: torch.where(mask, x, y), ("where", condition))


def less_logsumexp(value: Value) -> tuple[Value, tuple[int, ...]] | None:
    """`a` and the axes, if `value` is `a - logsumexp(a)` along those."""
    if value.kind != "add":
        return None
    a, negated = value.operands
    if negated.kind != "mul" or not negated.operands[1].is_number(-1):
        return None
    shift = negated.operands[0]
    if value.shape != a.shape:
        return None
    return (a, shift.detail) if shift.kind == "logsumexp" and shift.operands[0] is a else None


def _exp(b: Builder, a: Value) -> Value:
    """Over the reals, `exp(a - logsumexp(a))` is a softmax, however it was moved in between."""
    moves, inner = [], a
    while inner.kind == "move" and len(inner.operands) == 1:
        moves.append(inner)
        (inner,) = inner.operands
    found = less_logsumexp(inner) if b.exact else None
    if found is None or len(found[1]) != 1:
        return b.function("exp", a)
    result = b.along("softmax", *found)
    for move in reversed(moves):
        result = b.make("move", move.shape, result, detail=move.detail, key=move.detail)
    return result


def _clamp(b: Builder, a: Value, low: Any, high: Any) -> Value:
    raised = a if low is None or low == -np.inf else b.max(a, low)
    return raised if high is None or high == np.inf else b.min(raised, high)


def _power(b: Builder, a: Any, exponent: Any) -> Value:
    if not isinstance(a, Value) or isinstance(exponent, Value):
        raise _NoRule
    if exponent in range(1, _HIGHEST_POWER + 1):
        squares = [b.mul(a, a)] * (int(exponent) // 2)
        return reduce(b.mul, squares + [a] * (int(exponent) % 2))
    if -exponent in range(1, _HIGHEST_POWER + 1):
        return b.div(1, _power(b, a, -exponent))
    if abs(exponent) == 0.5:
        return b.function("sqrt" if exponent > 0 else "rsqrt", a)
    raise _NoRule


def _norm(b: Builder, a: Value, order: Any, axes: Any) -> Value:
    if order == 1:
        return b.along("sum", b.abs(a), axes)
    if order in (2, None):
        return b.function("sqrt", b.along("sum", b.mul(a, a), axes))
    if order == np.inf:
        return b.along("amax", b.abs(a), axes)
    raise _NoRule


def mean_along(b: Builder, a: Value, axes: Any) -> Value:
    total = b.along("sum", a, axes)
    return b.div(total, a.size // total.size)


def _variance(b: Builder, a: dict[str, Any]) -> Value:
    centred = b.sub(a["self"], mean_along(b, a["self"], a["dim"]))
    total = b.along("sum", b.mul(centred, centred), a["dim"])
    spare = a["self"].size // total.size - (1 if a["correction"] is None else a["correction"])
    return b.div(total, max(spare, 0))


def _extreme(b: Builder, a: dict[str, Any], sign: int) -> Value:
    """`max` and `min`, of two tensors or along axes."""
    if "other" in a:
        return (b.max if sign > 0 else b.min)(a["self"], a["other"])
    return b.scaled(b.along("amax", b.scaled(a["self"], sign), a.get("dim")), sign)


def _matmul(b: Builder, left: Value, right: Value) -> Value:
    left = b.reshape(left, (1, *left.shape)) if len(left.shape) == 1 else left
    right = b.reshape(right, (*right.shape, 1)) if len(right.shape) == 1 else right
    return b.make("matmul", (*left.shape[:-1], right.shape[-1]), left, right, key=())


def _affine(b: Builder, a: dict[str, Any], left: str, right: str) -> Value:
    """BLAS adds each product straight into `self`, which so meets a rounding for each."""
    product = _matmul(b, a[left], a[right])
    product = b.reshape(product, product.shape[:1]) if len(a[right].shape) == 1 else product
    product = _scaled_in_any_order(b, product, a["alpha"])
    if a["beta"] == 0:
        return product
    terms = None if b.exact else a[left].shape[-1]
    return b.pointwise("add", b.scaled(a["self"], a["beta"]), product, detail=terms)


def _scaled_in_any_order(b: Builder, product: Value, factor: float) -> Value:
    """The machine may scale one of the product's operands instead, and underflow there."""
    if b.exact or abs(factor) == 1:
        return b.scaled(product, factor)
    return b.pointwise("mul", product, factor, detail="unordered")


def _div(b: Builder, a: dict[str, Any]) -> Value:
    if a.get("rounding_mode"):
        raise _NoRule
    return b.div(a["self"], a["other"])


def _softplus(b: Builder, a: dict[str, Any]) -> Value:
    """Past its threshold it is its argument, which is positive only if the threshold is not below 0."""
    beta, threshold = a["beta"], a["threshold"]
    if not 0 < abs(beta) < np.inf:
        raise _NoRule
    kind: Kind = "function" if beta > 0 and threshold >= 0 else "opaque"
    return b.make(kind, a["self"].shape, a["self"], detail="softplus", key=(beta, threshold))


def _elu(b: Builder, a: dict[str, Any]) -> Value:
    """Over the reals it is something positive, less `alpha`."""
    alpha, rate = a["alpha"], a["input_scale"]
    if not (b.exact and a["scale"] == 1 and 0 < alpha < np.inf and 0 < rate < np.inf):
        raise _NoRule
    raised = b.make("function", a["self"].shape, a["self"], detail="raised_elu", key=(alpha, rate))
    return b.add(raised, -alpha)


def _add(b: Builder, a: Any, other: Any) -> Value:
    """Over the reals, adding back a number that was just taken away gives what was there."""
    a, other = b.constant(a), b.constant(other)
    if b.exact and a.kind == "add" and other.kind == "constant" and other.shape == ():
        number = other.detail.item()
        if abs(number) < 2**53 and a.operands[1].is_number(-number):
            return b.expand(a.operands[0], a.shape)
    return b.add(a, other)


def _nan_to_num(b: Builder, a: dict[str, Any], node: Node) -> Value:
    fillings = a["nan"], a["posinf"], a["neginf"]
    if not all(abs(filling or 0) <= torch.finfo(node.dtype).max for filling in fillings):
        raise _NoRule
    key = *fillings, node.dtype
    return b.make("function", node.shape, a["self"], detail="nan_to_num", key=key)


def _weight_norm(b: Builder, a: dict[str, Any], node: Node) -> Value:
    axes = [axis for axis in range(len(a["v"].shape)) if axis != a["dim"]]
    if node.item or not axes or not 0 <= a["dim"] <= len(axes):
        raise _NoRule
    return b.mul(a["v"], b.div(a["g"], _norm(b, a["v"], 2, axes)))


def _diagonal_matrix(b: Builder, a: dict[str, Any], node: Node) -> Value:
    place = a["offset"], a["dim1"], a["dim2"]

    def how(_: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
        return torch.diag_embed(numbers, *place)  # the filling is entry number 0

    return b.move(node.shape, [b.constant(0), a["self"]], how, ("diagonal", *place))


def _triangle(b: Builder, a: dict[str, Any], keep: Callable[..., torch.Tensor]) -> Value:
    mask = keep(torch.ones(a["self"].shape[-2:], dtype=torch.bool), a["diagonal"])
    return _where(b, b.constant(mask), a["self"], 0)


def _pad(b: Builder, a: dict[str, Any], node: Node) -> Value:
    def how(numbers: torch.Tensor, filling: torch.Tensor) -> torch.Tensor:
        return torch.constant_pad_nd(numbers, a["pad"], int(filling))

    return b.move(node.shape, [a["self"], b.constant(a["value"])], how, ("pad", *a["pad"]))


def _scattered(b: Builder, base: Value, added: Value, targets: torch.Tensor, adding: bool) -> Value:
    """Entry k of `added` goes to entry `targets[k]` of `base`."""
    flat = targets.reshape(-1)
    key = flat.numpy().tobytes()
    if adding:
        return b.add(base, b.make("scatter", base.shape, added, detail=flat.numpy(), key=key))
    if len(flat.unique()) < len(flat):
        raise _NoRule  # which write wins is not defined

    def how(old: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
        return old.flatten().index_copy(0, flat, new.flatten())

    return b.move(base.shape, [base, added], how, ("put", key))


def _numbers(value: Value) -> torch.Tensor:
    return torch.arange(value.size).view(value.shape)


def _index_put(b: Builder, a: dict[str, Any]) -> Value:
    targets = torch.ops.aten.index(_numbers(a["self"]), _indices(a["indices"]))
    values = a["values"]
    values = b.reshape(values, values.shape[max(0, len(values.shape) - targets.ndim) :])
    return _scattered(b, a["self"], b.expand(values, targets.shape), targets, a["accumulate"])


def _index_add(b: Builder, a: dict[str, Any], adding: bool) -> Value:
    targets = _numbers(a["self"]).index_select(a["dim"], _indices(a["index"]))
    return _scattered(b, a["self"], b.scaled(a["source"], a.get("alpha", 1)), targets, adding)


def _scatter(b: Builder, a: dict[str, Any], adding: bool) -> Value:
    base, index, axis = a["self"], a["index"], a["dim"]
    if a.get("reduce"):
        raise _NoRule
    if index.kind != "constant" and base.shape:
        return _one_hot(b, a)
    if not b.dtype.is_floating_point:
        raise _NoRule
    targets = _numbers(base).gather(axis, _indices(index))
    if "value" in a:
        return _scattered(b, base, b.expand(b.constant(a["value"]), index.shape), targets, adding)
    corner = tuple(map(slice, index.shape))
    added = b.move(index.shape, [a["src"]], lambda numbers: numbers[corner], "corner")
    return _scattered(b, base, added, targets, adding)


def _one_hot(b: Builder, a: dict[str, Any]) -> Value:
    """A single 1 scattered into each row of zeros."""
    base, index, axis = a["self"], a["index"], a["dim"] % len(a["self"].shape)
    kept = (*base.shape[:axis], 1, *base.shape[axis + 1 :])
    if not (index.shape == kept and base.is_number(0) and a.get("value") == 1):
        raise _NoRule
    if index.kind == "opaque" and index.detail in ("argmax", "max") and base.shape[axis] > 1:
        logits = index.operands[0]
        if logits.shape == base.shape and logits.dtype.is_floating_point:
            return b.along("hardmax", logits, axis)
    return b.make("one_hot", base.shape, index, detail=(axis,), dtype=torch.bool, key=axis)


def _cumsum(b: Builder, a: dict[str, Any]) -> Value:
    value = a["self"]
    if not value.shape:
        return value
    axis, length = a["dim"], value.shape[a["dim"]]
    turned = tuple(_numbers(value).movedim(axis, -1).shape)
    rows = b.move(
        (value.size // length, length), [value], lambda n: n.movedim(axis, -1), ("last", axis)
    )
    sums = _matmul(b, rows, b.constant(torch.ones(length, length, dtype=b.dtype).triu()))
    return b.move(value.shape, [sums], lambda n: n.view(turned).movedim(-1, axis), ("back", axis))


Rule = Callable[[Builder, dict[str, Any], Node], Value]

# Whole numbers may wrap round, so only these are carried for results that are not floating.
_WHOLE_RULES: dict[str, Rule] = {
    "gt": lambda b, a, n: _compared(b, n, "gt", a["self"], a["other"]),
    "ge": lambda b, a, n: _compared(b, n, "ge", a["self"], a["other"]),
    "lt": lambda b, a, n: _compared(b, n, "gt", a["other"], a["self"]),
    "le": lambda b, a, n: _compared(b, n, "ge", a["other"], a["self"]),
    "eq": lambda b, a, n: _equal(b, a["self"], a["other"], n),
    "ne": lambda b, a, n: b.negation(_compared(b, n, "eq", a["self"], a["other"])),
    "bitwise_not": lambda b, a, n: _negated(b, a["self"], n),
    "logical_not": lambda b, a, n: _negated(b, a["self"], n),
    "_to_copy": lambda b, a, n: _cast(b, a["self"], n),
    "sum": lambda b, a, n: _whole_sum(b, a),
    "scatter": lambda b, a, n: _scatter(b, a, False),
}
_RULES: dict[str, Rule] = {
    "_to_copy": lambda b, a, n: _cast(b, a["self"], n),
    "copy": lambda b, a, n: _cast(b, a["src"], n),
    "fill": lambda b, a, n: _cast(b, a["value"], n),
    "zero": lambda b, a, n: b.constant(0),
    "add": lambda b, a, n: _add(b, a["self"], b.scaled(a["other"], a["alpha"])),
    "sub": lambda b, a, n: b.sub(a["self"], b.scaled(a["other"], a["alpha"])),
    "rsub": lambda b, a, n: b.sub(a["other"], b.scaled(a["self"], a["alpha"])),
    "neg": lambda b, a, n: b.mul(a["self"], -1),
    "mul": lambda b, a, n: b.mul(a["self"], a["other"]),
    "div": lambda b, a, n: _div(b, a),
    "reciprocal": lambda b, a, n: b.div(1, a["self"]),
    "pow": lambda b, a, n: _power(b, a["self"], a["exponent"]),
    "addcmul": lambda b, a, n: b.add(
        a["self"], _scaled_in_any_order(b, b.mul(a["tensor1"], a["tensor2"]), a["value"])
    ),
    "addcdiv": lambda b, a, n: b.add(
        a["self"], _scaled_in_any_order(b, b.div(a["tensor1"], a["tensor2"]), a["value"])
    ),
    "lerp": lambda b, a, n: _lerp(b, a),
    "maximum": lambda b, a, n: _extreme(b, a, 1),
    "minimum": lambda b, a, n: _extreme(b, a, -1),
    "max": lambda b, a, n: _extreme(b, a, 1),
    "min": lambda b, a, n: _extreme(b, a, -1),
    "amax": lambda b, a, n: _extreme(b, a, 1),
    "amin": lambda b, a, n: _extreme(b, a, -1),
    "relu": lambda b, a, n: b.max(a["self"], 0),
    "abs": lambda b, a, n: b.abs(a["self"]),
    "clamp": lambda b, a, n: _clamp(b, a["self"], a["min"], a["max"]),
    "clamp_min": lambda b, a, n: _clamp(b, a["self"], a["min"], None),
    "clamp_max": lambda b, a, n: _clamp(b, a["self"], None, a["max"]),
    "hardtanh": lambda b, a, n: _clamp(b, a["self"], a["min_val"], a["max_val"]),
    "where": lambda b, a, n: _where(b, a["condition"], a["self"], a["other"]),
    "masked_fill": lambda b, a, n: _where(b, a["mask"], a["value"], a["self"]),
    "tril": lambda b, a, n: _triangle(b, a, torch.tril),
    "triu": lambda b, a, n: _triangle(b, a, torch.triu),
    "constant_pad_nd": _pad,
    "sum": lambda b, a, n: b.along("sum", _cast(b, a["self"], n), a.get("dim")),
    "mean": lambda b, a, n: mean_along(b, _cast(b, a["self"], n), a.get("dim")),
    "var": lambda b, a, n: _variance(b, a),
    "std": lambda b, a, n: b.function("sqrt", _variance(b, a)),
    "linalg_vector_norm": lambda b, a, n: _norm(b, a["self"], a["ord"], a["dim"]),
    "norm": lambda b, a, n: _norm(b, a["self"], a["p"], a.get("dim")),
    "cumsum": lambda b, a, n: _cumsum(b, a),
    "mm": lambda b, a, n: _matmul(b, a["self"], a["mat2"]),
    "bmm": lambda b, a, n: _matmul(b, a["self"], a["mat2"]),
    "mv": lambda b, a, n: _matmul(b, a["self"], a["vec"]),
    "dot": lambda b, a, n: _matmul(b, a["self"], a["tensor"]),
    "vdot": lambda b, a, n: _matmul(b, a["self"], a["other"]),
    "addmv": lambda b, a, n: _affine(b, a, "mat", "vec"),
    "addmm": lambda b, a, n: _affine(b, a, "mat1", "mat2"),
    "baddbmm": lambda b, a, n: _affine(b, a, "batch1", "batch2"),
    "_softmax": lambda b, a, n: b.along("softmax", a["self"], a["dim"]),
    # It differs from a softmax only where every entry is masked, and that counts as undefined.
    "_safe_softmax": lambda b, a, n: b.along("softmax", _cast(b, a["self"], n), a["dim"]),
    "_log_softmax": lambda b, a, n: b.sub(a["self"], b.along("logsumexp", a["self"], a["dim"])),
    "logsumexp": lambda b, a, n: b.along("logsumexp", a["self"], a["dim"]),
    "softplus": lambda b, a, n: _softplus(b, a),
    "elu": lambda b, a, n: _elu(b, a),
    "nan_to_num": _nan_to_num,
    "_weight_norm_interface": _weight_norm,
    "diag_embed": _diagonal_matrix,
    "index_put": lambda b, a, n: _index_put(b, a),
    "index_add": lambda b, a, n: _index_add(b, a, True),
    "index_copy": lambda b, a, n: _index_add(b, a, False),
    "scatter": lambda b, a, n: _scatter(b, a, False),
    "scatter_add": lambda b, a, n: _scatter(b, a, True),
    **dict.fromkeys(FUNCTIONS, lambda b, a, n: _function(b, a, n)),
}


def _function(b: Builder, a: dict[str, Any], node: Node) -> Value:
    name = node.op.partition(".")[0].rstrip("_")
    return _exp(b, a["self"]) if name == "exp" else b.function(name, a["self"])


def _lerp(b: Builder, a: dict[str, Any]) -> Value:
    if not b.exact:
        raise _NoRule  # Torch rounds it in one of two ways, by the size of the weight
    return b.add(b.mul(a["self"], b.sub(1, a["weight"])), b.mul(a["end"], a["weight"]))


def _compared(b: Builder, node: Node, name: str, left: Any, right: Any) -> Value:
    whole = (
        not v.dtype.is_floating_point for v in _values_in([left, right]) if v.kind != "constant"
    )
    if node.dtype != torch.bool or any(whole):
        raise _NoRule  # a narrow whole number is compared with a scalar that has wrapped round
    return b.compare(name, left, right)


def _equal(b: Builder, left: Value, right: Any, node: Node) -> Value:
    """`F.one_hot` compares each index with every class. An `argmax` is one of few enough classes."""
    index = left.operands[0] if left.kind == "move" and left.detail.is_reshape else left
    if index.kind == "opaque" and index.detail in ("argmax", "argmin", "max", "min"):
        scores, classes = index.operands[0], np.arange(node.shape[-1] if node.shape else 0)
        of_scores = scores.dtype.is_floating_point and index.dtype == torch.long
        in_range = of_scores and scores.size // index.size <= len(classes)
        counts = isinstance(right, Value) and right.kind == "constant"
        if (
            in_range
            and counts
            and left.shape[-1:] == (1,)
            and np.array_equal(right.detail, classes)
        ):
            axis = len(node.shape) - 1
            return b.make("one_hot", node.shape, left, detail=(axis,), dtype=torch.bool, key=axis)
    return _compared(b, node, "eq", left, right)


def _negated(b: Builder, a: Value, node: Node) -> Value:
    if not a.dtype == node.dtype == torch.bool:
        raise _NoRule
    return b.negation(a)


def _whole_sum(b: Builder, a: dict[str, Any]) -> Value:
    """Only a balance's own sum, which is meant exactly."""
    if not b.asked or a["self"].dtype.is_floating_point or b.dtype != torch.int64:
        raise _NoRule
    return b.along("sum", a["self"], a.get("dim"))
