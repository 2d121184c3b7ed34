"""Words in named generators, kept as written so that powers are never expanded.

A word reads in the order of execution: `a*b` does `a`, then `b`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

from symverify.algebra.notation.cycles import format_cycles
from symverify.budget import Meter

T = TypeVar("T")

_FACTORS_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Product:
    """`factors` in the order of execution; `as_matrices` writes them with `@`, last first."""

    factors: tuple[Word, ...]
    as_matrices: bool = False


@dataclass(frozen=True, slots=True)
class Power:
    base: Word
    exponent: int


@dataclass(frozen=True, slots=True)
class Commutator:
    """`[a,b]`, which is `a^-1*b^-1*a*b`."""

    left: Word
    right: Word


@dataclass(frozen=True, slots=True)
class Conjugate:
    """`a^b`, which is `b^-1*a*b`."""

    base: Word
    by: Word


@dataclass(frozen=True, slots=True)
class Explicit:
    """A permutation given outright, by its images."""

    images: tuple[int, ...]


Atom = str | Explicit
Word = Atom | Product | Power | Commutator | Conjugate
IDENTITY = Product(())


@dataclass(frozen=True, slots=True)
class Relation:
    """`left = right`, or `left != right` when `equal` is false."""

    left: Word
    right: Word = IDENTITY
    equal: bool = True

    def __str__(self) -> str:
        return f"{spell(self.left)} {'=' if self.equal else '!='} {spell(self.right)}"

    @property
    def relator(self) -> Word:
        """The word that is trivial exactly when the two sides are equal."""
        return self.left if self.right == IDENTITY else Product((self.left, Power(self.right, -1)))


@dataclass(frozen=True)
class Interpretation(Generic[T]):
    """What atoms, products and inverses mean in some group or monoid."""

    atom: Callable[[Atom], T]
    product: Callable[[Sequence[T]], T]
    inverse: Callable[[T], T]

    def metered(self, meter: Meter | None, doing: str) -> Interpretation[T]:
        """The same, with a tick before each product."""
        if meter is None:
            return self

        def product(factors: Sequence[T]) -> T:
            meter.tick(doing)
            return self.product(factors)

        return Interpretation(self.atom, product, self.inverse)

    def of(self, word: Word) -> T:
        """The value of `word`, in a number of products that is linear in its written length."""
        match word:
            case str():
                return self.atom(word)
            case Product(factors):
                return self._of_product(factors)
            case Power(base, exponent):
                return self.power(self.of(base), exponent)
            case Commutator(left, right):
                a, b = self.of(left), self.of(right)
                return self.product([self.inverse(a), self.inverse(b), a, b])
            case Conjugate(base, by):
                a, b = self.of(base), self.of(by)
                return self.product([self.inverse(b), a, b])
        return self.atom(word)

    def _of_product(self, factors: Sequence[Word]) -> T:
        """A long product is taken in parts, so that few values are held at a time."""
        if len(factors) <= _FACTORS_AT_ONCE:
            return self.product([self.of(factor) for factor in factors])
        size = _FACTORS_AT_ONCE
        while size * _FACTORS_AT_ONCE < len(factors):
            size *= _FACTORS_AT_ONCE
        starts = range(0, len(factors), size)
        return self.product([self._of_product(factors[at : at + size]) for at in starts])

    def power(self, value: T, exponent: int) -> T:
        if exponent < 0:
            value, exponent = self.inverse(value), -exponent
        if exponent == 0:
            return self.product([])
        result = value
        for bit in bin(exponent)[3:]:
            result = self.product([result, result, value] if bit == "1" else [result, result])
        return result


def substitute(word: Word, replace: Callable[[Atom], Word]) -> Word:
    """`word` with each atom replaced, from left to right."""
    if isinstance(word, str):
        return replace(word)
    match word:
        case Product(factors, as_matrices):
            return Product(tuple([substitute(factor, replace) for factor in factors]), as_matrices)
        case Power(base, exponent):
            return Power(substitute(base, replace), exponent)
        case Commutator(left, right):
            return Commutator(substitute(left, replace), substitute(right, replace))
        case Conjugate(base, by):
            return Conjugate(substitute(base, replace), substitute(by, replace))
    return replace(word)


def atoms(*words: Word) -> list[Atom]:
    """The distinct atoms of `words`, in order of first appearance."""
    seen: dict[Atom, Atom] = {}
    for word in words:
        substitute(word, lambda atom: seen.setdefault(atom, atom))
    return list(seen)


def rename(relation: Relation, names: Mapping[str, str] | Mapping[Atom, str]) -> Relation:
    """`relation` with the atoms in `names` renamed."""

    def replace(atom: Atom) -> Word:
        return names.get(atom, atom)  # type: ignore[arg-type]

    left = substitute(relation.left, replace)
    right = substitute(relation.right, replace)
    return Relation(left, right, relation.equal)


def from_letters(letters: Iterable[tuple[str, int]]) -> Word:
    """The word of (generator, exponent) letters, with runs written as powers."""
    factors: list[Word] = []
    for name, run in groupby(letters, key=lambda letter: letter[0]):
        if exponent := sum(step for _, step in run):
            factors.append(name if exponent == 1 else Power(name, exponent))
    return factors[0] if len(factors) == 1 else Product(tuple(factors))


def from_path(names: Sequence[str], path: Iterable[int]) -> Word:
    """The word of the generators that `path` lists by number."""
    return from_letters((names[number], 1) for number in path)


_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def spell(word: Word) -> str:
    """Write `word` so that the grammar reads it back. Unusual names are quoted."""
    if isinstance(word, str):
        return word if _PLAIN_NAME.fullmatch(word) else json.dumps(word, ensure_ascii=False)
    match word:
        case Product(()):
            return "1"
        case Product(factors, as_matrices):
            parts = [_bracketed(factor, Product) for factor in factors]
            return " @ ".join(reversed(parts)) if as_matrices else "*".join(parts)
        case Power(base, exponent):
            return f"{_bracketed(base, _COMPOUND)}^{exponent}"
        case Commutator(left, right):
            return f"[{spell(left)},{spell(right)}]"
        case Conjugate(base, by):
            return f"{_bracketed(base, _COMPOUND)}^{_bracketed(by, _COMPOUND)}"
    return format_cycles(word.images)


_COMPOUND = (Product, Power, Conjugate, Explicit)


def _bracketed(word: Word, kinds: type | tuple[type, ...]) -> str:
    return f"({spell(word)})" if isinstance(word, kinds) else spell(word)
