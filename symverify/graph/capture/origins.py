"""Whose code a frame runs, and which line of the user's led to it."""

import os
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from types import FrameType

from torch import nn

from symverify.graph.nodes import Line

_NUMERICAL = frozenset({"torch", "numpy"})
_NOT_BLAMED = frozenset({"einops"})  # a fault in a rearrangement is its caller's
_STANDARD_FOLDERS = (
    sysconfig.get_path("stdlib") + os.sep,
    str(Path(os.__file__).parent) + os.sep,
    str(Path(sys.base_exec_prefix, "DLLs")) + os.sep,
)
_MODULE_CALL = nn.Module._call_impl.__code__


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def is_numerical(module: str) -> bool:
    """Whether `module` is part of Torch, NumPy or the capture itself."""
    return module.partition(".")[0] in _NUMERICAL or module.startswith("symverify.graph.")


def is_standard(module: str) -> bool:
    """Whether `module` is Python's own, and not a user's file with the name of one, like `code`."""
    top = module.partition(".")[0]
    if top not in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(top), "__file__", None)
    return file is None or (file.startswith(_STANDARD_FOLDERS) and not is_installed(file))


def is_library(module: str) -> bool:
    return is_numerical(module) or is_standard(module)


def is_within(module: str, packages: tuple[str, ...]) -> bool:
    """Whether `module` is one of the library's `packages`, or inside one."""
    inside = any(module == package or module.startswith(f"{package}.") for package in packages)
    return inside and is_library(module)


def is_installed(file: str) -> bool:
    return "-packages" in file


def current_line(outermost: FrameType, paths: Mapping[int, str]) -> Line:
    """Where the user's code is now, below `outermost`. `paths` names the submodules by `id`."""
    frame: FrameType | None = sys._getframe(1)
    path = _submodule(frame, outermost, paths)
    while frame is not None and frame is not outermost:
        package = package_of(frame)
        is_generated = frame.f_code.co_filename.startswith("<eval_with_key>")  # by torch.fx
        if not (is_library(package) or package.partition(".")[0] in _NOT_BLAMED or is_generated):
            return Line(_shown(frame.f_code.co_filename), frame.f_lineno, path)
        frame = frame.f_back
    return Line(module=path)


def _submodule(frame: FrameType | None, outermost: FrameType, paths: Mapping[int, str]) -> str:
    while frame is not None and frame is not outermost:
        if frame.f_code is _MODULE_CALL and id(frame.f_locals["self"]) in paths:
            return paths[id(frame.f_locals["self"])]
        frame = frame.f_back
    return ""


def _shown(file: str) -> str:
    """A path that means something on another machine too."""
    if is_installed(file):
        return file.rpartition("-packages" + os.sep)[2]
    here = str(Path.cwd()) + os.sep
    return file.removeprefix(here) if file.startswith(here) else Path(file).name
