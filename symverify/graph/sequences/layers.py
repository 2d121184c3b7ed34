"""Torch's recurrent kernels written out, so that a capture sees their steps and their states.

Each formula rounds at least as often as the kernel that it stands for.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from symverify.errors import Unsupported

State = list[Tensor]
Advance = Callable[[Tensor, Tensor, State], State]


def _gru(own: Tensor, recurrent: Tensor, state: State) -> State:
    width = state[0].shape[-1]
    reset, keep = (own[:, : 2 * width] + recurrent[:, : 2 * width]).sigmoid().chunk(2, 1)
    new = (own[:, 2 * width :] + reset * recurrent[:, 2 * width :]).tanh()
    return [torch.lerp(new, state[0], keep)]


def _lstm(own: Tensor, recurrent: Tensor, state: State) -> State:
    write, keep, new, read = (own + recurrent).chunk(4, 1)
    memory = keep.sigmoid() * state[1] + write.sigmoid() * new.tanh()
    return [read.sigmoid() * memory.tanh(), memory]


_ADVANCES: dict[str, Advance] = {
    "gru": _gru,
    "lstm": _lstm,
    "rnn_tanh": lambda own, recurrent, _: [(own + recurrent).tanh()],
    "rnn_relu": lambda own, recurrent, _: [(own + recurrent).relu()],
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

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "conj":  # Torch's own only marks the tensor
            return torch.conj_physical(*args, **kwargs)
        if (advance := _ADVANCES.get(name.removesuffix("_cell"))) is None:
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
