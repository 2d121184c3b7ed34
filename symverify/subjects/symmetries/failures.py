"""When the proof does not go through: a witness if there is one, and the line to look at."""

from dataclasses import dataclass
from typing import Any

from symverify.budget import Meter
from symverify.checker.steps import Lost
from symverify.checker.symmetry import Pass
from symverify.claims.claim import Claim
from symverify.errors import Incomplete, OutOfBudget, Unsupported
from symverify.graph.balances import input_names
from symverify.graph.nodes import Line
from symverify.subjects.symmetries.elements import Element
from symverify.subjects.symmetries.explanations import cause_of
from symverify.subjects.symmetries.findings import Culprit
from symverify.subjects.symmetries.hints import hints
from symverify.subjects.symmetries.question import (
    Question,
    Walked,
)
from symverify.subjects.symmetries.statements import BrokenSymmetry, ModuleCommutes
from symverify.subjects.symmetries.witnesses import (
    Failure,
    all_elements,
    find_failure,
)

_HINT_SHARE = 0.25


@dataclass(frozen=True)
class _Loss:
    walk: Pass
    lost: Lost
    walked: Walked

    def is_under(self, element: Element) -> bool:
        return self.walk.part is element.part and self.walk.element in (None, element.name)

    @property
    def line(self) -> Line:
        return self.walked.steps.builder.lines[self.lost.at]

    def __str__(self) -> str:
        cause = cause_of(self.lost, self.walk, self.walked.steps.builder, self.walked.graph)
        return f"at {self.line}: {cause}{'' if cause.endswith('?') else '.'}"


def not_proved(
    theorem: ModuleCommutes,
    question: Question,
    walked: list[Walked],
    obstacle: OutOfBudget | None,
    meter: Meter,
) -> tuple[Claim, dict[str, Any]]:
    """The claim and its findings, where a walk was lost or there is an `obstacle`."""
    losses = [_Loss(own, own.lost, one) for one in walked for own in one.walks if own.lost]
    suspects = [
        element
        for element in all_elements(question)
        if obstacle or any(loss.is_under(element) for loss in losses)
    ]
    failure = find_failure(question, suspects, meter)
    loss = next((x for x in losses if not failure or x.is_under(failure.element)), None)
    findings: dict[str, Any] = {}
    if loss:
        findings["notes"] = list(hints(question, walked, meter.share(_HINT_SHARE)))
    if failure:
        loss = None if loss and loss.lost.cause == "no rule" else loss  # which may be blameless
        if loss:
            line = loss.line
            findings["culprit"] = Culprit(file=line.file, line=line.number, module=line.module)
        return _refuted(theorem, question, failure, loss), findings
    kind = Unsupported if loss and loss.lost.cause == "no rule" else Incomplete
    why = obstacle or kind(f"the proof stops {loss}")
    detail = f"{str(why).rstrip('.')}{'' if str(why).endswith('?') else '.'}"
    return theorem.unknown(why, f"{detail} No run of the real module showed a failure."), findings


def _refuted(
    theorem: ModuleCommutes, question: Question, failure: Failure, loss: _Loss | None
) -> Claim:
    run, names = failure.run, input_names(question.module, len(question.examples))
    defect = abs(run.before - run.after)
    detail = (
        f"With {run.weights_in_words} and {run.inputs_in_words(names)}, after {failure.element.name} "
        f"an output is {run.after:.9g} and should be {run.before:.9g}, a defect of {defect:.2g}."
    )
    seed = run.trial.seed if run.trial.weights else None
    witness = BrokenSymmetry(failure.element.record, run.inputs, seed, defect, run.weights)
    return theorem.refuted(f"It is lost {loss} {detail}" if loss else detail, witness)
