"""Writing a machine into Torch's recurrent layers, with a unit for each state and the token that led to it.

A unit is on if its token comes while the last unit that was on leads to its state (Minsky). Every unit
is saturated, so errors die out, and no gate keeps anything. Later layers copy the first, and whatever
follows them is then trained to read the labels off.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from symverify.budget import Meter
from symverify.graph.sequences.wrappers import Forward, has_forward
from symverify.learned.optimiser import Adam
from symverify.operators.refitting import trainable
from symverify.subjects.sequences.invariant import boxes_for
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.repair.stepping import with_threshold

_GAIN = 6.0
_SHUT = 12.0  # a gate's logit
# The logit of each gate in Torch's order, with None for the unit's new value; and how large "on" is.
_GATES: dict[type, tuple[tuple[float | None, ...], float]] = {
    **dict.fromkeys((nn.RNN, nn.RNNCell), ((None,), 1.0)),
    **dict.fromkeys((nn.GRU, nn.GRUCell), ((_SHUT, -_SHUT, None), 1.0)),
    **dict.fromkeys((nn.LSTM, nn.LSTMCell), ((_SHUT, -_SHUT, None, _SHUT), math.tanh(1))),
}
_HEAD_STEPS, _HEAD_RATE, _HEAD_LOSS = 1_500, 0.03, 0.01
_DOING = "encoding the machine"


@dataclass(frozen=True)
class _Call:
    """A layer or a cell, what it was given for the last token, and the hidden state that it began with."""

    part: Any
    given: Tensor
    start: Tensor


def _parts(module: nn.Module) -> list[Any]:
    return [part for part in module.modules() if isinstance(part, tuple(_GATES))]


def why_not_encoded(module: nn.Module, machine: Machine) -> str | None:
    """What the module lacks for `encode`, if anything."""
    units, parts = len(boxes_for(machine, 1)[0]) - 1, _parts(module)

    def is_plain(part: Any) -> bool:
        is_tanh = getattr(part, "nonlinearity", "tanh") == "tanh"
        return bool(is_tanh and part.bias and not getattr(part, "proj_size", 0))

    if not (parts and all(map(is_plain, parts))):
        return (
            f"Torch's RNN, GRU or LSTM, with tanh, biases, no projection and a width of {units:,}"
        )
    if (width := min(part.hidden_size for part in parts)) < units:
        return f"a width of {units:,}, and the network has {width:,}"
    return None


def encode(module: nn.Module, machine: Machine, threshold: float | None, meter: Meter) -> None:
    states, after = boxes_for(machine, 1)
    words: list[list[int]] = [[]] * len(states)  # a shortest that ends with each unit on
    for box, token in np.ndindex(after.T.shape):
        words[after[token, box]] = words[after[token, box]] or [*words[box], token]
    forward = Forward(module, by_steps=not has_forward(module))
    with trainable(module) as weights:
        for number in meter.each(range(len(_parts(module))), _DOING):
            calls = [_calls(forward, word)[number] for word in words[1:]]
            with torch.no_grad():
                _write(calls, after, [word[-1] for word in words[1:]], is_first=not number)
        inner = [own for part in _parts(module) for own in part.parameters()]
        feeding = sum(own.given.sum() + own.start.sum() for own in _calls(forward, words[-1]))
        if isinstance(feeding, Tensor) and feeding.requires_grad:
            slopes = torch.autograd.grad(feeding, weights, allow_unused=True)
            inner += [weight for weight, slope in zip(weights, slopes) if slope is not None]
        head = [weight for weight in weights if not any(weight is own for own in inner)]
        _train_head(forward, head, words, machine, threshold, meter)


def _calls(forward: Forward, word: list[int]) -> list[_Call]:
    """In the order in which the parts are first called."""
    found: dict[Any, _Call] = {}

    def note(part: Any, args: Any, kwargs: Any) -> None:
        given, held = args[0], args[1] if args[1:] else kwargs.get("hx")
        held = held[0] if isinstance(held, tuple | list) else held
        start = (
            given.new_zeros(part.hidden_size)
            if held is None
            else held.flatten()[: part.hidden_size]
        )
        start = found[part].start if part in found else start
        found[part] = _Call(part, given.reshape(-1, part.input_size)[-1], start)

    hooks = [part.register_forward_pre_hook(note, with_kwargs=True) for part in _parts(forward)]
    try:
        forward(torch.tensor([word], device=next(forward.parameters()).device))
    finally:
        for hook in hooks:
            hook.remove()
    return list(found.values())


def _write(calls: list[_Call], after: Any, tokens: list[int], *, is_first: bool) -> None:
    """`calls` has one for each unit, on a word that ends with that unit on."""
    part, units = calls[0].part, len(calls)
    gates, size = next(own for kind, own in _GATES.items() if isinstance(part, kind))
    signs = 2 * torch.eye(units, part.hidden_size, dtype=torch.float64) - 1
    codes, given = size * signs, torch.stack([call.given for call in calls]).cpu().double()
    for layer, weights in enumerate(_weights(part)):
        own, held = _GAIN * signs, torch.zeros(units + 1, part.hidden_size).double()
        if (
            is_first and not layer
        ):  # each half gives 1 or -1, so both must hold for the sum to pass 1
            own = -torch.ones_like(signs)
            own[:, :units] += 2 * (torch.tensor(tokens)[:, None] == torch.tensor(tokens))
            held = (2 * torch.eye(units + 1, part.hidden_size + 1)[after.T, 1:].sum(1) - 1).double()
            own, held = _GAIN * (own - 1), _GAIN * held
        before = torch.cat([calls[0].start[None].cpu().double(), codes])
        maps = *_affine(codes if layer else given, own), *_affine(before, held)
        for tensor, values in zip(weights, maps):
            for block, gate in zip(tensor.chunk(len(gates)), gates):
                block.copy_(values) if gate is None else block.fill_(gate / 2 * (block.ndim == 1))


def _weights(part: Any) -> Iterator[list[Tensor]]:
    for suffix in (
        [f"_l{n}" for n in range(part.num_layers)] if isinstance(part, nn.RNNBase) else [""]
    ):
        yield [
            getattr(part, name + suffix)
            for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        ]


def _affine(given: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The least weights, and the bias, that take each row of `given` to that of `wanted`."""
    weights = (torch.linalg.pinv(given - given.mean(0), rtol=1e-4) @ (wanted - wanted.mean(0))).T
    return weights, wanted.mean(0) - weights @ given.mean(0)


def _train_head(
    forward: Forward,
    head: list[Tensor],
    words: list[list[int]],
    machine: Machine,
    threshold: float | None,
    meter: Meter,
) -> None:
    rows = np.array([word + [0] * (max(map(len, words)) - len(word)) for word in words[1:]])
    device = next(forward.parameters()).device
    tokens, labels = (
        torch.tensor(x, device=device) for x in (rows, machine.outputs[machine.states_along(rows)])
    )
    optimiser = Adam(head)
    for _ in meter.each(range(_HEAD_STEPS if head else 0), _DOING):
        losses = cross_entropy(
            with_threshold(forward(tokens), threshold).mT, labels, reduction="none"
        )
        if losses.max() < _HEAD_LOSS:
            return
        optimiser.step(losses.mean(), _HEAD_RATE)
