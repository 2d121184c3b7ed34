"""Real runs of a module on inputs and on those inputs moved."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from symverify.budget import Meter
from symverify.errors import InputError, OutOfBudget
from symverify.graph.capture.real_calls import call, isolated
from symverify.graph.capture.trees import map_tensors, tensors_of
from symverify.graph.witnesses import Runs, Trial, Witness, first_trials, more_trials
from symverify.subjects.symmetries.elements import Element, elements_of
from symverify.subjects.symmetries.question import Question

_PLAIN_DEFECT = 2.0**-10  # of an output's size, which is thousands of float32 roundings
_PLAIN_ROUNDINGS = 32  # for a narrower format


@dataclass(frozen=True)
class Failure:
    element: Element
    run: Witness


def all_elements(question: Question) -> list[Element]:
    return [x for part in question.parts for x in elements_of(part, question.acts, question.shapes)]


def find_failure(question: Question, elements: Sequence[Element], meter: Meter) -> Failure | None:
    """Zeros are not tried, since they tie everything. A module that is random has no witness."""
    if _is_random(question):
        return None
    with suppress(OutOfBudget):
        for trials in (first_trials(), more_trials()):
            kept = [trial for trial in trials if _is_worth_trying(trial, question)]
            for element in elements:
                sides, moved = (
                    partial(_sides, question, element),
                    partial(_moved, question, element),
                )
                if found := Runs(question.module, question.examples, sides, meter, twin=moved).find(
                    kept
                ):
                    return Failure(element, found)
    return None


def measured_defect(question: Question, elements: Sequence[Element]) -> float | None:
    """The largest under any of the `elements`, with the module's own weights and format."""
    gaps = [(wanted - found).abs() for wanted, found in _on_examples(question, elements)]
    return float(torch.cat([torch.zeros(1), *gaps]).max()) if gaps else None


def fails_plainly(question: Question) -> bool:
    """Whether the examples show a defect far beyond rounding."""
    formats = (x.dtype for x in tensors_of(question.examples) if x.is_floating_point())
    share = max([_PLAIN_DEFECT, *(_PLAIN_ROUNDINGS * torch.finfo(form).eps for form in formats)])
    return any(
        ((wanted - found).abs() > share * (wanted.abs() + wanted.abs().mean())).any()
        for wanted, found in _on_examples(question, all_elements(question))
    )


def _on_examples(question: Question, elements: Sequence[Element]) -> list[Sequence[Tensor]]:
    """Both sides for each element, for as long as the module runs."""
    inputs, module, sides = question.examples, question.module, []
    with suppress(InputError, OutOfBudget):
        plain = call(module, inputs)
        for element in elements:
            moved = call(module, _moved(question, element, inputs))
            sides.append(_sides(question, element, inputs, (plain, moved)))
    return sides


def _is_worth_trying(trial: Trial, question: Question) -> bool:
    if trial.weights is not None and (question.stored_weights or not trial.weights[0]):
        return False
    return trial.scale != 0


def _is_random(question: Question) -> bool:
    results = []
    with isolated():
        for seed in range(2):
            torch.manual_seed(seed)
            results.append(tensors_of(call(question.module, question.examples)))
    return not torch.equal(*_flat(*results))


def _size(question: Question, inputs: Any) -> float:
    """A translation as large as the points, so that rounding does not swallow them."""
    points = (
        x
        for x, words in zip(tensors_of(inputs), question.acts)
        if any(w.name == "point" for w in words)
    )
    return max((float(x.abs().max()) for x in points), default=1.0) or 1.0


def _moved(question: Question, element: Element, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    moves, size = iter(element.moves), _size(question, inputs)
    found: tuple[Any, ...] = map_tensors(lambda tensor: next(moves)(tensor, size), inputs)
    return found


def _sides(question: Question, element: Element, inputs: Any, outputs: Any) -> Sequence[Tensor]:
    plain, of_moved = map(tensors_of, outputs)
    size = _size(question, inputs)
    moves = element.moves[question.count :]
    return _flat([move(x, size) for move, x in zip(moves, plain, strict=True)], of_moved)


def _flat(first: Sequence[Tensor], second: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Both as one vector each, with zeros where either is not finite."""
    a, b = (
        torch.cat([x.detach().flatten().double().cpu() for x in side]) for side in (first, second)
    )
    finite = a.isfinite() & b.isfinite()
    return a.where(finite, 0), b.where(finite, 0)
