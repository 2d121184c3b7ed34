"""Operators as they were read: floating-point matrices, or exact image lists."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symverify import limits
from symverify.algebra.permutations.images import Images
from symverify.budget import Meter
from symverify.errors import InputError, count, listing
from symverify.io.arrays import Floats, require_in_range
from symverify.io.files import Source
from symverify.io.numbering import Numbering


@dataclass(frozen=True, eq=False)
class Network:
    """A Linear/ReLU stack whose outputs are an operator's logits, row by row.

    Each column of the operator keeps the order of its logits. `respond` gives a command vector in
    the network's own format, and the operator that the real module makes of it.
    """

    layers: list[tuple[Floats, Floats]]
    respond: Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class OperatorSet:
    """Operators that act on columns: `matrices` in the format `dtype`, or else exact `images`."""

    names: tuple[str, ...]
    matrices: Floats | None = None
    images: Images | None = None
    dtype: str = "exact"
    sources: tuple[Source, ...] = ()
    network: Callable[[Meter], Network] | None = None  # finds it, or raises `Unsupported`
    commands: tuple[int, ...] = ()  # the network's input for each operator
    applied_at: str | None = None  # where a forward applies them, if not as one matrix product
    used: dict[str, Any] = field(default_factory=dict)  # the settings that reading them took
    numberings: frozenset[Numbering] = frozenset()  # how written slots were counted

    def __post_init__(self) -> None:
        limits.require(len(self.names), limits.OPERATORS, "operators")
        limits.require(self.slots, limits.SLOTS, "slots")
        if len(self.names) != len(self.values):
            raise InputError(
                f"it gives {count(len(self.names), 'name')} for {count(len(self.values), 'operator')}."
            )
        if len(set(self.names)) < len(self.names):
            repeated = [name for name, times in Counter(self.names).items() if times > 1]
            raise InputError(f"two operators are called {listing(repeated)}.")
        if self.matrices is not None:
            require_in_range(
                self.matrices,
                lambda value, i, row, column: (
                    f"{self.names[i]} has {value} at row {row}, column {column}"
                ),
            )

    @property
    def values(self) -> NDArray[Any]:
        """The matrices or the images, whichever there are."""
        return np.asarray(self.images if self.matrices is None else self.matrices)

    @property
    def slots(self) -> int:
        return self.values.shape[-1]

    @property
    def title(self) -> str:
        return listing((source.name for source in self.sources), 3) or "the input"

    def using(self, **settings: Any) -> "OperatorSet":
        return replace(self, used=self.used | settings)

    def only(self, names: Sequence[str]) -> "OperatorSet":
        """The operators called `names`, in this set's order."""
        wanted = set(names)
        kept = [index for index, name in enumerate(self.names) if name in wanted]
        if len(kept) == len(self.names):
            return self
        return replace(
            self,
            names=tuple(self.names[index] for index in kept),
            matrices=None if self.matrices is None else self.matrices[kept],
            images=None if self.images is None else self.images[kept],
            commands=self.commands and tuple(self.commands[index] for index in kept),
        )


def dense(images: Images) -> NDArray[np.float32]:
    """The 0/1 matrices of `images`."""
    count, slots = images.shape
    limits.require(count * slots * slots, limits.ENTRIES, "entries")
    matrices = np.zeros((count, slots, slots), np.float32)
    np.put_along_axis(matrices, images[:, None], 1, axis=1)
    return matrices
