"""The theorems about sequence models, and their witness."""

from symverify.claims.claim import Certificate, Statement
from symverify.errors import count


def _assumed(step: str | None) -> tuple[str, ...]:
    if step is None:
        return ("each step is one matrix product, whose sums may be taken in any order",)
    return (
        "sums may be taken in any order, and a fused kernel rounds no worse than its formula",
        "exp errs by at most 16 roundings of its result, and tanh, sigmoid and the like by 16 of "
        "their result's size plus 1",
        f"on words other than those that were run, the forward is still {step}, token by token",
    )


class FollowsMachine(Statement):
    """Up to the safe depth, which is enough to take every transition, the outputs are the machine's.

    For a module, `step` names what the proof is about.
    """

    kind, about = "machine", "executed"

    step: str | None = None

    @property
    def assumes(self) -> tuple[str, ...]:
        return _assumed(self.step)

    def __str__(self) -> str:
        return "the outputs follow a finite machine"


class FailingWord(Certificate):
    word: list[int]


class Matches(Statement):
    """The machine is the user's. A `depth` of None stands for every length."""

    kind, about = "drift", "executed"
    certificates = (FailingWord,)
    remedy = "Train on longer words, or use a wider format."

    depth: int | None
    dtype: str
    step: str | None = None

    @property
    def assumes(self) -> tuple[str, ...]:
        return _assumed(self.step)

    def __str__(self) -> str:
        span = "any length" if self.depth is None else f"up to {count(self.depth, 'token')}"
        return f"on every word of {span}, in {self.dtype}, the output is the machine's"


class Tracks(Matches):
    """The same, of the machine that was extracted."""

    rests_on = ("machine",)
