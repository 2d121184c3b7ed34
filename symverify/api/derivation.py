"""Deriving an operator that was never learned, as a word in those that were."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from symverify.algebra.cayley.factorisation import factorise
from symverify.algebra.notation.cycles import format_cycles, read_permutation, slot_name
from symverify.algebra.permutations.group import Group, generate
from symverify.algebra.permutations.images import Images, is_odd, orbits
from symverify.algebra.words.action import Action, move_name
from symverify.algebra.words.word import Explicit, Relation, from_letters, spell
from symverify.budget import Meter, Progress, skipped
from symverify.claims.claim import Claim
from symverify.errors import Inconsistent, OutOfBudget, Refuted, count
from symverify.exact import brief
from symverify.settings import Constraint, Orientation
from symverify.signatures import Operator, Operators, job, settings_among
from symverify.solver.smt import Prover
from symverify.subjects.permutations.equations import Equations
from symverify.subjects.permutations.relations import prove_relation
from symverify.subjects.permutations.settings import DeriveSettings
from symverify.subjects.permutations.snapped import Snapped, snapped
from symverify.subjects.permutations.statements import Derives

_RUNNING = "running the word"


@dataclass(frozen=True)
class Derivation:
    """A `word` of commands in order of execution, with the `claim` that it equals the target.

    `output` is what the stored operators make of `input`, and `error` its largest distance from
    the exact result. A permutation's inverse runs as the transpose. If the run did not fit the budget, `output`
    is empty, `error` is None and `notes` says why.
    """

    word: list[str]
    shortest: bool
    claim: Claim
    input: list[float]
    output: list[float]
    error: float | None
    notes: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return len(self.word)


@job
def derive(
    operators: Operators,
    target: Operator,
    *,
    inverses: bool = False,
    kind: Literal["permutation", "matrix"] | None = None,
    orientation: Orientation | None = None,
    snap_tolerance: float | None = None,
    controller: Literal["mlp"] | None = None,
    model: str | None = None,
    constraint: Constraint | None = None,
    logits: bool | None = None,
    key: str | None = None,
    axis: int | None = None,
    names: Sequence[str] | None = None,
    max_seconds: float | None = None,
    max_megabytes: float | None = None,
    progress: Progress | None = None,
) -> Derivation:
    """Write `target` in the commands. Raises `Refuted`, with the reason, if no word reaches it.

    For matrices in any basis the target is a word, or a matrix to within the snap's tolerance.

    >>> derive({"AB": "(1,2)", "BC": "(2,3)"}, "(A C)").length
    3
    """
    settings = DeriveSettings.of(settings_among(locals(), "target"), "derive")
    meter = settings.meter(progress)
    if settings.in_any_basis:
        return _of_matrices(operators, target, settings, meter)
    found = snapped(operators, settings, meter, target)
    action = found.action
    images = read_permutation(target, action.degree, gather=settings.orientation == "row")
    group = generate(action.images, meter)
    if images not in group:
        raise Refuted(
            f"no word reaches {format_cycles(images)}: {_obstacle(action, group, images)}."
        )
    order = group.order
    del group  # its chains may fill the memory
    letters, shortest, claim = _proved_word(action, order, images, inverses, meter)
    state = 10.0 * np.arange(1, action.degree + 1)
    spelt = list(map(move_name, letters))
    try:
        output = _execute(found, letters, state, meter)
    except OutOfBudget as reason:
        notes = (skipped("Running the word", reason),)
        return Derivation(spelt, shortest, claim, state.tolist(), [], None, notes)
    error = float(np.abs(output[images] - state).max())
    return Derivation(spelt, shortest, claim, state.tolist(), output.tolist(), error)


def _proved_word(
    action: Action,
    order: int,
    images: Images,
    inverses: bool,
    meter: Meter,
    called: str | None = None,
) -> tuple[list[tuple[str, int]], bool, Claim]:
    """Its letters, whether it is a shortest one, and the claim that it equals what is so `called`."""
    labels, moves = action.moves(inverses)
    word, shortest = factorise(moves, order, images, meter)
    letters = [labels[move] for move in word]
    relation = Relation(from_letters(letters), Explicit(tuple(images.tolist())))
    prover = Prover(meter)
    text = f"{spell(relation.left)} = {called}" if called else str(relation)
    claim = prove_relation(Derives(text), relation, Equations(action, prover))
    if claim.verdict == "refuted":
        raise Inconsistent("the word that was found does not reach the target.")
    if claim.verdict == "unknown":
        raise claim.why_unknown(
            f"a word of {count(len(word), 'command')} was found but not proved. {claim.detail}"
        )
    return letters, shortest, claim


def _of_matrices(operators: Any, target: Any, settings: DeriveSettings, meter: Meter) -> Derivation:
    from symverify.subjects.matrices.elements import element_of, is_word, snap_matrices
    from symverify.subjects.matrices.prove import as_matrices

    found = snap_matrices(operators, settings, meter)
    action, images = found.action, element_of(target, found, settings, meter)
    called = target if is_word(target) else f"the target, to within {settings.snap_tolerance:g}"
    order = found.snapped.multiplied.ladder.order
    letters, shortest, claim = _proved_word(action, order, images, settings.inverses, meter, called)
    matrices = dict(zip(action.names, as_matrices(found.stored)))
    output = state = 10.0 * np.arange(1, found.stored.slots + 1)
    for name, sign in meter.each(letters, _RUNNING):
        output = matrices[name] @ output if sign > 0 else np.linalg.solve(matrices[name], output)
    error = float(np.abs(output - found.matrix(images).centre @ state).max())
    spelt = list(map(move_name, letters))
    return Derivation(spelt, shortest, claim, state.tolist(), output.tolist(), error)


def _obstacle(action: Action, group: Group, target: Images) -> str:
    for orbit in orbits(action.images):
        if (leaves := ~np.isin(target[orbit], orbit)).any():
            slot = orbit[leaves.argmax()]
            start, end = (slot_name(x) for x in (slot, target[slot]))
            return f"the commands can never move {start} to {end}"
    if is_odd(target) and not any(map(is_odd, action.images)):
        return "it is an odd permutation (an odd number of swaps), and every command is even"
    return f"it is not in the group that the commands generate, of order {brief(group.order)}"


def _execute(found: Snapped, letters: list[tuple[str, int]], state: Any, meter: Meter) -> Any:
    """Run the word: stored matrices through the Torch executor, exact operators by indexing."""
    stored = found.stored
    if stored.matrices is None:
        return state[np.argsort(found.action.evaluate(from_letters(letters), meter))]
    meter.tick(_RUNNING)
    meter.reserve(2 * stored.matrices.nbytes, _RUNNING)
    import torch

    from symverify.learned.executor import Executor

    matrices = torch.tensor(stored.matrices).to(getattr(torch, stored.dtype))
    number = {name: index for index, name in enumerate(stored.names)}
    executor, state = Executor(), torch.tensor(state).to(matrices.dtype)
    for name, sign in meter.each(letters, _RUNNING):
        matrix = matrices[number[name]]
        state = executor(matrix if sign > 0 else matrix.mT, state)
    return state.double().numpy()
