"""The theorem about a linear map, and its certificates."""

from symverify.claims.claim import Certificate, Statement


class Spread(Certificate):
    error: float


class Asymmetry(Certificate):
    """For the element `word`, the two sides differ by `error` at that entry.

    With signed actions, row m + i is the negative of row i, and likewise for columns.
    """

    word: str
    row: int
    column: int
    error: float


class MapCommutes(Statement):
    kind, about, certificates = "equivariance", "stored", (Spread, Asymmetry)

    tolerance: float

    def __str__(self) -> str:
        return (
            f"for every g, each entry of W @ source(g) - target(g) @ W is within {self.tolerance:g}"
        )
