"""How a representation is shown to people."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from symverify.claims.claim import Claim
from symverify.io.arrays import natural_key
from symverify.render.page import Table

if TYPE_CHECKING:
    from symverify.subjects.matrices.findings import FitRecord, PartRecord, Representation

_CLASSES_SHOWN, _PARTS_SHOWN, _TERMS_SHOWN = 24, 24, 6
_DIGITS = 4
_ABOUT_POINTS = {
    ("relation", "refuted"): "It is false of the exact matrices.",
    ("equation", "refuted"): "It is false of the exact matrices.",
    ("equation", "proved"): "",
    ("order", "proved"): "",
}


@dataclass(frozen=True)
class BlockKind:
    """Equivalent diagonal `blocks`. A real one may hold two conjugate complex `parts`."""

    name: str
    size: int
    blocks: tuple[int, ...]
    parts: list[PartRecord]

    @property
    def times(self) -> int:
        return len(self.blocks)


def blocks_by_kind(found: Representation) -> list[BlockKind]:
    together: dict[tuple[int, ...], list[PartRecord]] = {}
    for part in found.parts:
        together.setdefault(tuple(part.blocks), []).append(part)
    kinds = []
    for number, (blocks, parts) in enumerate(together.items(), 1):
        size, parts = (
            found.blocks[blocks[0]],
            sorted(parts, key=lambda x: natural_key(x.name or "")),
        )
        name = (parts[0].name or f"part {number} of size {size}").replace(", a sign", " (a sign)")
        name = name if name.startswith("[") else name.replace(", ", " and ")
        kinds.append(BlockKind(name, size, blocks, parts))
    return kinds


def _columns(found: Representation, kind: BlockKind) -> Any:
    return np.isin(np.repeat(np.arange(len(found.blocks)), found.blocks), kind.blocks)


def tables_of(found: Representation) -> Iterator[Table]:
    kinds = blocks_by_kind(found)
    rows = [
        (
            x.name,
            str(x.size),
            str(x.times),
            " + ".join([str(x.parts[0].degree)] * (x.size // x.parts[0].degree)),
        )
        for x in kinds
    ]
    note = (
        "In the right basis every exact matrix is block diagonal, and these blocks split no further. "
        "A name such as [2, 1] is the partition that labels a representation of Sn."
    )
    yield Table("Parts", ("part", "block size", "multiplicity", "complex degrees"), rows, note)
    shown = kinds[:_PARTS_SHOWN]
    values = [
        (
            own.word,
            str(own.order),
            str(own.size or ""),
            own.value,
            *(x.parts[0].character[i] for x in shown),
        )
        for i, own in enumerate(found.classes[:_CLASSES_SHOWN])
    ]
    note = (
        "A character is the trace of an element's exact matrix, or of one part of it. Elements of "
        "one class have the same trace. E(n) is exp(2 pi i / n)."
    )
    if any(x.parts[1:] for x in shown):
        note += " Of two conjugate parts in one real block, the first is shown."
    if found.classes[_CLASSES_SHOWN:] or kinds[_PARTS_SHOWN:]:
        note += " The JSON has every class and part."
    header = ("class", "order", "size", "character", *(x.name for x in shown))
    yield Table("Characters", header, values, note)


def linear_forms(found: Representation) -> list[str]:
    """A basis of the kept linear forms, rounded, in the user's coordinates x1, x2 and so on."""
    for kind in blocks_by_kind(found):
        if kind.size == 1 and set(kind.parts[0].character) == {"1"}:
            forms = np.linalg.inv(found.basis.values)[_columns(found, kind)]
            for index, form in enumerate(forms):
                pivot = np.abs(form / np.abs(form).max()).round(_DIGITS).argmax()
                form /= form[pivot]
                others = np.arange(len(forms)) != index
                forms[others] -= np.outer(forms[others, pivot], form)
            return list(map(_form, forms.round(_DIGITS)))
    return []


def _form(weights: Any) -> str:
    places, terms = np.flatnonzero(weights), []
    for place in places[:_TERMS_SHOWN]:
        weight = complex(weights[place])
        factor = f"({weight:g})*" if weight.imag else f"{weight.real:g}*"
        terms.append({"1*": "", "-1*": "-"}.get(factor, factor) + f"x{place + 1}")
    return " + ".join(terms + ["..."] * (len(places) > _TERMS_SHOWN)).replace("+ -", "- ")


def shares(fit: FitRecord, found: Representation | None) -> list[str]:
    """Each part's share of the variance. Only a cyclic group's parts have names before the snap."""
    named = [(part.name or f"a part of size {part.size}", part.share) for part in fit.parts]
    if found and not fit.parts[0].name:
        basis, named = found.basis.values, []
        for kind in blocks_by_kind(found):
            onto = (basis * _columns(found, kind)) @ np.linalg.inv(basis)
            named.append((kind.name, np.trace(onto @ fit.covariance.values @ onto.conj().T).real))
    return [f"{share:.1%} in {name}" for name, share in sorted(named, key=lambda x: -x[1])]


def without_points(claim: Claim) -> Claim:
    """The algebra is proved on permutations, whose points the user never gave."""
    if claim.about == "exact" and (claim.kind, claim.verdict) in _ABOUT_POINTS:
        return replace(claim, detail=_ABOUT_POINTS[claim.kind, claim.verdict])
    return replace(claim, detail=claim.detail.replace(" moves nothing, ", " gives the identity, "))
