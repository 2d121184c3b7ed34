"""Recording each ATen operation of a real call as a node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from symverify.budget import Meter
from symverify.errors import OutOfBudget, Unsteady, Unsupported
from symverify.graph.capture.handlers import Handlers
from symverify.graph.capture.memory import Memory
from symverify.graph.capture.operations import deciding_shapes, may_raise
from symverify.graph.capture.snapshot import geometry, is_dense, storage_of
from symverify.graph.nodes import Line, Node, Ref
from symverify.graph.run import written_by

_SAME_VALUE = frozenset("alias detach clone lift_fresh lift_fresh_copy".split())
_SHAPE_ONLY = frozenset(
    "zeros_like ones_like full_like empty_like rand_like randn_like randint_like new_zeros "
    "new_ones new_full new_empty new_empty_strided fill_ zero_ copy_ normal_ uniform_ bernoulli_ "
    "exponential_ random_ cauchy_ geometric_ log_normal_".split()
)
_BY_STRIDES = frozenset(
    "as_strided as_strided_ as_strided_copy as_strided_scatter _reshape_alias_copy".split()
)
_REALLOCATING = frozenset("resize_ resize_as_ set_ resize resize_as set".split())
_LAYOUT_ONLY = frozenset("memory_format layout pin_memory non_blocking generator".split())
_TICK_NODES = 256


class Stopped(BaseException):
    """Leaves the user's code, past any `except Exception`, once the capture has failed."""


@dataclass
class Flows:
    """Which tensors the operations in one Torch function read, and where their values went."""

    read: set[tuple[Any, ...]] = field(default_factory=set)
    origins: dict[int, set[int]] = field(default_factory=dict)  # storages, by storage

    def add(self, operands: list[Tensor], results: list[Tensor]) -> None:
        self.read.update(map(_place, operands))
        origins = self._behind(operands)
        for result in results:
            self.origins.setdefault(storage_of(result), set()).update(origins)

    def reaches(self, given: Tensor, results: list[Tensor]) -> bool:
        used = _place(given) in self.read or _place(given) in map(_place, results)
        return used and storage_of(given) in self._behind(results)

    def _behind(self, tensors: list[Tensor]) -> set[int]:
        keys = set(map(storage_of, tensors))
        return keys.union(*(self.origins.get(key, ()) for key in keys))


def _place(tensor: Tensor) -> tuple[Any, ...]:
    return storage_of(tensor), geometry(tensor)


class Recorder(TorchDispatchMode):
    """Whatever it does not understand is its `failure`."""

    def __init__(self, memory: Memory, meter: Meter, handlers: Handlers) -> None:
        super().__init__()
        self.memory, self._meter, self.handlers = memory, meter, handlers
        self.flows = Flows()
        self.masks: list[int] | None = None  # if a list, the masks whose counts Python has seen
        self.asked: set[str] = set()  # Torch's settings
        self.compares_identity = self.compiled = False
        self.failure: OutOfBudget | None = None
        self.operations = self.lifts = 0
        self.busy = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # otherwise the first operation imports the compiler, which takes a second

    def fail(self, reason: OutOfBudget) -> NoReturn:
        if isinstance(reason, Unsupported):
            reason = type(reason)(f"at {self.memory.where()}, {reason}")
        self.failure = self.failure or reason
        raise Stopped

    def aside(self, work: Callable[[], Any]) -> Any:
        """Do `work` without recording or watching it."""
        was_busy, self.busy = self.busy, True
        try:
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                return work()
        except OutOfBudget as reason:
            self.fail(reason)
        finally:
            self.busy = was_busy

    def escape(self, tensor: Tensor, how: str) -> None:
        """Refuse to let Python see a value that other inputs, weights or draws would change."""
        if self.memory.is_random(tensor):
            raise Unsteady(f"a random value decides what Python does ({how})")
        if self.memory.varies(tensor):
            raise Unsupported(
                f"{how} hands Python a value that depends on the inputs, the weights or earlier "
                "calls, so other calls may take another path"
            )

    def require_uncaught(self, name: str) -> None:
        """`name` raises on some values, so a handler would make it a branch."""
        if self.handlers.may_catch():
            raise Unsupported(
                f"{name} may raise on some values, and the exception may be caught, so other calls "
                "may take another path"
            )

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace == "profiler":
            return func(*args, **kwargs)
        if torch.is_inference_mode_enabled():  # composite operations then arrive whole
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        self.operations += 1
        self.lifts += func is torch.ops.aten.lift_fresh.default
        return self.aside(lambda: self._record(func, args, kwargs))

    def _record(self, func: Any, args: Any, kwargs: Any) -> Any:
        if self.operations % _TICK_NODES == 0:
            self._meter.tick("capturing the module")
        name, given = func.overloadpacket.__name__, bound_arguments(func, args, kwargs)
        tensors = [tensor for value in given.values() for tensor in tensors_in(value)]
        self._require_understood(func, name, given, tensors)
        if name == "lift_fresh":
            self.memory.adopt(given["self"])
        if risky := may_raise(func, given, self.memory.varies):
            self.require_uncaught(name)
        for tensor in deciding_shapes(func, given, self.memory.varies):
            if name == "index" and self.masks is not None and not self.memory.is_random(tensor):
                self.masks += [self.memory.read(tensor)] if self.memory.varies(tensor) else []
            else:
                self.escape(tensor, f"the shape that {name} returns")
        written = written_by(func, given)
        if not all(isinstance(given[key], Tensor) for key in written):
            raise Unsupported(f"{func} writes several tensors at once")
        reshaping = torch.Tag.inplace_view in func.tags
        for key in () if reshaping else written:
            others = [t for other in given if other != key for t in tensors_in(given[other])]
            pointwise = torch.Tag.pointwise in func.tags or name == "copy_"
            self.memory.before_write(given[key], others, pointwise)

        ignored = {key for key in written if key not in _positional(func)}
        ignored |= {"self"} if name in _SHAPE_ONLY else set()
        arguments = {
            key: self._argument(value, shape_only=key in ignored)
            for key, value in given.items()
            if key not in _LAYOUT_ONLY or key in _positional(func)
        }
        with raising_by_value(name) if risky else nullcontext():
            result = func(*args, **kwargs)
        results = [result] if isinstance(result, Tensor) else result
        if result is not None and not isinstance(results, list | tuple):
            for tensor in tensors:
                self.escape(tensor, "reading a tensor's value")
            return result
        targets = {} if reshaping else {id(given[key]): given[key] for key in written}
        operands = {storage_of(tensor) for tensor in tensors}
        line = self.memory.where()
        self.flows.add(tensors, [*tensors_in(results), *targets.values()])
        for item, tensor in enumerate(results or ()):
            if isinstance(tensor, Tensor):
                node = self._node(func, name, arguments, item, tensor, line)
                if targets.pop(id(tensor), None) is not None:
                    self.memory.write(tensor, node)
                elif storage_of(tensor) in operands:
                    self.memory.view(tensor, node)
                else:
                    self.memory.allocate(tensor, node)
        for item, key in enumerate(written, len(results or ())):
            if id(given[key]) in targets:  # written but not returned, as a running mean is
                node = self._node(func, name, arguments, item, given[key], line)
                self.memory.write(given[key], node)
        return result

    def _require_understood(
        self, func: Any, name: str, given: dict[str, Any], tensors: list[Tensor]
    ) -> None:
        if func.namespace != "aten":
            raise Unsupported(f"it calls {func}, which is not one of Torch's own operations")
        for tensor in tensors:
            require_plain(tensor)
        if name in _REALLOCATING or name.startswith("_foreach"):
            raise Unsupported(f"{name} is not supported")
        if name in _BY_STRIDES and any(map(self.memory.varies, tensors)):
            raise Unsupported(f"the result of {name} depends on how a tensor lies in memory")

    def _argument(self, value: Any, *, shape_only: bool) -> Any:
        if isinstance(value, Tensor):
            if shape_only:
                return Ref(self.memory.source("constant", value.new_zeros(()).expand(value.shape)))
            return Ref(self.memory.read(value))
        if isinstance(value, list | tuple):
            return [self._argument(item, shape_only=shape_only) for item in value]
        if isinstance(value, torch.device):
            return str(value)
        if value is None or isinstance(value, bool | int | float | complex | str | torch.dtype):
            return value
        raise Unsupported(f"an argument of type {type(value).__name__} is not supported")

    def _node(
        self, func: Any, name: str, arguments: dict[str, Any], item: int, tensor: Tensor, line: Line
    ) -> int:
        require_plain(tensor)
        if name in _SAME_VALUE:
            same: int = arguments["self"].node
            return same
        op = f"{name}.{func._overloadname}"
        if name == "_reshape_alias":
            op, arguments = "view.default", {"self": arguments["self"], "size": arguments["size"]}
        random = _is_random(func, arguments)
        node = Node(op, tuple(tensor.shape), tensor.dtype, arguments, item, random, line=line)
        unset = "empty" in name
        # Arithmetic on constants stays in the graph, so that it can be taken exactly.
        is_inexact = tensor.is_floating_point() or tensor.is_complex()
        arithmetic = is_inexact and node.operands and name not in _BY_STRIDES
        made_from_nothing = name in _SHAPE_ONLY and name != "copy_"
        if random or unset or self.memory.depends(node) or (arithmetic and not made_from_nothing):
            return self.memory.add(node, varies=random or unset)
        return self.memory.source("constant", tensor)


@contextmanager
def raising_by_value(name: str) -> Iterator[None]:
    """A call that fails has no graph, which is sound only if it fails on all values."""
    try:
        yield
    except Exception:
        raise Unsupported(
            f"{name} raises on the examples, but may not on other values. Give examples that work "
            "in repeated calls, with gradients on and off"
        ) from None


def require_plain(tensor: Tensor) -> None:
    if not is_dense(tensor) or tensor.is_conj() or tensor.is_neg():
        raise Unsupported("it uses a tensor that is sparse, quantised, lazy or wrapped")


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


def bound_arguments(func: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Every argument by its name in the schema, the defaults included."""
    parameters = func._schema.arguments
    given = {parameter.name: value for parameter, value in zip(parameters, args)} | kwargs
    for parameter in parameters:
        if parameter.name not in given and not (parameter.kwarg_only and _is_enum(parameter)):
            given[parameter.name] = parameter.default_value
    return given


def _is_enum(parameter: Any) -> bool:
    return parameter.name in ("dtype", *_LAYOUT_ONLY)


def _positional(func: Any) -> list[str]:
    return [parameter.name for parameter in func._schema.arguments if not parameter.kwarg_only]


def _is_random(func: Any, arguments: dict[str, Any]) -> bool:
    """Attention and a few others are tagged as random even where they draw nothing."""
    idle = arguments.get("dropout_p") == 0 or False in (
        arguments.get("train"),
        arguments.get("training"),
    )
    return torch.Tag.nondeterministic_seeded in func.tags and not idle
