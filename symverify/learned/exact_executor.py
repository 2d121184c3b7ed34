"""Permutations as an executor that gathers by index, and so never rounds."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from symverify.algebra.permutations import is_permutation
from symverify.arrays import Array, read_safetensors
from symverify.errors import InputError, blaming, listing, reading
from symverify.files import PathLike, read_bytes
from symverify.learned.model import command_numbers, description_in

FORMAT_VERSION = 1
_FOLDED_ENTRIES = 2**22


class ExactExecutor(nn.Module):
    """Command `c` moves the content of slot `j` to slot `images[c][j]`, in O(slots) and bit for bit."""

    sources: Tensor

    def __init__(self, names: Sequence[str], images: Any) -> None:
        super().__init__()
        images = np.asarray(images)
        listed = images.ndim == 2 and len(images) == len(names)
        if not listed or not is_permutation(images):
            raise InputError("an exact executor needs one permutation for each name.")
        self.names = tuple(names)
        self.register_buffer("sources", torch.tensor(np.argsort(images, axis=1)))

    def forward(self, state: Tensor, command: Tensor) -> Tensor:
        """Apply command numbers `(...)` to states `(..., slots)`."""
        return self._gather(state, nn.functional.embedding(command, self.sources))

    def fold(self, word: Sequence[str] | Tensor) -> Tensor:
        """One gather `(..., slots)` that does a word of names, or of numbers `(..., length)`."""
        word = command_numbers(self.names, word).to(self.sources.device)
        slots = self.sources.shape[1]
        folded = torch.arange(slots, device=word.device).expand(*word.shape[:-1], 1, slots)
        for part in word.split(max(1, _FOLDED_ENTRIES // max(1, folded.numel())), dim=-1):
            folded = torch.cat([folded, nn.functional.embedding(part, self.sources)], dim=-2)
            while (size := folded.shape[-2]) > 1:
                pairs = folded[..., : size - 1 : 2, :].gather(-1, folded[..., 1::2, :])
                folded = torch.cat([pairs, folded[..., size - size % 2 :, :]], dim=-2)
        return folded[..., 0, :]

    def run(self, word: Sequence[str] | Tensor, state: Tensor) -> Tensor:
        """The state after `word`."""
        return self._gather(state, self.fold(word))

    def _gather(self, state: Tensor, sources: Tensor) -> Tensor:
        if state.shape[-1] != sources.shape[-1]:
            raise InputError(f"the state has {state.shape[-1]} slots, not {sources.shape[-1]}.")
        state, sources = torch.broadcast_tensors(state, sources)
        if state.dtype in (torch.uint16, torch.uint32, torch.uint64) or "float8" in str(
            state.dtype
        ):
            bits = getattr(torch, f"int{8 * state.element_size()}")  # Torch cannot gather these
            return state.view(bits).gather(-1, sources).view(state.dtype)
        return state.gather(-1, sources)


def _safetensors(executor: ExactExecutor, _: str) -> bytes:
    description = {"format": "executor", "version": FORMAT_VERSION, "names": executor.names}
    return save({"images": executor.sources.argsort(dim=1)}, {"symverify": json.dumps(description)})


def _exported_program(executor: ExactExecutor, dtype: str) -> bytes:
    state = torch.zeros(2, executor.sources.shape[1], dtype=getattr(torch, dtype))
    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(
        executor, (state, torch.zeros(2).long()), dynamic_shapes=(batch, batch)
    )
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # it would carry this machine's paths
    torch.export.save(
        program, stream := io.BytesIO(), extra_files={"names": json.dumps(executor.names)}
    )
    return stream.getvalue()


def _onnx(executor: ExactExecutor, dtype: str) -> bytes:
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError:
        raise InputError("writing ONNX needs the `onnx` extra: pip install onnx") from None
    kind = {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype, dtype.upper())
    shape: list[str | int] = ["batch", executor.sources.shape[1]]
    state, result = (
        helper.make_tensor_value_info(n, getattr(TensorProto, kind), shape)
        for n in ("state", "next_state")
    )
    command = helper.make_tensor_value_info("command", TensorProto.INT64, ["batch"])
    nodes = [
        helper.make_node("Gather", ["sources", "command"], ["indices"]),
        helper.make_node("GatherElements", ["state", "indices"], ["next_state"], axis=1),
    ]
    table = numpy_helper.from_array(executor.sources.numpy(), "sources")
    graph = helper.make_graph(nodes, "symverify", [state, command], [result], [table])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": json.dumps(executor.names)})
    return model.SerializeToString()


WRITERS: dict[str, Callable[[ExactExecutor, str], bytes]] = {
    ".safetensors": _safetensors,
    ".pt2": _exported_program,
    ".onnx": _onnx,
}


def writer_for(path: PathLike) -> Callable[[ExactExecutor, str], bytes]:
    if Path(path).suffix.lower() not in WRITERS:
        raise InputError(f"{path}: an export's name ends in one of {listing(WRITERS)}.")
    return WRITERS[Path(path).suffix.lower()]


def load_executor(path: PathLike) -> ExactExecutor:
    """Read a .safetensors file that `export` wrote."""
    with blaming(path):
        return executor_from(*read_safetensors(read_bytes(Path(path))))


def executor_from(arrays: Mapping[str, Array], metadata: Mapping[str, str]) -> ExactExecutor:
    with reading("an executor that `symverify export` wrote"):
        names = description_in(metadata, "executor", FORMAT_VERSION)["names"]
        return ExactExecutor(list(map(str, names)), arrays["images"].values)
