"""Importing a user's model, so that no two projects see each other's files."""

import builtins
import hashlib
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from symverify.errors import InputError
from symverify.models.references import Reference, file_under
from symverify.spelling import option
from symverify.users_code import TURN, users_code

_INSTALLED = {"site-packages", "dist-packages"}


@dataclass
class _Project:
    """Folders to import from, and the modules from them. Python sees both only while `entered`."""

    folders: list[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    is_entered: bool = False

    def provides(self, top: str) -> bool:
        """Whether the top-level module `top` is one of the project's."""
        return top in self.modules or (
            top not in sys.stdlib_module_names
            and any(file_under(Path(folder), top) for folder in self.folders)
        )

    def holds(self, module: Any) -> bool:
        """Whether the top-level `module` was imported from the project's folders."""
        known = getattr(module, "__dict__", {})
        places = list(known.get("__path__") or filter(None, [known.get("__file__")]))
        return any(str(Path(place).resolve().parent) in self.folders for place in places)

    @contextmanager
    def entered(self) -> Iterator[None]:
        path, tops = list(sys.path), {_top(name) for name in list(sys.modules)}
        shadowed = {
            top
            for top in tops & self._listed()
            if top in self.modules or (self.provides(top) and not self.holds(sys.modules.get(top)))
        }
        hidden = _taken_out(shadowed)
        sys.modules.update(self.modules)
        sys.path[:0] = self.folders
        importlib.invalidate_caches()
        self.is_entered = True
        try:
            yield
        finally:
            self.is_entered = False
            added = [entry for entry in sys.path if entry not in path and not _is_installed(entry)]
            self.folders = list(dict.fromkeys([*self.folders, *map(os.path.realpath, added)]))
            new = {_top(name) for name in list(sys.modules)} - (tops - shadowed)
            self.modules = _taken_out({top for top in new if self.holds(sys.modules.get(top))})
            sys.modules.update(hidden)
            kept = [entry for entry in sys.path if entry not in path and _is_installed(entry)]
            sys.path[:] = [*path, *kept]

    def importer(self, name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        """`__import__` for the model's file, whose methods may import a sibling much later."""
        with TURN:
            if self.is_entered or (name and not self.provides(_top(name))):
                return builtins.__import__(name, *arguments, **keywords)
            with self.entered():
                return builtins.__import__(name, *arguments, **keywords)

    def _listed(self) -> set[str]:
        entries = (entry for folder in self.folders for entry in Path(folder).glob("*"))
        return {entry.stem for entry in entries} | self.modules.keys()


def _top(name: str) -> str:
    return name.partition(".")[0]


def _is_installed(folder: str) -> bool:
    return not _INSTALLED.isdisjoint(Path(folder).parts)


def _taken_out(tops: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _top(name) in tops}


@contextmanager
def imported(reference: Reference) -> Iterator[ModuleType]:
    """The Python module that `reference` names. A file is run afresh each time."""
    with TURN:
        if reference.is_file:
            file = Path(reference.place).resolve()
            if not file.is_file():
                raise InputError(
                    f"{option('model')} names {reference.place}, which is no Python file."
                )
            root = next(
                (folder for folder in file.parents if not (folder / "__init__.py").is_file()),
                file.parent,
            )
            folders = [str(folder) for folder in dict.fromkeys([file.parent, root])]
            project = _Project([folder for folder in folders if not _is_installed(folder)])
            with project.entered():
                with users_code(f"running {reference.place}"):
                    source = _run(file, ".".join(file.parent.relative_to(root).parts), project)
                yield source
        else:
            is_local = file_under(Path(), reference.place)
            with _Project([str(Path.cwd())] if is_local else []).entered():
                with users_code(f"importing {reference.place}"):
                    source = importlib.import_module(reference.place)
                yield source


def _run(file: Path, package: str, project: _Project) -> ModuleType:
    digest = hashlib.sha256(os.fsencode(file)).hexdigest()[:16]
    source = ModuleType(f"symverify_model_{digest}")
    source.__file__, source.__package__ = str(file), package
    vars(source)["__builtins__"] = vars(builtins) | {"__import__": project.importer}
    sys.modules[source.__name__] = source
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(source))
    return source
