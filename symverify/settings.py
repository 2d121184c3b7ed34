"""What the settings of all jobs share. The API, the command line and policies all use these names.

A job accepts only the fields of its own class, so that no setting is taken and then ignored.
docs/cli.md describes each field.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, fields
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from symverify.budget import Budget, Meter, Progress
from symverify.errors import InputError, listing, no_effect
from symverify.spelling import option

Orientation = Literal["column", "row"]
Dtype = Literal["float64", "float32", "tf32", "bfloat16", "float16"]
Constraint = Literal["column", "row", "sinkhorn", "hard"]

SNAP_TOLERANCE = 0.01


@dataclass(frozen=True)
class Rule:
    """What a setting `must_be`, the test of that, and its `plain` form once it has passed."""

    must_be: str
    fits: Callable[[Any], bool]
    plain: Callable[[Any], Any] = lambda value: value

    def checked(self, name: str, value: Any) -> Any:
        if not self.fits(value):
            raise InputError(f"{option(name)} must be {self.must_be}, not {repr(value)[:80]}.")
        return self.plain(value)


def number(must_be: str, low: float, high: float, *, whole: bool = False) -> Rule:
    def fits(value: Any) -> bool:
        numeric = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        return numeric and low <= value <= high

    return Rule(must_be, fits, int if whole else float)


def one_of(choices: Any) -> Rule:
    names = get_args(choices)
    return Rule(f"one of {listing(names)}", lambda value: isinstance(value, str) and value in names)


def are_texts(value: Any) -> bool:
    return isinstance(value, Sequence) and all(isinstance(item, str) for item in value)


def is_list_of(rule: Rule, value: Any) -> bool:
    listed = value.tolist() if hasattr(value, "tolist") else value
    return isinstance(listed, list | tuple) and all(map(rule.fits, listed))


SWITCH = Rule("true or false", lambda value: type(value).__name__ == "bool", bool)
TEXT = Rule("text", lambda value: isinstance(value, str | os.PathLike) and value != "", os.fspath)
TEXTS = Rule(
    "text or a list of texts",
    are_texts,
    lambda value: (value,) if isinstance(value, str) else tuple(value),
)
COUNT = number("a whole number from 0 to 10^15", 0, 10**15, whole=True)
SHAPES = Rule(
    "a list of shapes, such as [[1, 3]]",
    partial(is_list_of, Rule("", partial(is_list_of, number("", 1, 10**9, whole=True)))),
)
TOLERANCE = number("a number from 0 to 1e6", 0, 1e6)
_ALLOWANCE = number("positive and finite", 1e-300, 1e300)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings:
    """What every job takes."""

    max_seconds: Annotated[float, _ALLOWANCE] = Budget.seconds
    max_megabytes: Annotated[float, _ALLOWANCE] = Budget.megabytes

    @classmethod
    def of(cls, given: Mapping[str, Any], job: str) -> Self:
        """Check `given`. Another job's setting is an error unless it is switched off."""
        own = {setting.name: _rule(setting) for setting in fields(cls)}
        values = {}
        for name, value in given.items():
            if name in own and value is not None:
                values[name] = own[name].checked(name, value)
            elif not is_off(value):
                raise no_effect(name, job, own)
        return cls(**values)

    @property
    def budget(self) -> Budget:
        whole = self.max_megabytes == int(self.max_megabytes)
        megabytes: Any = int(self.max_megabytes) if whole else self.max_megabytes
        return Budget(self.max_seconds, megabytes)

    def meter(self, progress: Progress | None = None) -> Meter:
        """The budget, starting now."""
        return Meter(self.budget, progress)

    @classmethod
    def names_of_fields(cls) -> list[str]:
        return [setting.name for setting in fields(cls)]


def _rule(setting: Field[Any]) -> Rule:
    annotated = get_origin(setting.type) is Annotated
    rule: Rule = get_args(setting.type)[1] if annotated else one_of(setting.type)
    return rule


def is_off(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, list | tuple | dict) and not value)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reading(Settings):
    """How to get operators from the input. The reader refuses those that it does not use."""

    kind: Annotated[str, TEXT] = "permutation"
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
            raise InputError(f"give {option('controller')} or {option('model')}, not both.")

    @property
    def may_merge(self) -> bool:
        """Whether an operator may send two slots to one."""
        return False

    @property
    def in_any_basis(self) -> bool:
        """Whether entries may be complex, and whole numbers in a square are always a matrix."""
        return self.kind == "matrix"

    @property
    def other_kinds(self) -> Mapping[str, Sequence[str]]:
        """Kinds of network that are not read here, each with the items that mark its files."""
        return {}

    @property
    def asked(self) -> set[str]:
        """The settings that depart from a plain reading, and so must be used."""
        plain = Reading()
        names = ("orientation", "controller", "model", "constraint", "logits", "key", "axis")
        return {name for name in names if getattr(self, name) != getattr(plain, name)}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Executed(Reading):
    """How the operators are run."""

    depth: Annotated[int | None, COUNT] = None
    dtype: Annotated[Dtype | None, one_of(Dtype)] = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tolerant(Reading):
    tolerance: Annotated[float, TOLERANCE] = 0.01


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Conserving(Reading):
    mass_tolerance: Annotated[float, TOLERANCE] = 1e-5
