"""The `order` claim: how large the generated group is.

docs/soundness/permutations.md gives the argument.
"""

from symverify.algebra.permutations.group import Group, generate
from symverify.algebra.words.action import Action
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import OutOfBudget
from symverify.exact import digits
from symverify.subjects.permutations.statements import DirectFactors, GroupOrder

_METHODS = {
    "cycles": "the cycle lengths",
    "jordan": "Jordan's theorem",
    "wreath": "Jordan's theorem on blocks of slots, and what happens within the blocks",
    "bound": "a stabiliser chain that meets the bound from orbits, blocks and parity",
    "chain": "a verified stabiliser chain",
}


def prove_order(action: Action, meter: Meter) -> tuple[Claim, Group | None]:
    """Find the order, by one of the exact methods of `permutations.group` for each direct factor."""
    try:
        group = generate(action.images, meter)
    except OutOfBudget as reason:
        return GroupOrder(None).unknown(reason), None
    proofs = [factor.proof() for factor in group.factors]
    methods = dict.fromkeys(_METHODS[proof.method] for proof in proofs)
    order = digits(group.order)
    detail = (
        f"That is how many elements it has, by {' and '.join(methods)}."
        if methods
        else "Nothing is moved."
    )
    certificate = DirectFactors(order, [proof.as_dict() for proof in proofs])
    return GroupOrder(order).proved(detail, certificate), group
