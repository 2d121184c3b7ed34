"""The settings for recurrent networks."""

from dataclasses import dataclass
from typing import Annotated, Any

from symverify.settings import Executed, Rule
from symverify.subjects.permutations.settings import Specified

_MACHINE = Rule(
    "a file, a mapping, a table or a step function",
    lambda value: (
        not isinstance(value, bool | int | float) and not (isinstance(value, str) and not value)
    ),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RecurrentSettings(Specified, Executed):
    """`verify` on a recurrent network, whose outputs are right or wrong with no tolerance."""

    machine: Annotated[Any, _MACHINE] = None

    @property
    def may_merge(self) -> bool:
        return True

    def points(self, slots: int) -> int:
        """The machine has no slots that a user could name beforehand."""
        return 0


BY_KIND = {"recurrent": RecurrentSettings}
