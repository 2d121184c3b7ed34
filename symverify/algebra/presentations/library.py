"""The library of named presentations."""

import re
import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from symverify.algebra.notation.constructors import as_map
from symverify.algebra.notation.parser import parse_value
from symverify.algebra.notation.written import to_images
from symverify.algebra.presentations.families import FAMILIES
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.action import Action
from symverify.errors import InputError, did_you_mean


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).upper()


@cache
def _entries() -> list[dict[str, Any]]:
    paths = sorted(files("symverify_presentations").iterdir(), key=lambda path: path.name)
    return [tomllib.loads(path.read_text("utf-8")) for path in paths if path.name.endswith(".toml")]


def named_presentations() -> list[Presentation]:
    """Every entry that is not a member of a family."""
    return [_load(entry) for entry in _entries()]


def find(name: str) -> Presentation | None:
    """The entry called `name`, whatever its case and punctuation. Named entries come first."""
    for entry in _entries():
        if _key(name) in map(_key, [entry["name"], *entry.get("aliases", [])]):
            return _load(entry)
    found = re.fullmatch(r"([A-Z])[_ ]?([0-9]{1,9})", name.strip().upper())
    letter = found[1].replace("C", "Z") if found else ""
    if not found or letter not in FAMILIES:
        return None
    family, n = FAMILIES[letter], int(found[2])
    if not family.least <= n <= family.most:
        raise InputError(f"{letter}n is defined for n from {family.least} to {family.most:,}.")
    action, relations, order = family.member(n)
    return Presentation(
        action.names, tuple(relations), f"{letter}{n}", family.description, action, order
    )


def lookup(name: str) -> Presentation:
    if entry := find(name):
        return entry
    hint = did_you_mean(name, [entry["name"] for entry in _entries()])
    raise InputError(f"{name!r} is not in the library.{hint} `symverify list` shows what is.")


def _load(entry: dict[str, Any]) -> Presentation:
    from symverify.algebra.presentations.parser import parse_presentation

    written = parse_presentation(entry["presentation"])
    cycles = [as_map(parse_value(entry["action"][name])) for name in written.generators]
    return replace(
        written,
        name=entry["name"],
        description=entry["description"],
        standard=Action(written.generators, to_images(cycles)),
        order=int(entry["order"]),
        complete=entry.get("complete", True),
    )
