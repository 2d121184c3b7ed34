"""What the public functions take. None for a keyword means that it was not given."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar

from symverify.errors import no_effect
from symverify.settings import is_off

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from sympy.combinatorics import Permutation
    from torch import Tensor, nn

    from symverify.algebra.presentations.presentation import Presentation
    from symverify.algebra.words.action import Action
    from symverify.io.files import PathLike

Array: TypeAlias = "Tensor | NDArray[Any] | Sequence[float] | Sequence[Sequence[float]]"
# A matrix, a list of images, cycles as text, or a SymPy permutation.
Operator: TypeAlias = "Array | str | Permutation"
Operators: TypeAlias = (
    "PathLike | Sequence[PathLike] | Operator | Sequence[Operator] | Mapping[str, Operator] "
    "| Action | nn.Module | tuple[nn.Module, tuple[Tensor, ...]]"
)
# A library name, a file, a presentation or its text, or a multiplication table.
Presented: TypeAlias = "PathLike | Presentation | Array"

# A file, a mapping like its JSON, a multiplication table, or a step function.
GivenMachine: TypeAlias = "PathLike | Mapping[str, Any] | Array | Callable[..., Any]"

P = ParamSpec("P")
T = TypeVar("T")


def job(function: Callable[P, T]) -> Callable[P, T]:
    """Make another job's keyword an input error unless it is switched off, as it is in a policy."""
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        __tracebackhide__ = True
        for name in keywords.keys() - known.keys():
            if not is_off(keywords.pop(name)):
                raise no_effect(name, function.__name__, known)
        return function(*arguments, **keywords)

    return checked


def settings_among(arguments: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """From a job's `locals()` as it starts, the settings that were given."""
    skipped = {"operators", "progress", *others}
    return {name: x for name, x in arguments.items() if name not in skipped and x is not None}
