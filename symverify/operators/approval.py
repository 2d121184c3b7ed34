"""The `approval` claim: the operators are those of a report that someone approved."""

from collections.abc import Iterator
from dataclasses import dataclass

from symverify.algebra.notation.cycles import format_images
from symverify.claims.claim import Claim, no_snap
from symverify.errors import listing
from symverify.operators.statements import ApprovedMatrices, ApprovedOperators


@dataclass(frozen=True)
class Identity:
    """What tells one report's operators from another's. `sha256` is that of the report's file.

    Exact operators have `names` and `images`, and a machine also has `outputs`. Stochastic
    matrices have nothing exact to snap to, so `stored_sha256` holds them to their very bits.
    """

    sha256: str
    kind: str
    slots: int
    names: list[str]
    images: list[list[int]]
    outputs: list[int] | None
    stored_sha256: str | None


def prove_approved(approved: Identity, found: Identity | None) -> Claim:
    """Compare everything that an export would depend on, the operators' order included."""
    if found is None:
        return ApprovedOperators().unknown(no_snap())
    question = ApprovedMatrices() if found.stored_sha256 else ApprovedOperators()
    if differences := list(_differences(approved, found)):
        return question.refuted(f"It differs: {listing(differences)}.")
    return question.proved()


def _differences(was: Identity, now: Identity) -> Iterator[str]:
    if was.kind != now.kind:
        yield f"the kind was {was.kind}, now {now.kind}"
        return
    if was.slots != now.slots:
        yield f"the number of slots was {was.slots}, now {now.slots}"
    before, after = (dict(zip(side.names, side.images)) for side in (was, now))
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name} was {_shown(before.get(name))}, now {_shown(after.get(name))}"
    if before.keys() == after.keys() and was.names != now.names:
        order = f"the order was {listing(was.names)}, now {listing(now.names)}"
        yield f"{order}, which renumbers the commands"
    if was.outputs != now.outputs:
        yield "the machine's outputs are not the same"
    if was.stored_sha256 != now.stored_sha256:
        yield "the matrices are not the same, bit for bit"


def _shown(images: list[int] | None) -> str:
    return "absent" if images is None else format_images(images)[:60]
