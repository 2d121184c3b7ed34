"""Keeping track of which claims have been rechecked, and with what result."""

import math
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Json = dict[str, Any]
Tick = Callable[[], None]

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, struct.error)
OUT_OF_TIME = "time ran out; raise --max-seconds"


class Wrong(Exception):
    """Something in the report does not hold."""


class Skipped(Exception):
    """Something could not be rechecked."""


def need(condition: object, what: str) -> None:
    if not condition:
        raise Wrong(what)


def how_many(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def close(reported: float, found: float, what: str) -> None:
    need(math.isclose(reported, found, rel_tol=1e-6), f"{what} is {found:.9g}, not {reported}")


def stored_part(report: Json, key: str) -> Any:
    """What version 1 did not store of some subjects."""
    if report.get(key) is None:
        raise Skipped(f"it stores no {key}, like any of version 1. Make the report again")
    return report[key]


class Watched(dict[str, Any]):
    """A mapping that remembers which of its keys were `used`."""

    def __init__(self, items: Json) -> None:
        super().__init__(items)
        self.used: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.used.add(key)
        return super().__getitem__(key)


class Ledger:
    """What a recheck finds. Anything `wrong` or `skipped` keeps a report from being confirmed.

    `aside` has the paths of fields that were not rechecked. `scope` says what was confirmed, and
    `sentences` has the verdict, the type and the checker's own words for each claim.
    """

    def __init__(self, seconds: float) -> None:
        self.wrong: list[str] = []
        self.skipped: list[str] = []
        self.aside: set[str] = set()
        self.scope: list[str] = []
        self.sentences: list[tuple[str, str, str]] = []
        self._deadline = time.monotonic() + seconds

    @property
    def status(self) -> int:
        """0 if the report is confirmed, whatever its verdict."""
        return 1 if self.wrong else 3 if self.skipped else 0

    def tick(self) -> None:
        if time.monotonic() > self._deadline:
            raise Skipped(OUT_OF_TIME)

    @contextmanager
    def part(self, what: str) -> Iterator[None]:
        """Record what goes wrong inside, and carry on after it."""
        try:
            yield
        except (Skipped, MemoryError, RecursionError) as reason:
            self.skipped.append(f"{what}: {reason}")
        except Wrong as reason:
            self.wrong.append(f"{what}: {reason}")
        except MALFORMED as error:
            self.wrong.append(f"{what}: a field is missing or malformed ({error!r})")
