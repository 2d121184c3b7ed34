"""What the library's names stand for. A test keeps this in step with the library."""

import hashlib
import json
import re
from itertools import combinations

from .ledger import Json, Skipped, need
from .words import TOKEN, quoted

_ENTRIES = {
    "A5": ("a b", "a^2 = 1; b^3 = 1; (a*b)^5 = 1"),
    "M11": (
        "a b",
        "a^2 = 1; b^4 = 1; (a*b)^11 = 1; (a*b^2)^6 = 1; a*b*a*b*a*b^-1*a*b*a*b^2*a*b^-1*a*b*a*b^-1*a*b^-1 = 1",
    ),
    "M12": ("a b", "a^2 = 1; b^3 = 1; (a*b)^11 = 1; [a,b]^6 = 1; (a*b*a*b*a*b^-1)^6 = 1"),
    "PLR": ("P L R", "P^2 = 1; L^2 = 1; R^2 = 1; (L*R)^12 = 1; P = R*(L*R)^3"),
    "PSL(2,7)": ("a b", "a^2 = 1; b^3 = 1; (a*b)^7 = 1; [a,b]^4 = 1"),
    "Q8": ("i j", "i^4 = 1; i^2 = j^2; i^j = i^-1"),
    "Rubik": (
        "U L F R B D",
        "U^4 = 1; L^4 = 1; F^4 = 1; R^4 = 1; B^4 = 1; D^4 = 1; [U,D] = 1; [L,R] = 1; [F,B] = 1",
    ),
    "T/I": ("T I", "T^12 = 1; I^2 = 1; (T*I)^2 = 1"),
    "V4": ("a b", "a^2 = 1; b^2 = 1; [a,b] = 1"),
}
# The SHA-256 of the standard action's JSON, for each entry that its relations do not define.
_STANDARDS = {"Rubik": "42302179c8e3040d26cdf4028398295af78d86b5f6728e27b4d584aa4d425855"}
_LEAST_MEMBER = {"S": 2, "A": 3, "Z": 1, "D": 3, "B": 2}


def check_name(specification: Json) -> None:
    """The generators, relations and standard action are those that the name stands for."""
    name, standard = specification["name"], specification["standard"]
    if name is None:
        return
    generators, relations = _named(name, len(specification["generators"]))
    binding = specification["binding"]
    need([g for g in generators if g in binding] == list(binding), f"the binding is not {name}'s")
    renamed = {g: binding.get(g, g) for g in generators}
    need(list(renamed.values()) == specification["generators"], f"the generators are not {name}'s")
    spelt = {g: quoted(operator) for g, operator in renamed.items()}
    bound = [TOKEN.sub(lambda token: spelt.get(token[0], token[0]), text) for text in relations]
    need(bound == specification["relations"], f"the relations are not {name}'s")
    digest = None if standard is None else hashlib.sha256(json.dumps(standard).encode()).hexdigest()
    need(digest == _STANDARDS.get(name), f"the standard action is not {name}'s")


def _named(name: str, count: int) -> tuple[list[str], list[str]]:
    """The generators and relations of `name`, which is said to have `count` generators."""
    if name in _ENTRIES:
        generators, relations = _ENTRIES[name]
        return generators.split(), relations.split("; ")
    found = re.fullmatch("([SAZDB])([1-9][0-9]{0,8})", name)
    if not found or int(found[2]) < _LEAST_MEMBER[found[1]]:
        raise Skipped(f"the library has no {name}, so nothing ties that name to the relations")
    family, n = found[1], int(found[2])
    if family == "Z":
        return ["r"], [f"r^{n} = 1"]
    if family == "D":
        return ["r", "s"], [f"r^{n} = 1", "s^2 = 1", "(r*s)^2 = 1"]
    need(count == n - {"B": 0, "S": 1, "A": 2}[family], f"the generators are not {name}'s")
    if family == "A":
        names = [f"x{i}" for i in range(1, n - 1)]
        pairs = [f"({a}*{b})^2 = 1" for a, b in combinations(names, 2)]
        return names, [f"{a}^3 = 1" for a in names] + pairs
    names = [f"s{i}" for i in range(1, n)] + (["t"] if family == "B" else [])
    pairs = [
        f"({a}*{b})^{2 if j > i + 1 else 4 if b == 't' else 3} = 1"
        for (i, a), (j, b) in combinations(enumerate(names), 2)
    ]
    return names, [f"{a}^2 = 1" for a in names] + pairs
