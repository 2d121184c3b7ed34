"""The claims about the snapped operators."""

import json
import re
from decimal import Decimal
from functools import partial
from itertools import combinations

from .groups import group_order, is_called
from .ledger import Json, Ledger, beyond_reach, need
from .maps import Map, closure, is_permutation, orbits, then
from .presents import decide_presents
from .subject import Subject
from .words import TOKEN, acting


def check_algebra(subject: Subject, snapped: bool, ledger: Ledger) -> None:
    specification = subject.report["specification"]
    action = dict(subject.images) if snapped else {}
    merges = not all(map(is_permutation, action.values()))
    of_machine = subject.kind == "recurrent" and subject.report["monoid"] is not None
    as_monoid = merges or of_machine or subject.kind == "function"
    if snapped and subject.kind != "recurrent":
        _check_structure(subject, ledger)
    for name, word in specification["definitions"].items() if snapped else ():
        need(name not in action, f"{name} is defined twice")
        (action[name],) = acting(action).sides(word)

    holds = {
        text: acting(action).equal(text) != ("!=" in TOKEN.findall(text)) if snapped else None
        for text in (*specification["relations"], *specification["claims"])
    }
    for kind, key in (("relation", "relations"), ("equation", "claims")):
        for text in specification[key]:
            ledger.settle(kind, "exact", text, partial(_given, holds[text]))

    need(
        subject.report["group"] is None or (snapped and not merges),
        "it gives a group where there is none",
    )
    need(
        (subject.report["monoid"] is not None) == (snapped and as_monoid),
        "the monoid is out of place",
    )
    order = _check_order(subject, merges, ledger) if snapped else None
    if snapped and as_monoid:
        _check_monoid(subject, merges, ledger)
    if subject.settings["interval_system"]:
        _check_intervals(subject, None if merges else order, ledger)

    def decide(evidence: Json) -> bool | None:
        if not snapped:
            return None
        if not all(holds[text] for text in specification["relations"]):
            return False
        return decide_presents(specification, action, order, as_monoid, ledger.tick, evidence)

    if specification["generators"] and subject.images:
        bound = list(specification["binding"].values())
        need(sorted(bound) == sorted(subject.images), "the binding does not cover the operators")
        need([g for g in specification["generators"] if g in bound] == bound, "the binding differs")
    if specification["generators"] and not subject.settings["relations_only"]:
        name = specification["name"] or f"the presented {'monoid' if as_monoid else 'group'}"
        text = f"the operators generate {name}, not a quotient of it"
        ledger.settle("presents", "exact", text, decide)


def _check_intervals(subject: Subject, order: int | None, ledger: Ledger) -> None:
    """Both axioms hold exactly when the group acts simply transitively."""

    def decide(evidence: Json) -> bool:
        if order is None:
            beyond_reach(evidence)
        return list(map(len, orbits(list(subject.images.values())))) == [order]

    for text in ("intervals compose", "each point and interval lead to exactly one point"):
        ledger.settle("intervals", "exact", text, decide)


def _given(truth: bool | None, _: Json) -> bool | None:
    return truth


def _check_structure(subject: Subject, ledger: Ledger) -> None:
    """What is kept, and orthogonality, follow from the form that the snap has checked."""
    kept = "the length of x" if subject.kind == "signed" else "sum(x)"
    text = f"the snapped operators keep {kept} exactly"
    ledger.settle("conservation", "exact", text, lambda _: True)
    if subject.kind != "function":
        text = "each snapped operator has P @ P.T = I"
        ledger.settle("orthogonality", "exact", text, lambda _: True)
    if 1 < len(subject.images) <= 128:
        _check_commutation(subject.images, ledger)
    known = dict(subject.images)
    for text in ledger.unsettled("derivation"):
        name, equation = text.split(" = ", 1)
        value, stated = acting(known).sides(equation)
        agree = known.setdefault(name, value) == value == stated
        ledger.settle("derivation", "exact", text, partial(_given, agree))


def _check_commutation(images: dict[str, Map], ledger: Ledger) -> None:
    def quoted(name: str) -> str:
        plain = re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)
        return name if plain else json.dumps(name, ensure_ascii=False)

    pairs = list(combinations(images.items(), 2))
    apart = [[a, b] for (a, p), (b, q) in pairs if then(p, q) != then(q, p)]
    shown = ", ".join(f"{quoted(a)} and {quoted(b)}" for a, b in apart[:4])
    more = f" and {len(apart) - 4:,} more" if len(apart) > 4 else ""
    rest = "; every other pair does" if len(apart) < len(pairs) else ""
    text = f"{shown}{more} do not commute{rest}" if apart else "all the operators commute"

    def decide(evidence: Json) -> bool:
        return [witness[:2] for witness in evidence["not_commuting"]] == apart

    ledger.settle("commutation", "exact", text, decide)


def _check_order(subject: Subject, merges: bool, ledger: Ledger) -> int | None:
    """The order, if the report gives it and it is confirmed."""
    noun, generators = "monoid" if merges else "group", list(subject.images.values())
    record, confirmed = subject.report[noun], []
    if record is None or record["order"] is None:
        if not subject.settings["relations_only"]:
            ledger.settle("order", "exact", f"the generated {noun}'s order", lambda _: None)
        return None
    order = int(Decimal(record["order"]))

    def decide(evidence: Json) -> bool:
        need(evidence["order"] == record["order"], "its evidence gives another order")
        same = tuple(range(len(generators[0])))
        tick = ledger.tick
        found = len(closure(same, generators, tick)) if merges else group_order(generators, tick)
        need(found == order, "the order differs")
        confirmed.append(order)
        return True

    shown = f"{order:,}" if order < 10**24 else f"about {Decimal(order):.3e}"
    ledger.settle("order", "exact", f"the operators generate a {noun} of order {shown}", decide)
    with ledger.part(f"the {noun}"):
        if not confirmed:
            beyond_reach(record)
        if not merges:
            need(record["orbits"] == orbits(generators), "the orbits differ")
            name = record["name"]
            named = name is None or is_called(name, generators, order, ledger.tick)
            need(named, "it is not that group")
    return order if confirmed else None


def _check_monoid(subject: Subject, merges: bool, ledger: Ledger) -> None:
    record, group = subject.report["monoid"], subject.report["group"]
    need(record["is_group"] != merges, "whether the monoid is a group differs")
    same_order = merges or record["order"] == (group and group["order"])
    need(same_order, "the monoid's order is not the group's")

    def resets(evidence: Json) -> bool:
        return bool(evidence["word"] == record["reset_word"])

    def never_meet(evidence: Json) -> bool:
        need(set(evidence["slots"]) <= set(range(len(generators[0]))), "its slots are malformed")
        return all(a != b for a, b in closure(tuple(evidence["slots"]), generators, ledger.tick))

    generators, undecided = list(subject.images.values()), "whether some word resets the slots"
    if record["reset_word"] is not None:
        (images,) = acting(subject.images).sides(record["reset_word"])
        need(len(set(images)) == 1, "the reset word does not reset")
        ledger.settle("reset", "exact", "some word sends every slot to one slot", resets)
    elif undecided in ledger.unsettled("reset"):
        ledger.settle("reset", "exact", undecided, lambda _: None)
    else:
        ledger.settle("reset", "exact", "no word sends every slot to one slot", never_meet)
