"""The theorems that several kinds of operator share."""

from symverify.claims.claim import Certificate, Statement
from symverify.errors import count
from symverify.numerics.accumulation import NO_LIMIT

# The kinds of claim that give exact operators.
EXACT: tuple[str, ...] = ("snap", "machine")
FLOATING_POINT = (
    "each command is one matrix product, whose sums may be taken in any order",
    "nothing overflows, and the input is not vanishingly small",
)
DRIFT_REMEDY = "Train to a smaller leak, use a wider dtype, or deploy the exact operators."


def accurate_for(depth: int, error: str, dtype: str) -> str:
    """What a safe depth means."""
    span = "any length" if depth == NO_LIMIT else f"up to {count(depth, 'command')}"
    return f"in {dtype}, runs of {span} err by at most {error}"


class _Drift(Statement):
    # The base of each kind's claim that `depth` commands stay within `tolerance`.
    kind, about = "drift", "executed"

    depth: int
    dtype: str
    tolerance: float

    @property
    def assumes(self) -> tuple[str, ...]:
        return FLOATING_POINT


class LargestChange(Certificate):
    change: float


class WrongTotal(Certificate):
    operator: str
    slot: int
    total: float


class ColumnSums(Statement):
    kind, about = "conservation", "stored"
    certificates = LargestChange, WrongTotal
    remedy = "Normalise each column, as a column softmax does."

    tolerance: float

    def __str__(self) -> str:
        return f"one command changes sum(x) by at most {self.tolerance:g} * sum(abs(x))"


class _Approved(Statement):
    kind = "approval"
    remedy = "Find out why the operators changed. If it was meant, approve this report."

    def __str__(self) -> str:
        return "the operators are those of the approved report"


class ApprovedMatrices(_Approved):
    """The stored matrices are, bit for bit, those that the specification quotes."""

    about = "stored"


class ApprovedOperators(_Approved):
    """The exact operators, their names and their order are those that the specification quotes."""

    about, rests_on = "exact", EXACT
