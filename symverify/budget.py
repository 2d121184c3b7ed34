"""The time and memory that a job's searches may take."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from symverify.errors import InputError, OutOfBudget
from symverify.spelling import option

Progress = Callable[[str], None]
T = TypeVar("T")

# A few passes over this many entries take milliseconds and a few megabytes.
BLOCK_ENTRIES = 2**17
# A modest pace for dense linear algebra, which cannot be stopped once it has begun.
_MULTIPLICATIONS_A_SECOND = 4e9


def blocks(array: Any) -> Iterator[slice]:
    """Slices that cover the first axis of `array`, each with few entries or a single item."""
    rows = max(1, BLOCK_ENTRIES * len(array) // max(1, array.size))
    return (slice(start, start + rows) for start in range(0, len(array), rows))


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
    """A budget that has started to run, of which `held` bytes are taken."""

    budget: Budget = Budget()
    progress: Progress | None = None
    started: float = field(default_factory=lambda: time.monotonic())
    held: int = 0

    @property
    def bytes(self) -> int:
        return max(0, int(self.budget.megabytes * 2**20) - self.held)

    @property
    def seconds_left(self) -> float:
        return self.started + self.budget.seconds - time.monotonic()

    def share(self, fraction: float) -> "Meter":
        """A meter that runs out after that `fraction` of the time that is left."""
        return replace(self, started=self.started - (1 - fraction) * max(0, self.seconds_left))

    def holding(self, size: int) -> "Meter":
        """A meter for what must fit beside `size` bytes that stay in use."""
        return replace(self, held=self.held + size)

    def tick(self, doing: str) -> None:
        """Report what is being done, and stop if the time is up."""
        if self.progress:
            self.progress(doing)
        if self.seconds_left < 0:
            raise OutOfBudget(
                f"the {self.budget.seconds:g} s allowed ran out while {doing}. Raise {option('max_seconds')}."
            )

    def each(self, items: Iterable[T], doing: str) -> Iterator[T]:
        """`items`, with a tick before each."""
        for item in items:
            self.tick(doing)
            yield item

    def blocks(self, array: Any, doing: str) -> Iterator[slice]:
        """The `blocks` of `array`. Ticks come between them, so a single one needs none."""
        for block in blocks(array):
            if block.start:
                self.tick(doing)
            yield block

    def affords(self, multiplications: float) -> bool:
        """Whether a step of that size, which cannot tick, should end in time. Small ones always do."""
        return multiplications <= _MULTIPLICATIONS_A_SECOND * max(self.seconds_left, 0.01)

    def expect(self, multiplications: float, doing: str) -> None:
        """Stop rather than begin a step that is not afforded."""
        if not self.affords(multiplications):
            raise OutOfBudget(
                f"{doing} would outlast the {self.budget.seconds:g} s allowed. Raise {option('max_seconds')}."
            )

    def reserve(self, size: int, doing: str) -> None:
        """Stop if `size` bytes are more than the budget."""
        if size > self.bytes:
            raise self.out_of_memory(doing)

    def out_of_memory(self, doing: str) -> OutOfBudget:
        return OutOfBudget(
            f"{doing} needs more than the {self.budget.megabytes:,} MB allowed. "
            f"Raise {option('max_megabytes')}."
        )


def skipped(what: str, reason: object) -> str:
    """The note that stands for something optional that did not fit."""
    return f"{what} was skipped: {reason}"


class Allowance:
    """One budget for work that is done in parts. The time between the parts is not counted."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._paused_at: float | None = time.monotonic()

    @contextmanager
    def running(self) -> Iterator[Meter]:
        """The meter, running for as long as the outermost of these blocks lasts."""
        if self._paused_at is None:
            yield self._meter
            return
        idle, self._paused_at = time.monotonic() - self._paused_at, None
        self._meter = replace(self._meter, started=self._meter.started + idle)
        try:
            yield self._meter
        finally:
            self._paused_at = time.monotonic()
