"""The command that rechecks a report."""

from json import loads
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from symverify.cli.output import Output
from symverify.cli.shared import Json
from symverify.errors import InputError, blaming, reading
from symverify.files import as_text, read_bytes, write_atomically


def check(
    report: Annotated[Path | None, Argument(help="A JSON report.")] = None,
    operators: Annotated[
        list[Path] | None, Option(help="Confirm that it is about this file.")
    ] = None,
    max_seconds: float = 300,
    copy_checker: Annotated[
        Path | None,
        Option(metavar="FILE.py", help="Write the checker out, to run without symverify."),
    ] = None,
    json: Json = None,
) -> None:
    """Recheck a report with a checker that shares no code with the provers.

    Status 0: all confirmed. 1: something does not hold. 3: something could not be rechecked.
    """
    from rich.text import Text

    from symverify.checker.bundle import one_file
    from symverify.checker.recheck import describe, recheck

    inputs = [*filter(None, [report]), *(operators or [])]
    output = Output(json, inputs, filter(None, [copy_checker]))
    if copy_checker:
        write_atomically(copy_checker, one_file())
        output.say("wrote", str(copy_checker))
    if report is None:
        if not copy_checker:
            raise InputError("give a report to check, or --copy-checker.")
        return
    with blaming(report), reading("a JSON report"):
        document = loads(as_text(read_bytes(report)))
        if not isinstance(document, dict) or not document.keys() & {"claims", "schema_version"}:
            raise InputError("this is not a symverify report.")
    with output.working():
        found = recheck(document, operators or [], max_seconds)
    output.show(Text("\n".join(describe(document, found))))
    verdict = {0: "proved", 1: "refuted", 3: "unknown"}[found.status]
    lists = {"wrong": found.wrong, "not_rechecked": found.skipped, "notes": found.notes}
    output.finish({"confirmed": found.status == 0, **lists}, verdict)
