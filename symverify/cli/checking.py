"""The command that rechecks a report."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from symverify.cli.output import Output
from symverify.cli.shared import Json, MaxSeconds, Verbose
from symverify.errors import InputError, blaming
from symverify.io.files import as_text, read_bytes, write_atomically


def check(
    report: Annotated[
        Path | None, Argument(help="A report that --report FILE.json or --json wrote.")
    ] = None,
    operators: Annotated[
        list[Path] | None,
        Option(
            help="Also confirm that the report is about the operators in this file. May be "
            "repeated."
        ),
    ] = None,
    max_seconds: MaxSeconds = 300,
    copy_checker: Annotated[
        Path | None,
        Option(metavar="FILE.py", help="Write the checker out, to run without symverify."),
    ] = None,
    json: Json = None,
    verbose: Verbose = False,
) -> None:
    """Recheck a report with a checker that shares no code with the provers.

    A confirmed report gives its own verdict's status: 0 proved, 1 refuted, 3 unknown.
    Otherwise 1 if something in it does not hold, and 3 if something could not be rechecked.
    """
    started = time.monotonic()
    from rich.text import Text

    from symverify.checker.bundle import one_file
    from symverify.checker.command import describe, outcome, parse_report, require_usable
    from symverify.checker.recheck import recheck

    inputs = [*filter(None, [report]), *(operators or [])]
    output = Output(json, inputs, filter(None, [copy_checker]))
    if copy_checker:
        write_atomically(copy_checker, one_file())
        output.say("wrote", str(copy_checker))
    if report is None:
        if not copy_checker:
            raise InputError("give a report to check, or --copy-checker.")
        return
    try:
        require_usable(operators or [], max_seconds)
    except ValueError as error:
        raise InputError(str(error)) from None
    with blaming(report):
        try:
            document = parse_report(as_text(read_bytes(report)))
        except ValueError as error:
            raise InputError(str(error)) from None
    found = recheck(document, operators or [], max_seconds - (time.monotonic() - started))
    output.show(Text("\n".join(describe(document, found, verbose))))
    confirmed = found.status == 0
    result = {
        "confirmed": confirmed,
        "verdict": document["verdict"] if confirmed else None,
        "scope": found.scope,
        "claims": [{"verdict": verdict, "statement": text} for verdict, _, text in found.sentences],
        "wrong": found.wrong,
        "not_rechecked": found.skipped,
        "fields_not_rechecked": sorted(found.aside),
    }
    output.finish(result, outcome(document, found))
