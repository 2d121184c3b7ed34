"""What a report says of the drift."""

from dataclasses import dataclass

from symverify.numerics.accumulation import NO_LIMIT
from symverify.operators.statements import accurate_for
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
        text = accurate_for(self.safe_depth, f"{self.tolerance:g} * max(abs(x))", self.dtype)
        if self.mass:
            text += f", and change sum(x) by at most {self.mass * 1.05:.2g} * sum(abs(x))"
        if self.run and self.run.broken_at:
            return f"{text}; a run of {self.run.broken_at:,} errs by more"
        return text + ("; no run was seen to err by more" if self.safe_depth < NO_LIMIT else "")
