"""What a function's instructions show, where no event of a running call would."""

import dis
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any

from torch import Tensor

_REMEMBERED = 4096
_RAISING = ("RERAISE", "RAISE_VARARGS", "WITH_EXCEPT_START")
_LEAVING = ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE")
_ALWAYS_JUMPING = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_JUMPING = frozenset({*dis.hasjrel, *dis.hasjabs})


@lru_cache(_REMEMBERED)
def way_out(code: CodeType, offset: int) -> int | None:
    """How many `with` blocks an exception at `offset` passes, if none of them stops it.

    None if an `except` or a `finally` may stop it: some path from there goes on to return.
    """
    bytecode: Any = dis.Bytecode(code)
    instructions = {instruction.offset: instruction for instruction in bytecode}
    following = dict(pairwise(instructions))

    def handlers(at: int) -> list[int]:
        return [
            entry.target for entry in bytecode.exception_entries if entry.start <= at < entry.end
        ]

    pending, seen = handlers(offset), set()
    while pending:
        if (at := pending.pop()) in seen:
            continue
        seen.add(at)
        instruction = instructions[at]
        if instruction.opname in _LEAVING:
            return None
        pending += handlers(at)
        if instruction.opcode in _JUMPING:
            pending.append(instruction.argval)
        if instruction.opname not in (*_RAISING, *_ALWAYS_JUMPING):
            pending.append(following[at])
    return sum(instructions[at].opname == "WITH_EXCEPT_START" for at in seen)


def may_compare_tensors(code: CodeType, namespace: Mapping[str, Any]) -> bool:
    """Whether `code` has an `is` whose right side is neither a literal nor some other global."""
    return any(
        name is None or isinstance(namespace.get(name), Tensor) for name in _compared_with(code)
    )


@lru_cache(_REMEMBERED)
def _compared_with(code: CodeType) -> list[str | None]:
    """The right side of each `is`, bar literals: a global's name, or None for anything else."""
    return [
        right.argval if right.opname == "LOAD_GLOBAL" and not test.is_jump_target else None
        for right, test in pairwise(dis.get_instructions(code))
        if test.opname == "IS_OP" and (right.opname != "LOAD_CONST" or test.is_jump_target)
    ]


def spelt_names(code: CodeType) -> list[str]:
    """The names that `code` uses, and its strings that could be names."""
    return [*code.co_names, *_identifiers(code.co_consts)]


def _identifiers(constants: Any) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, tuple | frozenset):
            yield from _identifiers(constant)
        elif isinstance(constant, str) and constant.replace(".", "_").isidentifier():
            yield constant
