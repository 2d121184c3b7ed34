"""The settings for matrices in any basis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from symverify.errors import InputError
from symverify.settings import SWITCH, TEXTS
from symverify.spelling import option
from symverify.subjects.permutations.settings import ExactSettings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MatrixSettings(ExactSettings):
    """`snap_tolerance` is a spectral norm, and `tolerance` a fraction of the state's length."""

    embeddings: Annotated[bool, SWITCH] = False
    elements: Annotated[Sequence[str], TEXTS] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.elements and not self.embeddings:
            raise InputError(
                f"{option('elements')} names a table's rows. Add {option('embeddings')}."
            )
        if self.intended:
            raise InputError(f"{option('intended')} is for permutations. Use {option('claims')}.")
        if self.embeddings and (self.bind or self.names):
            raise InputError(
                "fitted matrices take the generators' names. "
                f"Leave out {option('bind' if self.bind else 'names')}."
            )

    def points(self, slots: int) -> int:
        """The group's permutations have no points that a user could name beforehand."""
        return 0


BY_KIND = {"matrix": MatrixSettings}
