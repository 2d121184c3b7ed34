"""The settings for recurrent networks."""

from dataclasses import dataclass

from symverify.settings import Executed
from symverify.subjects.permutations.settings import Specified


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RecurrentSettings(Specified, Executed):
    """`verify` on a recurrent network, whose outputs are right or wrong with no tolerance."""

    @property
    def may_merge(self) -> bool:
        return True

    def points(self, slots: int) -> int:
        """The machine has no slots that a user could name beforehand."""
        return 0


BY_KIND = {"recurrent": RecurrentSettings}
