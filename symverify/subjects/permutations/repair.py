"""Repairing a controller: making it emit the exact operators that it is meant to."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from symverify.algebra.notation.cycles import format_cycles
from symverify.algebra.permutations.images import is_permutation
from symverify.budget import Meter
from symverify.errors import InputError, count, listing
from symverify.io.labels import default_names
from symverify.learned.estimation import estimate_operator
from symverify.learned.examples import Examples
from symverify.operators.holding import Held
from symverify.operators.operator_set import OperatorSet
from symverify.operators.refitting import refit
from symverify.spelling import option
from symverify.subjects.permutations.findings import PermutationReport
from symverify.subjects.permutations.settings import ExactSettings
from symverify.subjects.permutations.targets import targets


def with_examples(
    options: ExactSettings, before: PermutationReport, held: Held, examples: Examples
) -> ExactSettings:
    """The permutations that `examples` show become the intended ones, and so are proved."""
    if examples.states.shape[1] != before.slots:
        raise InputError(
            f"the examples have {count(examples.states.shape[1], 'slot')}, not {before.slots}."
        )
    binding, intended = before.specification.binding, dict(options.intended)
    stated = {*intended, *map(binding.get, intended)}
    for number, name in enumerate(_operators_of(examples, held.operators(options), binding)):
        rows = examples.commands == number
        found = estimate_operator(examples.states[rows], examples.next_states[rows])
        if found.doubt or name in stated:
            raise InputError(
                f"{name}: {found.doubt or 'it has both examples and an intended permutation'}."
            )
        images = found.matrix.argmax(axis=0)
        intended[name] = format_cycles(images) if is_permutation(images) else str(images.tolist())
    return replace(options, intended=intended)


def _operators_of(examples: Examples, stored: OperatorSet, binding: dict[str, str]) -> list[str]:
    """Commands are the operators' names, the generators', or the numbers of all of an ordered stack."""
    own, names = list(examples.names), list(stored.names)
    if set(own) <= set(names):
        return own
    if set(own) <= set(binding):
        return [binding[name] for name in own]
    is_stack = (
        stored.commands or stored.names == default_names(len(names)) or "names" in stored.used
    )
    if is_stack and own in ([f"c{n + first}" for n in range(len(names))] for first in (0, 1)):
        return names
    raise InputError(
        f"cannot tell which of the examples' commands ({listing(own)}) is which operator "
        f"({listing(names)}). Name the operators as the examples do, in their stored order, with "
        f"{option('names')}."
    )


def mend(
    held: Held, before: PermutationReport, presentation: Any, options: ExactSettings, meter: Meter
) -> Iterator[str]:
    wanted = targets(before, presentation, options, meter)
    yield from refit(held, [own.name for own in before.operators], wanted, options, meter)
