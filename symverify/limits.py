"""Limits on the size of input. Each is checked before the memory for it is taken."""

from symverify.errors import InputError

SLOTS = 65_535
OPERATORS = 1_000_000
TOKENS = 4_096
TRAINED_SLOTS = 1_024
MAGNITUDE = 1e100
WHOLE_NUMBER = 2**53 - 1  # float64 would round larger ones
INPUT_ENTRIES = 2**24
ENTRIES = 2**28
FILE_BYTES = 2**31
TEXT_BYTES = 2**28
NOTATION_CHARACTERS = 4_000_000
GENERATORS = 500
TABLE_ELEMENTS = 1_024
SNAPPED_OPERATORS = 10_000
NESTING = 64
EXPONENT_DIGITS = 100
GRAPH_NODES = 500_000
GRAPH_EDGES = 4_000_000
DRAWN_NODES = 2_000


def require(amount: int, limit: int, what: str) -> None:
    """Refuse an `amount` of `what` that is past `limit`."""
    if amount > limit:
        shown = f"{amount:,}" if amount < 10**18 else "over 10^18"
        raise InputError(f"{shown} {what} is past the limit of {limit:,}.")
