"""The grammar of written permutations, by recursive descent.

value   = power {"*" power}
power   = primary {("^" | "**") (integer | primary)}
primary = atom {"!" atom | "." name [arguments]}
atom    = cycle {cycle} | integer | string | "[" values "]" | "(" value ")" | "~" atom
        | name ["<" value "|" values ">" | arguments | "[" integer "]"]
        | "Permutation" (cycle | arguments) {cycle}
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from symverify import limits
from symverify.algebra.notation.constructors import (
    Bare,
    Items,
    Symmetric,
    as_map,
    call,
    element,
    group,
)
from symverify.algebra.notation.transcripts import QUERIES
from symverify.algebra.notation.written import Cycles, Written, from_cycles
from symverify.errors import InputError

MULTIPLIED_POINTS = 2**24
"""How many points the products in one input may touch in all, which keeps reading it linear."""

_SPACE = re.compile(r"\s+")
_CYCLE = re.compile(r"\(([0-9\s,]*)\)")
_CYCLES = re.compile(r"[0-9\s,()*^-]*;?")
_LINE_OF_CYCLES = re.compile(r"[0-9 \t,()]*;?")
_NUMBERS = re.compile(r"\\?\[([0-9\s,]*)\]")
_INTEGER = re.compile(r"-?[0-9]{1,18}(?![0-9.])")
_NAME = re.compile(r"[^\W\d]\w*")
_STRING = re.compile(r"\"([^\"]*)\"|'([^']*)'")
_SIZE = re.compile(r",?\s*size\s*=")
_SYMPY_CYCLE = re.compile(r"\(([0-9\s,]*)(?:size\s*=\s*([0-9]{1,18})\s*)?\)")
_RAISED = re.compile(r"\^|\*\*")
_EXPONENT = re.compile(r"(-?[0-9]{1,18})(?![0-9])|\(\s*(-?[0-9]{1,18})\s*\)")
_SAGE_GROUP = re.compile(r"Permutation Group with generators")
_WRAPPED_WIDTHS = range(72, 81)  # where a terminal of 80 columns breaks a line between cycles


@dataclass(frozen=True)
class Unknown:
    """The result of a function that is not read. The answer to a mere query is never needed."""

    function: str

    @property
    def is_query(self) -> bool:
        return bool(QUERIES.fullmatch(self.function))


@dataclass
class Scope:
    """What the text so far has defined and used. `system` is sage, sympy or not known."""

    system: str = ""
    variables: dict[str, Any] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    shown: set[str] = field(default_factory=set)  # variables that a printed answer stands for
    multiplied: int = 0

    def spend(self, points: int) -> None:
        self.multiplied += points
        limits.require(self.multiplied, MULTIPLIED_POINTS, "points in products and copies")


def numbers(body: str) -> list[int]:
    """The numbers inside one pair of brackets, with commas or else with spaces between them."""
    pieces = body.strip().removesuffix(",").split(",") if "," in body else body.split()
    for piece in map(str.strip, pieces):
        if not (piece.isascii() and piece.isdigit() and len(piece) < 18):
            hint = " Is a comma missing, or a number cut by a line break?" if piece else ""
            raise InputError(f"{piece[:30]!r} is not the number of a slot.{hint}")
    return list(map(int, pieces))


class Parser:
    """Reads values from `text`. With `one_a_line`, a line break outside brackets may end one."""

    def __init__(self, text: str, scope: Scope, *, one_a_line: bool = False) -> None:
        self.text, self.scope, self.one_a_line = text, scope, one_a_line
        self.position = self.depth = self.references = 0
        self.assignment = ""  # the sign after the name that the current value is given
        self._wrapped = any("\n" in cycle[1] for cycle in _CYCLE.finditer(text))

    @property
    def next(self) -> int:
        """The position of the next token."""
        space = _SPACE.match(self.text, self.position)
        return space.end() if space else self.position

    def _ahead(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.next)
        return found[0] if found else ""

    @property
    def at_line_break(self) -> bool:
        return "\n" in self.text[self.position : self.next]

    def take(self, token: str | re.Pattern[str]) -> Any:
        """Move past `token` if it comes next, and return its match."""
        start = self.next
        if isinstance(token, str):
            if found := self.text.startswith(token, start):
                self.position = start + len(token)
            return found
        if match := token.match(self.text, start):
            self.position = match.end()
        return match

    def expect(self, token: str | re.Pattern[str]) -> Any:
        if found := self.take(token):
            return found
        raise self.unexpected()

    def unexpected(self) -> InputError:
        self.position = self.next
        found = self.text[self.position : self.position + 30].partition("\n")[0].strip()
        if not found:
            return InputError("did not expect the text to end. Is a bracket left open?")
        return InputError(f"did not expect {found!r}. Write cycles such as (1,2)(3,4,5).")

    def value(self) -> Any:
        value = self._power()
        while self.take("*"):
            value = self._product(as_map(value), as_map(self._power()))
        return value

    def _product(self, first: Written, second: Written) -> Written:
        self.scope.spend(len(first.images) + len(second.images))
        return first.then(second)

    def _raised(self, base: Written, exponent: int) -> Written:
        self.scope.spend(len(base.images) * (1 + 2 * exponent.bit_length()))
        return base.power(exponent)

    def _power(self) -> Any:
        value = self._primary()
        if not self.take(_RAISED):
            return value
        if exponent := self.take(_EXPONENT):
            return self._raised(as_map(value), int(exponent[1] or exponent[2]))
        by = as_map(self._primary())
        return self._product(self._product(self._raised(by, -1), as_map(value)), by)

    def _primary(self) -> Any:
        value = self._atom()
        if isinstance(value, Symmetric) and self.take("!"):
            value = element(self._atom(), value.degree)
        while self.take("."):
            method = self.expect(_NAME)[0]
            value = self._call(method, [value, *(self._values(")") if self._opens("(") else [])])
        return value

    def _atom(self) -> Any:
        self.depth += 1
        limits.require(self.depth, limits.NESTING, "nested brackets")
        try:
            return self._nested_atom()
        finally:
            self.depth -= 1

    def _nested_atom(self) -> Any:
        start = self.next
        if cycle := self.take(_CYCLE):
            cycles = self._more_cycles([numbers(cycle[1])], start)
            if len(cycles) == 1:
                return Bare(cycles[0])
            written = from_cycles(cycles)
            # SymPy prints its last point first, if that stays: (4)(1 2)
            is_sympy = cycles[0] == [max(written.images, default=None)]
            is_sympy = is_sympy and "," not in self.text[start : self.position]
            return written.counted_from(0) if is_sympy else written
        if listed := self.take(_NUMBERS):
            return Items(tuple(numbers(listed[1])))
        if self.take("["):
            return Items(tuple(self._values("]")))
        if self.take("("):
            value = self.value()
            self.expect(")")
            return value
        if self.take("~"):
            return self._raised(as_map(self._atom()), -1)
        if integer := self.take(_INTEGER):
            return int(integer[0])
        if string := self.take(_STRING):
            inside = string[1] or string[2] or ""
            is_cycles = re.fullmatch(r"\s*\([\d\s,()]*", inside)
            return as_map(parse_value(inside)) if is_cycles else inside
        if self.take(_SAGE_GROUP):
            return group([self._atom()])
        return self._named(start, self.expect(_NAME)[0])

    def _named(self, start: int, name: str) -> Any:
        if name in self.scope.variables:
            return self._variable(name)
        if name in ("PermutationGroup", "sub") and self.take("<"):
            return self._magma_group()
        if name == "Permutation" and self.text.startswith("(", self.next):
            return self._sympy_permutation(start)
        if name == "IdentityTransformation":
            return Written({}, origin=1)
        if self._opens("("):
            return self._call(name, self._values(")"))
        self.position = start
        raise self.unexpected()

    def _opens(self, bracket: str) -> bool:
        return not self.at_line_break and self.take(bracket)

    def _values(self, closing: str) -> list[Any]:
        values = []
        while not self.take(closing):
            values.append(self.value())
            if not self.take(","):
                self.expect(closing)
                break
        return values

    def _variable(self, name: str) -> Any:
        value = self.scope.variables[name]
        self.scope.used.add(name)
        self.scope.spend(_weight(value))
        self.references += 1
        if isinstance(value, Symmetric) and self._opens("("):
            arguments = self._values(")")
            return element(arguments[0] if len(arguments) == 1 else None, value.degree)
        return value

    def _call(self, function: str, arguments: list[Any]) -> Any:
        if QUERIES.fullmatch(function):
            stated = [each for each in arguments if isinstance(each, Items) and each.is_group]
            return stated[0] if stated else Unknown(function)
        if unknown := [each for each in arguments if isinstance(each, Unknown)]:
            return unknown[0] if not unknown[0].is_query else Unknown(function)
        value = call(function, arguments, self.scope.system)
        return Unknown(function) if value is None else value

    def _magma_group(self) -> Items:
        within = self.value()
        degree = within.degree if isinstance(within, Symmetric) else within
        if not isinstance(degree, int) or degree < 1:
            raise InputError("expected a degree or Sym(n) before the |.")
        self.expect("|")
        return group(self._values(">"), degree)

    def _sympy_permutation(self, start: int) -> Written:
        """`Permutation(4)(0, 1)`, `Permutation(0, 1, size=5)` or `Permutation([...], size=5)`."""
        if first := self.take(_SYMPY_CYCLE):
            cycles = self._more_cycles([numbers(first[1])], start)
            written = from_cycles([cycle for cycle in cycles if len(cycle) > 1])
            fixed = {cycle[0]: cycle[0] for cycle in cycles if len(cycle) == 1}
            return Written(fixed | written.images).counted_from(0, int(first[2] or 0))
        self.expect("(")
        argument = self.value()
        size = self.value() if self.take(_SIZE) else None
        self.take(",")
        self.expect(")")
        if size is None:
            return call("Permutation", [argument], self.scope.system)
        if not isinstance(size, int) or size < 1:
            raise InputError("size is the number of slots.")
        return call("Permutation", [argument], "sympy").counted_from(0, size)

    def _more_cycles(self, cycles: Cycles, start: int) -> Cycles:
        """Add the cycles that follow, up to a line break that ends the permutation."""
        is_outermost = self.one_a_line and self.depth == 1
        ends_at_semicolon = None
        while cycle := _CYCLE.match(self.text, self.next):
            if is_outermost and self.at_line_break:
                if ends_at_semicolon is None:
                    is_statement = self.assignment == ":="
                    ends_at_semicolon = is_statement and self._ahead(_CYCLES).endswith(";")
                if not ends_at_semicolon:
                    self._require_clear_break(cycles, start)
                    break
            self.position = cycle.end()
            cycles.append(numbers(cycle[1]))
        return cycles

    def _require_clear_break(self, cycles: Cycles, start: int) -> None:
        """The next line is a permutation of its own if nothing suggests that this one goes on."""
        line = self._ahead(_LINE_OF_CYCLES)
        following = [int(point[:18]) for point in re.findall("[0-9]+", line)]
        points = [point for cycle in cycles for point in cycle]
        if not (points and following and set(points).isdisjoint(following)):
            return
        margin = self.text.rfind("\n", 0, start) + 1
        indent = self.next - self.text.rfind("\n", 0, self.next) - 1
        is_full = self.position - margin in _WRAPPED_WIDTHS and following[0] > cycles[-1][0]
        is_indented = indent > start - margin + 1
        if self.assignment or line.endswith(";") or self._wrapped or is_full or is_indented:
            raise InputError(
                "the line break is ambiguous: does the next line go on with this permutation, or "
                "start another? Put each on one line with a name, or commas between them in [ ]."
            )


def _weight(value: Any, depth: int = 0) -> int:
    limits.require(depth, limits.NESTING, "nested lists")
    if isinstance(value, Items):
        return sum(1 + _weight(each, depth + 1) for each in value.values)
    return len(value.images) if isinstance(value, Written) else 0


def named(value: Any, name: str) -> Any:
    """`value` as the variable `name` holds it."""
    value = as_map(value) if isinstance(value, Bare) else value
    return replace(value, name=name) if isinstance(value, Written | Items) else value


def parse_value(text: str) -> Any:
    """The one value that is all of `text`."""
    parser = Parser(text, Scope())
    value = parser.value()
    parser.take(";")
    if parser.next < len(text):
        raise parser.unexpected()
    return value


def parse_operator(text: str) -> Written | list[int]:
    """The permutation that `text` spells, or its numbers if it is a plain image list."""
    value = parse_value(text)
    if isinstance(value, Items) and value.holds(int):
        return list(value.values)
    if not isinstance(value, Written | Bare):
        raise InputError(f"expected cycles such as (1,2)(3,4,5), but found {text[:30]!r}.")
    return as_map(value)
