"""The claims about the snapped operators."""

from decimal import Decimal
from functools import partial
from itertools import combinations
from string import ascii_uppercase

from .groups import group_order, is_called
from .ledger import Json, Ledger, beyond_reach, need
from .maps import Map, closure, is_permutation, orbits, then
from .presents import decide_presents
from .subject import Subject
from .words import TOKEN, acting, quoted

_MOST_DERIVED = 4


def check_algebra(subject: Subject, snapped: bool, ledger: Ledger) -> None:
    specification = subject.report["specification"]
    action = dict(subject.images) if snapped else {}
    merges = not all(map(is_permutation, action.values()))
    of_machine = subject.kind == "recurrent" and subject.report["monoid"] is not None
    as_monoid = merges or of_machine or subject.kind == "function"
    if snapped and subject.kind != "recurrent":
        _check_structure(subject, ledger)
    if not snapped:
        ledger.aside.add("specification.definitions")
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
    if subject.kind == "permutation" and not subject.report["specification"]["definitions"]:
        _check_derivations(subject.images, subject.slots, ledger)


def _check_derivations(images: dict[str, Map], slots: int, ledger: Ledger) -> None:
    """Swaps give further swaps with slot A, each named after its two slots, nearest first."""
    moved = {name: [x for x in range(slots) if row[x] != x] for name, row in images.items()}
    if slots > len(ascii_uppercase) or any(len(pair) != 2 for pair in moved.values()):
        return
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
    if equations.keys() & images.keys():
        return
    known = dict(images)
    for name, equation in equations.items():
        known[name], stated = acting(known).sides(equation)
        agree = known[name] == stated
        ledger.settle("derivation", "exact", f"{name} = {equation}", partial(_given, agree))


def _check_commutation(images: dict[str, Map], ledger: Ledger) -> None:
    if (undecided := "which operators commute") in ledger.unsettled("commutation"):
        ledger.settle("commutation", "exact", undecided, lambda _: None)
        return
    pairs = list(combinations(images.items(), 2))
    apart = [[a, b] for (a, p), (b, q) in pairs if then(p, q) != then(q, p)]
    shown = ", ".join(f"{quoted(a)} and {quoted(b)}" for a, b in apart[:4])
    more = f" and {len(apart) - 4:,} more" if len(apart) > 4 else ""
    rest = "; every other pair does" if len(apart) < len(pairs) else ""
    text = f"{shown}{more} do not commute{rest}" if apart else "all the operators commute"

    def decide(evidence: Json) -> bool:
        for a, b, slot in evidence["not_commuting"]:
            p, q = images[a], images[b]
            need(slot >= 0 and q[p[slot]] != p[q[slot]], "its slot is no witness")
        need([witness[:2] for witness in evidence["not_commuting"]] == apart, "its pairs differ")
        return True

    ledger.settle("commutation", "exact", text, decide)


def _check_order(subject: Subject, merges: bool, ledger: Ledger) -> int | None:
    """The order, if the report gives it and it is confirmed."""
    noun, generators = "monoid" if merges else "group", list(subject.images.values())
    record, confirmed = subject.report[noun], []
    if record is None or (merges and record["order"] is None):
        if not subject.settings["relations_only"]:
            ledger.settle("order", "exact", f"the generated {noun}'s order", lambda _: None)
        return None
    need(record["order"].isdecimal(), "the order is malformed")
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
    need(record["is_group"] == (not merges), "whether the monoid is a group differs")
    same_order = merges or record["order"] == (group and group["order"])
    need(same_order, "the monoid's order is not the group's")

    def resets(evidence: Json) -> bool:
        need(evidence["word"] == record["reset_word"], "its evidence gives another word")
        return True

    def never_meet(evidence: Json) -> bool:
        need(set(evidence["slots"]) <= set(range(len(generators[0]))), "its slots are malformed")
        pairs = closure(tuple(evidence["slots"]), generators, ledger.tick)
        need(all(a != b for a, b in pairs), "its slots do meet")
        return True

    generators, undecided = list(subject.images.values()), "whether some word resets the slots"
    if record["reset_word"] is not None:
        (images,) = acting(subject.images).sides(record["reset_word"])
        need(len(set(images)) == 1, "the reset word does not reset")
        ledger.settle("reset", "exact", "some word sends every slot to one slot", resets)
    elif undecided in ledger.unsettled("reset"):
        ledger.settle("reset", "exact", undecided, lambda _: None)
    else:
        ledger.settle("reset", "exact", "no word sends every slot to one slot", never_meet)
