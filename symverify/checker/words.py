"""Evaluating words and relations, as reports spell them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .ledger import need
from .maps import Map, inverse, then

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|(?:\(\d+(?:,\d+)+\))+|\(\)|-?\d+|\w+|!=|\S')


def quoted(name: str) -> str:
    """A generator's name as words spell it."""
    plain = re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)
    return name if plain else json.dumps(name, ensure_ascii=False)


@dataclass(frozen=True)
class Meaning:
    """A monoid. `atom` gets a generator's name, or what a permutation's cycles move."""

    atom: Callable[[Any], Any]
    multiply: Callable[..., Any]
    invert: Callable[[Any], Any]

    def power(self, value: Any, exponent: int) -> Any:
        if exponent < 0:
            value = self.invert(value)
        result = self.multiply()
        for bit in bin(abs(exponent))[2:]:
            result = self.multiply(result, result, *[value] * int(bit))
        return result

    def sides(self, text: str) -> list[Any]:
        """The value of each side of a relation, or of a lone word."""
        tokens = ["", *TOKEN.findall(text)[::-1]]
        values = [self._word(tokens)]
        while tokens.pop() in ("=", "!="):
            values.append(self._word(tokens))
        need(not tokens, "a relation is malformed")
        return values

    def equal(self, text: str) -> bool:
        left, right = self.sides(text)
        return bool(left == right)

    def _word(self, tokens: list[str]) -> Any:
        values, sign = [self._factor(tokens)], tokens[-1]
        while tokens[-1] == sign and sign in ("*", "@"):
            tokens.pop()
            values.append(self._factor(tokens))
        return self.multiply(*(reversed(values) if sign == "@" else values))

    def _factor(self, tokens: list[str]) -> Any:
        value = self._primary(tokens)
        if tokens[-1] != "^":
            return value
        tokens.pop()
        if re.fullmatch(r"-?\d+", tokens[-1]):
            return self.power(value, int(tokens.pop()))
        by = self._primary(tokens)
        return self.multiply(self.invert(by), value, by)

    def _primary(self, tokens: list[str]) -> Any:
        token = tokens.pop()
        if token == "1":
            return self.multiply()
        if token == "(":
            value = self._word(tokens)
            need(tokens.pop() == ")", "a bracket is malformed")
            return value
        if token == "[":
            a, comma, b, end = self._word(tokens), tokens.pop(), self._word(tokens), tokens.pop()
            need(comma + end == ",]", "a commutator is malformed")
            return self.multiply(self.invert(a), self.invert(b), a, b)
        if token[0] == "(":
            cycles = [list(map(int, body.split(","))) for body in re.findall(r"\d[\d,]*", token)]
            return self.atom({a - 1: b - 1 for c in cycles for a, b in zip(c, c[1:] + c[:1])})
        return self.atom(json.loads(token) if token[0] == '"' else token)


def acting(generators: Mapping[str, Map]) -> Meaning:
    same = tuple(range(len(next(iter(generators.values())))))

    def atom(given: Any) -> Map:
        return generators[given] if isinstance(given, str) else tuple(given.get(x, x) for x in same)

    return Meaning(atom, lambda *steps: then(*steps) if steps else same, inverse)


def adding(values: Mapping[str, str], modulus: int) -> Meaning:
    return Meaning(lambda name: int(values[name]), lambda *n: sum(n) % modulus, lambda n: -n)
