"""One rule for each type of statement, and holding a report's claims to them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .ledger import Json, Ledger, Watched, need

Says = Callable[[Json], str]
Decide = Callable[[Any, Json, Json], bool | None]

_VERDICTS = {True: "proved", False: "refuted", None: "unknown"}


@dataclass(frozen=True)
class Rule:
    """How the checker words and decides one type of theorem.

    `decide(subject, theorem, evidence)` gives its truth, or None if the evidence settles nothing.
    It may take the claims of the kinds in `rests_on` as true, since each has a rule of its own.
    `answers` are the theorem's fields that a search finds and the user does not ask for.
    `evidence` lists the paths that its evidence may have; one that ends in `.*` is a table by name.
    A report may word a claim as it likes, unless the sentence is just a `formula`.
    """

    kind: str
    about: str
    says: Says
    decide: Decide
    rests_on: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    evidence: str = ""
    formula: bool = False


def check_claims(
    subject: Any,
    claims: list[Json],
    asked: Iterable[Json],
    rules: Mapping[str, Rule],
    ledger: Ledger,
) -> None:
    """The claims must be just those that are `asked`, and each verdict must be its rule's.

    `asked` gives theorems without their `answers`. A claim that is unknown is taken as it stands.
    """
    wanted = Counter(_key(theorem, ()) for theorem in asked)
    unproved = {claim["kind"] for claim in claims if claim["verdict"] != "proved"}
    for number, claim in enumerate(claims):
        sentence = None
        with ledger.part(f"claim {number}"):
            theorem = claim["theorem"]
            need(theorem["type"] in rules, "the subject calls for no such claim")
            rule = rules[theorem["type"]]
            sentence = rule.says(theorem)
        if sentence is None:
            continue
        with ledger.part(sentence):
            key = _key(theorem, rule.answers)
            need(wanted[key] > 0, "the specification calls for no such claim")
            wanted[key] -= 1
            need((claim["kind"], claim["about"]) == (rule.kind, rule.about), "it is mislabelled")
            need(not rule.formula or claim["statement"] == sentence, "the report misquotes it")
            _decide(rule, subject, claim, unproved, ledger)
            ledger.sentences.append((claim["verdict"], theorem["type"], sentence))
    ledger.wrong += [f"{key}: this claim is missing" for key in wanted.elements()]


def _decide(rule: Rule, subject: Any, claim: Json, unproved: set[str], ledger: Ledger) -> None:
    evidence = Watched(claim["evidence"])
    try:
        if claim["verdict"] != "unknown":
            founded = unproved.isdisjoint(rule.rests_on)
            found = _VERDICTS[rule.decide(subject, claim["theorem"], evidence) if founded else None]
            need(claim["verdict"] == found, f"this is {found}, not {claim['verdict']}")
    finally:
        unused = evidence.keys() - evidence.used
        ledger.aside.update(f"claims[{rule.kind}].evidence.{key}" for key in unused)


def _key(theorem: Json, answers: tuple[str, ...]) -> str:
    """A whole number and the float that equals it are one value, as they are to JSON's readers."""
    whole = {key: int(x) for key, x in theorem.items() if type(x) is float and x.is_integer()}
    question = {key: value for key, value in (theorem | whole).items() if key not in answers}
    return json.dumps(question, sort_keys=True)
