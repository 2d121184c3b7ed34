"""The `order` claim: how large the generated group is."""

from symverify.algebra.permutations.group import Group, generate
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.claims.claim import Claim, Question
from symverify.errors import OutOfBudget
from symverify.exact import brief, digits

_METHODS = {
    "cycles": "the cycle lengths",
    "jordan": "Jordan's theorem",
    "bound": "a stabiliser chain that meets the bound from orbits, blocks and parity",
    "chain": "a verified stabiliser chain",
}


def prove_order(action: Action, meter: Meter) -> tuple[Claim, Group | None]:
    """Find the order, by one of the exact methods of `permutations.group` for each direct factor."""
    try:
        group = generate(action.images, meter)
    except OutOfBudget as reason:
        return Question("order", "exact", "the generated group's order").unknown(reason), None
    methods = dict.fromkeys(_METHODS[factor.method] for factor in group.factors)
    statement = f"the operators generate a group of order {brief(group.order)}"
    detail = f"By {' and '.join(methods)}." if methods else "No operator moves anything."
    return Question("order", "exact", statement).proved(detail, order=digits(group.order)), group
