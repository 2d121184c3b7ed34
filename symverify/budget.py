"""The time and memory that a job's searches may take."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from symverify.errors import InputError, OutOfBudget

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Budget:
    """How long a job's searches may run in all, and how much memory each may hold."""

    seconds: float = 30.0
    megabytes: int = 2048

    def __post_init__(self) -> None:
        if not (0 < self.seconds < math.inf and 0 < self.megabytes < math.inf):
            raise InputError("the budgets of time and memory must be positive and finite.")


@dataclass(frozen=True)
class Meter:
    """A budget that has started to run."""

    budget: Budget = Budget()
    progress: Progress | None = None
    started: float = field(default_factory=time.monotonic)

    @property
    def bytes(self) -> int:
        return int(self.budget.megabytes * 2**20)

    @property
    def seconds_left(self) -> float:
        return self.started + self.budget.seconds - time.monotonic()

    def share(self, fraction: float) -> "Meter":
        """A meter that runs out after that `fraction` of the time that is left."""
        return replace(self, started=self.started - (1 - fraction) * max(0, self.seconds_left))

    def tick(self, doing: str) -> None:
        """Report what is being done, and stop if the time is up."""
        if self.progress:
            self.progress(doing)
        if self.seconds_left < 0:
            raise OutOfBudget(
                f"the {self.budget.seconds:g} s allowed ran out while {doing}. Raise --max-seconds."
            )

    def reserve(self, size: int, doing: str) -> None:
        """Stop if `size` bytes are more than the budget."""
        if size > self.bytes:
            raise self.out_of_memory(doing)

    def out_of_memory(self, doing: str) -> OutOfBudget:
        return OutOfBudget(
            f"{doing} needs more than the {self.budget.megabytes:,} MB allowed. "
            "Raise --max-megabytes."
        )
