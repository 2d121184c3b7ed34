"""Repairing a controller: which exact operators it is meant to emit, and making it emit them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from symverify.algebra.notation.cycles import format_images, read_permutation, slot_name
from symverify.algebra.permutations.images import Images, is_permutation
from symverify.budget import Meter
from symverify.errors import InputError, Refuted, listing
from symverify.io.arrays import Floats
from symverify.learned.estimation import estimate_operator
from symverify.learned.examples import Examples
from symverify.operators.holding import Held
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import read_operators
from symverify.operators.refitting import refit
from symverify.render.digest import failures
from symverify.spelling import option
from symverify.subjects.permutations.findings import PermutationReport
from symverify.subjects.permutations.prove import verify
from symverify.subjects.permutations.settings import ExactSettings

_CLEAR_LEAD = 0.1  # of a column's largest entry over the next. Less would be a guess


def with_examples(
    options: ExactSettings, before: PermutationReport, examples: Examples
) -> ExactSettings:
    """The permutations that `examples` show become the intended ones, and so are proved."""
    names, intended = [operator.name for operator in before.operators], dict(options.intended)
    if examples.states.shape[1] != before.slots:
        raise InputError(f"the examples have {examples.states.shape[1]} slots, not {before.slots}.")
    own = list(examples.names)
    if not set(own) <= set(names):
        if len(own) != len(names):
            raise InputError(f"the examples' commands ({listing(own)}) are not {listing(names)}.")
        own = names
    for number, name in enumerate(own):
        rows = examples.commands == number
        found = estimate_operator(examples.states[rows], examples.next_states[rows])
        if found.doubt or name in intended:
            raise InputError(
                f"{name}: {found.doubt or 'it has both examples and an intended permutation'}."
            )
        intended[name] = format_images(found.matrix.argmax(axis=0).tolist())
    return replace(options, intended=intended)


def mend(
    held: Held, before: PermutationReport, presentation: Any, options: ExactSettings, meter: Meter
) -> Iterator[str]:
    """Each operator goes to its intended permutation, or else to the one that it clearly is already."""
    plain = replace(options, model=None, key=None) if held.module else options
    plain = (
        replace(plain, controller=None, constraint=None)
        if held.homes and options.controller
        else plain
    )
    stored = read_operators(held.value, plain).only([own.name for own in before.operators])
    wanted = np.array([_target(stored, row, before, options) for row in range(len(stored.names))])
    names = ("kind", "orientation", "relations_only", "define", "claims")
    asked = {name: getattr(options, name) for name in names} | {
        "bind": before.specification.binding
    }
    matrices = dict(zip(stored.names, wanted.mT if options.orientation == "row" else wanted))
    exact = verify(matrices, presentation, options.of(asked, "repair"), meter)
    if exact.verdict == "refuted":
        raise Refuted(
            f"sharper operators would still be wrong. {failures(exact.claims)[0]} {_advice()}"
        )
    yield refit(held, stored, wanted, plain, meter)


def _advice() -> str:
    return f"Say what each command should do, with {option('intended')} or {option('data')}."


def _target(
    stored: OperatorSet, row: int, before: PermutationReport, options: ExactSettings
) -> Floats:
    name, slots, binding = stored.names[row], stored.slots, before.specification.binding
    given = next(
        (x for key, x in options.intended.items() if name in (key, binding.get(key))), None
    )
    if given is not None:
        images = read_permutation(given, options.points(slots), gather=options.orientation == "row")
        return _matrix(images[:slots] % slots, np.where(images[:slots] < slots, 1, -1))
    if stored.matrices is None:
        raise Refuted(f"{name} is already exact. {_advice()}")
    matrix = stored.matrices[row]
    sizes = np.abs(matrix) if options.kind == "signed" else matrix
    images, ranked = sizes.argmax(axis=0), np.sort(sizes, axis=0)
    if slots > 1 and (leads := ranked[-1] - ranked[-2]).min() < _CLEAR_LEAD:
        slot = slot_name(int(leads.argmin()), slots)
        raise Refuted(f"{name} is nearly tied on where slot {slot} goes. {_advice()}")
    if not (options.may_merge or is_permutation(images)):
        raise Refuted(f"{name} sends two slots to one. {_advice()}")
    signs = np.sign(matrix[images, np.arange(slots)]) if options.kind == "signed" else 1
    return _matrix(images, signs)


def _matrix(images: Images, signs: Any) -> Floats:
    found: Floats = np.eye(len(images))[:, images] * signs
    return found
