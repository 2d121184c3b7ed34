"""The theorems about matrices that mix slots, and their certificates."""

from symverify.claims.claim import Certificate, Statement
from symverify.errors import count
from symverify.operators.statements import ColumnSums, _Drift


class NegativeEntry(Certificate):
    operator: str
    row: int
    column: int
    value: float


class NonNegativeEntries(Statement):
    kind, about, certificates = "non-negativity", "stored", (NegativeEntry,)
    remedy = "End the network with a softmax or Sinkhorn, which give no negative entry."

    def __str__(self) -> str:
        return "no entry is negative"


class RowSums(ColumnSums):
    """The same about the transposes."""

    remedy = "Normalise for longer, as more rounds of Sinkhorn do."

    def __str__(self) -> str:
        return f"each row sums to 1 within {self.tolerance:g}"


class ProductBounds(Certificate):
    mass: float
    gain: float


class StrayProduct(Certificate):
    """Repeating matrix `index` on a 1 in `slot` changes the total or the 1-norm by `change`."""

    operator: str
    index: int
    slot: int
    commands: int
    change: float


class ProductDrift(_Drift):
    certificates = ProductBounds, StrayProduct
    remedy = "Normalise more exactly, or use a wider format."

    def __str__(self) -> str:
        return (
            f"after any {count(self.depth, 'command')} in {self.dtype}, sum(x) has changed and sum(abs(x)) "
            f"has grown by at most {self.tolerance:g} * sum(abs(x))"
        )
