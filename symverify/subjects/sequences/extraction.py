"""Extracting the least finite machine that a network's outputs follow on short words."""

import numpy as np

from symverify.algebra.cayley.row_set import RowSet
from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import Incomplete
from symverify.io.arrays import Floats
from symverify.subjects.sequences.machine import Machine, minimal
from symverify.subjects.sequences.networks import Runner, successors

MOST_STATES = 5_040
_MOST_SUFFIXES = 256
_TEST_WORDS = 4_096
_SPARE_TOKENS = 8  # by which test words outrun the machine's radius
_DOING = "extracting a machine"

Suffix = tuple[int, ...]


def extract(runner: Runner, labels: int, meter: Meter) -> Machine:
    """Tell states apart by their outputs after some suffixes, adding suffixes until tests agree.

    Hidden states are never compared, so transient and unused directions do no harm. A network that
    goes wrong on longer words follows no machine; then this is the first that held until it had taken
    every transition. It is only a hypothesis until a depth is proved.
    """
    suffixes: dict[Suffix, None] = {(): None}
    held: Machine | None = None
    try:
        while len(suffixes) < _MOST_SUFFIXES:
            machine = _hypothesis(runner, labels, list(suffixes), meter, held)
            word, known = _disagreement(runner, machine, meter), len(suffixes)
            if word is None:
                return machine
            held = held or (machine if len(word) > machine.radius + 1 else None)
            suffixes |= dict.fromkeys(word[cut:] for cut in range(len(word)))
            if len(suffixes) == known:
                break
        raise Incomplete("the outputs on short words follow no finite machine that was tried.")
    except Incomplete:
        if held is None:
            raise
        return held


def _signatures(
    runner: Runner, states: Floats, logits: Floats, suffixes: list[Suffix], meter: Meter
) -> Images:
    """The output after each suffix. Those that begin alike share their first steps."""
    outputs, path, last = {}, [(states, logits)], tuple[int, ...]()
    for suffix in sorted(suffixes):
        shared = next((i for i, (a, b) in enumerate(zip(last, suffix)) if a != b), len(last))
        del path[shared + 1 :]
        for token in meter.each(suffix[shared:], _DOING):
            path += runner.steps(path[-1][0], [token])
        outputs[last := suffix] = path[-1][1].argmax(axis=1)
    return np.column_stack([outputs[suffix] for suffix in suffixes])


def _hypothesis(
    runner: Runner, labels: int, suffixes: list[Suffix], meter: Meter, held: Machine | None
) -> Machine:
    """Once a machine has `held`, a much larger one would only describe the network's mistakes."""
    most = MOST_STATES if held is None else min(MOST_STATES, 8 * len(held.outputs) + 64)
    seen, rim, targets = RowSet(len(suffixes), labels), runner.first_state(), []
    while len(rim):
        meter.tick(f"{_DOING} ({len(seen):,} states)")
        count = len(rim) * runner.tokens
        each = runner.entries + (rim.shape[1] + labels) * max(map(len, suffixes)) + len(suffixes)
        meter.reserve(8 * (3 * count * each + len(seen) * runner.tokens), _DOING)
        meter.expect(count * rim.shape[1] ** 2, _DOING)
        if len(seen) > most:
            raise Incomplete(f"the outputs follow no machine of up to {MOST_STATES:,} states.")
        (after, logits), known = successors(runner, rim), len(seen)
        targets.append(seen.add(_signatures(runner, after, logits, suffixes, meter)))
        numbers, first = np.unique(targets[-1], return_index=True)
        rim = after[first[numbers >= known]]
    moves = np.concatenate(targets).reshape(len(seen) + 1, -1) + 1
    return minimal(moves.T, np.append(0, seen.rows[:, 0]).astype(np.intp), 0)


def _disagreement(runner: Runner, machine: Machine, meter: Meter) -> Suffix | None:
    """The shortest of some random words, a little longer than the machine needs, that tells them apart."""
    length = machine.radius + _SPARE_TOKENS
    tests = max(1, min(_TEST_WORDS, meter.bytes // (8 * (2 * length + 3 * runner.entries))))
    words = np.random.default_rng(0).integers(runner.tokens, size=(tests, length))
    wanted = machine.outputs[machine.states_along(words)]
    rows, states = np.arange(tests), np.repeat(runner.first_state(), tests, axis=0)
    for place, tokens in enumerate(words.T):
        groups = {int(token): tokens[rows] == token for token in np.unique(tokens)}
        ends = [next(runner.steps(states[groups[x]], [x])) for x in meter.each(groups, _DOING)]
        rows = np.concatenate([rows[group] for group in groups.values()])
        states, logits = map(np.concatenate, zip(*ends))
        if len(wrong := rows[logits.argmax(axis=1) != wanted[rows, place]]):
            return tuple(words[wrong.min(), : place + 1].tolist())
    return None
