"""The claims about a recurrent network."""

from collections.abc import Iterator

from .ledger import Json, beyond_reach, need
from .rules import Rule
from .subject import Subject


def asked_of_a_network(subject: Subject) -> Iterator[Json]:
    yield {"type": "FollowsMachine"}
    depth = subject.settings["depth"]
    # With no depth, a report that began as version 1 makes no claim about every length.
    if depth is not None or subject.claim_of("Tracks"):
        yield {"type": "Tracks", "depth": depth, "dtype": subject.dtype}


def check_network(subject: Subject) -> None:
    report, ledger = subject.report, subject.ledger
    ledger.skipped.append("the safe depth of a recurrent network is not covered")
    ledger.aside |= {"tracking", "safe_depth", "operators", "settings.dtype"}
    need(subject.ends.keys() == {"start", "readout"}, "the network's ends are missing")
    need(subject.snapped == bool(subject.images), "the machine is out of place")
    safe = report["tracking"]["safe_depth"] if subject.snapped else None
    need(report["safe_depth"] == safe, "the safe depth is not the machine's")


def _tracks_sentence(theorem: Json) -> str:
    words = "any length" if theorem["depth"] is None else f"up to {theorem['depth']:,} commands"
    return f"in {theorem['dtype']}, every word of {words} gives the machine's output"


SEQUENCE_RULES = {
    "FollowsMachine": Rule(
        "machine", "executed", lambda _: "the network follows the report's machine", beyond_reach
    ),
    "Tracks": Rule(
        "drift", "executed", _tracks_sentence, beyond_reach, ("machine",), evidence="word"
    ),
}
