"""Naming a setting in a message as its reader would write it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Dialect = Literal["python", "command", "policy"]

_dialect: ContextVar[Dialect] = ContextVar("dialect", default="python")
_ATTRIBUTES = {"schreier": "schreier_graph"}
_FLAGS = {"kind": "--as", "claims": "--claim", "presentation": "-p", "inputs": "--input"}


@contextmanager
def speaking(dialect: Dialect) -> Iterator[None]:
    token = _dialect.set(dialect)
    try:
        yield
    finally:
        _dialect.reset(token)


def option(name: str, value: str | int | dict[str, str] | None = None) -> str:
    """`--as signed` on the command line, `kind="signed"` in Python, `kind = "signed"` in a policy."""
    dialect = _dialect.get()
    if dialect == "command":
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        text = ",".join(map("=".join, value.items())) if isinstance(value, dict) else value
        return flag if value is None else f"{flag} {text}"
    if value is None:
        return f"`{_ATTRIBUTES.get(name, name)}`"
    if dialect == "python":
        return f"{name}={json.dumps(value, ensure_ascii=False)}"
    return f"{name} = {json.dumps(value, ensure_ascii=False, separators=(', ', ' = '))}"


def how_to_see_all() -> str:
    """What shows the claims that a summary folds."""
    return "report.text(verbose=True)" if _dialect.get() == "python" else "--verbose"
