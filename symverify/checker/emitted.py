"""Operators that a network or a softmax emits, worked out again in float64.

Torch's own result depends on its order of summation, so two limits apply. An entry that no
rounding explains is wrong. That bound is a worst case, wide enough to hide a changed verdict, so an
entry is confirmed only if it is also within `AGREEMENT`. Between the two, nothing is decided.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import mul

from .ledger import Skipped, need
from .rounding import FORMATS
from .subject import Matrix, chunks, transposed

Layer = tuple[Matrix, list[float]]
Origin = tuple[Sequence[Layer], int]  # a network, and the number of a command
Logits = tuple[Matrix, float, Origin | None]  # with the most by which rounding may move one

AGREEMENT = 1e-5
_RELATIVE_AGREEMENT = 1e-3  # the safe depth follows the small entries
_SINKHORN_STEPS = 40  # 20 rounds, each of columns and then rows
_FUNCTION_ROUNDINGS = 8  # ample for one exp, one log and one division
_BOTH_SIDES = 2  # this recomputation rounds too, never by more than Torch's may
_NO_BOUND = 700.0  # exp of more than this overflows


@dataclass(frozen=True)
class Emitted:
    """`constraint` of `logits`, each within `error` of Torch's, and then transposed if `turned`."""

    logits: Matrix
    error: float
    origin: Origin | None
    dtype: str
    constraint: str
    turned: bool


def network_logits(layers: Sequence[Layer], dtype: str) -> Iterator[Logits]:
    """Each command's logits, and how far from them a run in `dtype` can be.

    A layer passes on `abs(W) @ errors` and adds the rounding of its sums. A ReLU adds nothing.
    """
    form, commands = FORMATS[dtype], len(layers[0][0][0])
    for command in range(commands):
        values, errors = [float(i == command) for i in range(commands)], [0.0] * commands
        for number, (weight, bias) in enumerate(layers):
            need(len(weight[0]) == len(values), "the network's layers do not fit each other")
            inputs = [max(x, 0.0) for x in values] if number else values
            terms = len(inputs) + 1
            growth, underflow = _BOTH_SIDES * form.growth(terms), terms * 2.0**form.least
            spread = [error + growth * (x + error) for x, error in zip(inputs, errors)]
            rows = list(zip(weight, bias, strict=True))
            values = [math.fsum([*map(mul, row, inputs), b]) for row, b in rows]
            errors = [
                math.fsum(map(mul, map(abs, row), spread)) + growth * abs(b) + underflow
                for row, b in rows
            ]
        yield chunks(values, math.isqrt(len(values))), max(errors), (layers, command)


def compare_emitted(emitted: Emitted, stored: Matrix, name: str) -> None:
    need(len(stored) == len(emitted.logits), f"{name} has another size there")
    stored = transposed(stored) if emitted.turned else stored
    lines = emitted.logits
    if emitted.constraint != "row":
        lines, stored = transposed(lines), transposed(stored)
    if emitted.constraint == "hard":
        _compare_largest(lines, emitted.error, stored, name)
    else:
        _compare_softmax(lines, emitted, stored, name)


def _compare_largest(lines: Matrix, error: float, stored: Matrix, name: str) -> None:
    for line, given in zip(lines, stored):
        largest = max(line)
        if error and sum(x >= largest - 2 * error for x in line) > 1:
            raise Skipped(f"rounding may decide which logit of {name} is the largest")
        place = line.index(largest)
        need(given == [float(i == place) for i in range(len(line))], f"{name} differs there")


def _compare_softmax(lines: Matrix, emitted: Emitted, stored: Matrix, name: str) -> None:
    """Logits that are off by `error` change a softmax by a factor of at most `exp(2 * error)`.

    Sinkhorn's steps add an offset to each row or column. An offset is a log-sum-exp of the logits
    and the other offsets, so each step widens the offsets' error by at most the logits' own.
    """
    form, error = FORMATS[emitted.dtype], emitted.error
    steps = {"column": 0, "row": 0, "sinkhorn": _SINKHORN_STEPS}[emitted.constraint]
    for step in range(steps + 1):
        before = max(abs(x) for line in lines for x in line) + error * (step + 1)
        rounding = form.growth(len(lines) + _FUNCTION_ROUNDINGS) + 4 * form.unit * before
        error = min(error + _BOTH_SIDES * rounding, _NO_BOUND)
        lines = list(map(_log_softmax, transposed(lines) if step else lines))
    reach = 2 * error * (steps + 1)
    pairs = [(x, y) for line, given in zip(lines, stored) for x, y in zip(line, given)]
    flushed, negligible = 2.0**form.least, 2.0 ** FORMATS["float32"].least
    for logarithm, given in pairs:
        low, high = math.exp(logarithm - reach), math.exp(min(logarithm + reach, 1))
        need(low - flushed <= given <= high + flushed, f"{name} differs there")
    for logarithm, given in pairs:
        value = math.exp(logarithm)
        if not abs(given - value) <= min(AGREEMENT, _RELATIVE_AGREEMENT * value) + negligible:
            raise Skipped(
                f"{name} has {given:.6g} where the file gives {value:.6g}, "
                f"which rounding in {emitted.dtype} may or may not explain"
            )


def _log_softmax(line: list[float]) -> list[float]:
    largest = max(line)
    total = math.log(math.fsum(math.exp(x - largest) for x in line))
    return [x - largest - total for x in line]
