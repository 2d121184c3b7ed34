"""The statements that are shared with operators, as people read them of a machine."""

import re
from dataclasses import replace

from symverify.claims.claim import Claim, Statement
from symverify.operators.statements import ApprovedOperators
from symverify.subjects.permutations.statements import (
    EquationHolds,
    GroupOrder,
    MonoidOrder,
    Presents,
    RelationHolds,
    Reset,
)


class _Relation(RelationHolds):
    remedy = "Check the training data of the tokens in that relation, and their binding."


class _Equation(EquationHolds):
    remedy = "Check the training data and the names of those tokens."


class _GroupOrder(GroupOrder):
    subject = "the tokens"


class _MonoidOrder(MonoidOrder):
    subject = "the tokens"


class _Presents(Presents):
    subject = "the tokens"
    remedy = "Look for tokens that were learned as doing nothing or as one another."


class _Reset(Reset):
    point = "state"


class _Approved(ApprovedOperators):
    def __str__(self) -> str:
        return "the machine is the approved one"


_IN_TOKENS: dict[type, type[Statement]] = {
    kind.__bases__[0]: kind
    for kind in (_Relation, _Equation, _GroupOrder, _MonoidOrder, _Presents, _Reset, _Approved)
}


def state_name(state: int) -> str:
    return f"q{state + 1}"


def in_tokens(claim: Claim) -> Claim:
    if not (kind := _IN_TOKENS.get(type(claim.theorem))):
        return claim
    detail = re.sub(r"\bslot (\d+)", lambda x: f"state {state_name(int(x[1]) - 1)}", claim.detail)
    return replace(claim, theorem=kind(**vars(claim.theorem)), detail=detail)
