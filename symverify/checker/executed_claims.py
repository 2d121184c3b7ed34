"""The claims about floating-point runs."""

import math
from typing import Any

from .ledger import Json, Skipped, Tick, close, need
from .maps import is_permutation
from .rounding import (
    FORMATS,
    HUGE,
    NO_LIMIT,
    Bound,
    Format,
    function_bound,
    mass_bounds,
    permutation_bound,
)
from .rules import Rule
from .subject import COMPLEX, EXACT_KINDS, Matrix, Subject, transposed


def check_stored_format(subject: Subject) -> None:
    """The 16-bit formats are stored as float32, which could hold other values too."""
    if (dtype := subject.report["stored"]["dtype"].removeprefix(COMPLEX)) in (
        "bfloat16",
        "float16",
    ):
        entries = {x for matrix in subject.stored for row in matrix for x in row}
        need(all(_narrowed(x, FORMATS[dtype]) == x for x in entries), f"an entry is no {dtype}")


def check_mixing(subject: Subject) -> None:
    """The mass that products of stochastic matrices lose, and their gain."""
    tolerance, depth = subject.settings["tolerance"], subject.settings["depth"]
    mixing, safe = subject.report["mixing"], subject.report["safe_depth"]
    if mixing is None and safe is None:  # no depth was bounded
        return
    form, held = FORMATS[subject.dtype], subject.once(held_matrices)
    lost, gained = mass_bounds(held, form)
    _check_deepest(safe, lambda length: max(lost(length), gained(length)), tolerance)
    need(mixing["depth"] == (safe if depth is None else depth), "the products' depth differs")
    close(mixing["mass"], lost(mixing["depth"]), "the products' mass")
    close(mixing["gain"], gained(mixing["depth"]), "the products' gain")
    in_max_norm = mass_bounds(list(map(transposed, held)), form)[1]
    close(mixing["max_norm_gain"], in_max_norm(mixing["depth"]), "the gain in the max norm")


def _products_stay(subject: Subject, theorem: Json, evidence: Json) -> bool | None:
    mixing, depth = subject.report["mixing"], theorem["depth"]
    if mixing is None:
        return None
    if "commands" not in evidence:
        close(evidence["mass"], mixing["mass"], "the mass")
        close(evidence["gain"], mixing["gain"], "the gain")
        return True if depth <= subject.report["safe_depth"] else None
    need(evidence["commands"] <= depth, "its run is too long")
    form, matrix = FORMATS[subject.dtype], subject.once(held_matrices)[evidence["index"]]
    state = [float(slot == evidence["slot"]) for slot in range(subject.slots)]
    need(any(state), "its slot is malformed")
    for _ in range(evidence["commands"]):
        subject.ledger.tick()
        state = form.applied(matrix, state)
    if max(abs(math.fsum(state) - 1), math.fsum(map(abs, state)) - 1) <= theorem["tolerance"]:
        raise Skipped("its run does not stray when its sums are rounded only once")
    return False


def check_drift(subject: Subject) -> None:
    snapped, ledger = subject.snapped, subject.ledger
    record, safe = subject.report["drift"], subject.report["safe_depth"]
    bounded = record is not None
    need(
        bounded == (safe is not None) and (snapped or not bounded), "the safe depth is out of place"
    )
    run = record["run"] if bounded else None
    broken_at = None if run is None else run["broken_at"]
    if bounded:
        _check_safe_depth(subject, record, safe)
    if run is not None and broken_at is None:
        ledger.aside.add("drift.run")
    elif run is not None:
        with ledger.part("the worst run"):
            _replay(subject, run, ledger.tick)


def _slots_stay(subject: Subject, theorem: Json, _: Json) -> bool | None:
    """`check_drift` has confirmed the safe depth, and replayed the run."""
    if (record := subject.report["drift"]) is None:
        return None
    if theorem["depth"] <= subject.report["safe_depth"]:
        return True
    broken_at = record["run"] and record["run"]["broken_at"]
    return False if broken_at is not None and broken_at <= theorem["depth"] else None


def held_matrices(subject: Subject) -> list[Matrix]:
    """The matrices in the executor's format."""
    form, own = FORMATS[subject.dtype], subject.report["stored"]["dtype"].removeprefix(COMPLEX)
    if subject.exact or subject.dtype in ("float64", own):
        return subject.matrices()
    if max(abs(x) for m in subject.stored for row in m for x in row) >= 2.0 ** (1 - form.least):
        raise Skipped("the operators may overflow their format")
    return [[[_narrowed(x, form) for x in row] for row in m] for m in subject.stored]


def _narrowed(entry: Any, form: Format) -> Any:
    """Torch narrows by way of float32."""
    if isinstance(entry, complex):
        return complex(_narrowed(entry.real, form), _narrowed(entry.imag, form))
    return form.rounded(FORMATS["float32"].rounded(entry))


def _check_deepest(depth: int, bound: Bound, tolerance: float) -> None:
    need(type(depth) is int, "the safe depth is malformed")
    need(0 <= depth <= NO_LIMIT and bound(depth) <= tolerance, "the safe depth differs")
    need(depth == NO_LIMIT or bound(depth + 1) * (1 + 1e-6) > tolerance, "the safe depth differs")


def _check_safe_depth(subject: Subject, record: Json, safe: int) -> None:
    form, tolerance = FORMATS[subject.dtype], subject.settings["tolerance"]
    stated = [record[key] for key in ("dtype", "tolerance", "safe_depth")]
    need(stated == [subject.dtype, tolerance, safe], "the drift is for other settings")
    images = list(subject.images.values())
    invertible = all(map(is_permutation, images))
    held = [] if subject.exact and invertible else subject.once(held_matrices)
    bound = (permutation_bound if invertible else function_bound)(
        held, images, form, record["bound"]
    )
    _check_deepest(safe, bound, tolerance)
    if all(max(row[: subject.slots]) < subject.slots for row in images):  # no sign changes
        lost = mass_bounds(held, form)[0](safe) if held else HUGE
        close(record["mass"], min(lost, subject.slots * bound(safe)), "the mass that can be lost")
    else:
        need(record["mass"] is None, "signed operators keep no mass")


def _replay(subject: Subject, run: Json, tick: Tick) -> None:
    form, held, images = (
        FORMATS[subject.dtype],
        subject.once(held_matrices),
        list(subject.images.values()),
    )
    state = truth = list(map(form.rounded, run["state"]))
    limit, error = subject.settings["tolerance"] * max(map(abs, state)), 0.0
    for depth in range(run["broken_at"]):
        tick()
        need(error <= limit * (1 + 1e-4), "it breaks sooner")
        command = run["cycle"][depth % len(run["cycle"])]
        state = form.applied(held[command], state)
        before, truth = truth, [0.0] * subject.slots
        for value, image in zip(before, images[command][: subject.slots], strict=True):
            negative, slot = divmod(image, subject.slots)
            truth[slot] += -value if negative else value
        error = max(abs(a - b) for a, b in zip(state, truth))
    need(error > limit * (1 - 1e-9), "it does not break the tolerance")


EXECUTED_RULES = {
    "SlotDrift": Rule(
        "drift",
        "executed",
        "runs up to length {depth:,} in {dtype} err by at most {tolerance!r} of the largest input".format_map,
        _slots_stay,
        EXACT_KINDS,
        evidence="commands error",
    ),
    "ProductDrift": Rule(
        "drift",
        "executed",
        "runs up to length {depth:,} in {dtype} keep the sum and the 1-norm within {tolerance!r}".format_map,
        _products_stay,
        evidence="mass gain operator index slot commands change",
    ),
}
