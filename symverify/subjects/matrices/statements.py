"""The theorems about matrices in any basis, and their certificates."""

from symverify.claims.claim import Certificate, Statement
from symverify.errors import count
from symverify.operators.statements import EXACT, _Drift


class BrokenRelator(Certificate):
    """The two sides are at least `gap` apart, and moving the matrices closes at most `reach` of that."""

    relation: str
    gap: float
    reach: float


class NearRepresentation(Statement):
    """If `presented`, the exact matrices satisfy the presentation too. Only then can it be refuted."""

    kind, about, certificates = "snap", "stored", (BrokenRelator,)
    remedy = "Check the presentation and the binding, or train for longer."

    tolerance: float
    presented: bool

    def __str__(self) -> str:
        exact = "satisfy the relations and " * self.presented
        return f"the matrices are within {self.tolerance:g} of exact ones that {exact}generate a finite group"


class NearRelation(Statement):
    """Some matrices within `tolerance` of the stored ones satisfy it. A snap would prove that."""

    kind, about, certificates = "relation", "stored", (BrokenRelator,)
    remedy = "Check the training data of the matrices in that relation, and their binding."

    text: str
    tolerance: float

    def __str__(self) -> str:
        return f"{self.text}, for some matrices within {self.tolerance:g}"


class Residual(Certificate):
    least: float
    most: float | None


class SmallResidual(Statement):
    """For the stored matrices, the two sides are within `tolerance` in the spectral norm."""

    kind, about, certificates = "relation", "stored", (Residual,)
    remedy = NearRelation.remedy

    text: str
    tolerance: float

    def __str__(self) -> str:
        return f"{self.text} to within {self.tolerance:g}, for the stored matrices"


class Decomposes(Statement):
    """The complex irreducible parts have these `degrees`, each with its multiplicity."""

    kind, about, rests_on = "decomposition", "exact", EXACT

    degrees: list[int]
    multiplicities: list[int]

    def __str__(self) -> str:
        counts: dict[int, int] = {}
        for degree, times in zip(self.degrees, self.multiplicities):
            counts[degree] = counts.get(degree, 0) + times
        parts = " + ".join(
            f"{times} x " * (times > 1) + str(size) for size, times in counts.items()
        )
        if sum(self.multiplicities) == 1:
            return f"the exact matrices are one irreducible part, of size {parts}"
        return f"the exact matrices split into irreducible parts of sizes {parts}"


class KeepsForms(Statement):
    """The dimensions of the spaces of forms that every exact matrix keeps.

    For complex matrices the quadratic ones are Hermitian.
    """

    kind, about, rests_on = "conservation", "exact", EXACT

    linear: int
    quadratic: int

    def __str__(self) -> str:
        return (
            f"the exact matrices keep {count(self.linear, 'linear form')} and "
            f"{count(self.quadratic, 'quadratic form')}, "
            "their combinations, and no others"
        )


class FormsChange(Statement):
    """With `y = inv(basis) @ x`, one stored matrix changes `|y|^2` by at most `quadratic` times itself,
    and the entries of y on the trivial parts by at most `linear` times `|y|`."""

    kind, about, rests_on = "conservation", "stored", EXACT

    linear: float | None
    quadratic: float

    def __str__(self) -> str:
        linear = (
            "" if self.linear is None else f", and the kept linear forms by {self.linear:.2g} * |y|"
        )
        return f"with y = inv(basis) @ x, one command changes |y|^2 by at most {self.quadratic:.2g} * |y|^2{linear}"


class StateDrift(_Drift):
    rests_on = EXACT
    remedy = "Deploy the exact matrices, which symverify export writes, or use a wider format."

    def __str__(self) -> str:
        return (
            f"after any {count(self.depth, 'command')} in {self.dtype}, the state is within "
            f"{self.tolerance:g} * |x| of the exact result"
        )
