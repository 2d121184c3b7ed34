"""The settings for matrices in any basis."""

from dataclasses import dataclass

from symverify.subjects.permutations.settings import ExactSettings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MatrixSettings(ExactSettings):
    """`snap_tolerance` is a spectral norm, and `tolerance` a fraction of the state's length."""

    @property
    def in_any_basis(self) -> bool:
        return True

    def points(self, slots: int) -> int:
        """The group's permutations have no points that a user could name beforehand."""
        return 0


BY_KIND = {"matrix": MatrixSettings}
