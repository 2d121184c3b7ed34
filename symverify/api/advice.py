"""The command that would repair what a report refutes."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from symverify.api.verification import settings_for
from symverify.budget import Budget, Meter
from symverify.errors import InputError, OutOfBudget, Refuted
from symverify.io.rewriting import originals_of
from symverify.operators.findings import OperatorReport
from symverify.settings import is_off
from symverify.spelling import option, speaking
from symverify.subjects.permutations.findings import PermutationReport

_SECONDS = 2.0  # for seeing that the exact operators are right


def repair_command(
    report: object, paths: Sequence[Path], presentation: Any, options: Mapping[str, Any]
) -> str | None:
    """None where a repair would be refused, or a setting cannot be given on the command line."""
    if not (isinstance(report, OperatorReport) and report.is_mendable):
        return None
    if isinstance(options.get("machine"), Mapping | list) or isinstance(presentation, list):
        return None
    try:
        is_network = bool(options.get("model") or options.get("controller"))
        originals = originals_of(paths, is_network=is_network)
        if isinstance(report, PermutationReport):
            from symverify.subjects.permutations.targets import targets

            settings: Any = settings_for(dict(options))
            targets(report, presentation, settings, Meter(Budget(_SECONDS)))
    except (InputError, OutOfBudget, Refuted):
        return None
    first = paths[0] if paths[0].name not in ("", "..") else paths[0].resolve()
    if first.is_dir():
        output = first.with_name(f"{first.name}-repaired")
    elif originals.needs_folder:
        output = first.with_name("repaired")
    else:
        output = first.with_stem(f"{first.stem}-repaired")
    with speaking("command"):
        words = list(_flags({"presentation": presentation, **options}))
    line = ["symverify", "repair", *map(str, paths), *words, "-o", str(output)]
    return " ".join(map(_quoted, line))


def _quoted(word: str) -> str:
    """For a shell. Double quotes are easier to read around single ones, where they are safe."""
    is_plain = not set(word) & set('"$`\\!')
    return f'"{word}"' if "'" in word and is_plain else shlex.quote(word)


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    """A repair has its own allowance of time."""
    for name, value in options.items():
        if name == "max_seconds" or is_off(value):
            continue
        values = value if isinstance(value, list | tuple) else [value]
        if isinstance(value, Mapping):
            values = [f"{key}={item}" for key, item in value.items()]
        elif name == "names":
            values = [",".join(values)]
        for own in values:
            yield from [option(name)] if own is True else [option(name), str(own)]
