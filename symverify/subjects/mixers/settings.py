"""The settings for mixing matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from symverify import subjects
from symverify.settings import Conserving, Executed, Tolerant


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MixerSettings(Executed, Tolerant, Conserving):
    """`verify` on stochastic and doubly stochastic matrices."""

    @property
    def doubly(self) -> bool:
        return self.kind != "stochastic"

    @property
    def other_kinds(self) -> Mapping[str, Sequence[str]]:
        return subjects.ITEMS_BY_KIND


BY_KIND = {"stochastic": MixerSettings, "doubly-stochastic": MixerSettings}
