"""The checker's modules as one script, to send with a report."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

_SIBLING_IMPORT = re.compile(r"^ *from \.(\w+) import (?:\([^)]*\)|.*)\n", re.MULTILINE)


def one_file() -> str:
    """Each module follows those that it imports from. No two define the same name."""
    modules = dict(_with_imports("command"))
    heading = ast.get_docstring(ast.parse(modules["command"]))
    sections = (f"# ---- {name}.py ----\n{source}" for name, source in modules.items())
    return f'"""{heading}\n"""\n\n' + "\n\n".join(sections)


def _with_imports(name: str) -> Iterator[tuple[str, str]]:
    source = Path(__file__).with_name(f"{name}.py").read_text("utf-8")
    for imported in _SIBLING_IMPORT.findall(source):
        yield from _with_imports(imported)
    yield name, _SIBLING_IMPORT.sub("", source)
