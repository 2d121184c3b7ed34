"""Which exact operators a controller is meant to emit. None is ever chosen on a guess."""

from typing import Any

import numpy as np

from symverify.algebra.notation.cycles import read_permutation, slot_name
from symverify.algebra.permutations.images import Images, is_permutation
from symverify.budget import Meter
from symverify.errors import Refuted
from symverify.io.arrays import Floats
from symverify.render.digest import failures
from symverify.spelling import option
from symverify.subjects.permutations.findings import PermutationReport
from symverify.subjects.permutations.prove import verify
from symverify.subjects.permutations.settings import ExactSettings

_CLEAR_LEAD = 0.1  # of a column's largest entry over the next. Less would be a guess
_OF_EXACT_OPERATORS = (
    "kind",
    "orientation",
    "relations_only",
    "define",
    "claims",
    "interval_system",
)


def targets(
    before: PermutationReport, presentation: Any, options: ExactSettings, meter: Meter
) -> Floats:
    """Each operator's intended permutation, or else the one that it clearly is already.

    Raises `Refuted` if there is none, or if together they are not what was asked for.
    """
    names = [own.name for own in before.operators]
    wanted = np.array([_target(row, before, options) for row in range(len(names))])
    asked = {name: getattr(options, name, None) for name in _OF_EXACT_OPERATORS}
    asked["bind"] = before.specification.binding
    matrices = dict(zip(names, wanted.mT if options.orientation == "row" else wanted))
    exact = verify(
        matrices, presentation, options.of({n: x for n, x in asked.items() if x}, "repair"), meter
    )
    if exact.verdict == "refuted":
        advice = "" if len(options.intended) >= len(names) else f" {_advice()}"
        raise Refuted(f"exact operators would still be wrong. {failures(exact.claims)[0]}{advice}")
    return wanted


def _advice() -> str:
    return f"Say what each command should do, with {option('intended')} or {option('data')}."


def _target(row: int, before: PermutationReport, options: ExactSettings) -> Floats:
    name, slots, binding = before.operators[row].name, before.slots, before.specification.binding
    given = next(
        (x for key, x in options.intended.items() if name in (key, binding.get(key))), None
    )
    if given is not None:
        images = read_permutation(given, options.points(slots), gather=options.orientation == "row")
        return _matrix(images[:slots] % slots, np.where(images[:slots] < slots, 1, -1))
    if before.stored.dtype == "exact":
        raise Refuted(f"{name} is already exact. {_advice()}")
    matrix = before.stored.matrix(row)
    sizes = np.abs(matrix) if options.kind == "signed" else matrix
    images, ranked = sizes.argmax(axis=0), np.sort(sizes, axis=0)
    if slots > 1 and (leads := ranked[-1] - ranked[-2]).min() < _CLEAR_LEAD:
        slot = slot_name(int(leads.argmin()))
        raise Refuted(f"{name} is nearly tied on where {slot} goes. {_advice()}")
    if not (options.may_merge or is_permutation(images)):
        raise Refuted(f"{name} sends two slots to one. {_advice()}")
    signs = np.sign(matrix[images, np.arange(slots)]) if options.kind == "signed" else 1
    return _matrix(images, signs)


def _matrix(images: Images, signs: Any) -> Floats:
    found: Floats = np.eye(len(images))[:, images] * signs
    return found
