"""What a report holds of the exact representation, for readers and for the checker."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from symverify.algebra.cayley.trivial_words import short_relators
from symverify.algebra.permutations.group import generate
from symverify.algebra.permutations.images import Images, is_identity
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import spell
from symverify.budget import Meter
from symverify.claims.claim import Claim, worst
from symverify.errors import OutOfBudget
from symverify.exact import digits
from symverify.operators.stored import Stored
from symverify.subjects.matrices.findings import KernelRecord, Representation, RungRecord
from symverify.subjects.matrices.norms import Matrices
from symverify.subjects.matrices.snap import Snap
from symverify.subjects.matrices.snapping import Snapped
from symverify.subjects.permutations.request import Request

_KERNEL_WORDS = 4


def record_of(
    snap: Snap,
    snapped: Snapped,
    names: tuple[str, ...],
    request: Request,
    algebra: Sequence[Claim],
    meter: Meter,
) -> Representation:
    source, order = snapped.source, snapped.multiplied.ladder.order
    verdict = worst(claim for claim in algebra if claim.kind == "presents")
    faithful = {"proved": True, "refuted": False}.get(verdict)
    given, kernel = request.presentation, None
    if given and source.is_whole:
        faithful = source.order == order
        words = [] if faithful else _kernel_words(snapped, names, meter)
        kernel = KernelRecord(order=digits(source.order // order), words=words)
    elif given and not given.complete and not faithful:
        faithful = None  # its relations hold, but that does not make this a representation of it
    elif faithful is not None:
        said = (claim.evidence.get("word") for claim in algebra if claim.kind == "presents")
        kernel = KernelRecord(order="1" if faithful else None, words=list(filter(None, said)))
    return Representation(
        distance=max(snap.distances),
        degrees=sorted(span.stop - span.start for span in snapped.fine.spans),
        parts=list(snap.parts),
        classes=list(snap.classes),
        faithful=faithful,
        kernel=kernel,
        blocks=[span.stop - span.start for span in snapped.blocks],
        basis=stored_values(snapped.basis),
        unitary=stored_values(snapped.multiplied.generators),
        error=snapped.stable.error,
        fine=None if snapped.fine.spans == snapped.blocks else stored_values(snapped.fine.basis),
        fine_blocks=[span.stop - span.start for span in snapped.fine.spans],
        rungs=[
            RungRecord(base=rung.base, letters=[list(letter.word) for letter in rung.letters])
            for rung in snapped.multiplied.ladder.rungs
        ],
    )


def _kernel_words(snapped: Snapped, names: tuple[str, ...], meter: Meter) -> list[str]:
    """A few short words that do nothing, none of them a product of the earlier ones."""
    whole, words, rows, reached = Action(names, snapped.source.images), [], list[Images](), 1
    with suppress(OutOfBudget):
        for word in short_relators(Action(names, snapped.images), meter):
            row = whole.evaluate(word, meter)
            if (
                not is_identity(row)
                and (order := generate(np.array([*rows, row]), meter).order) > reached
            ):
                words.append(spell(word))
                rows, reached = [*rows, row], order
            if len(words) == _KERNEL_WORDS or (
                reached * snapped.multiplied.ladder.order == snapped.source.order
            ):
                break
    return words


def stored_values(values: Matrices) -> Stored:
    return Stored.of(values, "float64")
