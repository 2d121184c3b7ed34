"""Showing that a word is trivial in a presented group, from its relators alone.

Dehn's step replaces more than half of a relator by the inverse of the rest, which shortens a word
and keeps its value. Where that does not empty the word, a partial coset table may show that it
leads from the identity back to the identity.
"""

from symverify.algebra.cosets.enumeration import Enumerator
from symverify.algebra.presentations.relators import Letters, Relators, inverse_of
from symverify.budget import Meter

_LONGEST_RULE = 1_000
_DOING = "deriving relators"


class Consequences:
    """The `relators` known so far. The `lemmas` among them took a coset table, in that order."""

    def __init__(self, relators: Relators, meter: Meter) -> None:
        self.lemmas: list[Letters] = []
        self._meter = meter
        self._trivial: set[Letters] = set()
        self._adopt(relators)

    def normal_form(self, word: Letters) -> Letters:
        """A cyclically reduced conjugate of `word` or of its inverse."""
        return self.relators.normal_form(word, self._meter)

    def follows(self, word: Letters, steps: int) -> bool:
        """Whether `word` is shown to be trivial, with about that many `steps` of enumeration."""
        word = self.normal_form(word)
        if word in self._trivial:
            return True
        if rest := self._shortened(word):
            if self._failed.get(rest, 0) >= steps:
                return False
            if not self.enumerator.is_trivial(rest, steps):
                self._failed[rest] = steps
                return False
            self.lemmas.append(word)
            self._adopt(self.relators.with_relator(word, self._meter))
        self._trivial.add(word)
        return True

    def _adopt(self, relators: Relators) -> None:
        self.relators = relators
        self.enumerator = Enumerator(relators, self._meter)
        self._failed: dict[Letters, int] = {}
        self._rules: list[tuple[str, Letters]] = []
        size = 0
        for root, exponent in self._meter.each(relators.powers.items(), _DOING):
            if (length := len(root) * exponent) > _LONGEST_RULE:
                continue
            size += 2 * len(root) * (200 + 8 * length)
            self._meter.reserve(size, _DOING)
            for way in (root, inverse_of(root, relators.involutions)):
                for cut in range(len(way)):
                    turned, most = (way[cut:] + way[:cut]) * exponent, length // 2 + 1
                    rest = inverse_of(turned[most:], relators.involutions)
                    self._rules.append((_text(turned[:most]), rest))

    def _shortened(self, word: Letters) -> Letters:
        """A conjugate of `word` to which Dehn's step does not apply."""
        while word:
            self._meter.tick(_DOING)
            around = _text(word) * 2
            for piece, rest in self._rules:
                if len(piece) <= len(word) and (start := around.find(piece)) >= 0:
                    after = (word * 2)[start + len(piece) : start + len(word)]
                    word = self.normal_form(rest + after)
                    break
            else:
                break
        return word


def _text(word: Letters) -> str:
    return "".join(map(chr, word))
