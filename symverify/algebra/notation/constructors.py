"""What the functions of GAP, Magma, Sage and SymPy make of lists, strings and cycles."""

from dataclasses import dataclass, replace
from typing import Any

from symverify.algebra.notation.written import Written, from_cycles, from_list
from symverify.errors import InputError


@dataclass(frozen=True)
class Items:
    """A list of values, or the generators of a group."""

    values: tuple[Any, ...]
    is_group: bool = False
    name: str = ""

    def holds(self, kind: type) -> bool:
        return all(isinstance(value, kind) for value in self.values)


@dataclass(frozen=True)
class Symmetric:
    """The symmetric group, as the place where permutations live."""

    degree: int


@dataclass(frozen=True)
class Bare:
    """One pair of parentheses: a cycle, or to Python a tuple."""

    points: list[int]


def as_map(value: Any) -> Written:
    """A value that is a permutation or a transformation in every notation."""
    if isinstance(value, Bare):
        return from_cycles([value.points])
    if not isinstance(value, Written):
        raise InputError("expected a permutation here.")
    return value


def element(value: Any, degree: int = 0) -> Written:
    """A permutation from 1, as Magma and Sage take one: also as images or as a list of cycles."""
    if isinstance(value, Items) and value.holds(Bare):
        value = replace(from_cycles([cycle.points for cycle in value.values]), name=value.name)
    elif isinstance(value, Items) and value.holds(int):
        value = replace(from_list(value.values, 1), name=value.name)
    return as_map(value).counted_from(1, degree)


def group(arguments: list[Any], degree: int = 0) -> Items:
    """The group of generators from 1, given one by one or in a list."""
    return Items(tuple(element(each, degree) for each in _generators(arguments)), is_group=True)


def _generators(arguments: list[Any]) -> list[Any]:
    if len(arguments) == 1 and isinstance(arguments[0], Items) and not arguments[0].holds(int):
        return list(arguments[0].values)
    return arguments


def call(function: str, arguments: list[Any], system: str) -> Any:
    """The value of a call, or None if it is not one that is known. `system` may be unknown."""
    match function, arguments:
        case "Group" | "GroupWithGenerators" | "GroupByGenerators" | "Monoid" | "Semigroup", _:
            return group([Items(tuple(map(as_map, _generators(arguments))))])
        case "PermutationGroup", _:
            given = _generators(arguments)
            if any(isinstance(each, Written) and each.origin == 0 for each in given):
                return Items(tuple(as_map(each).counted_from(0) for each in given), is_group=True)
            return group(arguments)
        case "Subgroup" | "subgroup", [Symmetric(degree), Items() as generators]:
            return group([generators], degree)
        case "GeneratorsOfGroup" | "Generators" | "gens" | "generators", [Items() as generators]:
            return generators
        case "Sym" | "SymmetricGroup", [int(degree)] if degree > 0:
            return Symmetric(degree)
        case "Id" | "Identity" | "One", [Symmetric(degree)]:
            return Written({}).counted_from(1, degree)
        case "PermList" | "Transformation", [Items(values) as listed] if listed.holds(int):
            return from_list(values, 1, bijective=function == "PermList")
        case "PermutationGroupElement", [value]:
            return element(value)
        case "Permutation", [value]:
            return _permutation(value, system)
    return None


def _permutation(value: Any, system: str) -> Written:
    """`Permutation` of one argument, which is SymPy's or Sage's."""
    if isinstance(value, Bare):
        return from_list(value.points, 0) if 0 in value.points else element(value)
    if not isinstance(value, Items):
        return value if isinstance(value, Written) and value.origin == 0 else element(value)
    if value.holds(int):
        return from_list(value.values, int(system != "sympy" and 0 not in value.values))
    if value.holds(Bare):
        written = from_cycles([cycle.points for cycle in value.values])
        if not system and 0 not in written.images:
            raise InputError(
                "a list of tuples counts from 0 in SymPy and from 1 in Sage. "
                "Write SymPy's as [[1, 2], [3, 4]] and Sage's as '(1,2)(3,4)'."
            )
        return written.counted_from(int(system == "sage"))
    if system == "sage" or not (value.holds(Items) and all(c.holds(int) for c in value.values)):
        raise InputError("Permutation takes a list of images or of cycles.")
    return from_cycles([list(cycle.values) for cycle in value.values]).counted_from(0)
