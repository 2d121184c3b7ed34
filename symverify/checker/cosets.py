"""Todd-Coxeter. Every entry is a definition or a deduction, so a full table is an upper bound."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .ledger import Skipped, Tick
from .relators import LONGEST, Letters, involutions

_MOST_ROWS = 8_000_000
_SHORT = 64


class Table:
    """Row `c` says where each letter takes coset `c`. A row that was merged away is empty."""

    def __init__(self) -> None:
        self.rows: list[dict[int, int]] = [{}]
        self.merged_into: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.rows) - len(self.merged_into)

    def alive(self, tick: Tick) -> Iterator[int]:
        """Each coset in turn, including those that are defined meanwhile."""
        for coset, _ in enumerate(self.rows):
            tick()
            if len(self.rows) > _MOST_ROWS:
                raise Skipped("the coset table grew too large")
            if coset not in self.merged_into:
                yield coset

    def find(self, coset: int) -> int:
        while coset in self.merged_into:
            parent = self.merged_into[coset]
            self.merged_into[coset] = self.merged_into.get(parent, parent)
            coset = parent
        return coset

    def new(self) -> int:
        self.rows.append({})
        return len(self.rows) - 1

    def follow(self, coset: int, word: Sequence[int]) -> int:
        coset = self.find(coset)
        for letter in word:
            if letter not in self.rows[coset]:
                self.rows[coset][letter] = self.new()
            coset = self.find(self.rows[coset][letter])
        return coset

    def scan(self, coset: int, relator: Sequence[int], undo: dict[int, int], define: bool) -> None:
        """Trace `relator` from both ends, and close the gap if it is one letter or may be defined."""
        rows, merged = self.rows, self.merged_into
        front = back = self.find(coset)
        i, j = 0, len(relator)
        while True:
            while i < j and relator[i] in rows[front]:
                front, i = rows[front][relator[i]], i + 1
                front = self.find(front) if front in merged else front
            while i < j and undo[relator[j - 1]] in rows[back]:
                back, j = rows[back][undo[relator[j - 1]]], j - 1
                back = self.find(back) if back in merged else back
            if i == j:
                return self.unite(front, back)
            if j - i > 1 and not define:
                return None
            end = back if j - i == 1 else self.new()
            rows[front][relator[i]] = end
            rows[end][undo[relator[i]]] = front

    def unite(self, first: int, second: int) -> None:
        pairs = [(first, second)] if first != second else []
        for pair in pairs:
            kept, dead = sorted(map(self.find, pair))
            if kept != dead:
                self.merged_into[dead] = kept
                for letter, end in self.rows[dead].items():
                    pairs.append((end, self.rows[kept].setdefault(letter, end)))
                self.rows[dead] = {}


def _undoing(generators: set[int], powers: dict[Letters, int]) -> dict[int, int]:
    """The inverse of each letter. Both letters of an involution have the first as their inverse."""
    own_inverses = involutions(powers)
    return {x + s: x if x in own_inverses else x + 1 - s for x in generators for s in (0, 1)}


def closes_up(word: Letters, powers: dict[Letters, int], tick: Tick) -> bool:
    """Whether `word` is trivial: relators, traced outwards from its path, make its two ends meet."""
    undo = _undoing({x & ~1 for root in (word, *powers) for x in root}, powers)
    relators = [
        [undo[undo[x]] for x in root] * exponent
        for root, exponent in sorted(powers.items(), key=lambda p: (len(p[0]) * p[1], p[0]))
        if len(root) * exponent <= LONGEST
    ]
    table, end = Table(), 0
    for letter in (undo[undo[x]] for x in word):
        table.scan(end, [letter, undo[letter]], undo, define=True)
        end = table.rows[end][letter]
    for coset in table.alive(tick):
        for relator in relators:
            table.scan(coset, relator, undo, define=True)
        if table.find(end) == 0:
            return True
        for letter in set(undo.values()) - table.rows[coset].keys():
            table.scan(coset, [letter, undo[letter]], undo, define=True)
    return False


def index_bound(
    generators: set[int],
    powers: dict[Letters, int],
    subgroup: list[Letters],
    hoped: int,
    tick: Tick,
) -> int:
    """At least the index of `subgroup` under the relators that use only `generators`.

    A first try traces from each coset only the short relators that start back the way that it was
    reached. That is enough for Coxeter's presentations, and far less work than all of them.
    """
    undo = _undoing(generators, powers)
    relators, starting = [], defaultdict(list)
    for root, exponent in powers.items():
        if undo.keys() >= set(root) and len(root) * exponent <= LONGEST:
            relators.append(relator := [undo[undo[x]] for x in root] * exponent)
            for cut in range(len(root)) if len(relator) <= _SHORT else ():
                starting[relator[cut]].append(relator[cut:] + relator[:cut])
    relators.sort(key=len)

    for thorough in (False, True):
        table = Table()
        for word in subgroup:
            table.scan(0, [undo[undo[x]] for x in word], undo, define=True)
        for coset in table.alive(tick):
            way_back = next(iter(table.rows[coset]), -1)
            for relator in relators if thorough else starting[way_back]:
                table.scan(coset, relator, undo, define=thorough)
            for letter in set(undo.values()) - table.rows[coset].keys():
                table.scan(coset, [letter, undo[letter]], undo, define=True)
            if not thorough and len(table) > hoped:
                break
        else:
            break
    return len(table)


def monoid_bound(letters: set[int], rules: list[tuple[Letters, Letters]], tick: Tick) -> int:
    """At least the order of the monoid in which the two sides of each rule are equal."""
    table = Table()
    for element in table.alive(tick):
        for left, right in [*rules, *(((x,), (x,)) for x in letters)]:
            table.unite(table.follow(element, left), table.follow(element, right))
    return len(table)
