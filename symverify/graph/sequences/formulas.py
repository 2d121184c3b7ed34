"""Formulas for the operations that a balance leaves opaque, and for complex numbers."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from symverify.errors import Unsupported
from symverify.graph.lowering import mean_along
from symverify.graph.nodes import Node
from symverify.graph.primitives import Builder, Value

Arguments = dict[str, Any]
Real = Callable[[Node, Arguments], Value]

_SOFTPLUS_IS_LINEAR = 20  # Torch's default threshold, past which the two differ by under a rounding
_EXP_IS_FINITE = 80  # in float32, which kernels use for narrower formats too
_RESCALING = 4  # roundings, with which a complex division keeps clear of overflow


class Pair(NamedTuple):
    real: Value
    imaginary: Value

    @classmethod
    def of(cls, b: Builder, value: Any) -> "Pair":
        if isinstance(value, Value):
            return cls(value, b.constant(np.zeros(value.shape)))
        if isinstance(value, Pair):
            return value
        return cls(b.constant(float(value.real)), b.constant(float(value.imag)))


def _gelu(b: Builder, a: Arguments) -> Value:
    x = a["self"]
    if a["approximate"] == "tanh":
        cubic = b.add(x, b.mul(b.mul(b.mul(x, x), x), 0.044715))
        gate = b.function("tanh", b.mul(cubic, math.sqrt(2 / math.pi)))
    else:
        gate = b.function("erf", b.mul(x, math.sqrt(0.5)))
    return b.mul(b.mul(x, 0.5), b.add(gate, 1.0))


def _softplus(b: Builder, a: Arguments) -> Value:
    """Below its threshold the kernel takes `exp`, which may overflow."""
    bend, threshold = b.scaled(a["self"], a["beta"]), float(a["threshold"])
    smooth = b.function("softplus", bend)
    if threshold > _EXP_IS_FINITE:
        smooth = b.function("log1p", b.function("exp", bend))
    if threshold < (_SOFTPLUS_IS_LINEAR if b.dtype != torch.float64 else math.inf):
        smooth = b.pointwise("where", b.compare("gt", bend, threshold), bend, smooth)
    return b.div(smooth, a["beta"])


def _leaky(b: Builder, x: Value, slope: Any) -> Value:
    return b.add(b.max(x, 0), b.mul(b.min(x, 0), slope))


def _hard_sigmoid(b: Builder, a: Arguments) -> Value:
    return b.div(b.min(b.max(b.add(a["self"], 3.0), 0), 6.0), 6.0)


def _log_add_exp(b: Builder, a: Arguments) -> Value:
    nearness = b.function("exp", b.mul(b.abs(b.sub(a["self"], a["other"])), -1))
    return b.add(b.max(a["self"], a["other"]), b.function("log1p", nearness))


def any_power(b: Builder, a: Arguments) -> Value:
    """Of a positive number. Any other leaves it undefined."""
    return b.function("exp", b.mul(b.function("log", b.constant(a["self"])), a["exponent"]))


def _elu(b: Builder, a: Arguments) -> Value:
    below = b.add(b.function("exp", b.scaled(b.min(a["self"], 0), a["input_scale"])), -1.0)
    return b.scaled(b.add(b.max(a["self"], 0), b.mul(below, a["alpha"])), a["scale"])


def _normalised(b: Builder, a: Arguments, *, centred: bool) -> Value:
    x, axes = a["input"], list(range(-len(a["normalized_shape"]), 0))
    if centred:  # the kernel scales the entry and the mean, and then subtracts
        x = b.sub(b.pointwise("cast", x), b.pointwise("cast", mean_along(b, x, axes)))
    if a["eps"] is None and b.dtype.itemsize < 4:
        raise Unsupported(f"at {b.line}, kernels differ in the eps that this norm has by default")
    spare = torch.finfo(b.dtype).eps if a["eps"] is None else a["eps"]
    x = b.mul(x, b.function("rsqrt", b.add(mean_along(b, b.mul(x, x), axes), spare)))
    x = x if a["weight"] is None else b.mul(x, a["weight"])
    return x if a.get("bias") is None else b.add(x, a["bias"])


# A `where` whose condition is any number blends its two branches.
REAL_RULES: dict[str, Callable[[Builder, Arguments], Value]] = {
    "lerp": lambda b, a: b.pointwise("where", a["weight"], a["end"], a["self"]),
    "silu": lambda b, a: b.mul(a["self"], b.function("sigmoid", a["self"])),
    "gelu": _gelu,
    "softplus": _softplus,
    "log_sigmoid_forward": lambda b, a: b.mul(b.function("softplus", b.mul(a["self"], -1)), -1),
    "expm1": lambda b, a: b.add(b.function("exp", a["self"]), -1.0),
    "elu": _elu,
    "celu": lambda b, a: _elu(b, a | {"scale": 1, "input_scale": 1 / a["alpha"]}),
    "leaky_relu": lambda b, a: _leaky(b, a["self"], a["negative_slope"]),
    "_prelu_kernel": lambda b, a: _leaky(b, a["self"], a["weight"]),
    "mish": lambda b, a: b.mul(a["self"], b.function("tanh", b.function("softplus", a["self"]))),
    "logaddexp": _log_add_exp,
    "sign": lambda b, a: b.sub(b.compare("gt", a["self"], 0), b.compare("gt", 0, a["self"])),
    "hardsigmoid": _hard_sigmoid,
    "hardswish": lambda b, a: b.mul(a["self"], _hard_sigmoid(b, a)),
    "native_layer_norm": lambda b, a: _normalised(b, a, centred=True),
    "_fused_rms_norm": lambda b, a: _normalised(b, a, centred=False),
}


def _bilinear(b: Builder, times: Callable[[Value, Value], Value], left: Any, right: Any) -> Pair:
    x, y = Pair.of(b, left), Pair.of(b, right)
    return Pair(
        b.sub(times(x.real, y.real), times(x.imaginary, y.imaginary)),
        b.add(times(x.real, y.imaginary), times(x.imaginary, y.real)),
    )


def _squared_size(b: Builder, x: Pair) -> Value:
    return b.add(b.mul(x.real, x.real), b.mul(x.imaginary, x.imaginary))


def _size(b: Builder, x: Pair) -> Value:
    return b.function("sqrt", _squared_size(b, x))


def _square(b: Builder, a: Arguments, node: Node, _: Real) -> Pair:
    if not (isinstance(a["exponent"], int | float) and a["exponent"] == 2):
        raise Unsupported(f"at {node.line}, there is no rule for this power of complex numbers")
    return _bilinear(b, b.mul, a["self"], a["self"])


def _conjugate(b: Builder, x: Pair) -> Pair:
    return Pair(x.real, b.mul(x.imaginary, -1))


def _quotient(b: Builder, a: Arguments) -> Pair:
    over, under = Pair.of(b, a["self"]), a["other"]
    for _ in range(_RESCALING):
        over = Pair(*(b.pointwise("cast", half) for half in over))
    if isinstance(under, Pair | complex):
        under = Pair.of(b, under)
        over, under = _bilinear(b, b.mul, over, _conjugate(b, under)), _squared_size(b, under)
    return Pair(b.div(over.real, under), b.div(over.imaginary, under))


def _polar(b: Builder, size: Value, angle: Value) -> Pair:
    return Pair(b.mul(size, b.function("cos", angle)), b.mul(size, b.function("sin", angle)))


def _matrix_product(b: Builder, a: Arguments, node: Node, real: Real) -> Pair:
    left, right = ("mat1", "mat2") if "mat1" in a else ("self", "mat2" if "mat2" in a else "vec")
    if (a.get("alpha", 1), a.get("beta", 1)) != (1, 1):
        raise Unsupported(f"at {node.line}, there is no rule for a scaled complex product")
    op = "mm.default" if left == "mat1" else node.op
    plain = replace(node, op=op, dtype=node.dtype.to_real())
    found = _bilinear(b, lambda x, y: real(plain, {"self": x, right: y}), a[left], a[right])
    return Pair(*map(b.add, found, Pair.of(b, a["self"]))) if left == "mat1" else found


def _half(b: Builder, pairs: Value, half: int) -> Value:
    return b.move(pairs.shape[:-1], [pairs], lambda x: x[..., half], None)


COMPLEX_RULES: dict[str, Callable[[Builder, Arguments, Node, Real], Value | Pair]] = {
    "view_as_real": lambda b, a, node, _: b.move(
        node.shape, a["self"], lambda *halves: torch.stack(halves, -1), None
    ),
    "view_as_complex": lambda b, a, *_: Pair(_half(b, a["self"], 0), _half(b, a["self"], 1)),
    "complex": lambda b, a, n, _: Pair(b.expand(a["real"], n.shape), b.expand(a["imag"], n.shape)),
    "polar": lambda b, a, *_: _polar(b, a["abs"], a["angle"]),
    "exp": lambda b, a, *_: _polar(b, b.function("exp", a["self"].real), a["self"].imaginary),
    "mul": lambda b, a, *_: _bilinear(b, b.mul, a["self"], a["other"]),
    "div": lambda b, a, *_: _quotient(b, a),
    "reciprocal": lambda b, a, *_: _quotient(b, {"self": 1.0, "other": a["self"]}),
    "abs": lambda b, a, *_: _size(b, a["self"]),
    "sgn": lambda b, a, *_: _quotient(b, {"self": a["self"], "other": _size(b, a["self"])}),
    "linalg_vector_norm": lambda b, a, node, real: real(node, a | {"self": _size(b, a["self"])}),
    "pow": _square,
    **dict.fromkeys(("conj_physical", "_conj_physical"), lambda b, a, *_: _conjugate(b, a["self"])),
    **dict.fromkeys(("mm", "bmm", "mv", "addmm"), _matrix_product),
}
