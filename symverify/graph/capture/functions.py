"""Watching the Torch functions that the user's code calls, for what no ATen operation shows."""

import sys
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from symverify.errors import Unsupported
from symverify.graph.capture.origins import package_of
from symverify.graph.capture.recorder import (
    Flows,
    Recorder,
    raising_by_value,
    require_plain,
    tensors_in,
)
from symverify.graph.capture.snapshot import storage_of

# What is the same for all tensors of one shape, format and device.
_DESCRIBING = frozenset(
    "shape size dim ndim ndimension numel nelement __len__ __hash__ dtype device layout type names "
    "is_floating_point is_complex is_signed is_cuda is_cpu is_mps is_xpu is_meta is_sparse "
    "is_sparse_csr is_nested is_quantized is_mkldnn element_size itemsize nbytes get_device "
    "result_type is_same_size __iter__ __setitem__ data".split()
)
# What is harmless on a tensor that is the same in every call.
_READING = frozenset(
    "item tolist numpy __array__ __bool__ __int__ __float__ __index__ __repr__ __format__ equal "
    "allclose is_nonzero __contains__ stride is_contiguous requires_grad _assert".split()
)
_EXPOSING = ("numpy", "__array__")
_COPYING_IF_NEEDED = frozenset("reshape reshape_as flatten ravel contiguous".split())
_MARKING = ("requires_grad_", "detach_", "dropout_", "feature_dropout_")
_RUNNING_PYTHON_UNSEEN = ("grad", "backward")
# These use one argument only for its shape, format or device: the first, or all but the first.
_LIKE_FIRST = ("new", "new_tensor")
_LIKE_OTHERS = frozenset("to type_as view_as reshape_as expand_as".split())
# These ask about gradients only to set up the backward pass, or to warn.
_AUTOGRAD_HELPERS = ("torch.utils.hooks", "torch.nn.modules._functions", "torch.utils.checkpoint")
_ABOUT_GRADIENTS = ("requires_grad", "grad_fn")


class FunctionWatch(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder, kwargs = self._recorder, kwargs or {}
        name = getattr(func, "__name__", "")
        if name in ("__get__", "__set__"):
            name = getattr(func.__self__, "__name__", None) or func.__self__.fget.__name__
        tensors = tensors_in([*args, *kwargs.values()])
        if name in _ABOUT_GRADIENTS and package_of(sys._getframe(1)) in _AUTOGRAD_HELPERS:
            return func(*args, **kwargs)
        if not tensors or (name in _DESCRIBING and name != "__setitem__"):
            return func(*args, **kwargs)
        recorder.aside(lambda: self._before(name, tensors))
        if name == "one_hot":
            return self._one_hot(*args, **kwargs)
        operations, lifts = recorder.operations, recorder.lifts
        flows = recorder.flows = Flows()
        result = func(*args, **kwargs)
        silent, lifted = recorder.operations == operations, recorder.lifts > lifts
        listed = _listed(name, args, kwargs) if lifted else []
        recorder.aside(lambda: self._after(name, tensors, listed, result, silent))
        recorder.aside(lambda: self._escape_unread(name, tensors, result, flows))
        if name in _COPYING_IF_NEEDED or (name == "to" and "memory_format" in kwargs):
            return self._as_a_copy(tensors[0], result)
        return result

    def _before(self, name: str, tensors: list[Tensor]) -> None:
        for tensor in tensors:
            require_plain(tensor)
        if name in _RUNNING_PYTHON_UNSEEN:
            raise Unsupported("it takes gradients")
        if name in _READING and not (
            name == "requires_grad" and isinstance(tensors[0], nn.Parameter)
        ):
            for tensor in tensors:
                self._recorder.escape(tensor, name.strip("_"))
        if name in _EXPOSING:
            self._recorder.memory.expose(tensors[0])

    def _after(
        self, name: str, tensors: list[Tensor], listed: list[Tensor], result: Any, silent: bool
    ) -> None:
        for tensor in listed:
            self._recorder.escape(tensor, "making a tensor from a list of tensors")
        in_place = name.endswith("_") and not name.endswith("__")
        if in_place and silent and name not in _MARKING:
            raise Unsupported(f"{name} changes a tensor out of sight")
        if name not in _READING and name not in _DESCRIBING and not _only_tensors(result):
            raise Unsupported(f"it asks a tensor for {name}, which may differ in another call")

    def _escape_unread(self, name: str, tensors: list[Tensor], result: Any, flows: Flows) -> None:
        """An argument that no operation carried to the result may have been read by Torch's C++."""
        if name in _READING:
            return
        results = tensors[:1] if name == "__setitem__" else tensors_in(result)
        read = tensors[:1] if name in _LIKE_OTHERS else tensors
        for tensor in read[1:] if name in _LIKE_FIRST else read:
            if tensor.numel() and not flows.reaches(tensor, results):
                self._recorder.escape(tensor, name.strip("_"))

    def _as_a_copy(self, given: Tensor, result: Tensor) -> Tensor:
        """Always copy, and remember that the two might have been one."""
        recorder = self._recorder
        if recorder.aside(lambda: storage_of(given) == storage_of(result)):
            result = result.clone()
        recorder.aside(lambda: recorder.memory.join(given, result))
        return result

    def _one_hot(self, tensor: Tensor, num_classes: int = -1) -> Tensor:
        """Torch's own reads the values to check their range, which changes no result."""
        recorder = self._recorder
        if num_classes < 0:
            recorder.aside(lambda: recorder.escape(tensor, "one_hot without num_classes"))

        def width() -> int:
            if risky := recorder.memory.varies(tensor):
                recorder.require_uncaught("one_hot")
            with raising_by_value("one_hot") if risky else nullcontext():
                return int(nn.functional.one_hot(tensor, num_classes).shape[-1])

        classes = torch.arange(recorder.aside(width), device=tensor.device)
        return (tensor.unsqueeze(-1) == classes).long()


def _only_tensors(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return all(item is None or _only_tensors(item) for item in result)
    return isinstance(result, Tensor)


def _listed(name: str, args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
    """The tensors inside lists. Torch reads those into a new tensor without dispatching."""
    values = [*args, *kwargs.values()]
    if name in ("__getitem__", "__setitem__") and isinstance(args[1], tuple):
        values[1:2] = args[1]
    return tensors_in([value for value in values if not isinstance(value, Tensor)])
