"""The errors that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Literal

from symverify.spelling import option

_A_SLIP = 0.85  # how alike two names are if one is a slip for the other, and not another setting


class InputError(ValueError):
    """Bad input or usage. The message names the cause; the command line exits with status 2."""


class Refuted(Exception):
    """What a job needs is false: the operators do not snap, or no word reaches a target."""


Reason = Literal["budget", "unsupported", "incomplete", "premise"]


class OutOfBudget(Exception):
    """Nothing was settled. `reason` says why: for this class itself, time or memory ran out."""

    reason: Reason = "budget"

    @staticmethod
    def because(reason: Reason | None, message: str) -> "OutOfBudget":
        kinds = (kind for kind in (Unsupported, Incomplete, NoPremise) if kind.reason == reason)
        return next(kinds, OutOfBudget)(message)


class Unsupported(OutOfBudget):
    """The input does something that no proof here covers. More time or memory would not help."""

    reason = "unsupported"


class Incomplete(OutOfBudget):
    """The method ran to its end, and found neither a proof nor a witness."""

    reason = "incomplete"


class NoPremise(OutOfBudget):
    """A claim that this one rests on is not proved."""

    reason = "premise"


class Inconsistent(RuntimeError):
    """Two parts of symverify disagree. That is a fault in symverify, so no verdict is given."""


class Unsteady(Unsupported):
    """A module's calls are not all alike: it draws random numbers, or counts its calls."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of `source` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join `items` with commas, leaving out all but the first `most`."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most:,} more"
    return ", ".join(texts)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Write `1 slot` or `3 slots`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence suggesting the choice closest to `word`, or nothing if none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""


def no_effect(name: str, job: str, known: Iterable[str]) -> InputError:
    advice = did_you_mean(name, known, cutoff=_A_SLIP) or " Leave it out."
    return InputError(f"{option(name)} would have no effect on {job}.{advice}")


def printable(text: str) -> str:
    """`text` with control characters escaped, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise InputError(f"this is cut off, damaged or not {what} ({cause}).") from None
