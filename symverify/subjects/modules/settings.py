"""The settings for balances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from symverify.errors import InputError
from symverify.settings import (
    COUNT,
    SWITCH,
    TEXT,
    Dtype,
    Rule,
    Settings,
    number,
    one_of,
)


def _is_list_of(rule: Rule, value: Any) -> bool:
    listed = value.tolist() if hasattr(value, "tolist") else value
    return isinstance(listed, list | tuple) and all(map(rule.fits, listed))


_WEIGHTS = Rule(
    "a list of finite numbers",
    lambda value: _is_list_of(number("", -1e300, 1e300), value) and len(value) > 0,
    lambda value: tuple(map(float, value)),
)
_POSITIONS = Rule(
    "true, false or a list of positions among the inputs",
    lambda value: SWITCH.fits(value) or _is_list_of(COUNT, value),
    lambda value: tuple(map(int, value)) if _is_list_of(COUNT, value) else (0,) if value else (),
)
_SHAPES = Rule(
    "a list of shapes, such as [[1, 3]]",
    partial(_is_list_of, Rule("", partial(_is_list_of, number("", 1, 10**9, whole=True)))),
)
_BALANCE = Rule(
    "an equation or a function", lambda value: callable(value) or isinstance(value, str)
)


@dataclass(frozen=True, kw_only=True)
class BalanceSettings(Settings):
    """`prove_conservation`. `non_negative` are the positions of the inputs that are assumed so."""

    weights: Annotated[Sequence[float] | None, _WEIGHTS] = None
    balance: Annotated[Any, _BALANCE] = None
    non_negative: Annotated[Sequence[int], _POSITIONS] = ()
    rounding: Annotated[Dtype | None, one_of(Dtype)] = None

    def __post_init__(self) -> None:
        if self.weights is not None and self.balance is not None:
            raise InputError("give weights or a balance, not both.")


@dataclass(frozen=True, kw_only=True)
class ConserveSettings(BalanceSettings):
    """The same, for a model that is named. `inputs` are shapes."""

    model: Annotated[str | None, TEXT] = None
    key: Annotated[str | None, TEXT] = None
    inputs: Annotated[Sequence[Sequence[int]], _SHAPES] = ()
