"""Constraints: from logits of shape `(..., slots, slots)` to operators."""

from torch import Tensor, nn, zeros_like

from symverify.errors import InputError, did_you_mean, listing


class ColumnSoftmax(nn.Module):
    """Each column sums to 1, so `M @ x` keeps the total of `x`."""

    def forward(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-2)


class RowSoftmax(nn.Module):
    """Each row sums to 1, so each slot of `M @ x` is an average of `x`."""

    def forward(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)


class Sinkhorn(nn.Module):
    """Normalises rows and columns in turn. Columns come last, so the total is always kept."""

    def __init__(self, iterations: int = 20) -> None:
        super().__init__()
        self.iterations = iterations

    def forward(self, logits: Tensor) -> Tensor:
        for _ in range(self.iterations):
            logits = logits.log_softmax(dim=-2).log_softmax(dim=-1)
        return logits.softmax(dim=-2)


class StraightThrough(nn.Module):
    """Exactly one 1 in each column, with the gradient of the column softmax."""

    def forward(self, logits: Tensor) -> Tensor:
        soft = logits.softmax(dim=-2)
        hard = zeros_like(soft).scatter(-2, logits.argmax(dim=-2, keepdim=True), 1.0)
        return hard + (soft - soft.detach())


class Transposed(nn.Module):
    """A constraint on columns, applied to rows."""

    def __init__(self, constraint: nn.Module) -> None:
        super().__init__()
        self.constraint = constraint

    def forward(self, logits: Tensor) -> Tensor:
        return self.constraint(logits.mT).mT


CONSTRAINTS = {
    "column": ColumnSoftmax,
    "row": RowSoftmax,
    "sinkhorn": Sinkhorn,
    "hard": StraightThrough,
}


def constraint_named(name: str, orientation: str = "column") -> nn.Module:
    """The softmaxes name their axis. The others act on where each slot's content goes."""
    if name not in CONSTRAINTS:
        raise InputError(
            f"{name!r} is not a constraint ({listing(CONSTRAINTS)}).{did_you_mean(name, CONSTRAINTS)}"
        )
    follows = orientation == "row" and name in ("sinkhorn", "hard")
    return Transposed(CONSTRAINTS[name]()) if follows else CONSTRAINTS[name]()
