"""The exact executor as safetensors, an exported program or ONNX."""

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
from symverify.learned.graph_files import onnx_bytes, onnx_module, onnx_type, program_bytes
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
    return program_bytes(_Batched(executor), inputs, (batch | features, batch), executor.names)


def _onnx(executor: ExactExecutor, dtype: str, feature_axes: int = 0) -> bytes:
    helper, kind = onnx_module().helper, onnx_type(dtype)
    shape: list[str | int] = ["batch", executor.sources.shape[1], *_feature_names(feature_axes)]
    state, result = (helper.make_tensor_value_info(n, kind, shape) for n in ("state", "next_state"))
    command = helper.make_tensor_value_info("command", onnx_type("int64"), ["batch"])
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
    return onnx_bytes(nodes, [state, command], [result], constants, executor.names)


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
