"""What the recorded calls of a module took for granted."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from symverify.errors import Unsupported, listing
from symverify.graph.capture.recorder import Recorder
from symverify.graph.capture.snapshot import Snapshot, storage_of
from symverify.graph.capture.trees import leaves, tensors_of
from symverify.graph.nodes import Provisos

_INFERENCE_MODE = "is_inference_mode_enabled"
_RECORDED_BOTH_WAYS = frozenset({"is_grad_enabled", _INFERENCE_MODE})
_UNNAMED = "a tensor that it keeps"


@dataclass
class Observations:
    """The sets of numbers are storages, which `_alive` keeps from being reused."""

    _held: dict[str, None] = field(default_factory=dict)
    _carried: set[str] = field(default_factory=set)
    _opaque: dict[str, None] = field(default_factory=dict)
    _asked: set[str] = field(default_factory=set)
    _kept: set[int] = field(default_factory=set)
    _returned: set[int] = field(default_factory=set)
    _alive: list[Tensor] = field(default_factory=list)
    _compiled: bool = False
    _tells_inputs_apart: bool = False
    _tells_kept_apart: bool = False

    @property
    def asks_for_inference_mode(self) -> bool:
        return _INFERENCE_MODE in self._asked

    def add(self, recorder: Recorder, snapshot: Snapshot, passed: Any, returned: Any) -> None:
        """Note one call, as it returns.

        Two tensors that are one can only be told from two copies by `is`, or by a write to one.
        """
        memory, inputs, outputs = recorder.memory, tensors_of(passed), tensors_of(returned)
        self._held |= dict.fromkeys(name or _UNNAMED for name in memory.found("constant").values())
        self._carried.update(memory.found("state").values())
        self._opaque |= dict.fromkeys(type(x).__name__ for x in leaves(returned) if _is_opaque(x))
        self._asked |= recorder.asked
        self._compiled |= recorder.compiled
        self._kept |= snapshot.names.keys()
        self._returned.update(map(storage_of, outputs))
        self._alive += [*(output.detach() for output in outputs), *snapshot.tensors]
        writes_input = not memory.written.isdisjoint(map(storage_of, inputs))
        writes_kept = not memory.written.isdisjoint(snapshot.names)
        others = snapshot.names.keys() - snapshot.weights
        self._tells_inputs_apart |= len(inputs) > 1 and (writes_input or recorder.compares_identity)
        self._tells_kept_apart |= bool(inputs) and (
            writes_kept
            or (writes_input and bool(memory.found("state")))
            or (recorder.compares_identity and bool(others))
        )

    def provisos(self) -> Provisos:
        settings = tuple(sorted(self._asked - _RECORDED_BOTH_WAYS))
        if self._compiled and settings:
            raise Unsupported(
                f"part of it is compiled, and it asks Torch for {listing(settings)}, whose answer "
                "may differ there. Pass the module as it was before torch.compile"
            )
        return Provisos(
            held=tuple(name for name in self._held if name not in self._carried),
            settings=settings,
            apart=self._tells_inputs_apart or self._tells_kept_apart,
            reuses_output=self._tells_kept_apart and not self._returned.isdisjoint(self._kept),
            opaque=tuple(self._opaque),
        )


def _is_opaque(leaf: Any) -> bool:
    """Whether `leaf` is no tensor, and may hold one or be a negative number."""
    if isinstance(leaf, int | float):
        return not leaf >= 0
    return not (leaf is None or isinstance(leaf, Tensor | str))
