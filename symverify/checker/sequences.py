"""The claims about a recurrent network."""

import math
from collections.abc import Iterator, Sequence

from .cones import proved_depth
from .ledger import Json, Skipped, need
from .recurrences import Machine, Recurrence, narrowed
from .rounding import FORMATS
from .rules import Rule
from .subject import Matrix, Subject, chunks, entries_of


def asked_of_a_network(subject: Subject) -> Iterator[Json]:
    yield {"type": "FollowsMachine"}
    depth = subject.settings["depth"]
    if depth is not None or subject.claim_of("Tracks"):
        yield {"type": "Tracks", "depth": depth, "dtype": subject.dtype}
    else:
        subject.ledger.skipped.append("as in version 1, it makes no claim about every length")


def check_network(subject: Subject) -> None:
    """Without a proved machine, nothing rests on `tracking`, and the report lacks its moves."""
    report, ledger = subject.report, subject.ledger
    need(subject.ends.keys() == {"start", "readout"}, "the network's ends are missing")
    start, readout = (report["stored_ends"][name] for name in ("start", "readout"))
    fits = start["shape"] == readout["shape"][1:] == [subject.slots]
    formats = start["dtype"] == readout["dtype"] == report["stored"]["dtype"] != "exact"
    need(fits and formats, "the network's ends do not fit its transitions")
    need(subject.snapped == bool(subject.images), "the machine is out of place")
    safe = report["tracking"]["safe_depth"] if subject.snapped else None
    need(report["safe_depth"] == safe, "the safe depth is not the machine's")
    if not subject.snapped:
        ledger.aside.add("tracking")
        return
    need(type(safe) is int, "the safe depth is malformed")
    need(report["tracking"]["dtype"] == subject.dtype, "the safe depth is for another format")
    need(all(record["leak"] == 0 for record in report["operators"]), "a machine has no leak")
    subject.once(_machine_of)
    if (word := report["tracking"]["failing_word"]) is not None:
        with ledger.part("the failing word"):
            _replay_word(subject, word)


def _machine_of(subject: Subject) -> Machine:
    machine = Machine(list(subject.images.values()), subject.report["tracking"]["outputs"])
    states, labels = len(machine.outputs), len(subject.ends["readout"]) // subject.slots
    whole = all(len(row) == states and _are_below(row, states) for row in machine.moves)
    need(whole and _are_below(machine.outputs, labels), "the machine is malformed")
    return machine


def _are_below(numbers: Sequence[int], limit: int) -> bool:
    return len(numbers) > 0 and all(type(x) is int and 0 <= x < limit for x in numbers)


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


def _replay_word(subject: Subject, word: list[int]) -> None:
    network, machine = subject.once(_recurrence_of), subject.once(_machine_of)
    need(_are_below(word, len(machine.moves)), "it is malformed")
    need(len(word) > subject.report["safe_depth"], "it is within the safe depth")
    if network.output_after(word, subject.ledger.tick) == machine.output_after(word):
        raise Skipped("its last output is the machine's when sums are rounded only once")


def _require_cones(subject: Subject) -> None:
    claim = subject.claim_of("FollowsMachine")
    if claim is None or not claim["evidence"]:
        raise Skipped("the report holds no cones. Verify again to get one that does")


def _follows_machine(subject: Subject, _: Json, evidence: Json) -> bool | None:
    """The presentation is proved on the machine, so it may have no state that outputs do not need."""
    if not subject.snapped:
        return None
    machine, safe, tick = (
        subject.once(_machine_of),
        subject.report["safe_depth"],
        subject.ledger.tick,
    )
    radius = machine.radius()
    need(radius is not None and radius <= safe, "the safe depth does not take every transition")
    need(machine.is_minimal(tick), "the machine is not minimal")
    _require_cones(subject)
    numbers, network = entries_of(evidence["numbers"]), subject.once(_recurrence_of)
    depth = proved_depth(network, machine, evidence["stages"], numbers, tick)
    need(depth == safe, f"its cones are for {depth:,} commands, not for the safe depth")
    return True


def _tracks(subject: Subject, theorem: Json, evidence: Json) -> bool | None:
    """The machine's claim has confirmed the safe depth, and the failing word was replayed."""
    depth, word = theorem["depth"], subject.report["tracking"]["failing_word"]
    if "word" in evidence:
        need(word and evidence["word"] == word, "its word is not the failing word")
        need(depth is None or len(word) <= depth, "its word is too long")
        return False
    _require_cones(subject)
    return True if depth is not None and depth <= subject.report["safe_depth"] else None


def _tracks_sentence(theorem: Json) -> str:
    words = "any length" if theorem["depth"] is None else f"up to {theorem['depth']:,} commands"
    return f"in {theorem['dtype']}, every word of {words} gives the machine's output"


SEQUENCE_RULES = {
    "FollowsMachine": Rule(
        "machine",
        "executed",
        lambda _: "up to the safe depth, the network follows the report's machine",
        _follows_machine,
        evidence="stages numbers numbers.dtype numbers.shape numbers.sha256 numbers.base64",
    ),
    "Tracks": Rule("drift", "executed", _tracks_sentence, _tracks, ("machine",), evidence="word"),
}
