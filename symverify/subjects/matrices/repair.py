"""Repairing matrices: the nearest exact representation, in the user's basis."""

from collections.abc import Iterator
from typing import Any

from symverify.budget import Meter
from symverify.errors import InputError, Refuted
from symverify.operators.holding import Held
from symverify.operators.refitting import refit
from symverify.render.digest import failures
from symverify.subjects.matrices.findings import MatrixReport
from symverify.subjects.matrices.settings import MatrixSettings


def mend(
    held: Held, before: MatrixReport, _: Any, options: MatrixSettings, meter: Meter
) -> Iterator[str]:
    """Only drift can be mended. Matrices further away than the snap's tolerance would be a guess."""
    if getattr(options, "embeddings", None):
        raise InputError(
            "matrices that were fitted to a table are not in it. symverify export writes them."
        )
    if lasting := [
        claim for claim in before.claims if claim.verdict != "proved" and claim.kind != "drift"
    ]:
        refusal = (
            Refuted if any(x.verdict == "refuted" for x in lasting) else lasting[0].why_unknown
        )
        raise refusal(f"there are no right matrices near enough to write. {failures(lasting)[0]}")
    names = [own.name for own in before.operators]
    yield from refit(held, names, before.exact_matrices, options, meter)
