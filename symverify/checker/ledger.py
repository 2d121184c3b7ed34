"""Keeping track of which claims have been rechecked, and with what result."""

import math
import struct
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Json = dict[str, Any]
Tick = Callable[[], None]
# From a claim's evidence to its truth, or None if it rests on something that is not proved.
Decide = Callable[[Json], bool | None]

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, struct.error)
_VERDICTS = {True: "proved", False: "refuted", None: "unknown"}


class Wrong(Exception):
    """Something in the report does not hold."""


class Skipped(Exception):
    """Something could not be rechecked."""


def need(condition: object, what: str) -> None:
    if not condition:
        raise Wrong(what)


def close(reported: float, found: float, what: str) -> None:
    need(math.isclose(reported, found, rel_tol=1e-6), f"{what} is {found:.9g}, not {reported}")


def beyond_reach(_: Json) -> None:
    raise Skipped("the report does not hold enough to decide this")


class Ledger:
    """What a recheck finds is in `wrong`, `skipped` and `notes`."""

    def __init__(self, seconds: float) -> None:
        self.wrong: list[str] = []
        self.skipped: list[str] = []
        self.notes: list[str] = []
        self._deadline = time.monotonic() + seconds
        self._open: dict[tuple[str, str, str], deque[Json]] = defaultdict(deque)

    @property
    def status(self) -> int:
        return 1 if self.wrong else 3 if self.skipped else 0

    def tick(self) -> None:
        if time.monotonic() > self._deadline:
            raise Skipped("time ran out; raise --max-seconds")

    @contextmanager
    def part(self, what: str) -> Iterator[None]:
        """Record what goes wrong inside, and carry on after it."""
        try:
            yield
        except (Skipped, MemoryError, RecursionError) as reason:
            self.skipped.append(f"{what}: {reason}")
        except Wrong as reason:
            self.wrong.append(f"{what}: {reason}")
        except _MALFORMED as error:
            self.wrong.append(f"{what}: a field is missing or malformed ({error!r})")

    def enter(self, claims: list[Json]) -> None:
        for claim in claims:
            self._open[claim["kind"], claim["about"], claim["statement"]].append(claim)

    def unsettled(self, kind: str | None = None) -> list[str]:
        """The statements that have not been asked for yet."""
        found = (claim for claims in self._open.values() for claim in claims)
        return [claim["statement"] for claim in found if kind in (None, claim["kind"])]

    def settle(self, kind: str, about: str, statement: str, decide: Decide) -> None:
        """Insist that the report makes this claim, and that a verdict it gives is `decide`'s."""
        with self.part(statement):
            need(self._open[kind, about, statement], "this claim is missing")
            claim = self._open[kind, about, statement].popleft()
            if claim["verdict"] != "unknown":
                found = _VERDICTS[decide(claim["evidence"])]
                need(claim["verdict"] == found, f"this is {found}, not {claim['verdict']}")
