"""How far matrices in any basis, run in floating point, stray from their exact ones."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

from .balls import (
    Ball,
    Square,
    afford,
    dot_error,
    frobenius,
    matrix_difference,
    matrix_product,
    norm_between,
    norm_is_within,
    unit_matrix,
)
from .executed_claims import held_matrices
from .ledger import Json, Skipped, need
from .maps import then
from .matrix_snaps import array_in, exact_matrices
from .rounding import FORMATS, HUGE, NO_LIMIT, compounded
from .subject import Subject, paired
from .words import acting

_LONGEST_BLOCK = 2**16
_BLOCK_PRECISION = 0.01
_REPLAY_PRECISION = 1e-3  # runs that round their sums in different ways end about this alike
_OUTWARDS = 1 + 1e-12


def check_straying(subject: Subject) -> None:
    record, safe = subject.report["straying"], subject.report["safe_depth"]
    need((record is None) == (safe is None), "the safe depth is out of place")
    if record is None:
        return
    stated = [record[key] for key in ("dtype", "tolerance", "safe_depth")]
    tolerance, block = subject.settings["tolerance"], record["block"]
    need(stated == [subject.dtype, tolerance, safe], "the drift is for other settings")
    need(type(safe) is int and 0 <= safe <= NO_LIMIT, "the safe depth is malformed")
    need(type(block) is int and block >= 0 and bool(block) == bool(safe), "its block is malformed")
    if record["run"] is not None:
        need(record["run"]["length"] > safe, "its run strays within the safe depth")
        with subject.ledger.part("the run that strays"):
            _replay_straying(subject, record["run"], tolerance)
    if safe and not _is_safe(subject, safe, min(block, safe), tolerance):
        raise Skipped("this checker's bound does not reach the safe depth")


def _is_safe(subject: Subject, depth: int, block: int, tolerance: float) -> bool:
    """Try every word, or else cut each into blocks and one shorter word.

    In the report's basis a run of blocks is a product of exact matrices plus errors b1, b2, ...
    Multiplied out, each stretch of exact ones is an exact matrix, of norm at most k, so the run errs
    by at most k ((1 + k b1) (1 + k b2) ... - 1).
    """
    exact = subject.once(exact_matrices)
    basis, back = exact.basis, exact.basis.inverse
    skew, norm = basis.most * back.most, max(own.norm for own in exact.blocks)
    if depth == block:
        rounding = (
            2.01 * dot_error(subject.slots) * frobenius(basis.centre) * frobenius(back.centre)
        )
        doubt = rounding + basis.most * back.radius  # of a change of basis, for a gap of size 1
        for _, gap, lost in _word_gaps(subject, block):
            size, allowed = frobenius(gap), tolerance / _OUTWARDS - skew * lost
            if not skew * size <= allowed:
                seen = matrix_product(matrix_product(basis.centre, gap), back.centre)
                if not norm_is_within(seen, allowed - doubt * size):
                    return False
        return True
    errors = [0.0, 0.0]  # of the shorter words, and of whole blocks
    for length, gap, lost in _word_gaps(subject, block):
        if not norm_is_within(gap, errors[length == block] - lost):
            found = norm_between(gap, _BLOCK_PRECISION)[1] + lost
            errors[length == block] = max(errors[length == block], found)
    last, blocks = norm * errors[0], compounded(norm * errors[1], depth // block)
    return skew * norm * (blocks + last + blocks * last) * _OUTWARDS <= tolerance


def _word_gaps(subject: Subject, longest: int) -> Iterator[tuple[int, Square, float]]:
    """For each word: its length, and in the report's basis a ball that holds each run's error.

    A command in floating point multiplies by a matrix that is within `doubt` of the computed step.
    """
    exact, held, size = subject.once(exact_matrices), subject.once(held_matrices), subject.slots
    words = math.inf if longest > _LONGEST_BLOCK else max(longest, len(held) ** longest)
    afford(min(words, HUGE) * (size + 4) ** 3, "trying every word of a block")
    steps = list(map(exact.in_own_basis, held))
    norm, skew = max(1, *(step.most for step in steps)), exact.basis.most * exact.basis.inverse.most
    doubt = max(step.radius for step in steps) + skew * _command_rounding(subject, held)
    doubt += dot_error(size) * size * norm  # this checker's own products
    unitary_at = cache(exact.unitary_at)
    pending = [(0, unit_matrix(size), exact.ladder.same)]
    while pending:
        length, before, element = pending.pop()
        length += 1
        lost = (1 + compounded(norm - 1, length)) * compounded(doubt / norm, length)
        for step, images in zip(steps, subject.images.values()):
            subject.ledger.tick()
            product, after = matrix_product(step.centre, before), then(element, images)
            ideal = unitary_at(after)
            yield length, matrix_difference(product, ideal.centre), lost + ideal.radius
            if length < longest:
                pending.append((length, product, after))


def _command_rounding(subject: Subject, held: list[Any]) -> float:
    """As a fraction of the state's length. Each part of a complex sum has twice the terms."""
    form, parts = FORMATS[subject.dtype], 2 if subject.is_complex else 1
    sizes = max(Ball([list(map(abs, row)) for row in matrix]).most for matrix in held)
    terms = parts * subject.slots
    return math.sqrt(parts) * form.growth(terms) * sizes + terms**2 * form.underflow


def _replay_straying(subject: Subject, run: Json, tolerance: float) -> None:
    exact, form, length = subject.once(exact_matrices), FORMATS[subject.dtype], run["length"]
    (start,) = array_in(run["state"], [subject.slots], is_complex=subject.is_complex)
    held = dict(zip(subject.names, subject.once(held_matrices)))
    state = start
    if subject.is_complex:
        state, held = _unpaired(start), {name: _as_real(matrix) for name, matrix in held.items()}
    size, cycle = math.hypot(*state), run["cycle"]
    need(0.5 <= size <= 2 and state == list(map(form.rounded, state)), "its state is malformed")
    need(type(length) is int and cycle, "its word is malformed")
    afford(length * (len(state) + 4) ** 2, "replaying it")
    repeats, rest = divmod(length, len(cycle))
    words, commands = acting(subject.images), [subject.images[name] for name in cycle]
    element = then(words.power(then(*commands), repeats), *commands[:rest])
    try:
        for step in range(length):
            subject.ledger.tick()
            state = form.applied(held[cycle[step % len(cycle)]], state)
    except (OverflowError, ValueError):
        raise Skipped("it overflows") from None
    ideal = exact.in_users_basis(exact.unitary_at(element))
    ends = [[x] for x in (paired(state) if subject.is_complex else state)]
    gap = matrix_difference(ends, matrix_product(ideal.centre, [[x] for x in start]))
    error = frobenius(gap) / size
    doubt = ideal.radius + dot_error(subject.slots) * frobenius(ideal.centre)
    if run["error"] == HUGE:
        subject.ledger.aside.add("straying.run.error")  # it overflowed its format
    elif not tolerance < run["error"] <= (error + doubt) * (1 + _REPLAY_PRECISION):
        need(subject.dtype == "float64", f"it strays by {error:.6g}, not {run['error']}")
        raise Skipped(f"it strays by {error:.6g} when its sums are rounded only once")
    if not error / _OUTWARDS - doubt > tolerance:
        raise Skipped("it does not stray when its sums are rounded only once")


def _unpaired(values: list[Any]) -> list[float]:
    return [part for x in values for part in (x.real, x.imag)]


def _as_real(matrix: Square) -> Square:
    """What it does to a state whose real and imaginary parts alternate."""
    return [_unpaired([x.conjugate() * turn for x in row]) for row in matrix for turn in (1, 1j)]


def state_stays(subject: Subject, theorem: Json, _: Json) -> bool | None:
    """`check_straying` has confirmed the safe depth, and replayed the run."""
    if (record := subject.report["straying"]) is None:
        return None
    if theorem["depth"] <= record["safe_depth"]:
        return True
    return False if record["run"] and record["run"]["length"] <= theorem["depth"] else None
