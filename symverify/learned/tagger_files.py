"""The exact tagger as safetensors, an exported program or ONNX."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from symverify.errors import blaming, reading
from symverify.io.arrays import read_safetensors
from symverify.io.files import PathLike, by_extension, read_bytes
from symverify.learned.exact_tagger import ExactTagger
from symverify.learned.graph_files import onnx_bytes, onnx_module, onnx_type, program_bytes
from symverify.learned.model import description_in

FORMAT_VERSION = 1
_DTYPES = ("float16", "bfloat16", "float32", "float64")


class _Scanning(torch.nn.Module):
    """An exported program cannot unroll over a length that varies, so it composes by doubling.

    Each place holds what the last `reach` tokens up to it do to every state.
    """

    def __init__(self, tagger: ExactTagger) -> None:
        super().__init__()
        self.tagger = tagger

    def forward(self, tokens: Tensor) -> Tensor:
        places = torch.arange(tokens.shape[1], device=tokens.device)

        def falls_short(reach: Tensor, _: Tensor) -> Tensor:
            return (places >= reach).any()

        def doubled(reach: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
            joined = maps.gather(2, maps.index_select(1, (places - reach).clamp(min=0)))
            return 2 * reach, torch.where((places >= reach)[:, None], joined, maps)

        single = torch.nn.functional.embedding(tokens, self.tagger.moves)
        _, maps = torch.while_loop(falls_short, doubled, (places.new_ones(()), single))
        return self.tagger.logits_of(self.tagger.outputs[maps[..., 0]])


def _dtype_of(tagger: ExactTagger) -> str:
    return str(tagger.one.dtype).removeprefix("torch.")


def _safetensors(tagger: ExactTagger) -> bytes:
    description = {
        "format": "tagger",
        "version": FORMAT_VERSION,
        "names": tagger.names,
        "classes": tagger.classes,
        "dtype": _dtype_of(tagger),
    }
    tables = {"moves": tagger.moves.contiguous(), "outputs": tagger.outputs}
    return save(tables, {"symverify": json.dumps(description)})


def _exported_program(tagger: ExactTagger) -> bytes:
    shapes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length")}
    example = torch.zeros(2, 3, dtype=torch.long)
    return program_bytes(_Scanning(tagger), (example,), (shapes,), tagger.names)


def _onnx(tagger: ExactTagger) -> bytes:
    onnx = onnx_module()
    node, value = onnx.helper.make_node, onnx.helper.make_tensor_value_info
    whole, kind = onnx.TensorProto.INT64, onnx_type(_dtype_of(tagger))
    step = onnx.helper.make_graph(
        [
            node("Add", ["row", "state"], ["entry"]),
            node("Gather", ["moves", "entry"], ["next_state"]),
            node("Gather", ["outputs", "next_state"], ["label"]),
        ],
        "step",
        [value(name, whole, ["batch"]) for name in ("state", "row")],
        [value(name, whole, ["batch"]) for name in ("next_state", "label")],
    )
    axes = {"num_scan_inputs": 1, "scan_input_axes": [1], "scan_output_axes": [1]}
    nodes = [
        # ONNX counts a negative index from the end, so it is sent out of range, which is an error.
        node("Less", ["tokens", "zero"], ["negative"]),
        node("Where", ["negative", "count", "tokens"], ["checked"]),
        node("Gather", ["row_starts", "checked"], ["rows"]),
        node("Shape", ["tokens"], ["batch_size"], end=1),
        node("Expand", ["zero", "batch_size"], ["start"]),
        node("Scan", ["start", "rows"], ["last_state", "labels"], body=step, **axes),
        node("Unsqueeze", ["labels", "last_axis"], ["column"]),
        node("Equal", ["column", "classes"], ["chosen"]),
        node("Cast", ["chosen"], ["logits"], to=kind),
    ]
    tokens, states = tagger.moves.shape
    constants = {
        "moves": tagger.moves.flatten(),
        "outputs": tagger.outputs,
        "row_starts": torch.arange(tokens) * states,
        "classes": torch.arange(tagger.classes),
        "last_axis": [-1],
        "zero": 0,
        "count": tokens,
    }
    inputs = [value("tokens", whole, ["batch", "length"])]
    results = [
        value("logits", kind, ["batch", "length", tagger.classes]),
        value("labels", whole, ["batch", "length"]),
    ]
    return onnx_bytes(nodes, inputs, results, constants, tagger.names)


_WRITERS = {".safetensors": _safetensors, ".pt2": _exported_program, ".onnx": _onnx}


def tagger_writer_for(path: PathLike) -> Callable[[ExactTagger], bytes]:
    return by_extension(path, _WRITERS, "an export")


def load_tagger(path: PathLike) -> ExactTagger:
    """Read a .safetensors file that `export` wrote for a sequence model."""
    with blaming(path), reading("a tagger that `symverify export` wrote"):
        arrays, metadata = read_safetensors(read_bytes(Path(path)))
        described = description_in(metadata, "tagger", FORMAT_VERSION)
        names, classes = list(map(str, described["names"])), int(described["classes"])
        tagger = ExactTagger(names, arrays["moves"].values, arrays["outputs"].values, classes)
        return tagger.to({name: getattr(torch, name) for name in _DTYPES}[described["dtype"]])
