"""From arrays, mappings, lists and cycle strings to an operator set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from symverify import limits
from symverify.algebra.notation.cycles import from_sympy
from symverify.algebra.notation.written import Written, list_origin
from symverify.algebra.permutations.images import Images, invert, is_permutation
from symverify.algebra.words.action import Action
from symverify.errors import InputError, blaming, listing
from symverify.io.arrays import Array, as_array
from symverify.io.labels import default_names
from symverify.io.numbering import NumberedAction, Numbering, action_of
from symverify.operators.operator_set import OperatorSet, dense
from symverify.settings import Reading
from symverify.spelling import option

_PRECISION = ["bfloat16", "float16", "float32", "float64"]


def interpret(
    value: Any, options: Reading, lone_name: str | None = None, origin: int | None = None
) -> OperatorSet:
    """The operators in `value`. If it holds just one, without a name, that gets `lone_name`.

    Image lists count from `origin`, if the rest of the input has settled that.
    """
    if isinstance(value, Mapping):
        return _named({str(name): item for name, item in value.items()}, options)
    if hasattr(type(value), "generators") and hasattr(type(value), "degree"):  # a SymPy group
        value = list(value.generators)
    if _is_cycles(value):
        return _named({lone_name or "op1": value}, options)
    if _holds_operators(value):
        return _named(dict(zip(default_names(len(value)), value)), options)
    array = as_array(value, may_be_complex=options.in_any_basis)
    values = array.values
    if not values.size:
        raise InputError("it holds no operators.")
    if options.axis is not None:
        if not -values.ndim <= options.axis < values.ndim or values.ndim < 3:
            raise InputError(
                f"{option('axis', options.axis)} does not fit the shape {values.shape}."
            )
        values = np.moveaxis(values, options.axis, 0)
    listed = _is_listed(values, options)
    if not listed and (values.ndim < 2 or values.shape[-1] != values.shape[-2]):
        hint = f" If the operators are stacked along another axis, give {option('axis')}." * (
            values.ndim > 2
        )
        raise InputError(f"the shape {values.shape} is not that of square matrices.{hint}")
    if options.in_any_basis and values.ndim > 3 and values.shape[-3:] == (2, 2, 2):
        raise InputError(
            f"the last axis of the shape {values.shape} may hold real and imaginary parts. "
            "Save complex numbers, or one stack of matrices."
        )
    stack = values.reshape(-1, *values.shape[-1 if listed else -2 :])
    limits.require(len(stack), limits.OPERATORS, "operators")
    names = (lone_name,) if lone_name and len(stack) == 1 else default_names(len(stack))
    found = (
        _from_images(names, stack, options, origin)
        if listed
        else _from_matrices(names, Array(stack, array.dtype), options)
    ).using(orientation=options.orientation)
    return found if options.axis is None else found.using(axis=options.axis)


def joined(parts: Sequence[OperatorSet]) -> OperatorSet:
    if len(parts) == 1:
        return parts[0]
    if len({part.slots for part in parts}) > 1:
        sizes = {part.slots: f"{part.names[0]} has {part.slots}" for part in parts}
        raise InputError(f"the operators differ in their slots: {listing(sizes.values())}.")
    if applied := next((part.applied_at for part in parts if part.applied_at), None):
        raise InputError(
            f"the forward at {applied} runs its own operators. Verify each file alone."
        )
    names = tuple(name for part in parts for name in part.names)
    sources = tuple(source for part in parts for source in part.sources)
    used = {name: value for part in parts for name, value in part.used.items()}
    numberings = frozenset(own for part in parts for own in part.numberings)
    together = partial(OperatorSet, names, sources=sources, used=used, numberings=numberings)
    if all(part.matrices is None for part in parts):
        return together(images=np.concatenate([part.values for part in parts]))
    matrices = [dense(part.values) if part.matrices is None else part.matrices for part in parts]
    dtype = common_dtype({part.dtype for part in parts if part.matrices is not None})
    return together(np.concatenate(matrices), dtype=dtype)


def common_dtype(dtypes: set[str]) -> str:
    """A floating-point format that holds all of `dtypes`. Neither 16-bit format holds the other."""
    floats = {dtype if dtype in _PRECISION else "float32" for dtype in dtypes}
    return min(floats) if len(floats) == 1 else max("float32", *floats, key=_PRECISION.index)


def _is_cycles(value: Any) -> bool:
    return isinstance(value, str | Written) or hasattr(type(value), "array_form")


def _is_listed(values: Images, options: Reading) -> bool:
    """Whether `values` is an image list, or a stack of them."""
    if options.in_any_basis and (
        values.dtype.kind == "c" or values.shape[-2:-1] == values.shape[-1:]
    ):
        return False
    integral = values.ndim == 1 and np.isin(values, np.arange(len(values) + 1)).all()
    whole = (values.dtype.kind in "iu" or bool(integral)) and not options.logits
    return whole and (
        values.ndim == 1 or (values.ndim == 2 and not _is_matrix(values, options.may_merge))
    )


def _is_matrix(values: Images, may_merge: bool) -> bool:
    """Whole numbers in a square are a matrix, unless only image lists could hold them."""
    permutes = len(values) != 2 and is_permutation(values)
    permutes = permutes or (len(values) > 2 and is_permutation(values - 1))
    listed = values.max() > 1 if may_merge else permutes
    return values.shape[0] == values.shape[1] and not listed


def _named(items: dict[str, Any], options: Reading) -> OperatorSet:
    if not items:
        raise InputError("it holds no operators.")
    items = {name: _parsed(name, item, options) for name, item in items.items()}
    written = {name: item for name, item in items.items() if isinstance(item, Written)}
    arrays = [item.values for item in items.values() if isinstance(item, Array)]
    lists = [values for values in arrays if values.size and _is_listed(values, options)]
    origin = list_origin(lists)
    parts = _from_written(written)
    for name, item in items.items():
        if name not in parts:
            with blaming(name):
                parts[name] = interpret(item, options, name, origin)
                if len(parts[name].names) > 1 and len(items) > 1:
                    raise InputError(
                        f"this is a stack of operators among other items. Use {option('key')}."
                    )
    return joined([parts[name] for name in items])


def _parsed(name: str, item: Any, options: Reading) -> Any:
    """One named item as a written permutation or an array, unless it is a list of such."""
    with blaming(name):
        if isinstance(item, Mapping):
            raise InputError(f"this is a collection, not an operator. Choose with {option('key')}.")
        if isinstance(item, str):
            from symverify.algebra.notation.parser import parse_operator

            item = parse_operator(item)
        if _is_cycles(item):
            return item if isinstance(item, Written) else from_sympy(item)
        return (
            item if _holds_operators(item) else as_array(item, may_be_complex=options.in_any_basis)
        )


def _holds_operators(value: Any) -> bool:
    is_list = isinstance(value, list | tuple)
    return is_list and any(_is_cycles(item) or len(getattr(item, "shape", ())) for item in value)


def from_action(action: Action) -> OperatorSet:
    numberings = [action.numbering] if isinstance(action, NumberedAction) else []
    return OperatorSet(action.names, images=action.images, numberings=frozenset(numberings))


def _from_written(items: dict[str, Written]) -> dict[str, OperatorSet]:
    found = action_of(items)
    return {
        name: from_action(replace(found, names=(name,), images=row[None]))
        for name, row in zip(items, found.images)
    }


def _from_images(
    names: tuple[str, ...], stack: Images, options: Reading, origin: int | None
) -> OperatorSet:
    slots = stack.shape[1]
    origin = list_origin([stack]) if origin is None else origin
    if (outside := (stack < origin) | (stack >= slots + origin)).any():
        raise InputError(
            f"an image list of length {slots} holds {stack[outside][0]}. "
            f"Slots count from 0 to {slots - 1}, or from 1 to {slots}."
        )
    images = stack.astype(np.intp) - origin
    numberings = frozenset(
        [Numbering("image lists", origin, is_guessed=bool(stack.min() > origin == 0))]
    )
    if options.orientation == "row":
        if not is_permutation(images):
            return OperatorSet(names, dense(images).mT, dtype="float32", numberings=numberings)
        images = np.array([invert(row) for row in images])
    return OperatorSet(names, images=images, numberings=numberings)


def _from_matrices(names: tuple[str, ...], stack: Array, options: Reading) -> OperatorSet:
    used: dict[str, Any] = {}
    if options.logits:
        if stack.values.dtype.kind == "c":
            raise InputError(f"complex numbers are not logits. Leave out {option('logits')}.")
        from symverify.operators.logits import constrained

        used = {"logits": True, "constraint": options.constraint or options.orientation}
        stack = constrained(stack, used["constraint"], options.orientation)
    matrices, dtype = stack.values, stack.dtype
    if dtype not in _PRECISION:
        if np.abs(matrices.astype(float)).max() >= 2**24:
            raise InputError("whole-number entries must be below 2^24 in size.")
        dtype = "float32"
    if matrices.dtype.kind != "c":
        matrices = matrices.astype(np.float64 if dtype == "float64" else np.float32, copy=False)
    if options.orientation == "row":
        matrices = matrices.transpose(0, 2, 1)
    return OperatorSet(names, matrices, dtype=dtype, used=used)
