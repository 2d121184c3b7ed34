"""Arithmetic expressions to postfix, by the shunting-yard algorithm.

A parser generator takes longer on `1847*392` than the whole calculation does.
"""

import re

from symverify import limits
from symverify.errors import InputError

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\*\*|[A-Za-z]+|\S")
_SPELLINGS = {"**": "^", "×": "*", "·": "*", "x": "*", "÷": "/", "−": "-", "√": "sqrt", "∛": "cbrt"}
_BINARY = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}
_BINDING = {**_BINARY, "negate": 3, "sqrt": 5, "cbrt": 5, "root": 5, "(": 0, ",": 0}


def postfix(text: str) -> list[str]:
    """Numbers as written, and operations after their operands. `-2^2` is -4; `^` groups from the right."""
    limits.require(len(text), limits.NOTATION_CHARACTERS, "characters")
    output: list[str] = []
    pending: list[str] = []
    wants_number = True
    for place, written in enumerate(_TOKEN.findall(text)):
        token = _SPELLINGS.get(written) or written.lower()
        if wants_number:
            if token != "(" and pending and pending[-1] == "root":
                raise _unexpected(text, place, "( after root")
            if "0" <= token[-1] <= "9" or (token[-1] == "." and len(token) > 1):
                output.append(token)
                wants_number = False
            elif token in ("(", "sqrt", "cbrt", "root", "-"):
                pending.append("negate" if token == "-" else token)
            elif token != "+":
                raise _unexpected(text, place, "a number, (, sqrt, cbrt or root")
            continue
        if token not in _BINARY and token not in (")", ","):
            raise _unexpected(text, place, "an operator")
        while pending and _BINDING[pending[-1]] >= _BINARY.get(token, 1) + (token == "^"):
            output.append(pending.pop())
        in_root = pending[-2:] == ["root", "("]
        if (token == "," and not in_root) or (token == ")" and not pending):
            raise _unexpected(text, place, "an operator (write decimals with . and no separators)")
        if token != ")":
            pending.append(token)
            wants_number = True
        elif in_root:
            raise _unexpected(text, place, "a comma, as in root(27, 3)")
        elif pending.pop() == ",":
            pending.pop()
    if wants_number or "(" in pending:
        raise InputError(
            f"the expression ends where {'a number' if wants_number else ')'} should be."
        )
    return output + pending[::-1]


def _unexpected(text: str, place: int, wanted: str) -> InputError:
    token = list(_TOKEN.finditer(text))[place]
    return InputError(
        f"column {token.start() + 1}: expected {wanted}, but found {token[0][:20]!r}."
    )
