"""The exact executor as safetensors, an exported program or ONNX."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import torch
from safetensors.torch import save

from symverify.errors import InputError, blaming, reading
from symverify.io.arrays import Array, read_safetensors
from symverify.io.files import PathLike, by_extension, read_bytes
from symverify.learned.exact_executor import ExactExecutor
from symverify.learned.model import description_in

FORMAT_VERSION = 1


class Writer(Protocol):
    """The bytes of a file whose states are in `dtype` and have `feature_axes` after the slots."""

    def __call__(self, executor: ExactExecutor, dtype: str, /, feature_axes: int = 0) -> bytes: ...


class _Batched(torch.nn.Module):
    """An exported graph takes states `(batch, slots, ...)` of one rank, so no shape is in doubt."""

    def __init__(self, executor: ExactExecutor) -> None:
        super().__init__()
        self.executor = executor

    def forward(self, state: torch.Tensor, command: torch.Tensor) -> torch.Tensor:
        return self.executor(state, command, axis=1)


def _feature_names(feature_axes: int) -> list[str]:
    return [f"features{number}" for number in range(1, feature_axes + 1)]


def _safetensors(executor: ExactExecutor, _: str, feature_axes: int = 0) -> bytes:
    if feature_axes:
        raise InputError("a .safetensors executor takes any feature axes. Leave that setting out.")
    description = {"format": "executor", "version": FORMAT_VERSION, "names": executor.names}
    return save({"images": executor.sources.argsort(dim=1)}, {"symverify": json.dumps(description)})


def _exported_program(executor: ExactExecutor, dtype: str, feature_axes: int = 0) -> bytes:
    shape = 2, executor.sources.shape[1], *[2] * feature_axes
    inputs = torch.zeros(shape, dtype=getattr(torch, dtype)), torch.zeros(2).long()
    batch = {0: torch.export.Dim("batch")}
    features = dict(enumerate(map(torch.export.Dim, _feature_names(feature_axes)), 2))
    program = torch.export.export(
        _Batched(executor), inputs, dynamic_shapes=(batch | features, batch)
    )
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # it would carry this machine's paths
    torch.export.save(
        program, stream := io.BytesIO(), extra_files={"names": json.dumps(executor.names)}
    )
    return stream.getvalue()


def _onnx(executor: ExactExecutor, dtype: str, feature_axes: int = 0) -> bytes:
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError:
        raise InputError("writing ONNX needs the `onnx` extra: pip install onnx") from None
    kind = {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype, dtype.upper())
    shape: list[str | int] = ["batch", executor.sources.shape[1], *_feature_names(feature_axes)]
    state, result = (
        helper.make_tensor_value_info(n, getattr(TensorProto, kind), shape)
        for n in ("state", "next_state")
    )
    command = helper.make_tensor_value_info("command", TensorProto.INT64, ["batch"])
    nodes = [
        # ONNX counts a negative index from the end, so it is sent out of range, which is an error.
        helper.make_node("Less", ["command", "zero"], ["negative"]),
        helper.make_node("Where", ["negative", "count", "command"], ["checked"]),
        helper.make_node("Gather", ["sources", "checked"], ["indices"]),
        helper.make_node("Shape", ["state"], ["shape"]),
        helper.make_node("Expand", ["indices", "shape"], ["expanded"]),
        helper.make_node("GatherElements", ["state", "expanded"], ["next_state"], axis=1),
    ]
    sources = executor.sources.reshape(*executor.sources.shape, *[1] * feature_axes)
    constants = {"sources": sources, "zero": 0, "count": len(executor.names)}
    tables = [numpy_helper.from_array(torch.as_tensor(v).numpy(), k) for k, v in constants.items()]
    graph = helper.make_graph(nodes, "symverify", [state, command], [result], tables)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": json.dumps(executor.names)})
    return model.SerializeToString()


WRITERS: dict[str, Writer] = {
    ".safetensors": _safetensors,
    ".pt2": _exported_program,
    ".onnx": _onnx,
}


def writer_for(path: PathLike) -> Writer:
    return by_extension(path, WRITERS, "an export")


def load_executor(path: PathLike) -> ExactExecutor:
    """Read a .safetensors file that `export` wrote."""
    with blaming(path):
        return executor_from(*read_safetensors(read_bytes(Path(path))))


def executor_from(arrays: Mapping[str, Array], metadata: Mapping[str, str]) -> ExactExecutor:
    with reading("an executor that `symverify export` wrote"):
        names = description_in(metadata, "executor", FORMAT_VERSION)["names"]
        return ExactExecutor(list(map(str, names)), arrays["images"].values)
