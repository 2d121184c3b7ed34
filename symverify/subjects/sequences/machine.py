"""Extracting the least finite machine that a network's outputs follow on short words."""

from dataclasses import dataclass

import numpy as np

from symverify.algebra.cayley.row_set import RowSet
from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import Incomplete
from symverify.io.arrays import Floats

MOST_STATES = 5_040
_MOST_SUFFIXES = 256
_TEST_WORDS = 4_096
_DOING = "extracting a machine"


@dataclass(frozen=True, eq=False)
class Recurrence:
    """From `h = start`, command `c` does `h = transitions[c] @ h` and outputs `argmax(readout @ h)`."""

    transitions: Floats
    start: Floats
    readout: Floats

    def successors(self, states: Floats) -> Floats:
        """Each of `states` after each command, state by state, scaled to unit length."""
        size = len(self.start)
        after = (states @ self.transitions.reshape(-1, size).T).reshape(-1, size)
        return after / np.maximum(np.linalg.norm(after, axis=1, keepdims=True), 1e-300)


@dataclass(frozen=True, eq=False)
class Machine:
    """Command `c` takes state `q` to `moves[c, q]`. It starts in state 0, and within `radius`
    commands it has taken every transition."""

    moves: Images
    outputs: Images
    radius: int


def extract(network: Recurrence, meter: Meter) -> Machine:
    """Tell states apart by their outputs after some suffixes, adding suffixes until tests agree.

    Hidden states are never compared, so transient and unused directions do no harm. States differ
    in an output, so the machine is minimal. It is only a hypothesis until a depth is proved.
    """
    suffixes: dict[tuple[int, ...], None] = dict.fromkeys(
        [(), *((c,) for c in range(min(8, len(network.transitions))))]
    )
    while len(suffixes) < _MOST_SUFFIXES:
        machine = _hypothesis(network, list(suffixes), meter)
        word, known = _disagreement(network, machine, meter), len(suffixes)
        if word is None:
            return machine
        suffixes |= dict.fromkeys(word[cut:] for cut in range(len(word)))
        if len(suffixes) == known:
            break
    raise Incomplete("the outputs on short words follow no finite machine that was tried.")


def _hypothesis(network: Recurrence, suffixes: list[tuple[int, ...]], meter: Meter) -> Machine:
    meter.reserve(len(suffixes) * network.readout.nbytes, _DOING)
    meter = meter.holding(len(suffixes) * network.readout.nbytes)
    views = []
    for suffix in suffixes:
        view = network.readout
        for command in meter.each(reversed(suffix), _DOING):
            view = view @ network.transitions[command]
            view = view / max(np.abs(view).max(), 1e-300)
        views.append(view)

    def signatures(states: Floats) -> Images:
        return np.column_stack(
            [(states @ view.T).argmax(axis=1) for view in meter.each(views, _DOING)]
        )

    seen = RowSet(len(views), len(network.readout))
    rim = network.start[None]
    targets = []
    while len(rim):
        meter.tick(f"{_DOING} ({len(seen):,} states)")
        count = len(rim) * len(network.transitions)
        each = 3 * len(network.start) + len(network.readout) + 3 * len(views) + 8
        meter.reserve(8 * (count * each + len(seen) * len(network.transitions)), _DOING)
        meter.expect(count * len(network.start) ** 2, _DOING)
        if len(seen) > MOST_STATES:
            raise Incomplete(f"the outputs follow no machine of up to {MOST_STATES:,} states.")
        after, known = network.successors(rim), len(seen)
        targets.append(seen.add(signatures(after)))
        numbers, first = np.unique(targets[-1], return_index=True)
        rim = after[first[numbers >= known]]

    # The output before the first command does not count, so the start may be any state with its future.
    moves = np.concatenate(targets).reshape(len(seen) + 1, -1) + 1
    outputs = np.append(0, seen.rows[:, 0])
    twins = np.flatnonzero((moves[1:] == moves[0]).all(axis=1)) + 1
    start = int(twins[0]) if len(twins) else 0
    kept = np.array([start, *(state for state in range(1, len(moves)) if state != start)])
    number = np.zeros(len(moves), np.intp)
    number[kept] = np.arange(len(kept))
    return Machine(
        np.ascontiguousarray(number[moves[kept]].T), outputs[kept].astype(np.intp), len(targets)
    )


def _disagreement(network: Recurrence, machine: Machine, meter: Meter) -> tuple[int, ...] | None:
    """The shortest of some random words, a little longer than the machine needs, that tells them apart."""
    count, length = len(network.transitions), machine.radius + 8
    each = 8 * (length + 3 * len(network.start) + len(network.readout))
    tests = max(1, min(_TEST_WORDS, meter.bytes // each))
    words = np.random.default_rng(0).integers(count, size=(tests, length))
    hidden = np.tile(network.start, (tests, 1))
    states = np.zeros(tests, np.intp)
    for step, commands in enumerate(words.T):
        for command in meter.each(np.unique(commands), _DOING):
            hidden[commands == command] = (
                hidden[commands == command] @ network.transitions[command].T
            )
        hidden /= np.maximum(np.abs(hidden).max(axis=1, keepdims=True), 1e-300)
        states = machine.moves[commands, states]
        wrong = (hidden @ network.readout.T).argmax(axis=1) != machine.outputs[states]
        if wrong.any():
            return tuple(words[wrong.argmax(), : step + 1].tolist())
    return None
