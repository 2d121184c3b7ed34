"""The settings for a module's symmetry."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from symverify.settings import SHAPES, SWITCH, TEXT, Rule, Settings

_GROUP = Rule(
    "a name or permutations",
    lambda value: not isinstance(value, int | float),
    lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value,
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SymmetrySettings(Settings):
    """`prove_equivariance` on a module."""

    group: Annotated[Any, _GROUP] = None
    acts: Annotated[str | None, TEXT] = None
    stored_weights: Annotated[bool, SWITCH] = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NamedSymmetrySettings(SymmetrySettings):
    """The same, for a model that is named. `inputs` are shapes."""

    model: Annotated[str | None, TEXT] = None
    key: Annotated[str | None, TEXT] = None
    inputs: Annotated[Sequence[Sequence[int]], SHAPES] = ()
