"""How a model is named: `FILE.py:NAME` or `package.module:NAME`, with literal arguments."""

import ast
import importlib.util
import re
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from symverify.errors import InputError
from symverify.spelling import option

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
# The earliest colon that fits ends the place, so that any later one is inside an argument.
_REFERENCE = re.compile(rf"(.+?\.py|{_DOTTED}):\s*(({_DOTTED})\s*(\(.*\))?)\s*", re.DOTALL)
_UNPARSED = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Reference:
    """`place` is a file or a module. It is `called` if the name is followed by parentheses."""

    place: str
    name: str
    called: bool
    positional: tuple[Any, ...]
    keywords: dict[str, Any]

    @property
    def is_file(self) -> bool:
        return self.place.endswith(".py")


def parse_reference(text: str) -> Reference:
    """Split a reference without running any of it.

    >>> parse_reference("net.py:Tagger('a:b', width=16)").keywords
    {'width': 16}
    """
    if not (found := _REFERENCE.fullmatch(text)):
        raise InputError(
            f"{option('model')} takes FILE.py:NAME or package.module:NAME, with any arguments in "
            f"parentheses, not {text[:200]!r}."
        )
    place, written, name, parentheses = found.groups()
    if not parentheses:
        return Reference(place, name, False, (), {})
    try:
        call = ast.parse(f"call{parentheses}", mode="eval").body
    except _UNPARSED:
        call = None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise InputError(
            f"{option('model')}: {written[:200]} is not one call, such as Net(4, width=16)."
        )
    keywords = {word.arg: _literal(word.value) for word in call.keywords if word.arg}
    if len(keywords) < len(call.keywords):
        raise InputError(f"{option('model')}: name each argument of {name} once, and without **.")
    return Reference(place, name, True, tuple(map(_literal, call.args)), keywords)


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except _UNPARSED:
        raise InputError(
            f"{option('model')} takes only literal arguments, and {ast.unparse(node)[:80]} is not one. "
            "Quote text, or name a function that builds the model."
        ) from None


def python_file(reference: str) -> Path | None:
    """The file that `reference` names, if there is one. Nothing is imported to find it."""
    parsed = parse_reference(reference)
    if parsed.is_file:
        return Path(parsed.place)
    return file_under(Path(), parsed.place) or _installed_file(parsed.place)


def resolve_reference(reference: str, folder: Path) -> str:
    """`reference` as it is meant in `folder`. A module that is not in there stays as it is."""
    parsed = parse_reference(reference)
    file = folder / parsed.place if parsed.is_file else file_under(folder, parsed.place)
    if file is None or (not parsed.is_file and folder.resolve() == Path.cwd()):
        return reference
    return f"{file}{reference.removeprefix(parsed.place)}"


def file_under(folder: Path, module: str) -> Path | None:
    """The source of the dotted `module`, if it is in `folder`."""
    path = folder.joinpath(*module.split("."))
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)


def _installed_file(module: str) -> Path | None:
    top, *rest = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    for name in rest:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None
