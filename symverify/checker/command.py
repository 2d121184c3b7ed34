"""Recheck a symverify report with nothing but Python.

Status 0: confirmed, and its verdict is proved. 1: something in it does not hold, or its verdict is
refuted. 2: bad input. 3: some of it was not rechecked, or its verdict is unknown.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .ledger import Json, Ledger, how_many
from .recheck import recheck
from .tensors import unique_keys

_EXIT_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}
_SENTENCES_SHOWN = 10
_LONGEST_SENTENCE = 400
_ROUTINE = ("KeepsTotal", "KeepsLength", "Orthogonal", "Commutation", "Derives")
_TOWARDS_PRESENTS = ("RelationHolds", "GroupOrder", "MonoidOrder")


def parse_report(text: str) -> Json:
    """Raises `ValueError` with the cause."""
    try:
        report = json.loads(text, object_pairs_hook=unique_keys)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is cut off, damaged or not a JSON report ({error}).") from None
    if not isinstance(report, dict) or not report.keys() & {"claims", "schema_version"}:
        raise ValueError("this is not a symverify report.")
    return report


def require_usable(files: Sequence[Path], seconds: float) -> None:
    """Raises `ValueError` or `OSError` with the cause."""
    if not seconds > 0:
        raise ValueError(f"--max-seconds must be more than 0, not {seconds:g}.")
    for path in files:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path}: this is not a file.")
        path.open("rb").close()


def outcome(report: Json, ledger: Ledger) -> str:
    """The verdict that sets the exit status: the report's own, if it is confirmed."""
    return "refuted" if ledger.wrong else "unknown" if ledger.skipped else str(report["verdict"])


def describe(report: Json, ledger: Ledger, verbose: bool = False) -> list[str]:
    """Routine claims that are proved are one line, unless `verbose`."""
    lines = [f"does not hold: {text}" for text in ledger.wrong]
    lines += [f"not rechecked: {text}" for text in ledger.skipped]
    if ledger.status == 0:
        lines += [*_own_sentences(ledger, verbose), *ledger.scope]
    if ledger.aside and not ledger.wrong:
        lines.append(f"fields not rechecked: {', '.join(sorted(ledger.aside))}")
    if ledger.status == 0:
        number = len(report["claims"])
        claims = "the claim" if number == 1 else f"all {how_many(number, 'claim')}"
        lines.append(f"confirmed: {claims}; the verdict is {report['verdict']}")
    return [line if line.isprintable() else ascii(line) for line in lines]


def _own_sentences(ledger: Ledger, verbose: bool) -> Iterator[str]:
    """The first few claims of each type and verdict, or all. Those that are not proved lead."""
    alike: dict[tuple[str, str], list[str]] = {}
    for verdict, name, sentence in sorted(ledger.sentences, key=lambda x: x[0] == "proved"):
        alike.setdefault((verdict, name), []).append(sentence)
    routine = _ROUTINE + _TOWARDS_PRESENTS * any(name == "Presents" for _, name in alike)
    folded = sum(len(alike.pop(("proved", name), ())) for name in routine if not verbose)
    for (verdict, _), sentences in alike.items():
        shown = sentences if verbose else sentences[:_SENTENCES_SHOWN]
        yield from (f"{verdict}: {text[:_LONGEST_SENTENCE]}" for text in shown)
        if rest := len(sentences) - len(shown):
            yield f"{verdict}: {rest:,} more like that"
    if folded:
        yield f"proved: {how_many(folded, 'routine claim')} (--verbose lists every claim)"


def main() -> int:
    started = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--operators", type=Path, action="append", default=[], help="its input")
    parser.add_argument("--max-seconds", type=float, default=300)
    parser.add_argument("--verbose", action="store_true", help="list every claim")
    given = parser.parse_args()
    try:
        require_usable(given.operators, given.max_seconds)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    try:
        report = parse_report(given.report.read_bytes().decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        parser.error(f"{given.report}: {error}")
    ledger = recheck(report, given.operators, given.max_seconds - (time.monotonic() - started))
    encoding = sys.stdout.encoding or "utf-8"
    text = "\n".join(describe(report, ledger, given.verbose))
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    return _EXIT_STATUS[outcome(report, ledger)]


if __name__ == "__main__":
    sys.exit(main())
