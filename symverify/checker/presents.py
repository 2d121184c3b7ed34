"""The `presents` claim, for operators that satisfy the relations."""

import math
from dataclasses import replace
from typing import Any

from .consequences import Consequences
from .cosets import index_bound, monoid_bound
from .ledger import Json, Skipped, Tick, need
from .maps import Map, is_permutation
from .orders import group_order
from .relators import LONGEST, Letters, expanded, involutions, merged, relator_powers, spelling
from .words import TOKEN, Meaning, acting, adding


def decide_presents(
    specification: Json,
    action: dict[str, Map],
    order: int,
    as_monoid: bool,
    tick: Tick,
    evidence: Json,
) -> bool:
    """What is presented maps onto what is generated, so they are the same if it is no larger."""
    names, relations = specification["generators"], specification["relations"]
    need(set(names) <= set(action), "a generator is unbound")
    need(not any("!=" in TOKEN.findall(text) for text in relations), "a relation is no equation")
    if specification["standard"]:
        return _like_standard([action[g] for g in names], specification["standard"], order, tick)
    if "quotient" in evidence:
        _check_separation(relations, action, as_monoid, evidence)
        return False
    if as_monoid and not _presents_a_group(relations, names):
        bound = _by_monoid_enumeration(relations, names, tick)
    elif evidence.keys() & {"words", "index", "lemmas", "relators"}:
        bound = _by_words(relations, names, action, evidence, tick)
    else:
        bound = _by_descent(relations, names, evidence, tick)
    need(bound == order, "the bound is not the order")
    return True


def _like_standard(own: list[Map], standard: list[list[int]], order: int, tick: Tick) -> bool:
    """Acting side by side, they generate a group that maps onto each."""
    need(all(map(is_permutation, [*own, *standard])), "the standard action is malformed")
    both = [(*a, *(x + len(a) for x in b)) for a, b in zip(own, standard, strict=True)]
    return order == group_order(list(map(tuple, standard)), tick) == group_order(both, tick)


def _check_separation(
    relations: list[str], action: dict[str, Map], as_monoid: bool, evidence: Json
) -> None:
    """An equation holds for the operators, but not in something that satisfies the relations."""
    quotient = evidence["quotient"]
    if "images" in quotient:
        need(len(quotient) == 1, "its quotient is malformed")
        rows = {name: tuple(row) for name, row in quotient["images"].items()}
        size = max(map(len, rows.values()))
        fits = all(len(row) == size and set(row) <= set(range(size)) for row in rows.values())
        need(fits, "its quotient is malformed")
        need(as_monoid or all(map(is_permutation, rows.values())), "its quotient has no inverses")
        there = acting(rows)
    else:
        there = adding(quotient["values"], int(quotient["modulus"]))
    need(all(map(there.equal, relations)), "its quotient breaks a relation")
    witness = evidence["equation"] if "equation" in evidence else f"{evidence['word']} = 1"
    need(acting(action).equal(witness) and not there.equal(witness), "its word is no witness")


def _presents_a_group(relations: list[str], names: list[str]) -> bool:
    """Whether relations `g^n = 1` give every generator an inverse."""
    spelt = (TOKEN.findall(text) for text in relations)
    powers = [
        t for t in spelt if t[1] == "^" and t[3:] == ["=", "1"] and t[2].strip("-0").isdigit()
    ]
    bases = {spelling(names).sides(tokens[0])[0][0] for tokens in powers}
    return bases >= {(2 * number,) for number in range(len(names))}


def _by_descent(relations: list[str], names: list[str], evidence: Json, tick: Tick) -> int:
    """The product of the indices down a chain of subgroups, times the order of the last."""
    powers = relator_powers(relations, names)
    generators, bound = set(range(0, 2 * len(names), 2)), 1
    need(evidence["steps"], "it has no steps")
    for step in evidence["steps"]:
        roots = relator_powers([f"{word} = 1" for word in step["subgroup"]], names)
        subgroup = list(map(expanded, roots.items()))
        need(all(x & ~1 in generators for w in subgroup for x in w), "a step leaves its subgroup")
        if step is evidence["steps"][-1]:
            need(len(subgroup) <= 1, "the last step is malformed")
        else:
            need(all(len(word) == 1 for word in subgroup), "a step is malformed")
        index = index_bound(generators, powers, subgroup, step["index"], tick)
        need(index == step["index"], "an index differs")
        generators = {word[0] for word in subgroup}
        bound *= step["index"]
    last = math.prod(powers.get(root, 0) for root in merged(roots.items(), involutions(powers)))
    need(last == int(evidence["last_order"]), "the last subgroup's bound is not the order given")
    return bound * last


def _by_words(
    relations: list[str], names: list[str], action: dict[str, Map], evidence: Json, tick: Tick
) -> int:
    """The index of the subgroup that some words generate, times a bound on its order.

    The words satisfy the derived relators, so the group that those present maps onto the subgroup.
    The operators only serve to reject at once a relator that could never be derived.
    """

    def value(meaning: Meaning, text: str) -> Any:
        sides = meaning.sides(text)
        need(len(sides) == 1, "a word is malformed")
        return sides[0]

    def by_name(meaning: Meaning) -> Meaning:
        values = {name: value(meaning, text) for name, text in words.items()}
        return replace(meaning, atom=values.__getitem__)

    words = {f"x{number}": text for number, text in enumerate(evidence["words"], 1)}
    spelt, moved = spelling(names), acting(action)
    known = Consequences(relator_powers(relations, names), tick)
    for texts, letters, operators, derive in (
        (evidence["lemmas"], spelt, moved, known.add_lemma),
        (evidence["relators"], by_name(spelt), by_name(moved), known.follows),
    ):
        for text in texts:
            need(value(operators, text) == operators.multiply(), "a derived relator is false")
            need(derive(value(letters, text)), "a derived relator does not follow")
    powers = [value(spelt, text) for text in words.values()]
    need(all(len(root) * abs(n) <= LONGEST for root, n in powers), "a word is too long")
    generators = set(range(0, 2 * len(names), 2))
    subgroup = list(map(expanded, powers))
    index = index_bound(generators, known.powers, subgroup, evidence["index"], tick)
    need(index == evidence["index"], "an index differs")
    inner = [f"{text} = 1" for text in evidence["relators"]]
    return index * _by_descent(inner, list(words), evidence, tick)


def _by_monoid_enumeration(relations: list[str], names: list[str], tick: Tick) -> int:
    """A generator that a relation inverts gets an inverse."""

    def invert(word: Letters) -> Letters:
        return expanded((word, -1))

    def join(*words: Letters) -> Letters:
        if sum(map(len, words)) > LONGEST:
            raise Skipped("a relation is too long to enumerate a monoid with")
        return tuple(letter for word in words for letter in word)

    letter = {name: (2 * number,) for number, name in enumerate(names)}
    rules = [(a, b) for a, b in map(Meaning(letter.__getitem__, join, invert).sides, relations)]
    inverted = {x for rule in rules for side in rule for x in side if x & 1}
    rules += [(pair, ()) for x in inverted for pair in ((x, x - 1), (x - 1, x))]
    return monoid_bound({*range(0, 2 * len(names), 2), *inverted}, rules, tick)
