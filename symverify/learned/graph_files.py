"""Writing a computation as an exported program or as ONNX, with the names of what it is given."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from symverify.errors import InputError


def program_bytes(
    module: torch.nn.Module, inputs: tuple[Any, ...], shapes: tuple[Any, ...], names: Sequence[str]
) -> bytes:
    program = torch.export.export(module, inputs, dynamic_shapes=shapes)
    for part in program.graph_module.modules():
        for node in part.graph.nodes if isinstance(part, torch.fx.GraphModule) else ():
            node.meta.pop("stack_trace", None)  # it would carry this machine's paths
    torch.export.save(program, stream := io.BytesIO(), extra_files={"names": json.dumps(names)})
    return stream.getvalue()


def onnx_module() -> Any:
    try:
        import onnx
    except ImportError:
        raise InputError("writing ONNX needs the `onnx` extra: pip install onnx") from None
    return onnx


def onnx_type(dtype: str) -> Any:
    name = {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype, dtype.upper())
    return getattr(onnx_module().TensorProto, name)


def onnx_bytes(
    nodes: list[Any],
    inputs: list[Any],
    results: list[Any],
    constants: Mapping[str, Any],
    names: Sequence[str],
) -> bytes:
    onnx = onnx_module()
    helper, from_array = onnx.helper, onnx.numpy_helper.from_array
    tables = [from_array(torch.as_tensor(table).numpy(), name) for name, table in constants.items()]
    graph = helper.make_graph(nodes, "symverify", inputs, results, tables)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": json.dumps(names)})
    return bytes(model.SerializeToString())
