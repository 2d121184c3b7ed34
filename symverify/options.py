"""The settings of a job. The API, the command line and audit policies all use these names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from symverify.budget import Budget, Meter, Progress
from symverify.errors import InputError, did_you_mean, listing

Kind = Literal["permutation", "signed", "function", "stochastic", "doubly-stochastic", "recurrent"]
Orientation = Literal["column", "row"]
Dtype = Literal["float64", "float32", "tf32", "bfloat16", "float16"]
Constraint = Literal["column", "row", "sinkhorn", "hard"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read operators and what to prove about them. docs/cli.md describes each field."""

    kind: Kind = "permutation"
    orientation: Orientation = "column"
    controller: Literal["mlp"] | None = None
    model: str | None = None
    constraint: Constraint = "column"
    logits: bool = False
    key: str | None = None
    axis: int | None = None
    names: Sequence[str] = ()

    snap_tolerance: float = 0.01
    mass_tolerance: float = 1e-5
    relations_only: bool = False
    bind: Mapping[str, str] = field(default_factory=dict)
    define: Sequence[str] = ()
    claims: Sequence[str] = ()
    intended: Mapping[str, str | Sequence[int]] = field(default_factory=dict)

    interval_system: bool = False
    depth: int | None = None
    tolerance: float = 0.01
    dtype: Dtype | None = None
    command_noise: float | None = None

    max_seconds: float = Budget.seconds
    max_megabytes: int = Budget.megabytes

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            flag = "--" + option.name.replace("_", "-")
            if (choices := _choices(option.type)) and value not in (*choices, option.default):
                raise InputError(f"{flag} is one of {listing(choices)}, not {value!r}.")
            measured = option.name.endswith(("tolerance", "noise")) and value is not option.default
            if measured and not (_real(value) and 0 <= value <= 1e6):
                raise InputError(f"{flag} must be a number from 0 to 1e6, not {value!r}.")
            if get_origin(option.type) is Sequence and isinstance(value, str):
                object.__setattr__(self, option.name, (value,))
            if measured or option.name == "max_seconds":
                object.__setattr__(self, option.name, float(value))
        if self.depth is not None and not (
            isinstance(self.depth, Integral) and 0 <= int(self.depth) <= 10**15
        ):
            raise InputError(f"--depth must be a whole number from 0 to 10^15, not {self.depth!r}.")
        object.__setattr__(self, "depth", None if self.depth is None else int(self.depth))
        if self.command_noise is not None and self.kind not in ("permutation", "function"):
            raise InputError(
                f"--command-noise is for permutations and functions, not --as {self.kind}."
            )
        if self.interval_system and self.kind != "permutation":
            raise InputError(f"--interval-system is for permutations, not --as {self.kind}.")
        if self.controller and self.model:
            raise InputError("give --controller or --model, not both.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        known = [option.name for option in fields(cls)]
        for name in given:
            if name not in known:
                raise InputError(f"{name!r} is not an option.{did_you_mean(name, known)}")
        return cls(**given)

    @property
    def budget(self) -> Budget:
        return Budget(self.max_seconds, self.max_megabytes)

    def meter(self, progress: Progress | None = None) -> Meter:
        """The budget, starting now."""
        return Meter(self.budget, progress)


def _real(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _choices(annotation: Any) -> tuple[str, ...]:
    literals = (part for part in (annotation, *get_args(annotation)) if get_origin(part) is Literal)
    return next(map(get_args, literals), ())
