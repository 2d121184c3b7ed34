"""The steps of each ATen operation. One with no rule is opaque."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.nodes import SOURCES, Graph
from symverify.graph.stepping import arithmetic, indexing, layers, moves, windows
from symverify.graph.stepping.builder import Builder, NoRule
from symverify.graph.stepping.call import Call
from symverify.graph.stepping.constants import Snap
from symverify.graph.stepping.windows import UNSET, Window


@dataclass(frozen=True)
class Stepped:
    """The graph stands for a call only while its `counts` are as they were, so those must not move."""

    builder: Builder
    inputs: list[int]
    outputs: list[int]
    counts: list[int]


def stepped(graph: Graph, meter: Meter, *, stored_weights: bool, snap: Snap) -> Stepped:
    """With `stored_weights`, a proof may read the weights' values as it does the constants'."""
    b, calls = Builder(snap), list[Call]()
    if not all(all(graph.nodes[index].shape) for index in (*graph.inputs, *graph.outputs)):
        raise Unsupported("an input or an output is empty")
    inputs = {
        index: b.make("input", shape=list(graph.nodes[index].shape), position=position)
        for position, index in enumerate(graph.inputs)
    }
    needed = set(graph.beneath((*graph.outputs, *graph.masks)))
    for index, node in enumerate(graph.nodes):
        b.origin, b.line = index, node.line
        calls.append(call := Call(b, node, calls))
        if index in inputs:
            call.result = inputs[index]
        elif index not in needed or not all(node.shape):
            continue
        elif node.op in SOURCES:
            is_known = node.op == "constant" or (node.op == "weight" and stored_weights)
            value = node.value if is_known else None
            call.result = b.given(node.shape, value, node.name, node.op != "constant")
        else:
            meter.tick("reading the graph")
            call.result = _lowered(call)
    counts = []
    for index in (index for index in graph.masks if all(graph.nodes[index].shape)):
        b.origin, b.line = index, graph.nodes[index].line
        counts.append(b.reduce("count", calls[index].step, None))
    return Stepped(b, list(inputs.values()), [calls[i].step for i in graph.outputs], counts)


def _lowered(c: Call) -> int | Window:
    b, node = c.b, c.node
    if "empty" in c.name:
        return Window.on(None, node.shape, UNSET)
    try:
        made = _by_rule(c)
        if isinstance(made, Window):
            return made
        is_whole = math.prod(b.shape(made)) == math.prod(node.shape)
        return b.reshape(made, node.shape) if is_whole else b.expand(made, node.shape)
    except NoRule:
        operands = [operand.step for operand in c.operands if operand.result is not None]
        return b.make(
            "opaque", *operands, shape=list(node.shape), name=c.name, steady=not node.random
        )


def _by_rule(c: Call) -> int | Window:
    node = c.node
    if node.random or "out" in node.arguments or node.op.endswith(".dtype"):
        raise NoRule
    if _RULES.get(c.name) is indexing.index_put and not all(c.shape("values")):
        return c["self"]
    if c.name != "cat" and not all(all(x.node.shape) for x in c.operands):
        raise NoRule
    if c.is_real and c.name in _LINEAR:
        return _LINEAR[c.name](c)
    if c.name in _RULES:
        return _RULES[c.name](c)
    if c.is_pointwise:
        return arithmetic.pointwise(c)
    raise NoRule


def _each(names: str, rule: "Rule") -> "dict[str, Rule]":
    return dict.fromkeys(names.split(), rule)


Rule = Callable[[Call], int | Window]

# In real numbers only: sums of whole numbers wrap round, and those of truth values saturate.
_LINEAR: dict[str, Rule] = {
    "add": lambda c: arithmetic.plus(c, c["self"], c["other"]),
    "sub": lambda c: arithmetic.plus(c, c["self"], c.b.scaled(c["other"], -1)),
    "rsub": lambda c: arithmetic.plus(c, c["other"], c.b.scaled(c["self"], -1)),
    "neg": lambda c: c.b.scaled(c["self"], -1),
    "mul": lambda c: c.b.map("mul", c["self"], c["other"]),
    "div": arithmetic.divided,
    "pow": arithmetic.power,
    "addcmul": lambda c: arithmetic.plus(
        c, c["self"], c.b.map("mul", c["tensor1"], c["tensor2"]), "value"
    ),
    "addcdiv": lambda c: arithmetic.plus(
        c, c["self"], c.b.map("div", c["tensor1"], c["tensor2"]), "value"
    ),
    "lerp": lambda c: c.b.map(
        "add", c["self"], c.b.map("mul", c["weight"], c.b.subtract(c["end"], c["self"]))
    ),
    **_each("mm bmm", lambda c: arithmetic.product(c, "self", "mat2")),
    "mv": lambda c: arithmetic.product(c, "self", "vec"),
    "dot": lambda c: arithmetic.product(c, "self", "tensor"),
    "addmm": lambda c: arithmetic.product(c, "mat1", "mat2"),
    "addmv": lambda c: arithmetic.product(c, "mat", "vec"),
    "baddbmm": lambda c: arithmetic.product(c, "batch1", "batch2"),
    "linalg_vector_norm": lambda c: arithmetic.length(c.b, c["self"], c.a["dim"], c.a["ord"]),
    "norm": lambda c: arithmetic.length(c.b, c["self"], c.a.get("dim"), c.a["p"]),
    **_each("_cdist_forward _euclidean_dist", arithmetic.distances),
    "linalg_cross": lambda c: arithmetic.fibre(c, "cross", "self", "other"),
    "convolution": layers.convolution,
    **_each("upsample_linear1d upsample_bilinear2d upsample_trilinear3d", layers.interpolated),
    **_each(
        "max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d "
        "_adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d",
        layers.pooled,
    ),
}
_RULES: dict[str, Rule] = {
    **_each("view _unsafe_view squeeze view_copy", moves.reshaped),
    "unsqueeze": lambda c: windows.inserted(c.b, c.window(), c.a["dim"] % len(c.node.shape)),
    "as_strided": moves.read_strided,
    "as_strided_scatter": moves.written_strided,
    "expand": lambda c: c.b.expand(c["self"], c.node.shape),
    "permute": moves.permuted,
    "t": lambda c: c.b.swap(c["self"], 0, -1),
    "transpose": lambda c: c.b.swap(c["self"], c.a["dim0"], c.a["dim1"]),
    "_to_copy": lambda c: arithmetic.converted(c, "self"),
    "copy": lambda c: arithmetic.converted(c, "src"),
    **_each(
        "slice narrow_copy split split_with_sizes unsafe_split unsafe_split_with_sizes",
        lambda c: moves.along(c, [c.axis()]),
    ),
    "select": lambda c: moves.selected(c, c.a["index"]),
    "unbind": lambda c: moves.selected(c, c.node.item),
    "flip": lambda c: moves.along(c, c.a["dims"]),
    "roll": lambda c: moves.along(c, c.a["dims"] or range(len(c.shape()))),
    "rot90": lambda c: moves.along(c, c.a["dims"]),
    "constant_pad_nd": moves.padded,
    **{
        f"{name}{count}d": moves.resampled
        for name in (
            "reflection_pad",
            "replication_pad",
            "upsample_nearest",
            "_upsample_nearest_exact",
        )
        for count in (1, 2, 3)
    },
    **_each("slice_scatter select_scatter", moves.written),
    **_each("cat stack", moves.concatenated),
    "repeat": moves.repeated,
    "diagonal": moves.diagonal,
    "diag_embed": arithmetic.embedded_diagonal,
    "tril": lambda c: arithmetic.triangle(c, torch.tril),
    "triu": lambda c: arithmetic.triangle(c, torch.triu),
    "where": lambda c: arithmetic.chosen(c, "condition", "self", "other"),
    "masked_fill": lambda c: arithmetic.chosen(c, "mask", "value", "self"),
    **_each("eq ne", arithmetic.compared),
    **_each("sum mean", lambda c: arithmetic.reduced(c, c.name)),
    **_each("amax amin prod logsumexp any all var std count_nonzero nansum", arithmetic.reduced),
    **_each("var_mean std_mean aminmax median", arithmetic.reduced),
    **_each("max min", arithmetic.extreme),
    **_each("argmax argmin", lambda c: arithmetic.ranked(c, 1, indices=True)),
    **_each(
        "topk sort",
        lambda c: arithmetic.ranked(c, c.node.shape[c.axis()], indices=bool(c.node.item)),
    ),
    **_each(
        "_softmax _log_softmax _safe_softmax",
        lambda c: layers.normalised(c.b, c.name, c["self"], c.axis()),
    ),
    **_each(
        "native_layer_norm _fused_rms_norm native_group_norm native_batch_norm "
        "_native_batch_norm_legit _native_batch_norm_legit_no_training cudnn_batch_norm",
        layers.norm_layer,
    ),
    **_each(
        "_scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_efficient_attention",
        layers.attention,
    ),
    **_each("cumsum cumprod logcumsumexp", lambda c: arithmetic.fibre(c, c.label, "self")),
    "glu": lambda c: arithmetic.fibre(c, c.label, "self"),
    "index": indexing.indexed,
    "index_select": lambda c: indexing.looked_up(c, "self", c.axis(), [c.a["index"]]),
    "embedding": lambda c: indexing.looked_up(c, "weight", 0, [c.a["indices"]]),
    "gather": indexing.gathered,
    **_each("scatter scatter_add scatter_reduce", indexing.scattered),
    **_each("index_add index_reduce", indexing.index_add),
    **_each("index_put _index_put_impl", indexing.index_put),
}
