"""The settings for balances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from symverify.errors import InputError
from symverify.settings import (
    COUNT,
    SHAPES,
    SWITCH,
    TEXT,
    Dtype,
    Rule,
    Settings,
    is_list_of,
    number,
    one_of,
)

_WEIGHTS = Rule(
    "a list of finite numbers",
    lambda value: is_list_of(number("", -1e300, 1e300), value) and len(value) > 0,
    lambda value: tuple(map(float, value)),
)
_POSITIONS = Rule(
    "true, false or a list of positions among the inputs",
    lambda value: SWITCH.fits(value) or is_list_of(COUNT, value),
    lambda value: tuple(map(int, value)) if is_list_of(COUNT, value) else (0,) if value else (),
)
_BALANCE = Rule(
    "an equation or a function", lambda value: callable(value) or isinstance(value, str)
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BalanceSettings(Settings):
    """`prove_conservation`. `non_negative` are the positions of the inputs that are assumed so."""

    weights: Annotated[Sequence[float] | None, _WEIGHTS] = None
    balance: Annotated[Any, _BALANCE] = None
    non_negative: Annotated[Sequence[int], _POSITIONS] = ()
    rounding: Annotated[Dtype | None, one_of(Dtype)] = None

    def __post_init__(self) -> None:
        if self.weights is not None and self.balance is not None:
            raise InputError("give weights or a balance, not both.")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ConserveSettings(BalanceSettings):
    """The same, for a model that is named. `inputs` are shapes."""

    model: Annotated[str | None, TEXT] = None
    key: Annotated[str | None, TEXT] = None
    inputs: Annotated[Sequence[Sequence[int]], SHAPES] = ()
