"""The `presents` claim: the generated group is the presented group, not a proper quotient."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symverify.algebra.cosets.comparison import compare
from symverify.algebra.cosets.induction import Descent
from symverify.algebra.cosets.quotients import Separation, SeparationSearch, described
from symverify.algebra.cosets.word_subgroups import WordDescent
from symverify.algebra.permutations.group import generate
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.presentations.relators import Letters, letters_to_word
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import IDENTITY, Power, spell
from symverify.budget import Meter
from symverify.claims.claim import Claim, no_snap, worst
from symverify.errors import Inconsistent, NoPremise, OutOfBudget
from symverify.exact import brief, digits
from symverify.subjects.permutations.statements import (
    BrokenRelation,
    LargerQuotient,
    Presents,
    SideBySide,
    Subgroups,
    WordSubgroup,
)


def prove_presents(
    presentation: Presentation,
    action: Action | None,
    relations: Sequence[Claim],
    order: int | None,
    meter: Meter,
    *,
    as_monoid: bool = False,
) -> Claim:
    """Decide whether sending each generator to its operator is an isomorphism.

    The proved `relations` make it a map from the presented group G onto the generated group P,
    whose `order` is proved. So it is an isomorphism exactly when |G| <= |P|. Coset enumeration
    bounds |G| from above; a word that is trivial in P but not in a quotient of G refutes.
    """
    question = Presents(presentation.name, as_monoid)
    if action is None:
        return question.unknown(no_snap())
    if worst(relations) == "refuted":
        failed = next(claim.statement for claim in relations if claim.verdict == "refuted")
        return question.refuted(f"They break {failed}.", BrokenRelation(failed))
    if order is None or (relations and worst(relations) != "proved"):
        return question.unknown(
            NoPremise("this rests on the relations and the order, and one is unknown.")
        )
    action = action.select(presentation.generators)
    try:
        if presentation.standard and not presentation.complete:
            return _prove_like_standard(question, presentation, action, order, meter)
        if as_monoid and not _presents_a_group(presentation):
            from symverify.subjects.permutations.monoids import decide_monoid

            return decide_monoid(question, presentation, action, meter)
        outcome = compare(presentation, action, order, meter)
    except OutOfBudget as reason:
        return question.unknown(
            reason, f"{reason} What is presented may be infinite or merely hard."
        )
    if isinstance(outcome, Descent | WordDescent):
        return _by_descent(question, outcome, action, order)
    return _by_separation(question, outcome, order)


def _presents_a_group(presentation: Presentation) -> bool:
    """Whether relations of the form `g^n = 1` give every generator an inverse."""
    powers = (
        r.left for r in presentation.relations if r.right == IDENTITY and isinstance(r.left, Power)
    )
    return {power.base for power in powers if power.exponent} >= set(presentation.generators)


def _by_descent(
    question: Presents, found: Descent | WordDescent, action: Action, order: int
) -> Claim:
    certificate: Subgroups | WordSubgroup
    if isinstance(found, Descent):
        bound = found.bound
        certificate = Subgroups(_steps(found, action.names), digits(found.last_order))
    else:
        bound = found.index * found.descent.bound
        certificate = WordSubgroup(
            _spelt(found.words, action.names),
            found.index,
            _spelt(found.lemmas, action.names),
            [spell(relation.relator) for relation in found.inner.relations],
            _steps(found.descent, found.inner.generators),
            digits(found.descent.last_order),
        )
    if bound != order:
        raise Inconsistent("the bound from the relators contradicts the order.")
    return question.proved(
        f"The relations allow at most {_elements(order)}, and the generators reach that many.",
        certificate,
    )


def _steps(descent: Descent, names: Sequence[str]) -> list[dict[str, Any]]:
    return [{"subgroup": _spelt(words, names), "index": index} for words, index in descent.steps]


def _spelt(words: Sequence[Letters], names: Sequence[str]) -> list[str]:
    return [spell(letters_to_word(names, word)) for word in words]


def _by_separation(question: Presents, separation: Separation, order: int) -> Claim:
    word = spell(separation.word)
    shown = word if len(word) < 200 else f"{word[:200]}..."
    return question.refuted(
        f"{shown} moves nothing, yet the relations do not make it trivial. "
        f"The generators give a smaller group (a proper quotient), of order {brief(order)}.",
        LargerQuotient(described(separation.quotient), word),
    )


def _prove_like_standard(
    question: Presents, presentation: Presentation, action: Action, order: int, meter: Meter
) -> Claim:
    """Where an action defines G, let both act side by side.

    That group maps onto each of the two, so they are isomorphic exactly when all three orders agree.
    """
    standard = np.asarray(presentation.standard and presentation.standard.images)
    wanted = generate(standard, meter).order
    both = generate(np.hstack([action.images, standard + action.degree]), meter).order
    orders = digits(wanted), digits(both)
    if order == wanted == both:
        return question.proved(
            "The same words are trivial here and in the standard action.", SideBySide(*orders)
        )
    if both > order:
        found = SeparationSearch(action, order, meter).by_action(standard)
        if found and found.holds(presentation, action, meter):
            word = spell(found.word)
            detail = f"{word[:200]} moves nothing, but is not trivial in the group."
            return question.refuted(detail, SideBySide(*orders, word))
    return question.refuted(
        f"The generators give {_elements(order)} and the group has {brief(wanted)}; "
        f"side by side they generate {brief(both)}.",
        SideBySide(*orders),
    )


def _elements(order: int) -> str:
    return "1 element" if order == 1 else f"{brief(order)} elements"
