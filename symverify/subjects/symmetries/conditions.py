"""The theorem that a question asks for, with every condition that its proof needs."""

from symverify.checker.symmetry import snap_distance
from symverify.checker.symmetry_notation import spell_acts
from symverify.graph.nodes import Provisos
from symverify.subjects.symmetries.question import Question, Walked
from symverify.subjects.symmetries.statements import ModuleCommutes

_SAME_COUNTS = "while each boolean index selects as many entries as it does on the examples"


def theorem_of(question: Question, walked: list[Walked]) -> ModuleCommutes:
    """What `walked` proves, if none of it is lost."""
    granted = walked[0].graph.provisos if walked else Provisos()
    counted = [_SAME_COUNTS] if any(one.graph.masks for one in walked) else []
    return ModuleCommutes(
        type(question.module).__name__,
        [part.name for part in question.parts],
        question.parts[0].generators,
        spell_acts(question.acts, question.count),
        question.stored_weights,
        without_ties=any(own.ties for one in walked for own in one.walks),
        snapped=any(snap_distance(one.steps.builder.steps) > 0 for one in walked),
        provisos=[*counted, *granted.in_words(question.examples)],
    )
