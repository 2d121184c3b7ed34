"""The theorem about a module's symmetry, and its witness."""

from dataclasses import field
from typing import Any

from symverify.claims.claim import Certificate, Statement


class BrokenSymmetry(Certificate):
    """On `inputs`, moving first and calling first differ by `defect`.

    `weights` are given if they are not the module's own, and not very many.
    """

    element: dict[str, Any]
    inputs: list[Any]
    weights_seed: int | None
    defect: float
    weights: dict[str, Any] | None = None


class ConstantsSnap(Statement):
    """Entries of a constant that differ only by rounding, as in a sampled basis, were made equal."""

    kind, about = "snap", "stored"

    distance: float

    def __str__(self) -> str:
        return f"each constant is within {self.distance:.2g} of its snapped one, relative to its largest entry"


class ModuleCommutes(Statement):
    """`f(g x) = g f(x)` over the reals, for every `g` in the product of the groups named in `group`.

    The first of those is the user's own if it has `generators`. Each of the `provisos` narrows the
    calls that are covered.
    """

    kind, about, certificates = "equivariance", "exact", (BrokenSymmetry,)
    rests_on = ("snap",)
    remedy = "Change the operation that loses the symmetry, and prove it again."

    module: str
    group: list[str]
    generators: dict[str, list[int]] | None
    acts: str
    stored_weights: bool
    without_ties: bool = False
    snapped: bool = False
    provisos: list[str] = field(default_factory=list)

    @property
    def assumes(self) -> tuple[str, ...]:
        return (
            "the inputs have the examples' shapes, and the module stays in its mode",
            "nothing that it computes is NaN, or depends on the sign of a zero",
            *(
                ["each index is from 0 to the number of items less 1"]
                if "index" in self.acts
                else []
            ),
        )

    def __str__(self) -> str:
        weights = (
            "its present weights and all inputs"
            if self.stored_weights
            else "all weights and inputs"
        )
        group = " x ".join(self.group)
        ties = ["while no two entries that it ranks are tied"] if self.without_ties else []
        module = f"{self.module} with its constants snapped" if self.snapped else self.module
        sentence = f"for {weights}, {module} is equivariant under {group} as {self.acts}"
        return ", ".join([sentence, *ties, *self.provisos])
