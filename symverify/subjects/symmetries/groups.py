"""Reading the group that a module should commute with."""

import re
from pathlib import Path
from typing import Any

from symverify.algebra.presentations import library
from symverify.budget import Meter
from symverify.checker.symmetry_notation import Part, named_part
from symverify.errors import InputError
from symverify.subjects.permutations.settings import GroupSettings
from symverify.subjects.permutations.snapped import snapped

_NAMES = "Sn, Zn, C4, D4, SO(n), O(n), SE(n) or E(n)"


def read_group(given: Any, meter: Meter) -> list[Part]:
    """Names joined by `x`, or else permutations of the items, as `verify` takes them."""
    if not isinstance(given, str) or Path(given).suffix:
        found = snapped(given, GroupSettings(), meter)
        return [_own(f"the group of {found.stored.title}", found.action)]
    parts = [_named(name.strip()) for name in re.split(r"\s+x\s+|×", given)]
    return sorted(parts, key=lambda part: part.generators is None)


def _named(name: str) -> Part:
    if part := named_part(name):
        return part
    entry = library.find(name)
    if entry is None or entry.standard is None:
        raise InputError(f"{name!r} is not {_NAMES}, a library entry or a file of permutations.")
    return _own(f"the library's {entry.name}", entry.standard)


def _own(name: str, action: Any) -> Part:
    return Part(name, "items", generators=dict(zip(action.names, action.images.tolist())))
