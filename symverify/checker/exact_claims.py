"""The claims about the snapped operators."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import combinations
from string import ascii_uppercase
from typing import Any

from .groups import is_called
from .ledger import Json, Skipped, how_many, need
from .maps import Map, closure, is_permutation, orbits, then
from .orders import group_order
from .presents import decide_presents
from .rules import Decide, Rule, Says
from .scope import listed
from .subject import EXACT_KINDS, Subject
from .words import TOKEN, acting, quoted

_MOST_DERIVED = 4
_COMMUTING_OPERATORS = 128


def asked_of_structure(subject: Subject) -> Iterator[Json]:
    """What every set of snapped operators is asked."""
    count = len(subject.images)
    yield {"type": "KeepsLength" if subject.kind == "signed" else "KeepsTotal"}
    if subject.kind != "function":
        yield {"type": "Orthogonal"}
    if 1 < count <= _COMMUTING_OPERATORS:
        yield {"type": "Commutation", "pairs": count * (count - 1) // 2}
    if subject.kind == "permutation" and not subject.report["specification"]["definitions"]:
        for name, text in subject.once(_derivations).items():
            yield {"type": "Derives", "name": name, "text": text}


def asked_of_algebra(subject: Subject) -> Iterator[Json]:
    specification, settings = subject.report["specification"], subject.settings
    yield from ({"type": "RelationHolds", "text": text} for text in specification["relations"])
    yield from ({"type": "EquationHolds", "text": text} for text in specification["claims"])
    counted = "MonoidOrder" if subject.once(_merges) else "GroupOrder"
    if subject.snapped and (subject.claim_of(counted) or not settings["relations_only"]):
        yield {"type": counted}
    if subject.snapped and _as_monoid(subject):
        yield {"type": "Reset"}
    if settings["interval_system"]:
        yield from ({"type": "ActionIntervals", "axiom": axiom} for axiom in ("compose", "unique"))
    if specification["generators"] and not settings["relations_only"]:
        yield {"type": "Presents", "name": specification["name"], "monoid": _as_monoid(subject)}


def check_algebra(subject: Subject) -> None:
    """The records of the group and the monoid, given the claims about their order and resets."""
    group, monoid = subject.report["group"], subject.report["monoid"]
    merges, generators = subject.once(_merges), list(subject.images.values())
    if subject.snapped:
        subject.once(defined_action)
    else:
        subject.ledger.aside.add("specification.definitions")
    order = _proved_order(subject)
    need((group is not None) == (order is not None and not merges), "the group is out of place")
    is_monoid = subject.snapped and _as_monoid(subject)
    need((monoid is not None) == is_monoid, "the monoid is out of place")
    if group is not None and order is not None:
        with subject.ledger.part("the group"):
            need(group["order"] == order, "its order is not the claim's")
            need(group["orbits"] == orbits(generators), "the orbits differ")
            name, tick = group["name"], subject.ledger.tick
            named = name is None or is_called(name, generators, _number(order), tick)
            need(named, "it is not that group")
    if monoid is not None:
        need(monoid["is_group"] == (not merges), "whether the monoid is a group differs")
        need(monoid["order"] == order, "the monoid's order is not the claim's")
        reset = subject.claim_of("Reset")
        resets = reset and reset["verdict"] == "proved" and reset["theorem"]["exists"]
        word = reset["evidence"]["word"] if reset and resets else None
        need(monoid["reset_word"] == word, "the reset word is not the claim's")


def _merges(subject: Subject) -> bool:
    return subject.snapped and not all(map(is_permutation, subject.images.values()))


def _as_monoid(subject: Subject) -> bool:
    of_machine = subject.kind == "recurrent" and subject.report["monoid"] is not None
    return subject.once(_merges) or of_machine or subject.kind == "function"


def defined_action(subject: Subject) -> dict[str, Map]:
    """The operators, and those that the specification defines."""
    action = dict(subject.images)
    for name, word in subject.report["specification"]["definitions"].items():
        need(name not in action, f"{name} is defined twice")
        (action[name],) = acting(action).sides(word)
    return action


def _proved_order(subject: Subject) -> str | None:
    claim = subject.claim_of("GroupOrder") or subject.claim_of("MonoidOrder")
    return claim["theorem"]["order"] if claim and claim["verdict"] == "proved" else None


def _number(digits: str) -> int:
    need(digits.isdecimal(), "the order is malformed")
    return int(Decimal(digits))


def _holds(subject: Subject, text: str) -> bool:
    subject.ledger.tick()
    return acting(subject.once(defined_action)).equal(text) != ("!=" in TOKEN.findall(text))


def _by_the_snap(*_: object) -> bool:
    """It follows from the form of the images, which the snap has checked."""
    return True


def _derivations(subject: Subject) -> dict[str, str]:
    """Swaps give further swaps with slot A, each named after its two slots, nearest first."""
    images, slots = subject.images, subject.slots
    moved = {name: [x for x in range(slots) if row[x] != x] for name, row in images.items()}
    if slots > len(ascii_uppercase) or any(len(pair) != 2 for pair in moved.values()):
        return {}
    with_first = {pair[1]: quoted(name) for name, pair in moved.items() if pair[0] == 0}
    equations: dict[str, str] = {}
    queue = list(with_first)
    for near in queue:
        for step, pair in moved.items():
            far = sum(pair) - near
            if near in pair and far not in (0, *with_first) and len(equations) < _MOST_DERIVED:
                name = with_first[far] = f"A{ascii_uppercase[far]}"
                by = with_first[near]
                equations[name] = f"{by} @ {quoted(step)} @ {by} = (1,{far + 1})"
                queue.append(far)
    return {} if equations.keys() & images.keys() else equations


def _derives(subject: Subject, theorem: Json, _: Json) -> bool:
    known, agrees = dict(subject.images), {}
    for name, equation in subject.once(_derivations).items():
        known[name], stated = acting(known).sides(equation)
        agrees[name] = known[name] == stated
    return agrees[theorem["name"]]


def _commutation(subject: Subject, theorem: Json, evidence: Json) -> bool:
    images = subject.images
    pairs = combinations(images.items(), 2)
    apart = [[a, b] for (a, p), (b, q) in pairs if then(p, q) != then(q, p)]
    for a, b, slot in evidence["not_commuting"]:
        p, q = images[a], images[b]
        need(slot >= 0 and q[p[slot]] != p[q[slot]], "its slot is no witness")
    witnessed = [witness[:2] for witness in evidence["not_commuting"]]
    need(witnessed == apart == theorem["apart"], "its pairs differ")
    return True


def _commutation_sentence(theorem: Json) -> str:
    if not theorem["apart"]:
        return "which operators commute" if theorem["apart"] is None else "all operators commute"
    pairs = (f"{quoted(a)} with {quoted(b)}" for a, b in theorem["apart"])
    return f"all operators commute, except {listed(pairs)}"


def _group_order(subject: Subject, theorem: Json, evidence: Json) -> bool:
    need(evidence["order"] == theorem["order"], "its evidence gives another order")
    is_certified = "factors" in evidence  # version 1 had no certificates
    proofs = evidence["factors"] if is_certified else ()
    found = group_order(list(subject.images.values()), subject.ledger.tick, proofs)
    need(found == _number(theorem["order"]), "the order differs")
    return True


def _monoid_order(subject: Subject, theorem: Json, evidence: Json) -> bool:
    need(evidence["order"] == theorem["order"], "its evidence gives another order")
    generators = list(subject.images.values())
    found = len(closure(tuple(range(len(generators[0]))), generators, subject.ledger.tick))
    need(found == _number(theorem["order"]), "the order differs")
    return True


def _order_sentence(noun: str, theorem: Json) -> str:
    if theorem["order"] is None:
        return f"the size of the {noun}"
    order = Decimal(theorem["order"])
    size = how_many(int(order), "element") if order < 10**24 else f"about {order:.3e} elements"
    return f"the {noun} has {size}"


def _reset(subject: Subject, theorem: Json, evidence: Json) -> bool | None:
    generators = list(subject.images.values())
    if theorem["exists"] is True:
        (images,) = acting(subject.images).sides(evidence["word"])
        need(len(set(images)) == 1, "the reset word does not reset")
        return True
    if theorem["exists"] is False:
        need(set(evidence["slots"]) <= set(range(len(generators[0]))), "its slots are malformed")
        pairs = closure(tuple(evidence["slots"]), generators, subject.ledger.tick)
        need(all(a != b for a, b in pairs), "its slots do meet")
        return True
    return None


def _reset_sentence(theorem: Json) -> str:
    subject = {True: "a word", False: "no word", None: "whether a word"}[theorem["exists"]]
    return f"{subject} takes all slots to one"


def _intervals(subject: Subject, *_: Json) -> bool | None:
    """Both axioms hold exactly when the group acts simply transitively."""
    if (order := _proved_order(subject)) is None or subject.once(_merges):
        return None
    return list(map(len, orbits(list(subject.images.values())))) == [_number(order)]


def _is_isomorphism(subject: Subject, theorem: Json, evidence: Json) -> bool:
    specification = subject.report["specification"]
    relations = [claim for claim in subject.report["claims"] if claim["kind"] == "relation"]
    unproved = (claim["theorem"]["text"] for claim in relations if claim["verdict"] != "proved")
    if not all(_holds(subject, text) for text in unproved):
        return False
    if (order := _proved_order(subject)) is None:
        raise Skipped("it rests on the order")
    action, tick = subject.once(defined_action), subject.ledger.tick
    return decide_presents(specification, action, _number(order), theorem["monoid"], tick, evidence)


def _presents_sentence(theorem: Json) -> str:
    name = theorem["name"] or f"the {'monoid' if theorem['monoid'] else 'group'} that is specified"
    return f"the operators generate exactly {name}"


def _exact(kind: str, says: Says, decide: Decide, **more: Any) -> Rule:
    return Rule(kind, "exact", says, decide, EXACT_KINDS, **more)


def _equation(subject: Subject, theorem: Json, _: Json) -> bool:
    return _holds(subject, theorem["text"])


EXACT_RULES = {
    "KeepsTotal": _exact(
        "conservation", lambda _: "the exact operators keep the sum", _by_the_snap
    ),
    "KeepsLength": _exact(
        "conservation", lambda _: "the exact operators keep the length", _by_the_snap
    ),
    "Orthogonal": _exact(
        "orthogonality", lambda _: "the exact operators are orthogonal", _by_the_snap
    ),
    "Commutation": _exact(
        "commutation",
        _commutation_sentence,
        _commutation,
        answers=("apart",),
        evidence="not_commuting",
    ),
    "Derives": _exact(
        "derivation", "{name} = {text}".format_map, _derives, evidence="slot", formula=True
    ),
    "RelationHolds": _exact(
        "relation", "{text}".format_map, _equation, evidence="slot residual", formula=True
    ),
    "EquationHolds": _exact(
        "equation", "{text}".format_map, _equation, evidence="slot", formula=True
    ),
    "GroupOrder": _exact(
        "order",
        partial(_order_sentence, "group"),
        _group_order,
        answers=("order",),
        evidence="order factors factors[].slot factors[].method factors[].program "
        "factors[].elements factors[].base factors[].blocks",
    ),
    "MonoidOrder": _exact(
        "order",
        partial(_order_sentence, "monoid"),
        _monoid_order,
        answers=("order",),
        evidence="order",
    ),
    "Reset": _exact("reset", _reset_sentence, _reset, answers=("exists",), evidence="word slots"),
    "ActionIntervals": _exact(
        "intervals", "Lewin's axiom '{axiom}' holds".format_map, _intervals, evidence="slot words"
    ),
    "Presents": _exact(
        "presents",
        _presents_sentence,
        _is_isomorphism,
        evidence="steps steps[].subgroup steps[].index last_order word equation relation quotient "
        "quotient.modulus quotient.images.* quotient.values.* standard_order joint_order "
        "words index lemmas relators",
    ),
}
