"""Parse trees to words and relations over known generators."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import count, pairwise
from typing import Any

from lark import Token, Tree

from symverify import limits
from symverify.algebra.notation.cycles import parse_permutation
from symverify.algebra.words.syntax import LOST_SUPERSCRIPT, READING, STEPS_A_TICK, error_at, parse
from symverify.algebra.words.word import (
    IDENTITY,
    Commutator,
    Conjugate,
    Explicit,
    Power,
    Product,
    Relation,
    Word,
)
from symverify.budget import Meter
from symverify.errors import did_you_mean, listing

_IDENTITY_NAMES = {"e", "id", "Id", "I", "ε", "epsilon", "varepsilon"}
_BYTES_A_LETTER = 80  # its entries in the lists that split a run of letters


def name_of(token: Token) -> str:
    """The name that a token spells: `s_{1}` is `s_1`, `s₁` is `s1` and quotes come off."""
    if token.type != "STRING":
        return unicodedata.normalize("NFKC", re.sub(r"[\\{}]", "", token))
    try:
        return json.loads(token) if token.startswith('"') else token[1:-1]
    except ValueError:
        raise error_at(token, f"{token} is not a valid quoted name.") from None


@dataclass(frozen=True)
class WordParser:
    """Reads words whose `names` stand for generators. Explicit permutations need a `degree`."""

    names: Mapping[str, str]
    degree: int | None = None
    gather: bool = False
    meter: Meter | None = None
    _steps: Iterator[int] = field(default_factory=count, init=False, compare=False)

    def _step(self) -> None:
        if self.meter and not next(self._steps) % STEPS_A_TICK:
            self.meter.tick(READING)

    def claim(self, text: str) -> list[Relation]:
        return self.relations(parse(text.strip(), "claim").children[0])

    def relations(self, tree: Any) -> list[Relation]:
        """A relator, an inequality, or a chain of equations, each side set equal to the last."""
        sides = [self._word(side) for side in tree.children[::2]]
        if any(sign.type == "UNEQUAL" for sign in tree.children[1::2]):
            if len(sides) > 2 or self.degree is None:
                raise error_at(tree, "!= belongs in a claim of its own, with just two sides.")
            return [Relation(sides[0], sides[1], equal=False)]
        if len(sides) == 1 or IDENTITY in sides:
            return [Relation(side) for side in sides if side != IDENTITY] or [Relation(IDENTITY)]
        last = tree.children[-1].meta
        repeated = (len(sides) - 2) * (last.end_pos - last.start_pos)
        limits.require(repeated, limits.NOTATION_CHARACTERS, "characters in a chain of equations")
        return [Relation(side, sides[-1]) for side in sides[:-1]]

    def equation(self, left: Any, right: Any) -> Relation:
        return Relation(self._word(left), self._word(right))

    def _word(self, tree: Any) -> Word:
        for before, after in pairwise(tree.children):
            if isinstance(before, Tree) and isinstance(after, Tree):
                self._check_juxtaposed(before, after)
        groups = [self._factor(child) for child in tree.children if isinstance(child, Tree)]
        factors = [factor for group in groups for factor in group]
        products = [child for child in tree.children if isinstance(child, Token)]
        if any(sign.type == "AT" for sign in products):
            if [sign.type for sign in products] != ["AT"] * (len(factors) - 1):
                raise error_at(tree, "@ and * read in opposite orders. Add parentheses.")
            return Product(tuple(reversed(factors)), as_matrices=True)
        return factors[0] if len(factors) == 1 else Product(tuple(factors))

    def _check_juxtaposed(self, before: Any, after: Any) -> None:
        if before.meta.end_line != after.meta.line:
            raise error_at(after, "is this a new relation? End the line above with , or with *.")
        if getattr(after.children[0], "type", None) == "INTEGER":
            raise error_at(after, f"a number follows a word. {LOST_SUPERSCRIPT}")

    def _factor(self, tree: Any) -> list[Word]:
        """An exponent belongs to the last letter: `ab^2` is `a*b^2`."""
        self._step()
        letters = self._atom(tree.children[0])
        if len(tree.children) == 1:
            return letters
        base, raised = letters.pop(), tree.children[1]
        if (exponent := _exponent(raised)) is not None:
            return [*letters, Power(base, exponent)]
        by = self._atom(raised)
        if len(by) > 1:
            raise error_at(raised, f"how much of {raised} is the exponent? Add parentheses.")
        return [*letters, Conjugate(base, by[0])]

    def _atom(self, node: Any) -> list[Word]:
        if isinstance(node, Tree):
            if node.data == "word":
                return [self._word(node)]
            if len(node.children) > limits.NESTING:
                raise error_at(node, f"a commutator is past the limit of {limits.NESTING} terms.")
            return [reduce(Commutator, map(self._word, node.children))]
        if node.type == "IDENTITY" or node == "1":
            return [IDENTITY]
        if node.type == "PERMUTATION":
            if self.degree is None:
                raise error_at(node, "a presentation is written in generators, not permutations.")
            if not self.degree:
                raise error_at(
                    node, "matrices have no slots to permute. Write a word in their names."
                )
            images = parse_permutation(node, self.degree, gather=self.gather)
            return [Explicit(tuple(images.tolist()))]
        return self._letters(node)

    @cached_property
    def _spellings(self) -> dict[str, Word]:
        inverses = {
            inverse: Power(meant, -1)
            for name, meant in self.names.items()
            for inverse in (name.upper(), f"{name}'")
        }
        return {**inverses, **self.names}

    @cached_property
    def _lengths(self) -> dict[str, set[int]]:
        """The lengths of the spellings that start with each character."""
        lengths: dict[str, set[int]] = {}
        for name in self._spellings:
            lengths.setdefault(name[:1], set()).add(len(name))
        return lengths

    def _letters(self, token: Token) -> list[Word]:
        name = name_of(token)
        if name in self._spellings:
            return [self._spellings[name]]
        if name in _IDENTITY_NAMES:
            return [IDENTITY]
        readings, letters = self._split(name) if token.type == "NAME" else (0, [])
        if readings == 1:
            return letters
        if readings:
            raise error_at(token, f"{name} splits into generators in several ways. Put * between.")
        generators = list(dict.fromkeys(self.names.values()))
        lost = re.search("[0-9]", name) and self._split(re.sub("[0-9]", "", name))[0]
        hint = f" {LOST_SUPERSCRIPT}" if lost else did_you_mean(name[:80], generators)
        raise error_at(token, f"{name[:40]} is not a generator ({listing(generators)}).{hint}")

    def _split(self, text: str) -> tuple[int, list[Word]]:
        """In how many ways (0, 1, or 2 for more) `text` is a run of generators, and one of them."""
        if self.meter:
            self.meter.reserve(len(text) * _BYTES_A_LETTER, READING)
        ways, step = [0] * len(text) + [1], [0] * len(text)
        for start in reversed(range(len(text))):
            for length in self._lengths.get(text[start], ()):
                self._step()
                end = start + length
                if end <= len(text) and ways[end] and text[start:end] in self._spellings:
                    ways[start], step[start] = min(2, ways[start] + ways[end]), end
        letters, start = [], 0
        while ways[0] and start < len(text):
            letters.append(self._spellings[text[start : step[start]]])
            start = step[start]
        return ways[0], letters


def _exponent(node: Any) -> int | None:
    """The integer that `node` spells, or None if it is a word to conjugate by."""
    sign = 1
    while isinstance(node, Tree) and len(node.children) == 1:
        sign = -sign if node.data == "negative" else sign
        node = node.children[0]
    if isinstance(node, Tree) or node.type not in ("INTEGER", "SUPERSCRIPT"):
        return None
    limits.require(len(node), limits.EXPONENT_DIGITS, "digits in an exponent")
    return sign * int(unicodedata.normalize("NFKC", node).replace("−", "-"))
