"""What does hold: the present weights, a smaller group, or a grid of another size."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from torch import Tensor

from symverify.budget import Meter
from symverify.checker.symmetry_notation import named_part, spell_acts
from symverify.errors import InputError, OutOfBudget
from symverify.graph.capture.trees import map_tensors
from symverify.spelling import option
from symverify.subjects.symmetries.conditions import theorem_of
from symverify.subjects.symmetries.question import (
    Question,
    Walked,
    ask,
    graphs_of,
    is_tied_on_examples,
    walk,
)

_SMALLER = {"E": ("SE", "O", "SO"), "SE": ("SO",), "O": ("SO",), "D4": ("C4",), "Sn": ("Zn",)}


def hints(question: Question, walked: list[Walked], meter: Meter) -> Iterator[str]:
    """What is proved for the present weights, a smaller group, or a grid of another size."""
    with suppress(OutOfBudget):
        present = replace(question, stored_weights=True)
        if not question.stored_weights:
            again = [walk(present, one.graph, meter) for one in walked]
            if _is_proved(again):
                yield f"With {option('stored_weights')} {_would_prove(present, again)}"
    with suppress(OutOfBudget):
        for place, part in enumerate(question.parts):
            family, bracket, rest = part.name.partition("(")
            has_fields = any(word.name == "regular" for words in question.acts for word in words)
            for name in () if has_fields else _SMALLER.get(family, ()):
                parts = list(question.parts)
                parts[place] = named_part(name + bracket + rest) or part
                smaller = replace(question, parts=parts)
                again = [walk(smaller, one.graph, meter, one.steps) for one in walked]
                if _is_proved(again):
                    yield f"For a smaller group {_would_prove(smaller, again)}"
                    break
        if any(
            own.lost and own.lost.cause in ("window", "part") for one in walked for own in one.walks
        ):
            yield from _other_sizes(question, meter)


def _is_proved(walked: list[Walked]) -> bool:
    return not any(one.is_lost or is_tied_on_examples(one) for one in walked)


def _would_prove(question: Question, walked: list[Walked]) -> str:
    return f"this would be proved: {theorem_of(question, walked)}."


def _other_sizes(question: Question, meter: Meter) -> Iterator[str]:
    grids = [
        [a for word in words if word.name == "grid" for a in word.axes] for words in question.acts
    ]
    sides = {
        shape[axes[0]] for shape, axes in zip(question.shapes[: question.count], grids) if axes
    }
    if len(sides) != 1:
        return
    (side,) = sides
    acts = spell_acts(question.acts, question.count)
    for size in (side + step for step in (1, -1, 2, -2, 3, -3, 4, -4) if side + step > 1):
        each = iter(grids)

        def resized(tensor: Tensor, each: Iterator[list[int]] = each, size: int = size) -> Tensor:
            axes = next(each)
            return (
                tensor.new_ones([size if a in axes else n for a, n in enumerate(tensor.shape)])
                if axes
                else tensor
            )

        with suppress(InputError):
            other = ask(
                question.module,
                map_tensors(resized, question.examples),
                question.parts,
                acts,
                question.stored_weights,
            )
            again = [walk(other, graph, meter) for graph in graphs_of(other, meter)]
            # What a boolean index selects from these made-up examples says nothing of the user's.
            if _is_proved(again) and not any(one.graph.masks for one in again):
                grid = f"On a grid of {size} by {size}, in place of {side} by {side},"
                yield f"{grid} {_would_prove(other, again)}"
                return
