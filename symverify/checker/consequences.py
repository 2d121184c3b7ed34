"""Deriving that a word is trivial from relators. Every step keeps the word's conjugacy class."""

from .cosets import closes_up
from .ledger import Skipped, Tick
from .relators import LONGEST, Letters, Power, expanded, involutions, merged

_LONGEST_RULE = 1_000


class Consequences:
    """The `powers` that are known to be trivial: the relators, and the lemmas derived so far."""

    def __init__(self, powers: dict[Letters, int], tick: Tick) -> None:
        self._tick = tick
        self._trivial: set[Letters] = set()
        self._adopt(powers)

    def follows(self, power: Power) -> bool:
        """Shorten the word by Dehn's steps, and leave what remains to a coset table."""
        if len(power[0]) * abs(power[1]) > LONGEST:
            raise Skipped("a derived relator is too long to spell out")
        word = self._normal(power)
        if word not in self._trivial:
            rest = self._shortened(word)
            if rest and not closes_up(rest, self.powers, self._tick):
                return False
            self._trivial.add(word)
        return True

    def add_lemma(self, power: Power) -> bool:
        """Whether `power` follows. If it does, it is a relator from now on."""
        if not self.follows(power):
            return False
        plain = merged([*self.powers.items(), power], involutions(self.powers))
        self._adopt(merged(plain.items(), involutions(plain)))
        return True

    def _adopt(self, powers: dict[Letters, int]) -> None:
        """If `u*v` is a rotation of a relator or of its inverse, `u` may be replaced by `v^-1`."""
        self.powers, self._own_inverses = powers, involutions(powers)
        self._rules: list[tuple[str, Letters]] = []
        for root, exponent in sorted(powers.items(), key=lambda p: (len(p[0]) * p[1], p[0])):
            if (length := len(root) * exponent) <= _LONGEST_RULE:
                for way in (root, self._inverse(root)):
                    for cut in range(len(way)):
                        self._tick()
                        turned, most = (way[cut:] + way[:cut]) * exponent, length // 2 + 1
                        piece = "".join(map(chr, turned[:most]))
                        self._rules.append((piece, self._inverse(turned[most:])))

    def _inverse(self, word: Letters) -> Letters:
        return tuple(x if x in self._own_inverses else x ^ 1 for x in reversed(word))

    def _normal(self, power: Power) -> Letters:
        """A cyclically reduced conjugate of the word or of its inverse."""
        self._tick()
        return next(map(expanded, merged([power], self._own_inverses).items()), ())

    def _shortened(self, word: Letters) -> Letters:
        while word:
            around = "".join(map(chr, word)) * 2
            for piece, rest in self._rules:
                if len(piece) <= len(word) and (start := around.find(piece)) >= 0:
                    after = (word * 2)[start + len(piece) : start + len(word)]
                    word = self._normal((rest + after, 1))
                    break
            else:
                break
        return word
