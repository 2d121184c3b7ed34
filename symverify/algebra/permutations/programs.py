"""Straight-line programs, which say how elements were made from a group's generators.

With k generators, the letters 1 to k stand for those and letter k + i for line i. A line is a word
in earlier letters, in the order of execution, and a negative letter is an inverse.
"""

from collections.abc import Iterable, Sequence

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

    def define(self, letters: Iterable[int], lines: Iterable[Line]) -> None:
        for letter, line in zip(letters, lines, strict=True):
            self._lines[letter] = line

    def leading_to(self, targets: Sequence[int]) -> tuple[list[list[int]], list[int]]:
        """The lines that `targets` need, empty ones aside, and the targets' letters among them."""
        needed, kept = set(targets), []
        for letter in range(len(self._lines) - 1, self._generators, -1):
            if (letter in needed or -letter in needed) and (line := self._lines[letter]):
                needed.update(line)
                kept.append(letter)
        kept.reverse()
        renamed = [0] * (2 * len(self._lines))  # inverses count from the end, and 0 is left out
        for new, old in enumerate([*range(1, self._generators + 1), *kept], 1):
            renamed[old], renamed[-old] = new, -new
        lines = [[new for old in self._lines[letter] if (new := renamed[old])] for letter in kept]
        return lines, [renamed[letter] for letter in targets]
