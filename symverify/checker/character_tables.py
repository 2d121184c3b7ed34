"""What a report says of its representation: parts, classes, characters, names and kernel."""

import cmath
import math
import re
from collections.abc import Sequence
from functools import cache

from .characters import Irreducible, irreducibles
from .exact_claims import defined_action
from .ledger import Json, Skipped, need
from .maps import Map, inverse, period, then
from .matrix_snaps import exact_matrices
from .subject import Subject
from .words import acting

Roots = Sequence[tuple[int, int, int]]  # (times, n, k) stands for times * E(n)^k

_ROOT_TERM = re.compile(r"(-?\d+)|(?:(\d+)\*)?E\((\d+)\)(?:\^(\d+))?")
_FREQUENCY = re.compile(r'(\d+) of (\d+)(?: in ((?:"(?:[^"\\]|\\.)*"|[^,"])+))?')
_MOST_CONJUGATED = 2**22  # entries of the permutations of all elements
_MOST_TIMES = 2**20
_MOST_BOXES = 100


class _Values:
    """Decides equations between characters' values and sums of roots of unity, exactly.

    The difference is an algebraic integer, which is 0 if all of its conjugates are below 1 in size.
    Those of a character's value at g are its values at the powers of g that have the same order.
    """

    def __init__(self, subject: Subject) -> None:
        self._tick = subject.ledger.tick
        self._number = cache(subject.once(exact_matrices).ladder.number)
        self._powers = cache(self._primitive_powers)

    def _primitive_powers(self, element: Map) -> tuple[int, list[tuple[int, int]]]:
        order, power, found = period(element), element, []
        for k in range(1, order + 1):
            self._tick()
            if math.gcd(k, order) == 1:
                found.append((k, self._number(power)))
            power = then(power, element)
        return order, found

    def agree(self, values: Sequence[complex], element: Map, roots: Roots) -> bool:
        self._tick()
        order, powers = self._powers(element)
        if any(k * order % n or abs(times) > _MOST_TIMES for times, n, k in roots):
            return False
        circle, turns = _circle(order), [(times, k * order // n) for times, n, k in roots]
        return all(
            abs(values[number] - sum([times * circle[k * j % order] for times, k in turns])) < 1 / 2
            for j, number in powers
        )


@cache
def _circle(order: int) -> list[complex]:
    return [cmath.rect(1, math.tau * k / order) for k in range(order)]


def _roots_in(text: str) -> Roots:
    found = []
    for term in text.split("+"):
        if not (match := _ROOT_TERM.fullmatch(term)):
            raise ValueError(f"{term!r} is no root of unity")
        whole, times, n, k = match.groups()
        found.append((int(whole or times or 1), int(n or 1), int(k or 1)))
    return found


def check_description(subject: Subject) -> None:
    record, parts = subject.report["representation"], subject.once(irreducibles)
    degrees = sorted(part.degree for part in parts for _ in part.blocks)
    need(record["degrees"] == degrees, "the degrees differ")
    elements, values = _classes(subject, record["classes"]), _Values(subject)
    need(len(record["parts"]) == len(parts), "the parts differ")
    for stated, part in zip(record["parts"], parts):
        own = [part.degree, len(part.blocks), sorted(set(part.blocks))]
        need([stated[key] for key in ("degree", "multiplicity", "blocks")] == own, "a part differs")
        for element, text in zip(elements, stated["character"], strict=True):
            need(values.agree(part.values, element, _roots_in(text)), "a part's character differs")
        if stated["name"] is not None:
            _check_part_name(subject, stated["name"], part, values)
    whole = list(map(sum, zip(*(part.values for part in parts for _ in part.blocks))))
    if not sum(part.error * len(part.blocks) for part in parts) < 1 / 4:
        raise Skipped("rounding is too coarse to give the character's values")
    for element, stated in zip(elements, record["classes"]):
        need(values.agree(whole, element, _roots_in(stated["value"])), "the character differs")
    _check_kernel(subject, record["faithful"], record["kernel"])


def _classes(subject: Subject, classes: list[Json]) -> list[Map]:
    """With sizes they are all of the classes, and without them the generators'."""
    ladder, words = subject.once(exact_matrices).ladder, acting(subject.images)
    elements = [element for own in classes for element in words.sides(own["word"])]
    orders, sizes = ([own[key] for own in classes] for key in ("order", "size"))
    need(orders == list(map(period, elements)), "the order of a class differs")
    generators = list(subject.images.values())
    if set(sizes) == {None}:
        need(elements == generators, "its classes have no sizes, and are not the generators'")
        return elements
    need(sum(sizes) == ladder.order, "its classes do not make up the group")
    if ladder.order * len(ladder.same) > _MOST_CONJUGATED:
        subject.ledger.aside.add("representation.classes[].size")
        return elements
    pairs, seen = [(inverse(own), own) for own in set(generators)], set[Map]()
    for element, size in zip(elements, sizes):
        need(element not in seen, "a class is listed twice")
        seen.add(element)
        members = [element]
        for member in members:
            subject.ledger.tick()
            new = {then(back, member, own) for back, own in pairs} - seen
            seen |= new
            members.extend(new)
        need(len(members) == size, "the size of a class differs")
    return elements


def _check_part_name(subject: Subject, name: str, part: Irreducible, values: _Values) -> None:
    """A partition depends on how the group is identified with Sn, so only its degree is confirmed."""
    if name == "trivial":
        need(part.is_trivial, "a part is not trivial")
    elif re.fullmatch(r"\[\d+(, \d+)*\]", name):
        subject.ledger.aside.add("representation.parts[].name")
        rows = list(map(int, re.findall(r"\d+", name)))
        need(sum(rows) <= _MOST_BOXES and _tableaux(rows) == part.degree, "a partition differs")
    else:
        found = list(_FREQUENCY.finditer(name))
        spelt = "frequency " + ", ".join(match[0] for match in found)
        is_known = name == spelt or (name == f"{spelt}, a sign" and part.degree == 1)
        need(found and is_known and part.degree <= 2, "a part's name is malformed")
        for k, n, word in (match.groups() for match in found):
            (element,) = acting(subject.images).sides(word) if word else subject.images.values()
            roots = [(1, int(n), int(k)), (1, int(n), -int(k))][: part.degree]
            need(values.agree(part.values, element, roots), "a frequency differs")


def _tableaux(rows: list[int]) -> int:
    """By the hook length formula."""
    hooks = (
        row - j + sum(below > j for below in rows[i + 1 :])
        for i, row in enumerate(rows)
        for j in range(row)
    )
    return math.factorial(sum(rows)) // math.prod(hooks)


def _check_kernel(subject: Subject, faithful: bool | None, kernel: Json | None) -> None:
    """These are about the presented group, so the `presents` claim decides them."""
    claim, aside = subject.claim_of("Presents"), subject.ledger.aside
    if not subject.report["specification"]["generators"]:
        need(faithful is None and kernel is None, "it gives a kernel, but no presentation")
        return
    is_decided = claim is not None and claim["verdict"] != "unknown"
    if claim and is_decided:
        need(faithful is (claim["verdict"] == "proved"), "whether it is faithful differs")
    elif faithful is not None:
        aside.add("representation.faithful")
    need((kernel is None) == (faithful is None), "the kernel is out of place")
    if kernel is not None:
        need((kernel["order"] == "1") == faithful, "the kernel's order differs")
        need(not (faithful and kernel["words"]), "a faithful representation has no kernel")
        words = acting(subject.once(defined_action))
        need(all(words.equal(f"{x} = 1") for x in kernel["words"]), "a word is not in the kernel")
        if not (faithful and is_decided):
            aside.add("representation.kernel")
