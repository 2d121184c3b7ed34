"""The theorems about a module, for all its weights and inputs, and their certificates."""

from dataclasses import field
from typing import Any

from symverify.claims.claim import Certificate, Statement
from symverify.numerics.formats import FORMATS


class RealRun(Certificate):
    """The inputs of a failing call, the weights if they are not the module's own, and the line."""

    inputs: list[Any]
    weights_seed: int | None
    weights: dict[str, Any] | None = None
    culprit: dict[str, Any] | None = None


class Gates(Certificate):
    """Version 1 reports say whether the balance held whatever each gate computed."""

    for_any_gate_values: bool


class _OfAModule(Statement):
    """Each of the `provisos` narrows the calls that are covered."""

    provisos: list[str] = field(default_factory=list, kw_only=True)

    @property
    def assumes(self) -> tuple[str, ...]:
        return (
            "the inputs have the examples' shapes, and the module stays in its mode",
            "the weights are its parameters; only its own calls change its other attributes or settings",
        )

    def _provided(self, sentence: str) -> str:
        return ", ".join([sentence, *self.provisos])


class KeepsBalance(_OfAModule):
    """Over the reals. `kept` is the balance in words, or its equation."""

    kind, about, certificates = "conservation", "exact", (RealRun, Gates)
    remedy = "Make the shares that are handed out sum to exactly 1, as a softmax does."

    module: str
    kept: str

    def __str__(self) -> str:
        return self._provided(f"for all weights and inputs, {self.module} keeps {self.kept}")


class NonNegativeOutputs(_OfAModule):
    """Given that the inputs at the positions `given` are not negative."""

    kind, about, certificates = "non-negativity", "exact", (RealRun,)

    given: list[int]

    @property
    def assumes(self) -> tuple[str, ...]:
        return (*super().assumes, f"the inputs at positions {self.given} are not negative")

    def __str__(self) -> str:
        return self._provided("for all weights, no output is negative")


class ErrorBound(Certificate):
    bound: float


class RoundingBound(_OfAModule):
    """Rounding moves the balance by at most `bound` times `measure`. None if no bound is known."""

    kind, about, rests_on = "rounding", "executed", ("conservation",)
    certificates = (ErrorBound,)

    dtype: str
    measure: str
    bound: float | None = None

    @property
    def assumes(self) -> tuple[str, ...]:
        return (*super().assumes, self.conditions)

    @property
    def conditions(self) -> str:
        return (
            f"{self.measure} is at least 2^{FORMATS[self.dtype].scale}, nothing overflows, and "
            "Torch's functions stay in their ranges"
        )

    def __str__(self) -> str:
        if self.bound is None:
            return self._provided(f"rounding in {self.dtype} keeps the total in bounds")
        most = f"{self.bound:g} * {self.measure}"
        return self._provided(f"in {self.dtype}, the total changes by at most {most}")
