"""The `relation` claims, and users' own equalities and inequalities."""

from string import ascii_uppercase

from symverify.algebra.notation.cycles import slot_name
from symverify.algebra.permutations.images import Images, element_order, invert, is_permutation
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import IDENTITY, Power, Relation, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim
from symverify.errors import OutOfBudget
from symverify.exact import brief
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.statements import RelationHolds, Sides

_SHOWN_SLOTS = 12


def prove_relation(
    question: RelationHolds,
    relation: Relation,
    equations: Equations | OutOfBudget,
    residual: float | None = None,
) -> Claim:
    """Decide whether both sides of `relation`, which `question` spells, move every slot alike.

    Z3 looks for a slot on which they differ, and `unsat` shows that there is none. Such a slot is
    replayed on the permutations; it refutes an equality and proves an inequality.
    An error in place of `equations` says why there are none.
    """
    measured = None if residual is None else Sides(residual=residual)
    if isinstance(equations, OutOfBudget):
        return question.unknown(equations, certificate=measured)
    try:
        slot = equations.counterexample(relation)
        if slot is None and relation.equal:
            return question.proved(certificate=measured)
        if slot is None:
            return question.refuted("The two sides are equal.", measured)
        difference = _difference(equations.action, relation, slot, equations.prover.meter)
    except OutOfBudget as reason:
        return question.unknown(reason, certificate=measured)
    answer = question.refuted if relation.equal else question.proved
    return answer(difference, Sides(slot, residual))


def _difference(action: Action, relation: Relation, slot: int, meter: Meter) -> str:
    left = action.evaluate(relation.left, meter)
    right = action.evaluate(relation.right, meter)
    degree, plain = action.degree, relation.right == IDENTITY
    if degree <= _SHOWN_SLOTS and is_permutation(left) and is_permutation(right):
        other = "" if plain else f" on the left and {_arrangement(right)} on the right"
        text = f"{_arrangement(action.evaluate(IDENTITY))} ends as {_arrangement(left)}{other}."
    else:
        other = "" if plain else f" on the left and {slot_name(right[slot])} on the right"
        text = f"What starts in {slot_name(slot)} ends in {slot_name(left[slot])}{other}."
    word = relation.left
    if plain and relation.equal and isinstance(word, Power) and is_permutation(left):
        order = brief(element_order(action.evaluate(word.base, meter)))
        text += f" {spell(word.base)} has order {order}, not {abs(word.exponent)}."
    return text


def _arrangement(images: Images) -> str:
    """The slots' contents, which start as A, B and so on."""
    return f"[{' '.join(ascii_uppercase[slot] for slot in invert(images))}]"
