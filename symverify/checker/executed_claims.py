"""The claims about floating-point runs."""

import math

from .ledger import Json, Ledger, Skipped, Tick, beyond_reach, close, need
from .maps import is_permutation
from .rounding import FORMATS, HUGE, NO_LIMIT, Bound, function_bound, mass_bounds, permutation_bound
from .subject import Matrix, Subject, transposed


def check_stored_format(subject: Subject) -> None:
    """The 16-bit formats are stored as float32, which could hold other values too."""
    if (dtype := subject.report["stored"]["dtype"]) in ("bfloat16", "float16"):
        entries = {x for matrix in subject.stored for row in matrix for x in row}
        need(all(FORMATS[dtype].rounded(x) == x for x in entries), f"an entry is no {dtype}")


def check_products(subject: Subject, ledger: Ledger) -> None:
    """The mass that products of stochastic matrices lose, and their gain."""
    tolerance, depth = subject.settings["tolerance"], subject.settings["depth"]
    mixing, safe = subject.report["mixing"], subject.report["safe_depth"]
    text = (
        f"after any {depth or 0:,} commands in {subject.dtype}, sum(x) has changed and "
        f"sum(abs(x)) has grown by at most {tolerance:g} * sum(abs(x))"
    )
    if mixing is None and safe is None:  # no depth was bounded
        if depth is not None:
            ledger.settle("drift", "executed", text, lambda _: None)
        return
    form, held = FORMATS[subject.dtype], _held(subject)
    lost, gained = mass_bounds(held, form)
    _check_deepest(safe, lambda length: max(lost(length), gained(length)), tolerance)
    need(mixing["depth"] == (safe if depth is None else depth), "the products' depth differs")
    close(mixing["mass"], lost(mixing["depth"]), "the products' mass")
    close(mixing["gain"], gained(mixing["depth"]), "the products' gain")
    in_max_norm = mass_bounds(list(map(transposed, held)), form)[1]
    close(mixing["max_norm_gain"], in_max_norm(mixing["depth"]), "the gain in the max norm")

    def decide(evidence: Json) -> bool | None:
        if "commands" not in evidence:
            close(evidence["mass"], mixing["mass"], "the mass")
            close(evidence["gain"], mixing["gain"], "the gain")
            return True if depth <= safe else None
        need(evidence["commands"] <= depth, "its run is too long")
        state = [float(slot == evidence["slot"]) for slot in range(subject.slots)]
        need(any(state), "its slot is malformed")
        for _ in range(evidence["commands"]):
            ledger.tick()
            state = form.applied(held[evidence["index"]], state)
        if max(abs(math.fsum(state) - 1), math.fsum(map(abs, state)) - 1) <= tolerance:
            raise Skipped("its run does not stray when its sums are rounded only once")
        return False

    if depth is not None:
        ledger.settle("drift", "executed", text, decide)


def check_machine(subject: Subject, ledger: Ledger) -> bool:
    """Whether the report gives a machine. The cones that prove it are not in the report."""
    report, depth = subject.report, subject.settings["depth"]
    ledger.skipped.append("the safe depth of a recurrent network is not covered")
    ledger.aside |= {"tracking", "safe_depth", "operators", "settings.dtype"}
    need(subject.ends.keys() == {"start", "readout"}, "the network's ends are missing")
    machine = "machine", "executed", "the outputs follow a finite machine"
    proved = ledger.verdict_of(*machine) == "proved"
    need(proved == bool(subject.images), "the machine is out of place")
    safe = report["tracking"]["safe_depth"] if proved else None
    need(report["safe_depth"] == safe, "the safe depth is not the machine's")
    ledger.settle(*machine, beyond_reach)
    length = "number of" if depth is None else f"{depth:,}"
    text = f"after any {length} commands in {subject.dtype}, the network's output is the machine's"
    if depth is not None or text in ledger.unsettled("drift"):
        ledger.settle("drift", "executed", text, beyond_reach)
    return proved


def check_drift(subject: Subject, snapped: bool, ledger: Ledger) -> None:
    depth = subject.settings["depth"]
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

    def decide(_: Json) -> bool | None:
        if bounded and depth <= safe:
            return True
        return False if broken_at is not None and broken_at <= depth else None

    if depth is not None:
        text = (
            f"after any {depth:,} commands in {subject.dtype}, every slot is within "
            f"{subject.settings['tolerance']:g} * max(abs(x)) of the exact result"
        )
        ledger.settle("drift", "executed", text, decide)


def _held(subject: Subject) -> list[Matrix]:
    """The matrices in the executor's format. Torch narrows by way of float32."""
    form, single = FORMATS[subject.dtype], FORMATS["float32"]
    if subject.exact or subject.dtype in ("float64", subject.report["stored"]["dtype"]):
        return subject.matrices()
    if max(abs(x) for m in subject.stored for row in m for x in row) >= 2.0 ** (1 - form.least):
        raise Skipped("the operators may overflow their format")
    return [[[form.rounded(single.rounded(x)) for x in row] for row in m] for m in subject.stored]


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
    held = [] if subject.exact and invertible else _held(subject)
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
    form, held, images = FORMATS[subject.dtype], _held(subject), list(subject.images.values())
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
