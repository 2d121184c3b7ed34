"""The claims about the algebra of exact operators, whichever kind they came from."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from symverify.algebra.action import Action
from symverify.algebra.naming import name_group
from symverify.algebra.permutations import is_permutation, orbits
from symverify.algebra.presentation import Presentation
from symverify.algebra.words import Interpretation, Relation, Word, spell
from symverify.errors import InputError, OutOfBudget
from symverify.exact import digits
from symverify.options import Options
from symverify.proofs.claim import worst
from symverify.proofs.equations import Equations
from symverify.proofs.hints import relation_hints
from symverify.proofs.intervals import prove_action_intervals
from symverify.proofs.monoids import prove_monoid_order, prove_reset
from symverify.proofs.order import prove_order
from symverify.proofs.presents import prove_presents
from symverify.proofs.relations import prove_relation
from symverify.proofs.smt import Prover
from symverify.reporting.report import GroupRecord, MonoidRecord, Specification


@dataclass(frozen=True)
class Request:
    """`presentation` is `written` with the operators' names, which the rest also uses."""

    written: Presentation | None = None
    presentation: Presentation | None = None
    binding: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, Word] = field(default_factory=dict)
    claims: list[Relation] = field(default_factory=list)

    def record(self) -> Specification:
        given = self.presentation or Presentation((), ())
        defining = None if given.complete else given.standard
        return Specification(
            name=given.name,
            binding=self.binding,
            generators=list(given.generators),
            relations=list(map(str, given.relations)),
            standard=defining.images.tolist() if defining else None,
            definitions={name: spell(word) for name, word in self.definitions.items()},
            claims=list(map(str, self.claims)),
        )


def prove_algebra(
    action: Action | None, request: Request, options: Options, prover: Prover
) -> dict[str, Any]:
    """The relations first, then the user's claims, the order and `presents`. No `action` means no snap."""
    given, meter = request.presentation, prover.meter
    as_monoid = options.kind == "function" or bool(action and not action.invertible)
    extended = action and _extended(action, request)
    equations = Equations(extended, prover) if extended else None
    relations = (
        [prove_relation(equations, relation) for relation in given.relations] if given else []
    )
    claims = relations + [prove_relation(equations, claim, "equation") for claim in request.claims]
    found: dict[str, Any] = {"notes": []}

    order = None
    if action and action.invertible:
        counted, group = prove_order(action, meter)
        if group:
            order, name = group.order, None
            with suppress(OutOfBudget):
                name = name_group(action, group, meter)
            slots = [orbit.tolist() for orbit in orbits(action.images)]
            found["group"] = GroupRecord(order=digits(order), name=name, orbits=slots)
    reset = prove_reset(action, meter) if action and as_monoid else None
    if action and not action.invertible:
        counted, ball = prove_monoid_order(action, meter)
        order = len(ball) if ball else None
    if action and (order or not options.relations_only):
        claims.append(counted)
    if action and reset:
        claims.append(reset)
        word = reset.evidence.get("word")
        found["monoid"] = MonoidRecord(
            order=digits(order) if order else None, is_group=action.invertible, reset_word=word
        )

    if options.interval_system:
        claims += prove_action_intervals(action, order if "group" in found else None, meter)
    if given and not options.relations_only:
        claims.append(prove_presents(given, extended, relations, order, meter, as_monoid=as_monoid))
    if action and action.invertible and request.written and worst(relations) == "refuted":
        bound = tuple(request.binding.values())
        if len(bound) == len(request.written.generators):
            in_order = Action(bound, np.array([action[name] for name in bound]))
            found["notes"] = relation_hints(request.written, in_order, options.orientation)
    return found | {"claims": claims}


def _extended(action: Action, request: Request) -> Action:
    """`action` with the request's definitions, once no word is seen to invert what has no inverse."""
    if action.invertible:
        return action.extended(request.definitions)
    invertible = {name: is_permutation(action[name]) for name in action.names}

    def check(word: Word) -> bool:
        def inverse(possible: bool) -> bool:
            if not possible:
                raise InputError(f"{spell(word)[:80]} inverts an operator that merges slots.")
            return True

        return Interpretation[bool](lambda atom: invertible.get(str(atom), True), all, inverse).of(
            word
        )

    for name, word in request.definitions.items():
        invertible[name] = check(word)
    for relation in [
        *(request.presentation.relations if request.presentation else ()),
        *request.claims,
    ]:
        check(relation.left)
        check(relation.right)
    return action.extended(request.definitions)
