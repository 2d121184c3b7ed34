"""Presentations from text, in angle brackets or as a computer algebra system's statements."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from lark import Token, Tree

from symverify import limits
from symverify.algebra.notation.transcripts import QUERIES
from symverify.algebra.presentations.captions import phrases, without_captions
from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.parser import WordParser, name_of
from symverify.algebra.words.syntax import READING, error_at, parse
from symverify.algebra.words.word import IDENTITY, Interpretation, Relation
from symverify.budget import Meter
from symverify.errors import InputError, count

_UNREAD = {
    r"^[ \t]*_RWS\w*\s*:=": "kbmag's _RWS record is not read. Write its equations as <a, b | ...>.",
    r"\bFreeSemigroup\b": "a semigroup's presentation is not read. Use FreeMonoid.",
}
_SAGE = re.compile(r"^[ \t]*sage:|\w\.<|(?<!:)=[ \t]*Free(Group|Monoid)", re.M)
_NAMING_CALLS = ("AssignGeneratorVariables", "inject_variables")
_ALWAYS_READ = 20_000


def parse_presentation(text: str, meter: Meter | None = None) -> Presentation:
    """Read `<a, b | a^2, b^3, (a*b)^5>`, or the same in GAP, Magma, SymPy, Sage or LaTeX.

    With a `meter`, this raises `OutOfBudget` rather than outrun it. A short text is always read,
    so that the job can still say which claims it did not settle.
    """
    meter = meter if len(text) > _ALWAYS_READ else None
    limits.require(len(text), limits.NOTATION_CHARACTERS, "characters")
    code, captions = without_captions(text)
    for pattern, cause in _UNREAD.items():
        if re.search(pattern, code, re.M):
            raise InputError(cause)
    script = _Script(meter, is_sage=bool(_SAGE.search(text)))
    for statement in parse(code, "presentation", meter).children:
        script.run(statement)
    presentation = script.result()
    for caption in captions:
        _require_mere_caption(caption, presentation, meter)
    if any(re.search(r"\bmonoid\b", caption, re.I) for caption in captions):
        presentation = replace(presentation, is_monoid=True)
    if presentation.is_monoid:
        _require_no_inverses(presentation)
    return presentation


def _require_mere_caption(caption: str, presentation: Presentation, meter: Meter | None) -> None:
    parser = WordParser({name: name for name in presentation.generators})
    for phrase in phrases(caption):
        if meter:
            meter.tick(READING)
        relations = []
        with suppress(InputError):
            relations = parser.claim(phrase)
        is_name = phrase.lower() in map(str.lower, presentation.generators)
        if not is_name and any(relation.left != IDENTITY for relation in relations):
            raise InputError(
                f"{phrase[:40]!r} stands outside the presentation, but reads as a relation. "
                "Move it inside, or start its line with #."
            )


def _require_no_inverses(presentation: Presentation) -> None:
    inverts = Interpretation[bool](lambda _: False, any, lambda _: True)
    for relation in presentation.relations:
        if inverts.of(relation.left) or inverts.of(relation.right):
            raise InputError(f"{str(relation)[:80]} takes an inverse, which a monoid lacks.")


@dataclass
class _Script:
    """What the statements so far have defined. Sage numbers generators from 0."""

    meter: Meter | None
    is_sage: bool
    free: str = ""
    is_monoid: bool = False
    generators: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    lists: dict[str, tuple[Any, dict[str, str]]] = field(default_factory=dict)
    unused: dict[str, Any] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)
    presentation: Presentation | None = None

    def result(self) -> Presentation:
        if self.presentation is None:
            raise InputError("expected one presentation such as <a, b | a^2, (a*b)^3>, found 0.")
        for name, place in self.unused.items():
            raise error_at(place, f"the list {name} is not used in the presentation.")
        return self.presentation

    def run(self, statement: Any) -> None:
        if self.meter:
            self.meter.tick(READING)
        assigns = statement.data == "assignment"
        *targets, value = statement.children if assigns else [statement]
        variables = [name_of(target.children[0]) for target in targets]
        variable = variables[0] if variables else ""
        if isinstance(value, Token):
            if value not in self.names or len(variables) > 1:
                raise error_at(value, f"{value} is not a generator of a free group above.")
            self.names[variable] = self.names[value]
        elif value.data in ("free", "free_monoid"):
            self._declare_free(variable, targets, value)
        elif value.data == "generators":
            self._name_generators(variables, value)
        elif value.data == "relators":
            if variable in self.unused:
                raise error_at(value, f"this replaces {variable}, which has not been used.")
            self.lists[variable] = value, dict(self.names)
            self.unused[variable] = statement
        elif value.data in ("written", "monoid"):
            self.is_monoid = value.data == "monoid"
            self._declare(variable, list(map(name_of, value.children[0].children)), value)
            self._present(value.children[1:], self.names, value)
        elif value.data == "quotient":
            self._quotient(value)
        else:
            self._call(value)
        self.variables.update(variables)

    def _call(self, call: Any) -> None:
        """A statement that defines nothing must be known to change nothing."""
        *functions, subject = map(str, call.scan_values(lambda _: True))
        if subject.endswith("()"):
            subject, *functions = subject.removesuffix("()").split(".")
        for function in functions:
            if function in _NAMING_CALLS:
                self.names.update({name: name for name in self.generators})
            elif not (QUERIES.fullmatch(function) or function.startswith("GeneratorsOf")):
                raise error_at(call, f"{function[:40]} is not read, and may change the group.")
        is_known = subject in self.variables and subject not in self.names
        if not (is_known or (functions and self.presentation and not self.free)):
            raise error_at(call, f"did not expect {subject[:40]!r} outside the presentation.")

    def _name_generators(self, variables: list[str], value: Any) -> None:
        """`gens := GeneratorsOfGroup(F)`, or Sage's `a, b = F.gens()`."""
        free, _, method = value.children[0].partition(".")
        if free != self.free or method not in ("", "gens()", "generators()"):
            raise error_at(value, "expected the generators of a free group defined above.")
        if len(variables) == 1:
            for index, name in enumerate(self.generators, 0 if method else 1):
                self.names[f"{variables[0]}[{index}]"] = name
        elif len(variables) == len(self.generators):
            self.names.update(zip(variables, self.generators))
        else:
            raise error_at(
                value, f"{count(len(variables), 'name')} cannot stand for the generators."
            )

    def _declare_free(self, variable: str, targets: list[Any], free: Any) -> None:
        self.is_monoid = free.data == "free_monoid"
        quoted = [name_of(token) for token in free.children if token.type == "STRING"]
        declared = [name for text in quoted for name in re.findall(r"[^\s,]+", text)]
        bracketed = [token for names in targets[0].children[1:] for token in names.children]
        variables = list(map(name_of, bracketed or [name.children[0] for name in targets[1:]]))
        rank = len(declared or variables)
        stem = "x" if self.is_sage else "m" if self.is_monoid else "f"
        if free.children and free.children[0].type == "INTEGER":
            rank = int(free.children[0][:18])
            limits.require(rank, limits.GENERATORS, "generators")
            if len(declared) == 1:
                stem = declared.pop()
        for names in (variables, declared):
            if names and len(names) != rank:
                raise error_at(
                    free, f"this gives {count(len(names), 'name')} to {count(rank, 'generator')}."
                )
        numbered = [f"{stem}{index + (not self.is_sage)}" for index in range(rank)]
        self._declare(variable, declared or variables or numbered, free)
        self.names.update(zip(variables, self.generators))

    def _declare(self, variable: str, generators: list[str], place: Any) -> None:
        limits.require(len(generators), limits.GENERATORS, "generators")
        if not generators or not all(generators) or len(set(generators)) < len(generators):
            raise error_at(place, "a presentation needs generators, each with a name of its own.")
        self.free, self.generators, self.lists = variable, generators, {}
        self.names = {name: name for name in generators}
        listed = f"GeneratorsOf{'Monoid' if self.is_monoid else 'Group'}({variable})"
        for index, name in enumerate(generators, 0 if self.is_sage else 1):
            for reference in (f"{variable}.{index}", f"$.{index}", f"{listed}[{index}]"):
                self.names[reference] = name

    def _quotient(self, quotient: Any) -> None:
        free, first, *others = quotient.children
        if name_of(free) != self.free:
            raise error_at(free, f"{free} is not a free group defined above.")
        names = self.names
        if isinstance(first, Token):
            if name_of(first) not in self.lists:
                raise error_at(first, f"{first} is not a list of relators defined above.")
            self.unused.pop(name_of(first), None)
            first, names = self.lists[name_of(first)]
        if first.data == "relators":
            self._present(first.children, names, quotient, is_list=True)
        else:
            self._present([first, *others], names, quotient)

    def _present(
        self, trees: list[Any], names: dict[str, str], place: Any, *, is_list: bool = False
    ) -> None:
        if self.presentation is not None:
            raise error_at(place, "expected one presentation, but this is a second.")
        parser = WordParser(names, meter=self.meter)
        pairs = list(map(_pair, trees)) if is_list else []
        relations: list[Relation]
        if any(pairs):
            if not all(pairs):
                raise error_at(
                    place, "in GAP's lists [u, v] means u = v. Write a commutator as Comm(u, v)."
                )
            relations = [parser.equation(*pair) for pair in pairs]
        else:
            relations = [relation for tree in trees for relation in parser.relations(tree)]
        self.presentation = Presentation(
            tuple(self.generators), tuple(relations), is_monoid=self.is_monoid
        )


def _pair(relation: Any) -> list[Any]:
    """The two words of a relation that is just `[u, v]`, or else nothing."""
    node = relation
    while isinstance(node, Tree) and len(node.children) == 1:
        node = node.children[0]
    is_pair = isinstance(node, Tree) and node.data == "bracketed" and len(node.children) == 2
    return node.children if is_pair else []
