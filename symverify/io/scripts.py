"""Operators from permutations one to a line, or from a GAP, Magma, Sage or SymPy script."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from symverify import limits
from symverify.algebra.notation.constructors import Items, Symmetric
from symverify.algebra.notation.parser import Parser, Scope, Unknown, named
from symverify.algebra.notation.transcripts import Exchange, blank, exchanges, without_imports
from symverify.algebra.notation.written import Written
from symverify.errors import InputError
from symverify.io.numbering import action_of

_COMMENT = re.compile(r"(\"[^\"\n]*\")|(?:#|//).*|/\*(?s:.*?)(?:\*/|(\Z))")
_TARGET = re.compile(
    r"([^\s:=;,()\[\]<>\"]{1,200})(?:\.?<([\w\s,]*)>)?[ \t]*(:=|=(?!=)|:)"
    r"|(\w{1,200}(?:[ \t]*,[ \t]*\w{1,200}){1,500})[ \t]*(:?=)"
)
_TITLE = re.compile(r"\A\s*[^\W\d](?:[^\n=\[(<;]|\((?=[^\W\d]\w)){0,500}(?:\n|\Z)")
_NUMBERS_IN_A_ROW = re.compile(r"\b(\d+[ \t,]+){2}\d|:\s*\d+[ \t,]+\d+\s*$")
_DEGREE_IN_A_TITLE = re.compile(
    r"\b(?:degree|cardinality|n:|slots:):?\s*([0-9]{1,18})|\b([0-9]{1,18}) (?:points|slots)", re.I
)
_MAGMA_ORDER = re.compile(r"\A\s*Order = [0-9 =^*]+")
_LONE_NAME = re.compile(r"^\S{1,200}:[ \t]*$", re.M)
_MUTATORS = ("Remove", "pop")  # they print a permutation, but also change their argument
_SEPARATORS = re.compile(r"[;,][\s;,]*")
_PRINT = re.compile(r"print\s(?!\s*\()")


@dataclass(frozen=True)
class _Statement:
    """A value, and whether it was written out or only worked out from variables."""

    value: Any
    name: str
    line: int
    is_literal: bool


def read_script(text: str, system: str = "") -> Any:
    """An `Action`; or, if there are plain lists, whose convention is the user's, a mapping."""
    if re.search(r"^[ \t]*sage:|\b(from|import) sage\b", text, re.M):
        system = "sage"
    elif re.search(r"^[ \t]*>>>|\b(from|import) sympy\b", text, re.M):
        system = "sympy"
    scope = Scope(system)
    statements = [each for exchange in exchanges(text) for each in _run(exchange, scope)]
    operators = [_in_system(each, system) for each in _operators(statements, scope)]
    limits.require(len(operators), limits.OPERATORS, "operators")
    found: dict[str, Any] = {}
    for number, operator in enumerate(operators, 1):
        if (name := operator.name or f"op{number}") in found:
            raise InputError(f"two operators are called {name}.")
        found[name] = operator
    if not all(isinstance(operator, Written) for operator in operators):
        if len(operators) == 1 and not operators[0].holds(int):
            return _plain(operators[0])
        if "degree" in scope.variables:
            raise InputError("a list has its own length. Leave out the degree.")
        return {name: _plain(operator) for name, operator in found.items()}
    degree = scope.variables.get("degree")
    return action_of(found, degree if isinstance(degree, int) else None)


def _in_system(value: Any, system: str) -> Any:
    """Bare cycles count as the system does, where the text shows which one it is."""
    if system and isinstance(value, Written) and value.origin is None:
        return value.counted_from(int(system == "sage"))
    return value


def _plain(value: Any) -> Any:
    return [_plain(each) for each in value.values] if isinstance(value, Items) else value


def _code(lines: list[str]) -> str:
    """`lines` without comments and imports, and joined where one ends in a backslash."""

    def uncommented(found: re.Match[str]) -> str:
        if found[2] is not None:
            raise InputError("a comment that starts with /* never ends.")
        return found[1] or blank(found)

    def joined(found: re.Match[str]) -> str:
        return found[0].replace("\\\n", "") + "\n" * found[0].count("\\\n")

    code = without_imports(_COMMENT.sub(uncommented, "\n".join(lines)))
    return re.sub(r"(?:\\\n[^\\\n]*)+", joined, code.replace("\u200b", ""))


def _untitled(code: str, scope: Scope) -> str:
    """`code` without a first line of prose. A degree that this states is kept."""
    title = _TITLE.match(code)
    if not title or _NUMBERS_IN_A_ROW.search(title[0]):
        return code
    if _LONE_NAME.match(title[0].strip()) and _LONE_NAME.search(code, title.end()):
        return code
    rest = code[title.end() :]
    if degree := _DEGREE_IN_A_TITLE.search(title[0]):
        scope.variables["degree"] = int(degree[1] or degree[2])
        rest = _MAGMA_ORDER.sub(blank, rest)
    return blank(title) + rest


def _answers(exchange: Exchange, system: str, several: bool) -> list[_Statement]:
    """The permutations and groups that were printed. Prose and numbers hold none."""
    code = _code(exchange.printed)
    parser = Parser(code, Scope(system), one_a_line=several)
    try:
        printed = list(_statements(parser, exchange.line + len(exchange.typed)))
    except InputError:
        if re.match(r"\s*(\(\s*\d|Group\(\s*\[\s*\()", code):
            raise
        return []
    return [each for each in printed if _generators(each.value)]


def _run(exchange: Exchange, scope: Scope) -> list[_Statement]:
    """The statements that were typed. What was printed must agree, or else supplies a value."""
    code = _code(exchange.typed)
    code = _untitled(code, scope) if exchange.line == 1 else code
    statements = list(_statements(Parser(code, scope, one_a_line=True), exchange.line))
    printed = _answers(exchange, scope.system, several=len(statements) != 1)
    if not (printed and statements):
        return statements + printed
    last = statements[-1]
    if isinstance(last.value, Unknown):
        if len(printed) > 1 or last.value.is_query or last.value.function in _MUTATORS:
            return statements
        value = named(printed[0].value, last.name)
        if last.name:
            scope.variables[last.name] = value
        scope.shown.update(re.findall(r"GeneratorsOfGroup\(\s*(\w+)", code))
        scope.shown.update(re.findall(r"\b(\w+)\.gens\(", code))
        is_literal = last.is_literal or isinstance(value, Items)
        return [*statements[:-1], replace(last, value=value, is_literal=is_literal)]
    typed = {frozenset(_generators(each.value)) for each in statements}
    if any(frozenset(_generators(each.value)) not in typed for each in printed):
        raise InputError(f"line {printed[0].line}: this is not what the statement above it gives.")
    return statements


def _statements(parser: Parser, line: int) -> Iterator[_Statement]:
    counted = 0

    def line_now() -> int:
        nonlocal line, counted
        line, counted = line + parser.text.count("\n", counted, parser.position), parser.position
        return line

    @contextmanager
    def located() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"line {line_now()}: {error}") from None

    parser.take(_SEPARATORS)
    while parser.next < len(parser.text):
        with located():
            references = parser.references
            values = _statement(parser)
            is_literal = parser.references == references
            yield from (_Statement(*pair, line_now(), is_literal) for pair in values)
            if not (
                parser.take(_SEPARATORS) or parser.at_line_break or parser.next == len(parser.text)
            ):
                raise parser.unexpected()


def _statement(parser: Parser) -> list[tuple[Any, str]]:
    """The values of one statement, each with the name that it is given."""
    parser.take(_PRINT)
    target = parser.take(_TARGET)
    parser.assignment = (target[3] or target[5]) if target else ""
    value = parser.value()
    if not target:
        return [(named(value, getattr(value, "name", "")), "")]
    if target[4]:
        names, values = re.findall(r"\w+", target[4]), [value]
        while len(values) < len(names):
            parser.expect(",")
            values.append(parser.value())
    else:
        names, values = [target[1].removesuffix(".")], [value]
    if target[2]:
        letters = re.findall(r"\w+", target[2])
        if not isinstance(value, Items) or len(letters) != len(value.values):
            raise InputError(f"the names {target[2][:40]} do not fit the generators.")
        generators = tuple(map(named, value.values, letters))
        values = [replace(value, values=generators)]
        parser.scope.variables.update(zip(letters, generators))
    for name, each in zip(names, values):
        if name in parser.scope.variables:
            raise InputError(f"two values are called {name}.")
        parser.scope.variables[name] = named(each, name)
    return [(parser.scope.variables[name], name) for name in names]


def _members(value: Items) -> list[Any]:
    return [named(each, getattr(each, "name", "")) for each in value.values]


def _generators(value: Any) -> list[Any]:
    """What tells a permutation, or a list of them, from another. Empty for any other value."""
    members = _members(value) if isinstance(value, Items) else [value]
    return [each.moved for each in members if isinstance(each, Written)]


def _is_collection(value: Any) -> bool:
    if not isinstance(value, Items):
        return False
    return bool(_generators(value)) or any(getattr(each, "name", "") for each in value.values)


def _is_aside(listed: _Statement) -> bool:
    """Whether a list is only a look at some products, such as `[a*b, b*a];`."""
    is_stated = listed.name or listed.is_literal or listed.value.is_group
    return not (is_stated or all(getattr(each, "name", "") for each in listed.value.values))


def _operators(statements: list[_Statement], scope: Scope) -> list[Any]:
    """The generators of the one group or list that there is, or else every permutation."""
    for each in statements:
        _require_understood(each, scope)
    stated = [each for each in statements if each.name or each.is_literal]
    loose = [
        each
        for each in stated
        if isinstance(each.value, Written | Items) and not _is_collection(each.value)
    ]
    collections = [
        each for each in statements if _is_collection(each.value) and not _is_aside(each)
    ]
    if not collections:
        operators = [
            each.value
            for each in loose
            if isinstance(each.value, Written) or each.name not in scope.used
        ]
        if not operators:
            raise InputError(
                "it holds no permutations. Print the group's generators, and save them."
            )
        return operators
    groups = [each for each in collections if each.value.is_group]
    rivals = groups + [each for each in collections if not {each.name} & scope.used]
    chosen, *others = rivals or collections
    members = _members(chosen.value)
    if not all(isinstance(each, Written | Items) for each in members):
        raise InputError(f"line {chosen.line}: the list holds more than permutations.")
    expected = set(_generators(chosen.value))
    for each in loose:
        is_operator = isinstance(each.value, Written) or each.value.holds(int)
        is_passed_over = each.name and (each.name in scope.used or not chosen.is_literal)
        is_repeated = expected.intersection(_generators(each.value))
        if not (is_repeated or is_passed_over or (each.name and not is_operator)):
            raise InputError(f"line {each.line}: this is outside the list of generators.")
    for other in others:
        if other is not chosen and not (expected and set(_generators(other.value)) == expected):
            raise InputError(
                f"lines {chosen.line} and {other.line} give different lists of generators. Keep one."
            )
    return members


def _require_understood(statement: _Statement, scope: Scope) -> None:
    value, name = statement.value, statement.name
    if isinstance(value, Unknown) and not (value.is_query or name in scope.shown):
        raise InputError(
            f"line {statement.line}: cannot work out {value.function[:40]}(...). "
            "Write out the generators, as in Group((1,2), (1,2,3))."
        )
    is_idle = name not in scope.used and name != "degree"
    if is_idle and isinstance(value, Symmetric):
        raise InputError(
            f"line {statement.line}: nothing is made of the symmetric group. "
            "Write out the generators, as in Group((1,2), (1,2,3))."
        )
    if is_idle and isinstance(value, int):
        raise InputError(
            f"line {statement.line}: did not expect {name or value}, which no permutation uses. "
            "To state the number of slots, write degree = 5."
        )
    if is_idle and isinstance(value, str) and (name or re.search(r"\(\s*\d+[\s,]+\d", value)):
        raise InputError(f"line {statement.line}: {value[:30]!r} is not a permutation.")
