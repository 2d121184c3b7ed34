"""What was asked: that the specification hangs together, and the comparison with an approval."""

from collections.abc import Iterator

from .ledger import Json, Ledger, need
from .library import check_name
from .rules import Rule
from .subject import EXACT_KINDS, Subject
from .words import quoted

_OF_A_PRESENTATION = ("name", "binding", "relations", "standard")


def check_specification(subject: Subject, ledger: Ledger) -> None:
    specification = subject.report["specification"]
    generators, binding = specification["generators"], specification["binding"]
    left_out = specification.get("left_out", [])
    need(set(left_out).isdisjoint(subject.names), "an operator is both used and left out")
    if subject.mixes:
        asked = (generators, specification["definitions"], specification["claims"])
        need(not any(asked), "it asks about exact operators, and mixers have none")
    if not generators:
        given = any(specification[key] for key in _OF_A_PRESENTATION)
        need(not given, "it has a presentation with no generators")
        need(not left_out, "it leaves operators out, though it binds none")
        return
    bound = list(binding.values())
    if subject.names:
        need(sorted(bound) == sorted(subject.names), "the binding does not cover the operators")
    need([g for g in generators if g in bound] == bound, "the binding differs")
    need(len(set(generators)) == len(generators), "a generator is listed twice")
    for name in set(generators) - set(bound):
        defining = f"{quoted(name)} = {specification['definitions'].get(name)}"
        need(defining in specification["relations"], "a generator is unbound")
    if specification["name"] is None:
        ledger.aside.add("specification.binding")  # only its operators matter, not its labels
    check_name(specification)


def asked_by_approval(subject: Subject) -> Iterator[Json]:
    if subject.report["specification"].get("approved") is not None:
        subject.ledger.aside.add("specification.approved")
        yield {"type": "ApprovedMatrices" if _is_held_to_its_bits(subject) else "ApprovedOperators"}


def _is_held_to_its_bits(subject: Subject) -> bool:
    """Permutations do not tell one representation of a group from another, or its bases apart."""
    return subject.mixes or subject.kind == "matrix"


def _is_approved(subject: Subject, *_: Json) -> bool | None:
    """Compare with the approved operators as the report quotes them."""
    report = subject.report
    machine = report.get("tracking") or {}
    if not (_is_held_to_its_bits(subject) or subject.snapped or machine.get("is_given")):
        return None
    own: Json = {"kind": subject.kind, "slots": subject.slots}
    if _is_held_to_its_bits(subject):
        own["stored_sha256"] = report["stored"]["sha256"]
        if subject.kind == "matrix":
            own["names"] = subject.names
    elif not subject.snapped:
        own["names"], own["images"] = machine["names"], machine["moves"]
    else:
        own["names"] = list(subject.images)
        own["images"] = list(map(list, subject.images.values()))
    if subject.kind == "recurrent":
        own["outputs"] = report["tracking"]["outputs"]
    return all(report["specification"]["approved"][key] == value for key, value in own.items())


APPROVAL_RULES = {
    "ApprovedMatrices": Rule(
        "approval", "stored", lambda _: "the matrices have the approved digest", _is_approved
    ),
    "ApprovedOperators": Rule(
        "approval",
        "exact",
        lambda _: "the exact operators are the approved ones",
        _is_approved,
        EXACT_KINDS,
    ),
}
