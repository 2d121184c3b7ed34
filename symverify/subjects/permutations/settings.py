"""The settings of the jobs on operators that snap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Annotated, Any, Literal

from symverify import subjects
from symverify.settings import (
    COUNT,
    SNAP_TOLERANCE,
    SWITCH,
    TEXTS,
    TOLERANCE,
    Conserving,
    Executed,
    Reading,
    Rule,
    Tolerant,
    are_texts,
)


def _is_binding(value: Any) -> bool:
    return isinstance(value, Mapping) and are_texts([*value, *value.values()])


def _are_targets(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        and are_texts(list(value))
        and not any(isinstance(target, Real | Mapping) for target in value.values())
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Snapping(Reading):
    snap_tolerance: Annotated[float, TOLERANCE] = SNAP_TOLERANCE

    @property
    def other_kinds(self) -> Mapping[str, Sequence[str]]:
        return subjects.ITEMS_BY_KIND


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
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

    def points(self, slots: int) -> int:
        """How many points a claim may name."""
        return slots


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExactSettings(Snapping, Specified, Executed, Tolerant):
    """`verify` on the kinds that snap."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SignedSettings(ExactSettings):
    def points(self, slots: int) -> int:
        return 2 * slots


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class UnsignedSettings(ExactSettings, Conserving):
    command_noise: Annotated[float | None, TOLERANCE] = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FunctionSettings(UnsignedSettings):
    @property
    def may_merge(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PermutationSettings(UnsignedSettings):
    interval_system: Annotated[bool, SWITCH] = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GroupSettings(Snapping):
    """`group_order`, `is_member` and `present`."""

    kind: Literal["permutation", "signed", "matrix"] = "permutation"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CayleySettings(GroupSettings):
    inverses: Annotated[bool, SWITCH] = False
    radius: Annotated[int | None, COUNT] = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DeriveSettings(Snapping):
    kind: Literal["permutation", "matrix"] = "permutation"
    inverses: Annotated[bool, SWITCH] = False


BY_KIND = {
    "permutation": PermutationSettings,
    "signed": SignedSettings,
    "function": FunctionSettings,
}
