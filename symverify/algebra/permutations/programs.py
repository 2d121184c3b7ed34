"""Straight-line programs, which say how elements were made from a group's generators.

With k generators, the letters 1 to k stand for those and letter k + i for line i. A line is a word
in earlier letters, in the order of execution, and a negative letter is an inverse.
"""

from collections import Counter
from collections.abc import Sequence

Line = Sequence[int]


class Program:
    """A program that grows as a search goes on."""

    def __init__(self, generators: int) -> None:
        self._generators = generators
        self._lines: list[Line] = [()] * (generators + 1)

    def add(self, line: Line) -> int:
        """The letter of a new line."""
        self._lines.append(line)
        return len(self._lines) - 1

    def reserve(self, count: int) -> range:
        """Letters for lines that are empty until they are `define`d."""
        self._lines += [()] * count
        return range(len(self._lines) - count, len(self._lines))

    def define(self, letter: int, line: Line) -> None:
        self._lines[letter] = line

    def leading_to(self, targets: Sequence[int]) -> tuple[list[list[int]], list[int]]:
        """The lines that `targets` need, and the targets' letters among them.

        A line that is used once, or has one letter at most, is written out where it is used.
        """
        first, kept = self._generators + 1, set(targets)
        uses = Counter(kept)
        for letter in range(len(self._lines) - 1, first - 1, -1):
            if letter in uses:
                for used in self._lines[letter]:
                    uses[abs(used)] += 1
        lines: list[list[int]] = []
        spelt = {letter: [letter] for letter in range(1, first)}
        for letter in sorted(uses.keys() - spelt.keys()):
            word: list[int] = []
            for used in self._lines[letter]:
                part = spelt[abs(used)] if uses[abs(used)] > 1 else spelt.pop(abs(used))
                word += part if used > 0 else [-x for x in reversed(part)]
            if letter in kept or (uses[letter] > 1 and len(word) > 1):
                lines.append(word)
                word = [self._generators + len(lines)]
            spelt[letter] = word
        return lines, [spelt[letter][0] for letter in targets]
