"""What a module should keep: two sides, computed from its inputs and its outputs."""

import ast
import inspect
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from symverify.errors import InputError, count, did_you_mean, listing

Balance = Callable[[tuple[Any, ...], Any], Sequence[Tensor]]
_Side = Callable[[dict[str, Any]], Any]

_LONGEST = 2_000
_EXAMPLE = "as in 'state.sum(-1) + inflow.sum(-1) = outputs[0].sum(-1) + outputs[1].sum(-1)'"
_METHODS = "sum mean reshape view flatten unflatten squeeze unsqueeze transpose cumsum".split()
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}


def weighted_total(weights: Sequence[float] | None) -> Balance:
    """The first input's total along its last axis, against the first output's."""

    def total(values: Any) -> Tensor:
        first = next(iter(tree_leaves(values)), None)
        if not isinstance(first, Tensor):
            raise InputError("the first input and output must be tensors. State your own balance.")
        if weights is not None:  # in float64, so that the claim is about these very weights
            if first.shape[-1:] != (len(weights),):
                raise InputError(
                    f"{count(len(weights), 'weight')} cannot serve for a shape {tuple(first.shape)}."
                )
            first = first.double() * torch.tensor(weights, dtype=torch.float64, device=first.device)
        return first.sum(-1)

    return lambda inputs, outputs: (total(inputs), total(outputs))


def checked(balance: Balance) -> Balance:
    def sides(inputs: tuple[Any, ...], outputs: Any) -> Sequence[Tensor]:
        found = balance(inputs, outputs)
        if not (
            isinstance(found, tuple | list) and len(found) == 2 and all(map(torch.is_tensor, found))
        ):
            raise InputError("a balance gives two tensors that should be equal.")
        before, after = found
        if before.shape != after.shape or not before.numel():
            raise InputError(
                f"the balance has shape {tuple(before.shape)} before and {tuple(after.shape)} after. "
                "Put the state first among the inputs, or state your own balance."
            )
        return found

    return sides


def input_names(module: nn.Module, count: int) -> list[str]:
    """What `forward` calls its first `count` arguments."""
    parameters = inspect.signature(getattr(module, "_orig_mod", module).forward).parameters
    named = [name for name, p in parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD][:count]
    return named + [f"inputs[{position}]" for position in range(len(named), count)]


def parse_balance(text: str, names: Sequence[str]) -> Balance:
    """An equation in Torch's notation, on `inputs`, `outputs` and the inputs' `names`. Never run as code."""
    if len(text) > _LONGEST:
        raise InputError(f"a balance has at most {_LONGEST:,} characters.")
    if clash := {"inputs", "outputs"} & set(names):
        names = [f"inputs[{place}]" if name in clash else name for place, name in enumerate(names)]
    # The equals sign is the one outside brackets; those inside belong to keywords such as dim=1.
    signs = [m for m in re.finditer("==?", text) if _depth(text[: m.start()]) == 0]
    if len(signs) != 1:
        raise InputError(f"a balance is one equation, {_EXAMPLE}.")
    known = ["inputs", "outputs", *filter(str.isidentifier, names)]
    try:
        halves = text[: signs[0].start()], text[signs[0].end() :]
        sides = [_compiled(ast.parse(f"({half})", mode="eval").body, known) for half in halves]
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"cannot read the balance. Write it {_EXAMPLE}.") from None

    def balance(inputs: tuple[Any, ...], outputs: Any) -> Sequence[Tensor]:
        scope = dict(zip(names, inputs)) | {"inputs": inputs, "outputs": outputs}
        try:
            found = [side(scope) for side in sides]
        except (LookupError, TypeError, RuntimeError, AttributeError, ArithmeticError) as error:
            raise InputError(f"the balance does not fit the module: {error}") from None
        like = next(filter(torch.is_tensor, found), None)
        return [x if like is None or torch.is_tensor(x) else _filled(like, x) for x in found]

    return balance


def _filled(like: Tensor, number: Any) -> Any:
    is_number = isinstance(number, int | float)
    return torch.full_like(like, number, dtype=torch.float64) if is_number else number


def _depth(text: str) -> int:
    return sum((character in "([") - (character in ")]") for character in text)


def _compiled(node: Any, known: list[str]) -> _Side:
    def each(nodes: Sequence[Any]) -> Callable[[dict[str, Any]], list[Any]]:
        parts = [_compiled(item or ast.Constant(None), known) for item in nodes]
        return lambda scope: [part(scope) for part in parts]

    match node:
        case ast.Constant(value):
            return lambda _: value
        case ast.Name(name) if name in known:
            return lambda scope: scope[name]
        case ast.Name(name):
            hint = did_you_mean(name, known)
            raise InputError(
                f"the balance names {name}, which is not one of {listing(known)}.{hint}"
            )
        case ast.Tuple(items) | ast.List(items):
            values, kind = each(items), tuple if isinstance(node, ast.Tuple) else list
            return lambda scope: kind(values(scope))
        case ast.Slice(low, high, step):
            ends = each([low, high, step])
            return lambda scope: slice(*ends(scope))
        case ast.Subscript(whole, index):
            both = each([whole, index])
            return lambda scope: operator.getitem(*both(scope))
        case ast.BinOp() | ast.UnaryOp() if type(node.op) in _OPERATORS:
            operands = each(
                [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
            )
            return lambda scope: _OPERATORS[type(node.op)](*map(_number, operands(scope)))
        case ast.Call(ast.Attribute(owner, method), arguments, keywords) if method in _METHODS:
            given, named = each([owner, *arguments]), each([word.value for word in keywords])
            keys = [str(word.arg) for word in keywords]
            return lambda s: getattr(Tensor, method)(*given(s), **dict(zip(keys, named(s))))
    raise InputError(
        f"a balance cannot hold {ast.unparse(node)[:60]}. It has numbers, + - * /, indices, and "
        f"the methods {listing(_METHODS, len(_METHODS))}."
    )


def _number(value: Any) -> Any:
    """`+` and `*` would join or repeat tuples and text."""
    if not isinstance(value, int | float | Tensor):
        raise TypeError(f"arithmetic needs tensors or numbers, not a {type(value).__name__}")
    return value
