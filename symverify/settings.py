"""The settings of each job and kind. The API, the command line and policies all use these names.

A job accepts only the fields of its own class, so that no setting is taken and then ignored.
docs/cli.md describes each field.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from symverify.budget import Budget, Meter, Progress
from symverify.errors import InputError, did_you_mean, listing

Kind = Literal["permutation", "signed", "function", "stochastic", "doubly-stochastic", "recurrent"]
Orientation = Literal["column", "row"]
Dtype = Literal["float64", "float32", "tf32", "bfloat16", "float16"]
Constraint = Literal["column", "row", "sinkhorn", "hard"]


@dataclass(frozen=True)
class Rule:
    """What a setting `must_be`, the test of that, and its `plain` form once it has passed."""

    must_be: str
    fits: Callable[[Any], bool]
    plain: Callable[[Any], Any] = lambda value: value

    def checked(self, label: str, value: Any) -> Any:
        if not self.fits(value):
            raise InputError(f"{label} must be {self.must_be}, not {repr(value)[:80]}.")
        return self.plain(value)


def number(must_be: str, low: float, high: float, *, whole: bool = False) -> Rule:
    def fits(value: Any) -> bool:
        numeric = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        return numeric and low <= value <= high

    return Rule(must_be, fits, int if whole else float)


def one_of(choices: Any) -> Rule:
    names = get_args(choices)
    return Rule(f"one of {listing(names)}", lambda value: isinstance(value, str) and value in names)


def _are_texts(value: Any) -> bool:
    return isinstance(value, Sequence) and all(isinstance(item, str) for item in value)


def _is_binding(value: Any) -> bool:
    return isinstance(value, Mapping) and _are_texts([*value, *value.values()])


def _are_targets(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and _are_texts(list(value))
        and not any(isinstance(target, Real | Mapping) for target in value.values())
    )


SWITCH = Rule("true or false", lambda value: type(value).__name__ == "bool", bool)
TEXT = Rule("text", lambda value: isinstance(value, str | os.PathLike) and value != "", os.fspath)
TEXTS = Rule(
    "text or a list of texts",
    _are_texts,
    lambda value: (value,) if isinstance(value, str) else tuple(value),
)
COUNT = number("a whole number from 0 to 10^15", 0, 10**15, whole=True)
_TOLERANCE = number("a number from 0 to 1e6", 0, 1e6)
_ALLOWANCE = number("positive and finite", 1e-300, 1e300)


def flag(name: str) -> str:
    """A setting as the command line spells it."""
    return "--" + {"kind": "as", "claims": "claim"}.get(name, name).replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every job takes."""

    max_seconds: Annotated[float, _ALLOWANCE] = Budget.seconds
    max_megabytes: Annotated[float, _ALLOWANCE] = Budget.megabytes

    @classmethod
    def of(cls, given: Mapping[str, Any], job: str, spelt: Callable[[str], str] = flag) -> Self:
        """Check `given`. Another job's setting is an error unless it is switched off."""
        own = {option.name: _rule(option) for option in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in NAMES:
                raise InputError(f"{name!r} is not an option.{did_you_mean(name, NAMES)}")
            if name in own and value is not None:
                values[name] = own[name].checked(spelt(name), value)
            elif not _is_off(value):
                raise InputError(f"{spelt(name)} would have no effect on {job}. Leave it out.")
        return cls(**values)

    @property
    def budget(self) -> Budget:
        whole = self.max_megabytes == int(self.max_megabytes)
        megabytes: Any = int(self.max_megabytes) if whole else self.max_megabytes
        return Budget(self.max_seconds, megabytes)

    def meter(self, progress: Progress | None = None) -> Meter:
        """The budget, starting now."""
        return Meter(self.budget, progress)


def _rule(option: Field[Any]) -> Rule:
    annotated = get_origin(option.type) is Annotated
    rule: Rule = get_args(option.type)[1] if annotated else one_of(option.type)
    return rule


def _is_off(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, list | tuple | dict) and not value)


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How to get operators from the input. The reader refuses those that it does not use."""

    kind: Kind = "permutation"
    orientation: Orientation = "column"
    controller: Annotated[Literal["mlp"] | None, one_of(Literal["mlp"])] = None
    model: Annotated[str | None, TEXT] = None
    constraint: Annotated[Constraint | None, one_of(Constraint)] = None
    logits: Annotated[bool, SWITCH] = False
    key: Annotated[str | None, TEXT] = None
    axis: Annotated[int | None, number("the number of an axis", -64, 63, whole=True)] = None
    names: Annotated[Sequence[str], TEXTS] = ()

    def __post_init__(self) -> None:
        if self.controller and self.model:
            raise InputError("give --controller or --model, not both.")

    @property
    def asked(self) -> set[str]:
        """The settings that depart from a plain reading, and so must be used."""
        plain = Reading()
        names = ("orientation", "controller", "model", "constraint", "logits", "key", "axis")
        return {name for name in names if getattr(self, name) != getattr(plain, name)}


@dataclass(frozen=True, kw_only=True)
class Snapping(Reading):
    snap_tolerance: Annotated[float, _TOLERANCE] = 0.01


@dataclass(frozen=True, kw_only=True)
class Specified(Reading):
    """What to prove about exact operators."""

    relations_only: Annotated[bool, SWITCH] = False
    bind: Annotated[Mapping[str, str], Rule("a mapping of names", _is_binding, dict)] = field(
        default_factory=dict
    )
    define: Annotated[Sequence[str], TEXTS] = ()
    claims: Annotated[Sequence[str], TEXTS] = ()
    intended: Annotated[
        Mapping[str, Any], Rule("a mapping from names to permutations", _are_targets, dict)
    ] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Executed(Reading):
    """How the operators are run."""

    depth: Annotated[int | None, COUNT] = None
    dtype: Annotated[Dtype | None, one_of(Dtype)] = None


@dataclass(frozen=True, kw_only=True)
class Tolerant(Reading):
    tolerance: Annotated[float, _TOLERANCE] = 0.01


@dataclass(frozen=True, kw_only=True)
class Conserving(Reading):
    mass_tolerance: Annotated[float, _TOLERANCE] = 1e-5


@dataclass(frozen=True, kw_only=True)
class ExactSettings(Snapping, Specified, Executed, Tolerant):
    """`verify` on signed permutations, and the base of the other kinds that snap."""


@dataclass(frozen=True, kw_only=True)
class FunctionSettings(ExactSettings, Conserving):
    command_noise: Annotated[float | None, _TOLERANCE] = None


@dataclass(frozen=True, kw_only=True)
class PermutationSettings(FunctionSettings):
    interval_system: Annotated[bool, SWITCH] = False


@dataclass(frozen=True, kw_only=True)
class MixerSettings(Executed, Tolerant, Conserving):
    """`verify` on stochastic and doubly stochastic matrices."""


@dataclass(frozen=True, kw_only=True)
class RecurrentSettings(Specified, Executed):
    """`verify` on a recurrent network, whose outputs are right or wrong with no tolerance."""


@dataclass(frozen=True, kw_only=True)
class GroupSettings(Snapping):
    """`group_order`, `is_member` and `present`."""

    kind: Literal["permutation", "signed"] = "permutation"


@dataclass(frozen=True, kw_only=True)
class CayleySettings(GroupSettings):
    inverses: Annotated[bool, SWITCH] = False
    radius: Annotated[int | None, COUNT] = None


@dataclass(frozen=True, kw_only=True)
class DeriveSettings(Snapping):
    kind: Literal["permutation"] = "permutation"
    inverses: Annotated[bool, SWITCH] = False


@dataclass(frozen=True, kw_only=True)
class MapSettings(GroupSettings, Tolerant):
    """`prove_equivariance`."""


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


NAMES = sorted(
    {
        option.name
        for job in (PermutationSettings, CayleySettings, ConserveSettings)
        for option in fields(job)
    }
)
