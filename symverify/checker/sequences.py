"""The claims about a sequence model, and the safe depth and failing word that they rest on."""

import math
from collections.abc import Iterator

from .cell_depths import check_invariant, doubtful_words
from .cells import cell_of_arrays, read_cell
from .cones import proved_depth
from .ledger import Json, Skipped, how_many, need
from .recurrences import Machine, Recurrence, narrowed
from .rounding import FORMATS, NO_LIMIT
from .rules import Rule
from .subject import Matrix, Subject, are_below, chunks, entries_of

_PROOFS_BY_METHOD = {
    None: set[str](),
    "cones": {"cones"},
    "invariant": {"cell", "invariant"},
    "words": set[str](),
    "merging": set[str](),
}
_OF_A_PROOF = ("cones", "cell", "invariant")


def asked_of_a_network(subject: Subject) -> Iterator[Json]:
    """The user's own machine needs a claim only if some algebra is to be proved on it."""
    specification, depth = subject.report["specification"], subject.settings["depth"]
    step = subject.settings["step"] if subject.is_module else None
    has_algebra = any(specification[key] for key in ("generators", "claims", "definitions"))
    if has_algebra or not subject.has_given_machine:
        yield {"type": "FollowsMachine", "step": step}
    if depth is not None or subject.has_given_machine or subject.claim_of("Tracks"):
        name = "Matches" if subject.has_given_machine else "Tracks"
        yield {"type": name, "depth": depth, "dtype": subject.dtype, "step": step}
    else:
        subject.ledger.skipped.append("as in version 1, it makes no claim about every length")


def check_network(subject: Subject) -> None:
    """Nothing rests on `tracking` unless its machine was given or is proved."""
    report, ledger, tracking = subject.report, subject.ledger, subject.report["tracking"]
    _check_ends(subject)
    need(subject.dtype in FORMATS, "the format is malformed")
    need(subject.snapped == bool(subject.images), "the machine is out of place")
    is_used = subject.snapped or (subject.has_given_machine and tracking is not None)
    safe = tracking["safe_depth"] if is_used else None
    need(report["safe_depth"] == safe, "the safe depth is not the machine's")
    if not is_used:
        ledger.aside |= {key for key in ("tracking", *_OF_A_PROOF) if report[key] is not None}
        return
    need(type(safe) is int and 0 <= safe <= NO_LIMIT, "the safe depth is malformed")
    need(tracking["dtype"] == subject.dtype, "the safe depth is for another format")
    need(tracking["is_given"] is subject.has_given_machine, "its claim is about another machine")
    machine = subject.once(_machine_of)
    if subject.snapped:
        own = list(zip(tracking["names"], machine.moves, strict=True))
        need(own == list(subject.images.items()), "the operators are not the machine's moves")
        need(all(record["leak"] == 0 for record in report["operators"]), "a machine has no leak")
    else:
        ledger.aside.add("tracking.names")
    with ledger.part("the safe depth"):
        _check_proved_depth(subject, tracking["safe_depth"], tracking["method"])
    with ledger.part("the failing word"):
        _check_failure(subject, tracking)


def _check_ends(subject: Subject) -> None:
    report = subject.report
    if subject.is_module:
        need(report["stored_ends"] == {}, "a module has no start and readout")
        need(isinstance(subject.settings["step"], str), "the setting step is malformed")
        return
    need(subject.ends.keys() == {"start", "readout"}, "the network's ends are missing")
    start, readout = (report["stored_ends"][name] for name in ("start", "readout"))
    fits = start["shape"] == readout["shape"][1:] == [subject.slots]
    formats = start["dtype"] == readout["dtype"] == report["stored"]["dtype"] != "exact"
    need(fits and formats, "the network's ends do not fit its transitions")


def _machine_of(subject: Subject) -> Machine:
    tracking = subject.report["tracking"]
    machine = Machine(list(map(tuple, tracking["moves"])), tracking["outputs"])
    states = len(machine.outputs)
    whole = all(len(row) == states and are_below(row, states) for row in machine.moves)
    need(
        machine.moves and whole and are_below(machine.outputs, math.inf), "the machine is malformed"
    )
    if not subject.is_module:
        _require_fit(machine, len(subject.stored), len(subject.ends["readout"]) // subject.slots)
    return machine


def _require_fit(machine: Machine, tokens: int, labels: int) -> None:
    fits = len(machine.moves) == tokens and max(machine.outputs) < labels
    need(fits, "the machine has other tokens or labels than the network")


def _recurrence_of(subject: Subject) -> Recurrence:
    form = FORMATS[subject.dtype]

    def held(matrix: Matrix) -> Matrix:
        subject.ledger.tick()
        rows = [[narrowed(x, form) for x in row] for row in matrix]
        need(all(all(map(math.isfinite, row)) for row in rows), "the weights overflow their format")
        return rows

    (start,), readout = (
        held(chunks(subject.ends[end], subject.slots)) for end in ("start", "readout")
    )
    return Recurrence(list(map(held, subject.stored)), start, readout, form)


def _check_proved_depth(subject: Subject, safe: int, method: str | None) -> None:
    given = {key for key in _OF_A_PROOF if subject.report[key] is not None}
    need(given <= _PROOFS_BY_METHOD[method], "it has the certificate of another method")
    need((method is None) == (safe == 0), "it has no method, or a method and no depth")
    need((method == "invariant") == (safe == NO_LIMIT), "only an invariant proves every length")
    if method == "invariant":
        need(subject.is_module, "a cell does not stand for three arrays")
        _check_every_length(subject)
    elif method == "cones":
        need(not subject.is_module, "cones are for three arrays")
        _check_cones(subject, safe)
    elif method and subject.is_module:
        how = "word by word" if method == "words" else "by merging enclosures"
        raise Skipped(f"it was proved {how}, and the report does not hold the module")
    elif method:
        _check_words(subject, safe)


def _check_every_length(subject: Subject) -> None:
    report, machine, form = subject.report, subject.once(_machine_of), FORMATS[subject.dtype]
    need(report["cell"] and report["invariant"], "its invariant or its cell is missing")
    cell = read_cell(report["cell"])
    is_coarse = cell.form.unit >= form.unit and cell.form.least >= form.least
    need(is_coarse, f"its cell rounds less than {subject.dtype} does")
    _require_fit(machine, cell.tokens, cell.labels)
    check_invariant(cell, machine, report["invariant"], subject.ledger.tick)


def _check_cones(subject: Subject, safe: int) -> None:
    if (cones := subject.report["cones"]) is None:
        raise Skipped("the report holds no cones. Verify again to get one that does")
    network, machine = subject.once(_recurrence_of), subject.once(_machine_of)
    numbers = entries_of(cones["numbers"])
    depth = proved_depth(network, machine, cones["stages"], numbers, subject.ledger.tick)
    need(depth == safe, f"its cones are for {how_many(depth, 'token')}, not for the safe depth")


def _check_words(subject: Subject, safe: int) -> None:
    network, machine = subject.once(_recurrence_of), subject.once(_machine_of)
    tick = subject.ledger.tick
    for word in doubtful_words(cell_of_arrays(network), machine, safe, tick):
        need(network.output_after(word, tick) == machine.output_after(word), f"{word} fails")
        raise Skipped(f"this checker's enclosures do not settle the output after {word}")


def _check_failure(subject: Subject, tracking: Json) -> None:
    """Past the safe depth, `is_shortest` rests on runs that are not repeated here."""
    word, failure, safe = tracking["failing_word"], tracking["failure"], tracking["safe_depth"]
    if not (word and tracking["is_shortest"] is True and len(word) == safe + 1):
        subject.ledger.aside.add("tracking.is_shortest")
    if word is None:
        need(failure is None and tracking["is_shortest"] is False, "it is missing")
        return
    machine, tick = subject.once(_machine_of), subject.ledger.tick
    need(are_below(word, len(machine.moves)), "it is malformed")
    need(len(word) > safe, "it is within the safe depth")
    if subject.is_module:
        raise Skipped("only Torch can run the module on it")
    network = subject.once(_recurrence_of)
    if network.output_after(word, tick) == machine.output_after(word):
        raise Skipped("its last output is the machine's when sums are rounded only once")
    if failure is not None:
        need(safe < failure["place"] <= len(word), "the place of its failure is malformed")
        start = word[: failure["place"]]
        outputs = machine.output_after(start), network.output_after(start, tick)
        need(failure["expected"] == outputs[0] != failure["actual"], "the machine's output differs")
        if failure["actual"] != outputs[1]:
            raise Skipped(f"the output is {outputs[1]} when sums are rounded only once")


def _follows_machine(subject: Subject, *_: Json) -> bool | None:
    """The presentation is proved on the machine, so it may have no state that outputs do not need."""
    if not subject.snapped:
        return None
    machine, safe = subject.once(_machine_of), subject.report["safe_depth"]
    radius = machine.radius()
    need(radius is not None and radius <= safe, "the safe depth does not take every transition")
    need(machine.is_minimal(subject.ledger.tick), "the machine is not minimal")
    return True


def _matches(subject: Subject, theorem: Json, evidence: Json) -> bool | None:
    """`check_network` has dealt with the safe depth and the failing word, if there is a safe depth."""
    depth, safe = theorem["depth"], subject.report["safe_depth"]
    if safe is None:
        return None
    if "word" in evidence:
        word = subject.report["tracking"]["failing_word"]
        need(word and evidence["word"] == word, "its word is not the failing word")
        need(depth is None or len(word) <= depth, "its word is too long")
        return False
    return True if safe >= (NO_LIMIT if depth is None else depth) else None


def _matches_sentence(theorem: Json) -> str:
    words = (
        "any length" if theorem["depth"] is None else f"up to {how_many(theorem['depth'], 'token')}"
    )
    return f"in {theorem['dtype']}, every word of {words} gives the machine's output"


SEQUENCE_RULES = {
    "FollowsMachine": Rule(
        "machine",
        "executed",
        lambda _: "up to the safe depth, the network follows the report's machine",
        _follows_machine,
    ),
    "Matches": Rule("drift", "executed", _matches_sentence, _matches, evidence="word"),
    "Tracks": Rule("drift", "executed", _matches_sentence, _matches, ("machine",), evidence="word"),
}
