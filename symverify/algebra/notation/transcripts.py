"""Sessions of GAP, Magma, Sage and Python, told apart into what was typed and what was printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from symverify.errors import InputError

QUERIES = re.compile(
    r"Size|Order|FactoredOrder|Print|print|Display|View|StructureDescription|IdGroup|GroupName"
    r"|Orbits|orbits|NrMovedPoints|LargestMovedPoint|Degree|degree|Transitivity|AbelianInvariants"
    r"|RelatorsOfFpGroup|RelationsOfFpMonoid|relations|order|cardinality|structure_description"
    r"|Is[A-Z]\w*|is_\w+|LogTo|SizeScreen"
)
"""Functions and methods that only ask about their argument, and define no generator or relation."""

_CONTINUATION = {"gap>": r">", "sage:": r"\.{3,4}:?", ">>>": r"\.\.\.", ">": r">"}
_ASSIGNMENT = re.compile(r"[\w\s,.<>]{1,200}:=|(?!Order )\w[\w, .<>]{0,200}=(?!=)")
_FAILURE = re.compile(r"\s*(Error\b|Syntax error|Traceback|\w+Error\b|(User|Runtime) error)")
_IMPORT = re.compile(
    r"^[ \t]*(from [\w.]+ import (\*|\w+(, ?\w+)*)|import [\w.]+( as \w+)?)(?=[ \t]*(;|#|$))", re.M
)


@dataclass
class Exchange:
    """What was typed from `line` on, with spaces in place of prompts, and the answer to it."""

    line: int
    typed: list[str] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)


def blank(found: re.Match[str]) -> str:
    """Spaces in place of a match, so that lines and columns stay where they were."""
    return "\n".join(" " * len(line) for line in found[0].split("\n"))


def without_imports(code: str) -> str:
    return _IMPORT.sub(blank, code)


def exchanges(text: str) -> Iterator[Exchange]:
    """The exchanges of a session. Text without prompts is one exchange, all of it typed."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first = re.search(r"^[ \t]*(gap>|sage:|>>>)", text, re.M) or re.match(r"\s*(>)", text)
    if not first:
        yield Exchange(1, [text])
        return
    prompt = re.compile(rf"[ \t]*(?:({first[1]})|{_CONTINUATION[first[1]]})")
    needs_semicolon = first[1] in ("gap>", ">")
    current, depth, started, answered = Exchange(1), 0, False, False
    for number, line in enumerate(text.split("\n"), 1):
        prompted = prompt.match(line)
        if answered and not prompted and not _ASSIGNMENT.match(line):
            if _FAILURE.match(line):
                raise InputError(f"line {number}: the session failed here: {line.strip()[:60]!r}.")
            current.printed.append(line)
            continue
        if current.printed or (answered and prompted and prompted[1]):
            yield current
            current = Exchange(number)
        line = blank(prompted) + line[prompted.end() :] if prompted else line
        current.typed.append(line)
        started = started or bool(prompted)
        if code := re.split("#|//", line)[0].strip():
            depth += sum(map(code.count, "([")) - sum(map(code.count, ")]"))
            ended = code.endswith(";") if needs_semicolon else not code.endswith("\\")
            answered = started and ended and depth <= 0 and not code.endswith(";;")
    yield current
