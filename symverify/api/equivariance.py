"""Equivariance, of a whole module or of one matrix."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from symverify.budget import Progress
from symverify.errors import InputError
from symverify.report import Report
from symverify.settings import Constraint, Orientation
from symverify.signatures import Array, Operators, job, settings_among
from symverify.spelling import option

if TYPE_CHECKING:
    from torch import Tensor, nn

    from symverify.io.files import PathLike


@job
def prove_equivariance(
    weights: nn.Module | Array | PathLike | Mapping[str, Array],
    source: Operators,
    target: Operators | None = None,
    *,
    inputs: Tensor | Sequence[object] | None = None,
    acts: str | None = None,
    stored_weights: bool | None = None,
    key: str | None = None,
    tolerance: float | None = None,
    kind: Literal["permutation", "signed"] | None = None,
    orientation: Orientation | None = None,
    snap_tolerance: float | None = None,
    controller: Literal["mlp"] | None = None,
    model: str | None = None,
    constraint: Constraint | None = None,
    logits: bool | None = None,
    axis: int | None = None,
    names: Sequence[str] | None = None,
    max_seconds: float | None = None,
    max_megabytes: float | None = None,
    progress: Progress | None = None,
) -> Report:
    """Prove that moving the input by any element of a group moves the output by it too.

    With `inputs` and `acts`, `weights` is a module and `source` names its group. The proof is over
    the reals, for all inputs of the examples' shapes, and for all weights unless `stored_weights`.

    Otherwise it proves `W @ source(g) = target(g) @ W`, entry by entry within `tolerance`. `weights`
    is then a matrix, a file that holds one (under `key`), or an `nn.Linear` without a bias. `source`
    and `target` are operators as `verify` takes them, and `target` is `source` unless it is given.

    >>> prove_equivariance([[2.0, 1.0], [1.0, 2.0]], ["(1,2)"]).verdict
    'proved'
    """
    given: dict[str, Any] = settings_among(locals(), "weights", "source", "inputs")
    if inputs is None and acts is None:
        from symverify.subjects.maps.prove import prove_map

        return prove_map(weights, source, given.pop("target", None), given, progress)
    from torch import nn

    from symverify.models.calling import as_arguments
    from symverify.subjects.symmetries.prove import prove_symmetry
    from symverify.subjects.symmetries.settings import SymmetrySettings

    if not isinstance(weights, nn.Module) or inputs is None:
        raise InputError(
            f"{option('acts')} is for a Torch module, with example {option('inputs')}."
        )
    settings = SymmetrySettings.of(given | {"group": source}, "a module's symmetry")
    examples = as_arguments(inputs, weights)
    return prove_symmetry(weights, examples, settings, settings.meter(progress), {})
