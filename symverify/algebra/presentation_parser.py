"""Presentations from text, in angle brackets or as a computer algebra system's statements."""

import re
from dataclasses import dataclass, field
from typing import Any

from lark import Token, Tree

from symverify import limits
from symverify.algebra.presentation import Presentation
from symverify.algebra.syntax import error_at, parse
from symverify.algebra.word_parser import WordParser, name_of
from symverify.errors import InputError


def parse_presentation(text: str) -> Presentation:
    """Read `<a, b | a^2, b^3, (a*b)^5>`, or the same in GAP, Magma, SymPy, Sage or LaTeX."""
    script = _Script()
    for statement in parse(text, "presentation").children:
        script.run(statement)
    if len(script.groups) != 1:
        raise InputError(
            f"expected one presentation such as <a, b | a^2, (a*b)^3>, found {len(script.groups)}."
        )
    return script.groups[0]


@dataclass
class _Script:
    """What the statements so far have defined."""

    free_group: str = ""
    generators: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    lists: dict[str, list[Any]] = field(default_factory=dict)
    groups: list[Presentation] = field(default_factory=list)

    def run(self, statement: Any) -> None:
        assigns = statement.data == "assignment"
        *targets, value = statement.children if assigns else [statement]
        variable = name_of(targets[0].children[0]) if targets else ""
        if isinstance(value, Token):
            if value not in self.names:
                raise error_at(value, f"{value} is not a generator of a free group above.")
            self.names[variable] = self.names[value]
        elif value.data == "free":
            self._declare_free(variable, targets, value)
        elif value.data == "relators":
            self.lists[variable] = value.children
        elif value.data == "written":
            self._declare(variable, list(map(name_of, value.children[0].children)), value)
            self._present(value.children[1:])
        elif value.data == "quotient":
            self._quotient(*value.children)

    def _declare_free(self, variable: str, targets: list[Any], free: Any) -> None:
        quoted = [name_of(token) for token in free.children if token.type == "STRING"]
        declared = [name for text in quoted for name in re.findall(r"[^\s,]+", text)]
        bracketed = [token for names in targets[0].children[1:] for token in names.children]
        variables = list(map(name_of, bracketed or [name.children[0] for name in targets[1:]]))
        rank = len(declared or variables)
        if free.children and not quoted:
            rank = int(free.children[0][:18])
            limits.require(rank, limits.GENERATORS, "generators")
        if variables and len(variables) != rank:
            raise error_at(free, f"{len(variables)} names are given to {rank} generators.")
        self._declare(variable, declared or variables or [f"f{i + 1}" for i in range(rank)], free)
        self.names.update(zip(variables, self.generators))

    def _declare(self, variable: str, generators: list[str], place: Any) -> None:
        limits.require(len(generators), limits.GENERATORS, "generators")
        if not generators or not all(generators) or len(set(generators)) < len(generators):
            raise error_at(place, "a presentation needs generators, each with a name of its own.")
        self.free_group, self.generators = variable, generators
        self.names = {name: name for name in generators}
        for index, name in enumerate(generators, 1):
            self.names[f"{variable}.{index}"] = self.names[f"$.{index}"] = name

    def _quotient(self, free: Token, *relations: Any) -> None:
        if name_of(free) != self.free_group:
            raise error_at(free, f"{free} is not a free group defined above.")
        first = relations[0]
        if isinstance(first, Tree):
            self._present(first.children if first.data == "relators" else list(relations))
        elif name_of(first) in self.lists:
            self._present(self.lists[name_of(first)])
        else:
            raise error_at(first, f"{first} is not a list of relators defined above.")

    def _present(self, trees: list[Any]) -> None:
        parser = WordParser(self.names)
        relations = [relation for tree in trees for relation in parser.relations(tree)]
        self.groups.append(Presentation(tuple(self.generators), tuple(relations)))
