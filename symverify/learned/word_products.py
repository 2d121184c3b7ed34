"""Many words in the same matrices, as a few batches of products that the words share."""

from collections.abc import Sequence

import torch
from torch import Tensor

ONE = 0


class Products:
    """Numbers each distinct product once. Number 0 is the identity, and the `leaves` follow it."""

    def __init__(self, leaves: int) -> None:
        self._given = 1 + leaves
        self._numbers: dict[tuple[int, int], int] = {}

    def of(self, factors: Sequence[int]) -> int:
        """The number of the product, which is taken by halves so that it needs few batches."""
        factors = [factor for factor in factors if factor != ONE]
        if len(factors) < 2:
            return factors[0] if factors else ONE
        half = (len(factors) + 1) // 2
        pair = self.of(factors[:half]), self.of(factors[half:])
        return self._numbers.setdefault(pair, self._given + len(self._numbers))

    def program(self, pairs: Sequence[tuple[int, int]]) -> "Program":
        """What computes both sides of `pairs`, and no other product."""
        needed = {side for pair in pairs for side in pair}
        for factors, number in reversed(self._numbers.items()):
            if number in needed:
                needed.update(factors)
        depths = dict.fromkeys(range(self._given), 0)
        levels: dict[int, dict[int, tuple[int, int]]] = {}
        for (left, right), number in self._numbers.items():
            if number in needed:
                depths[number] = 1 + max(depths[left], depths[right])
                levels.setdefault(depths[number], {})[number] = left, right
        place = {number: at for at, number in enumerate(sorted(depths, key=depths.__getitem__))}
        steps = [*(list(levels[depth].values()) for depth in sorted(levels)), pairs]
        rows = [[[place[pair[side]] for pair in step] for side in (0, 1)] for step in steps]
        with torch.inference_mode(False):  # the program may later run with gradients
            return Program([torch.tensor(own, dtype=torch.long, device="cpu") for own in rows])


class Program:
    """Each step lists left and right factors by place. The last lists the pairs that are wanted."""

    def __init__(self, steps: list[Tensor]) -> None:
        self._steps = steps

    def differences(self, given: Tensor) -> Tensor:
        """Left minus right for each pair, from the identity and the leaves along the first axis."""
        *products, wanted = (step.to(given.device) for step in self._steps)
        for left, right in products:
            given = torch.cat([given, given.index_select(0, left) @ given.index_select(0, right)])
        return given.index_select(0, wanted[0]) - given.index_select(0, wanted[1])
