"""Which node each tensor holds, through views and writes.

A tensor is known by its storage and its place in that, never by its Python object, so `.data`
and other aliases need no rules of their own.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.multiprocessing.reductions import StorageWeakRef

from symverify.errors import Unsupported
from symverify.graph.capture.snapshot import Snapshot, geometry, reserved, storage_of, whole_of
from symverify.graph.nodes import Line, Node, Ref, raw_bytes


@dataclass(eq=False)
class _Storage:
    """`role` is that of its sources if it was there before the call. `cover` spans all of it.

    Its `twins` are storages that, under another layout of the inputs, would be this one.
    Only one with a role is kept alive, as `keep`, so a call's activations are freed as usual.
    """

    reservation: StorageWeakRef
    dtype: torch.dtype
    role: str | None = None
    keep: Tensor | None = None
    views: dict[tuple[Any, ...], int] = field(default_factory=dict)
    cover: tuple[tuple[Any, ...], int] | None = None
    twins: list["_Storage"] = field(default_factory=list)
    in_doubt: Line | None = None
    has_two_views: bool = False  # as complex numbers, and as pairs of real ones


class Memory:
    """`carried` are the storages whose content earlier calls may have set."""

    def __init__(
        self,
        snapshot: Snapshot,
        carried: Collection[int],
        where: Callable[[], Line],
        *,
        weights_vary: bool,
    ) -> None:
        self.nodes: list[Node] = []
        self.where = where
        self._snapshot, self._carried, self._weights_vary = snapshot, carried, weights_vary
        self._varies: list[bool] = []
        self._random: list[bool] = []
        self._storages: dict[int, _Storage] = {}
        self.written: set[int] = set()

    def add(self, node: Node, *, varies: bool = False) -> int:
        self._varies.append(varies or self.depends(node))
        self._random.append(node.random or any(self._random[n] for n in node.operands))
        self.nodes.append(node)
        return len(self.nodes) - 1

    def depends(self, node: Node) -> bool:
        return any(self._varies[operand] for operand in node.operands)

    def source(self, role: str, tensor: Tensor, name: str = "", *, fixed: bool = False) -> int:
        value = tensor.detach() if role == "weight" else _copy(tensor)
        node = Node(role, tuple(tensor.shape), tensor.dtype, name=name, value=value)
        fixed |= role == "constant" or (role == "weight" and not self._weights_vary)
        return self.add(node, varies=not fixed)

    def varies(self, tensor: Tensor) -> bool:
        """Whether anything in the memory of `tensor` may differ in another call."""
        return any(self._varies[node] for node in self._held(tensor))

    def is_random(self, tensor: Tensor) -> bool:
        return any(self._random[node] for node in self._held(tensor))

    def expose(self, tensor: Tensor) -> None:
        """Python is about to get the memory of `tensor`, and may write to it."""
        self._snapshot.keep_content(storage_of(tensor))

    def unsettled(self) -> dict[int, StorageWeakRef]:
        """The memory that this call filled with values that other calls would not."""
        return {
            key: storage.reservation
            for key, storage in self._storages.items()
            if storage.in_doubt or (storage.cover and self._varies[storage.cover[1]])
            or (storage.role is None and any(self._varies[n] for n in storage.views.values()))
        }  # fmt: skip

    def contents(self, keys: Collection[int]) -> tuple[int, ...]:
        """The nodes that this call left in the storages `keys`, or may have, through a twin."""
        own = [storage for key, storage in self._storages.items() if key in keys]
        storages = own + [twin for storage in own if storage.in_doubt for twin in storage.twins]
        held = ([s.cover[1]] if s.cover else s.views.values() for s in storages)
        return tuple(sorted({node for nodes in held for node in nodes}))

    def found(self, role: str) -> dict[int, str]:
        """The storages of one `role` that were there before the call and that it used, with names."""
        names = self._snapshot.names
        return {
            key: names.get(key, "")
            for key, storage in self._storages.items()
            if storage.role == role
            and storage.keep is not None
            and (key in names or storage.keep.untyped_storage().resizable())
        }

    def read(self, tensor: Tensor) -> int:
        storage, place = self._storage(tensor), geometry(tensor)
        if storage.in_doubt:
            raise Unsupported(
                f"whether it sees the write at {storage.in_doubt} depends on how a tensor lies in "
                "memory, since reshape and contiguous copy only when they must"
            )
        known = storage.views.get(place)
        if known is None:
            if storage.role and not storage.cover:
                known = self.source(storage.role, tensor, self._name(tensor))
            else:
                known = self._strided("as_strided", tensor, {"self": self._flat(tensor)})
        elif self._may_be_stale(storage, known, tensor):
            known = self.source("constant", tensor)
        storage.views[place] = known
        return known

    def allocate(self, tensor: Tensor, node: int) -> None:
        storage = self._storages[storage_of(tensor)] = _Storage(reserved(tensor), tensor.dtype)
        self._fill(storage, tensor, node)

    def view(self, tensor: Tensor, node: int) -> None:
        storage = self._storage(tensor)
        storage.views.setdefault(geometry(tensor), node)

    def join(self, first: Tensor, second: Tensor) -> None:
        """Make twins of two storages, and of all their twins."""
        a, b = self._storage(first), self._storage(second)
        group = list(dict.fromkeys([a, b, *a.twins, *b.twins]))
        for storage in group:
            storage.twins = group

    def before_write(self, target: Tensor, others: list[Tensor], pointwise: bool) -> None:
        storage = self._storage(target)
        if storage.role == "weight":
            raise Unsupported(f"it writes to the weight {self._name(target)}".rstrip())
        if storage.role and storage_of(target) not in self._snapshot.names:
            raise Unsupported(
                "it writes to a tensor that outlives the call, and is kept out of sight"
            )
        if any(twin.role for twin in storage.twins if twin is not storage):
            raise Unsupported("it writes to a reshaped tensor, which may or may not be a copy")
        sharing = [other for other in others if storage_of(other) == storage_of(target)]
        sharing = [t for t in sharing if not (pointwise and geometry(t) == geometry(target))]
        if target.is_contiguous() and not sharing:
            return
        places = _places(target)
        if len(places.unique()) < len(places):
            raise Unsupported("it writes through a view whose entries overlap")
        if any(torch.isin(_places(other), places).any() for other in sharing):
            raise Unsupported("an operation reads the entries that it writes, in no fixed order")

    def write(self, target: Tensor, node: int) -> None:
        storage = self._storage(target)
        _require_one_view(storage)
        self.written.add(storage_of(target))
        if self._varies[node] and not target.untyped_storage().resizable():
            raise Unsupported("it writes to memory that NumPy or a file shares")
        for twin in storage.twins:
            twin.in_doubt = twin.in_doubt or (None if twin is storage else self.where())
        if not _covers(target):
            operands = {"self": self._flat(target), "src": Ref(node)}
            whole = self._strided("as_strided_scatter", target, operands, of_whole=True)
            storage.cover = geometry(whole_of(target)), whole
        storage.views = {}
        self._fill(storage, target, node)

    def _fill(self, storage: _Storage, tensor: Tensor, node: int) -> None:
        storage.views[geometry(tensor)] = node
        if _covers(tensor):
            storage.cover = geometry(tensor), node

    def _storage(self, tensor: Tensor) -> _Storage:
        key = storage_of(tensor)
        if key not in self._storages:
            learned = isinstance(tensor, nn.Parameter) or key in self._snapshot.weights
            role = "state" if key in self._carried else "weight" if learned else "constant"
            self._storages[key] = _Storage(reserved(tensor), tensor.dtype, role, tensor.detach())
        storage = self._storages[key]
        if storage.dtype != tensor.dtype:
            formats = storage.dtype, tensor.dtype
            if len({form.to_real() if form.is_complex else form for form in formats}) > 1:
                raise Unsupported("it reads the bits of one format as another")
            storage.has_two_views = True
        return storage

    def adopt(self, tensor: Tensor) -> None:
        """`tensor` was just made from Python's own numbers, so the call may write to it."""
        if storage_of(tensor) not in self._storages and tensor.untyped_storage().resizable():
            self.allocate(tensor, self.source("constant", tensor))

    def _held(self, tensor: Tensor) -> list[int]:
        storage = self._storage(tensor)
        return [self.read(tensor), *(storage.cover[1:] if storage.cover else ())]

    def _name(self, tensor: Tensor) -> str:
        return self._snapshot.names.get(storage_of(tensor), "")

    def _may_be_stale(self, storage: _Storage, known: int, tensor: Tensor) -> bool:
        """NumPy can write, unseen, to memory that it shares, which Torch marks as not resizable."""
        if self._varies[known] or storage.role == "weight" or tensor.untyped_storage().resizable():
            return False
        value = self.nodes[known].value
        return value is None or raw_bytes(value) != raw_bytes(tensor)

    def _flat(self, tensor: Tensor) -> Ref:
        """The whole storage of `tensor` as one vector."""
        storage, whole = self._storage(tensor), whole_of(tensor)
        _require_one_view(storage)
        shared = not whole.untyped_storage().resizable()
        if storage.cover is None or (shared and not self._varies[storage.cover[1]]):
            if not (storage.role or storage.cover):
                raise Unsupported("it uses part of a tensor's memory that no operation filled")
            role = "state" if storage.role == "state" else "constant"
            return Ref(self.source(role, whole, self._name(whole)))
        (shape, strides, _, dtype), node = storage.cover
        order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
        turned = tuple(shape[axis] for axis in order)
        node = self._derive("permute", turned, dtype, {"self": Ref(node), "dims": order})
        return Ref(
            self._derive("view", (math.prod(shape),), dtype, {"self": Ref(node), "size": [-1]})
        )

    def _strided(
        self, name: str, tensor: Tensor, operands: dict[str, Any], *, of_whole: bool = False
    ) -> int:
        shape, strides, offset, dtype = geometry(tensor)
        place = {"size": list(shape), "stride": list(strides), "storage_offset": offset}
        result = tuple(whole_of(tensor).shape) if of_whole else shape
        return self._derive(name, result, dtype, operands | place)

    def _derive(
        self, name: str, shape: tuple[int, ...], dtype: Any, arguments: dict[str, Any]
    ) -> int:
        return self.add(Node(f"{name}.default", shape, dtype, arguments, line=self.where()))


def _require_one_view(storage: _Storage) -> None:
    if storage.has_two_views:
        raise Unsupported("it changes memory that it sees both as complex numbers and as real ones")


def _copy(tensor: Tensor) -> Tensor:
    """A repeated value is kept once."""
    if tensor.numel() > 1 and not any(tensor.stride()):
        return tensor.detach()[(0,) * tensor.ndim].clone().expand(tensor.shape)
    return tensor.detach().clone()


def _covers(tensor: Tensor) -> bool:
    """Whether `tensor` holds each entry of its storage once."""
    order = sorted(range(tensor.ndim), key=lambda axis: -tensor.stride()[axis])
    return tensor.numel() == len(whole_of(tensor)) and tensor.permute(order).is_contiguous()


def _places(tensor: Tensor) -> Tensor:
    shape, strides, offset, _ = geometry(tensor)
    return torch.arange(len(whole_of(tensor))).as_strided(shape, strides, offset).flatten()
