"""The command that repairs a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import symverify
from symverify.cli.output import Output
from symverify.cli.proving import Presented, Reports, deliver, require_report_names
from symverify.cli.shared import Json, Operators, Verbose, proves_claims


@proves_claims
def repair(
    operators: Operators,
    out: Annotated[
        Path,
        Option(
            "--output", "-o", help="The new file, in the input's format, or a folder for several."
        ),
    ],
    presentation: Presented = None,
    data: Annotated[
        Path | None, Option(help="Examples of what each command should do, as for `train --data`.")
    ] = None,
    report: Reports = None,
    json: Json = None,
    verbose: Verbose = False,
    **options: Any,
) -> None:
    """Write new weights for the same model, and prove them.

    It takes the options of `verify`. The time allowed is 120 s by default.
    """
    inputs = [*operators, *filter(None, [presentation, data])]
    output = Output(json, inputs, [*_file(out), *require_report_names(json, report or [])])
    with output.working() as progress:
        done = symverify.repair(
            operators, out, presentation, data=data, progress=progress, **options
        )
    deliver(output, done.report, report or [], verbose)


def _file(out: Path) -> list[Path]:
    return [] if out.is_dir() else [out]
