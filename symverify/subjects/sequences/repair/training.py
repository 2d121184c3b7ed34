"""Fine-tuning a recurrent network until small boxes hold its states.

Many words run on and on, and start afresh when they fail. Each is also run from a corner of the box that
holds the states of all words with its machine state and last token. Both runs must be right, and must
come together. Gates that keep the old state are closed, since what they keep is never corrected.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from symverify.budget import Meter
from symverify.errors import Unsupported
from symverify.graph.sequences.wrappers import Forward, has_forward
from symverify.learned.optimiser import Adam
from symverify.operators.refitting import trainable
from symverify.subjects.sequences.failure import varied_words
from symverify.subjects.sequences.invariant import boxes_for
from symverify.subjects.sequences.machine import Machine
from symverify.subjects.sequences.repair.stepping import BatchStep, with_threshold

_CYCLE = 1_000  # steps over which the rate falls
_BRIEF, _LONGEST = 2 * _CYCLE, 20 * _CYCLE
_BETWEEN_CHECKS = 100
_RATE, _USUAL_STATE = 0.02, 16  # a wider network takes a lower rate
_MEMORIES = (0.9, 0.999)
_WORDS, _TOKENS = 128, 4  # in each step
_REPEATING, _RESTARTING = 0.3, 0.1  # shares of the words
_NOISE = 0.1
_RECENT = 4  # steps whose states the boxes hold
_PULLS = (15.0, 4.0)  # towards the middle of a box, in one cycle and the next
_SATURATION, _GATES = 0.1, 0.5  # weights in the loss
_RAMP = 200  # steps in which the pressure rises from nothing to all
_ACCURATE = 0.95  # it rises while this share of the runs are right, and otherwise falls
_LONGEST_WORD = 128


def fine_tune(
    module: nn.Module,
    machine: Machine,
    threshold: float | None,
    depth: int | None,
    meter: Meter,
    *,
    is_brief: bool,
) -> Iterator[int]:
    """Yields the steps so far whenever a proof is worth a try. With a `depth`, whole words come first."""
    random, steps = torch.Generator().manual_seed(0), 0
    with trainable(module) as weights:
        optimiser = Adam(weights, _MEMORIES)
        try:
            runs = _Runs.of(BatchStep(module, threshold), machine, random)
        except (Unsupported, RuntimeError):
            runs = None
    while steps < (_BRIEF if is_brief else _LONGEST):
        on_words = runs is None or (depth is not None and steps % (2 * _CYCLE) < _CYCLE // 2)
        with trainable(module):
            for steps in range(steps + 1, steps + 1 + _BETWEEN_CHECKS):  # noqa: B020
                meter.tick(f"fine-tuning (step {steps:,})")
                rate = _RATE * (0.55 + 0.45 * math.cos(math.pi * (steps % _CYCLE) / _CYCLE))
                if runs is None or on_words:
                    loss, is_promising = _on_words(module, machine, threshold, depth, steps)
                    optimiser.step(loss, rate / 10, 1)
                else:
                    optimiser.step(
                        runs.loss(_PULLS[steps // _CYCLE % 2]),
                        rate * min(1, math.sqrt(_USUAL_STATE / runs.states.shape[1])),
                        1,
                    )
                    is_promising = runs.pressure > 1 / 4 and runs.accuracy > _ACCURATE
        if is_promising:
            yield steps


def _on_words(
    module: nn.Module, machine: Machine, threshold: float | None, depth: int | None, seed: int
) -> tuple[Tensor, bool]:
    """The loss on the worst quarter of some varied words, and whether all of them are right."""
    words = varied_words(
        len(machine.moves), _WORDS, min(2 * (depth or _LONGEST_WORD), _LONGEST_WORD), seed
    )
    device = next(module.parameters()).device
    labels = torch.tensor(machine.outputs[machine.states_along(words)], device=device)
    logits = Forward(module, by_steps=not has_forward(module))(torch.tensor(words, device=device))
    logits = with_threshold(logits, threshold)
    losses = cross_entropy(logits.mT, labels, reduction="none").mean(1)
    return losses.topk(_WORDS // 4).values.mean(), bool(
        (logits.argmax(-1) == labels)[:, :depth].all()
    )


@dataclass
class _Runs:
    """`boxes` says which box each of the `states` is in. Token t leads from box i to `after[t, i]`."""

    step: BatchStep
    after: Tensor
    labels: Tensor
    states: Tensor
    boxes: Tensor
    random: torch.Generator
    pressure: float = 0.0
    accuracy: float = 0.0
    recent: list[tuple[Tensor, Tensor]] = field(default_factory=list)  # states and their boxes

    @classmethod
    def of(cls, step: BatchStep, machine: Machine, random: torch.Generator) -> "_Runs":
        states, after = boxes_for(machine, 1)
        count, device = max(_WORDS, min(3 * len(states), 16 * _WORDS)), step.device
        labels, first = torch.tensor(machine.outputs[states], device=device), step.start().detach()
        runs = cls(
            step,
            torch.tensor(after, device=device),
            labels,
            first.repeat(count, 1),
            labels.new_zeros(count),
            random,
        )
        step(runs.states, runs.boxes)
        return runs

    def _drawn(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.random).to(self.step.device)

    def loss(self, pull: float) -> Tensor:
        count = len(self.boxes)
        tokens = (self._drawn(_TOKENS, count) * len(self.after)).long()
        tokens = torch.where(self._drawn(count) < _REPEATING, tokens[:1], tokens)
        own = torch.where((self.boxes == 0)[:, None], self.step.start(), self.states)
        states, boxes = (
            torch.cat([own, own.lerp(self._corners(own.detach()), self.pressure)]),
            self.boxes.repeat(2),
        )
        path = []
        for token in tokens.repeat(1, 2):
            states, logits, keeps = self.step(states, token)
            path.append((states, boxes := self.after[token, boxes], logits, keeps))
        every, places, logits, keeps = map(torch.stack, zip(*path))
        is_right = (logits.argmax(-1) == self.labels[places]).all(0)
        plain, homes = every[:, :count].flatten(0, 1), places[:, :count].flatten()
        shaping = (
            pull * (plain - self._by_box(plain, homes, "mean")[homes]).abs().mean()
            + (every[:, :count] - every[:, count:]).abs().mean()
            + _SATURATION * (1 - plain.square()).relu().mean()
            + _GATES * softplus(keeps).sum() / max(1, keeps.numel())
        )
        loss = (
            cross_entropy(logits.flatten(0, 1), self.labels[places].flatten())
            + self.pressure * shaping
        )

        self.accuracy = float(is_right.float().mean())
        self.pressure = min(
            1, max(0, self.pressure + (1 if self.accuracy > _ACCURATE else -1) / _RAMP)
        )
        kept = is_right[:count].repeat(_TOKENS)
        self.recent = [*self.recent[1 - _RECENT :], (plain.detach()[kept], homes[kept])]
        is_ending = ~is_right[:count] | (self._drawn(count) < _RESTARTING)
        self.states, self.boxes = states[:count].detach(), boxes[:count].masked_fill(is_ending, 0)
        return loss

    def _by_box(self, states: Tensor, boxes: Tensor, how: str) -> Tensor:
        empty, rows = (
            states.new_zeros(len(self.labels), states.shape[1]),
            boxes[:, None].expand_as(states),
        )
        return empty.scatter_reduce(0, rows, states, how, include_self=False)

    def _corners(self, states: Tensor) -> Tensor:
        held = torch.cat([states, *(own for own, _ in self.recent)])
        homes = torch.cat([self.boxes, *(own for _, own in self.recent)])
        low, high = (self._by_box(held, homes, how)[self.boxes] for how in ("amin", "amax"))
        return torch.where(self._drawn(*states.shape) < 1 / 2, low - _NOISE, high + _NOISE)
