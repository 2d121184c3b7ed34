"""The settings for mixing matrices."""

from dataclasses import dataclass

from symverify.settings import Conserving, Executed, Tolerant


@dataclass(frozen=True, kw_only=True)
class MixerSettings(Executed, Tolerant, Conserving):
    """`verify` on stochastic and doubly stochastic matrices."""

    @property
    def doubly(self) -> bool:
        return self.kind != "stochastic"


BY_KIND = {"stochastic": MixerSettings, "doubly-stochastic": MixerSettings}
