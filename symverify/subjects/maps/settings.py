"""The settings for linear maps."""

from dataclasses import dataclass
from typing import Literal

from symverify.settings import Tolerant
from symverify.subjects.permutations.settings import GroupSettings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MapSettings(GroupSettings, Tolerant):
    """`prove_equivariance`."""

    kind: Literal["permutation", "signed"] = "permutation"
