"""What a report says of the drift."""

from dataclasses import dataclass

from symverify.numerics.accumulation import NO_LIMIT
from symverify.subjects.permutations.drift.bounds import DriftBound
from symverify.subjects.permutations.drift.worst_run import Run


@dataclass(frozen=True)
class Drift:
    """Every word of up to `safe_depth` commands stays within `tolerance`; `run` is the worst found.

    `mass` bounds the change in `sum(x)` over that depth, as a fraction of `sum(abs(x))`.
    """

    dtype: str
    tolerance: float
    safe_depth: int
    mass: float | None
    bound: DriftBound
    run: Run | None

    def __str__(self) -> str:
        depth = "any number of" if self.safe_depth == NO_LIMIT else f"{self.safe_depth:,}"
        text = f"{depth} commands are proved within {self.tolerance:g} in {self.dtype}"
        if self.mass:
            text += f", changing the total by at most {self.mass * 1.05:.2g} of sum(abs(x))"
        if self.run and self.run.broken_at:
            return f"{text}; a run breaks at {self.run.broken_at:,}"
        return text + ("; no run was seen to break" if self.safe_depth < NO_LIMIT else "")
