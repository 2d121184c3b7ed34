"""Torch's layers written out, so that a capture sees their steps and their states.

Each formula rounds at least as often as the kernel that it stands for.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear, pad
from torch.overrides import TorchFunctionMode

from symverify.errors import Unsupported

State = list[Tensor]
Advance = Callable[[Tensor, Tensor, State], State]
_keeps: ContextVar[list[Tensor] | None] = ContextVar("keeps", default=None)


def _noted(keep: Tensor) -> Tensor:
    if (found := _keeps.get()) is not None:
        found.append(keep)
    return keep


def _gru(own: Tensor, recurrent: Tensor, state: State) -> State:
    width = state[0].shape[-1]
    reset, keep = (own[:, : 2 * width] + recurrent[:, : 2 * width]).chunk(2, 1)
    new = (own[:, 2 * width :] + reset.sigmoid() * recurrent[:, 2 * width :]).tanh()
    return [torch.lerp(new, state[0], _noted(keep).sigmoid())]


def _lstm(own: Tensor, recurrent: Tensor, state: State) -> State:
    write, keep, new, read = (own + recurrent).chunk(4, 1)
    memory = _noted(keep).sigmoid() * state[1] + write.sigmoid() * new.tanh()
    return [read.sigmoid() * memory.tanh(), memory]


_ADVANCES: dict[str, Advance] = {
    "gru": _gru,
    "lstm": _lstm,
    "rnn_tanh": lambda own, recurrent, _: [(own + recurrent).tanh()],
    "rnn_relu": lambda own, recurrent, _: [(own + recurrent).relu()],
}


def _glu(input: Tensor, dim: int = -1) -> Tensor:
    value, gate = input.chunk(2, dim)
    return value * gate.sigmoid()


def _conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    stride, padding, dilation = (
        x[0] if isinstance(x, tuple | list) else x for x in (stride, padding, dilation)
    )
    reach = dilation * (weight.shape[2] - 1)
    ends = {"valid": (0, 0), "same": (reach // 2, reach - reach // 2)}.get(padding, (padding,) * 2)
    padded = pad(input, ends) if any(ends) else input
    windows = padded.unfold(-1, reach + 1, stride)[..., ::dilation].mT
    windows = windows.reshape(*input.shape[:-2], groups, -1, windows.shape[-1])
    found = (weight.reshape(groups, len(weight) // groups, -1) @ windows).flatten(-3, -2)
    return found if bias is None else found + bias[:, None]


def _batch_norm(
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if training:
        raise Unsupported("it normalises by the statistics of the batch")
    scale = (running_var + eps).rsqrt() * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - running_mean * scale
    return (input.movedim(1, -1) * scale + shift).movedim(-1, 1).to(input.dtype).contiguous()


def _group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    groups = input.reshape(len(input), num_groups, -1)
    found = layer_norm(groups, groups.shape[2:], eps=eps).view(input.shape).movedim(1, -1)
    found = found if weight is None else found * weight
    found = found if bias is None else found + bias * 1  # the kernel rounds its bias twice
    return found.movedim(-1, 1).to(input.dtype).contiguous()


_STATELESS: dict[Any, Callable[..., Tensor]] = {
    torch.conj: torch.conj_physical,  # Torch's own only marks the tensor
    Tensor.conj: torch.conj_physical,
    torch.conv1d: _conv1d,
    torch.nn.functional.glu: _glu,
    torch.nn.functional.batch_norm: _batch_norm,
    torch.nn.functional.group_norm: _group_norm,
}


class WrittenOut(TorchFunctionMode):
    """`starts` gathers the states that recurrent kernels are given, and `ends` what they leave.

    With `states`, those are used in place of the starts, in order.
    """

    def __init__(self, states: Sequence[Tensor] | None = None) -> None:
        super().__init__()
        self._states = states
        self.starts: State = []
        self.ends: State = []

    @staticmethod
    @contextmanager
    def noting_keeps() -> Iterator[list[Tensor]]:
        """Gathers the logits of the gates that keep a GRU's or an LSTM's old state."""
        token = _keeps.set(found := list[Tensor]())
        try:
            yield found
        finally:
            _keeps.reset(token)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if func in _STATELESS:
            return _STATELESS[func](*args, **kwargs)
        advance = _ADVANCES.get(name.removesuffix("_cell"))
        if advance is None or func is not getattr(torch, name):  # a user's may have the same name
            return func(*args, **kwargs)
        if kwargs or (not name.endswith("_cell") and not isinstance(args[3], bool)):
            raise Unsupported("it passes a recurrent layer a packed sequence")
        is_pair = not isinstance(args[1], Tensor)
        state = list(args[1]) if is_pair else [args[1]]
        self.starts += state
        if self._states is not None:
            state = list(self._states[len(self.starts) - len(state) : len(self.starts)])
        if name.endswith("_cell"):
            self.ends += (state := _cell(advance, args[0], state, *args[2:]))
            return tuple(state) if is_pair else state[0]
        outputs, state = _layers(advance, args[0], state, *args[2:])
        self.ends += state
        return outputs, *state


def _cell(
    advance: Advance,
    given: Tensor,
    state: State,
    own: Tensor,
    recurrent: Tensor,
    own_bias: Tensor | None = None,
    recurrent_bias: Tensor | None = None,
) -> State:
    return advance(linear(given, own, own_bias), linear(state[0], recurrent, recurrent_bias), state)


def _layers(
    advance: Advance,
    given: Tensor,
    state: State,
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, State]:
    if bidirectional or (training and dropout and layers > 1):
        raise Unsupported(f"its layer {'is bidirectional' if bidirectional else 'has dropout on'}")
    steps, ends = list(given.unbind(int(batch_first))), []
    each, plain = len(weights) // layers, 4 if has_biases else 2
    for layer in range(layers):
        own, held = weights[layer * each : (layer + 1) * each], [part[layer] for part in state]
        for place, step in enumerate(steps):
            held = _cell(advance, step, held, *own[:plain])
            held[0] = (
                linear(held[0], own[plain]) if each > plain else held[0]
            )  # an LSTM's projection
            steps[place] = held[0]
        ends.append(held)
    return torch.stack(steps, int(batch_first)), [torch.stack(parts) for parts in zip(*ends)]
