"""Giving a module the weights in a checkpoint: all of them, and all of its own."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from symverify.errors import InputError, listing
from symverify.io.arrays import as_array
from symverify.io.checkpoints import Place, dotted, is_extra_state, leaves_in, plain_names
from symverify.io.contents import tensors_in, unread
from symverify.learned.model import as_tensor
from symverify.spelling import option


@dataclass(frozen=True)
class Layout:
    """Where a checkpoint keeps each of a module's weights. All are below the path `prefix`."""

    prefix: str
    places: dict[str, Place]
    values: dict[str, Any]


def layout_of(module: nn.Module, checkpoint: Any) -> Layout:
    """Find the one set of tensors that has the module's names, and refuse any beside it."""
    tensors, own = tensors_in(checkpoint), list(module.state_dict())
    if not tensors or not isinstance(checkpoint, Mapping):
        raise InputError(f"{option('model')} is for a network's named weights, and it holds none.")
    plain_own = {name: place[0] for name, place in plain_names((n,) for n in own).items()}
    readings = [
        (plain_names(tensors), plain_own),
        ({dotted(place): place for place in tensors}, {name: name for name in own}),
    ]
    saved, names = max(readings, key=lambda pair: max(_prefixes(*pair).values(), default=0))
    counts = _prefixes(saved, names)
    best = [prefix for prefix, count in counts.items() if count == max(counts.values())]
    if len(best) > 1:
        sets = listing(prefix[:-1] or "the top level" for prefix in best)
        raise InputError(f"it holds several sets of weights ({sets}). Choose with {option('key')}.")
    kind = type(module).__name__
    if not best:
        raise InputError(
            f"it holds {listing(saved, 4)}, but {kind} has {listing(own, 4) or 'none'}."
        )
    (prefix,) = best
    if beside := [name for name in saved if not name.startswith(prefix)]:
        raise unread(beside, kind, f"To leave that out, add {option('key', prefix[:-1])}.")
    places = {names.get(name[len(prefix) :], name[len(prefix) :]): saved[name] for name in saved}
    values = {name: tensors[place] for name, place in places.items()}
    # A module's own `step` or `n_averaged` has a name that is otherwise taken for bookkeeping.
    everything = dict(leaves_in(checkpoint, keep_all=True))
    for name, place in plain_names(everything).items():
        inner = names.get(name[len(prefix) :]) if name.startswith(prefix) else None
        if inner and inner not in places and not isinstance(everything[place], int | float):
            places[inner], values[inner] = place, everything[place]
    return Layout(prefix[:-1], places, values)


def _prefixes(saved: Mapping[str, Place], own: Mapping[str, str]) -> Counter[str]:
    """How many of the names `own` each prefix leads to."""
    return Counter(
        name[:start]
        for name in saved
        for start in range(len(name))
        if (start == 0 or name[start - 1] == ".") and name[start:] in own
    )


def load_weights(module: nn.Module, layout: Layout) -> None:
    """Copy the values into the module's own tensors, in the formats that they were saved in.

    No tensor is replaced, so ties and references from plain attributes still hold.
    """
    kind = type(module).__name__
    own = {k: v for k, v in module.state_dict(keep_vars=True).items() if isinstance(v, Tensor)}
    state = {name: _as_torch(name, value) for name, value in layout.values.items()}
    ties = defaultdict(list)
    for name, tensor in own.items():
        ties[_view_of(tensor)].append(name)
    for names in ties.values():
        present = [name for name in names if name in state]
        for name in names if present else ():
            if not _equal(state.setdefault(name, state[present[0]]), state[present[0]]):
                raise InputError(f"{kind} ties {name} to {present[0]}, but they differ in it.")
    _take_formats(module, {name: own[name] for name in own if name in state}, state)
    outcome = module.load_state_dict(state, strict=False)
    if outcome.unexpected_keys:
        raise unread(outcome.unexpected_keys, kind, "Name the class that was saved.")
    whole = {_storage_of(own[name]) for name in own if name in state and _fills_storage(own[name])}
    missing = [n for n in outcome.missing_keys if n not in own or _storage_of(own[n]) not in whole]
    if missing:
        raise InputError(f"it lacks {listing(missing)}, which {kind} needs.")
    sharers = Counter(_storage_of(own[names[0]]) for names in ties.values())
    for name, tensor in own.items():
        if name in state and sharers[_storage_of(tensor)] > 1 and not _equal(tensor, state[name]):
            raise InputError(f"{name} overlaps another weight of {kind}, but they differ in it.")


def _as_torch(name: str, value: Any) -> Any:
    is_ready = isinstance(value, Tensor) or (
        is_extra_state((name,)) and not hasattr(value, "dtype")
    )
    return value if is_ready else as_tensor(as_array(value))


def _equal(first: Tensor, second: Tensor) -> bool:
    return first is second or (
        (first.shape, first.dtype) == (second.shape, second.dtype)
        and bool(torch.isclose(first.cpu(), second.cpu(), 0, 0, equal_nan=True).all())
    )


def _has_memory(tensor: Tensor) -> bool:
    is_absent = nn.parameter.is_lazy(tensor) or tensor.is_meta
    return not is_absent and tensor.layout == torch.strided and tensor.numel() > 0


def _storage_of(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if _has_memory(tensor) else id(tensor)


def _view_of(tensor: Tensor) -> tuple[Any, ...]:
    if not _has_memory(tensor):
        return (id(tensor),)
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def _fills_storage(tensor: Tensor) -> bool:
    return _has_memory(tensor) and tensor.nbytes == tensor.untyped_storage().nbytes()


def _take_formats(module: nn.Module, loaded: dict[str, Tensor], state: dict[str, Tensor]) -> None:
    """A change of format moves a tensor's memory, which would leave any view of it behind."""
    identities = set(map(id, loaded.values()))
    viewed = {_storage_of(tensor) for tensor in _held(module) if id(tensor) not in identities}
    for name, tensor in loaded.items():
        dtype = state[name].dtype
        if tensor.is_meta:
            empty = torch.empty_like(tensor, device="cpu")
            if isinstance(tensor, nn.Parameter):
                empty = nn.Parameter(empty, tensor.requires_grad)
            torch.utils.swap_tensors(tensor, empty)
        if dtype == tensor.dtype:
            continue
        is_like = dtype.is_floating_point == tensor.is_floating_point()
        if _storage_of(tensor) in viewed or (isinstance(tensor, nn.Parameter) and not is_like):
            raise InputError(
                f"{name} was saved as {dtype}, and {type(module).__name__} can only hold it as "
                f"{tensor.dtype}. Build the model in the format that it was saved in."
            )
        tensor.data = tensor.data.to(dtype)


def _held(module: nn.Module) -> Iterator[Tensor]:
    """The tensors in the attributes of `module` and its parts, and in their lists and mappings."""
    pending: list[Any] = [module]
    seen = set()
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, nn.Module):
            pending += vars(value).values()
        elif isinstance(value, Mapping):
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
