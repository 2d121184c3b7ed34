"""The `verify` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json, Operators, reads_operators, split
from symverify.errors import InputError
from symverify.options import Dtype, Options

Reports = Annotated[
    list[Path] | None, Option("--report", help="Write a report; the extension picks the format.")
]


@reads_operators
def verify(
    operators: Operators,
    presentation: Annotated[
        str | None,
        Option("--presentation", "-p", metavar="NAME|FILE|TEXT", help="The group to prove."),
    ] = None,
    relations_only: Annotated[
        bool, Option("--relations-only", help="Accept a quotient of the presented group.")
    ] = False,
    bind: Annotated[
        list[str] | None, Option(metavar="GENERATOR=OPERATOR,...", help="Bind generators yourself.")
    ] = None,
    define: Annotated[
        list[str] | None, Option(metavar="'NAME = WORD'", help="Name a derived operator.")
    ] = None,
    claim: Annotated[
        list[str] | None, Option(metavar="'WORD = WORD'", help="Prove an equality, or != too.")
    ] = None,
    mass_tolerance: Annotated[
        float, Option(help="How much of the total one command may change.")
    ] = Options.mass_tolerance,
    depth: Annotated[
        int | None, Option(help="Prove that this many commands stay accurate.")
    ] = None,
    tolerance: Annotated[
        float, Option(help="The error allowed, as a fraction of max(abs(x)).")
    ] = Options.tolerance,
    dtype: Annotated[
        Dtype | None, Option(help="The executor's format; by default the file's.")
    ] = None,
    command_noise: Annotated[
        float | None, Option(help="Prove that commands this far from one-hot still work.")
    ] = None,
    report: Reports = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Snap operators and prove claims about them."""
    output = report_output(json, [*operators, *filter(None, [presentation])], report or [])
    with output.working() as progress:
        result = symverify.verify(
            operators,
            presentation,
            relations_only=relations_only,
            bind=_binding(bind or []),
            define=define or (),
            claims=claim or (),
            mass_tolerance=mass_tolerance,
            depth=depth,
            tolerance=tolerance,
            dtype=dtype,
            command_noise=command_noise,
            progress=progress,
            **options,
        )
    deliver(output, result, report or [])


def report_output(json: str | None, inputs: list[Any], reports: list[Path]) -> Output:
    """An `Output`, once the reports' names have been checked."""
    from symverify.reporting.formats import renderer_for

    for path in reports:
        renderer_for(path)
    return Output(json, inputs, reports)


def deliver(output: Output, report: "symverify.Report", paths: list[Path]) -> None:
    from symverify.reporting.terminal import summary

    for path in paths:
        report.save(path)
    output.show(summary(report))
    output.finish(report.model_dump(), report.verdict)


def _binding(texts: list[str]) -> dict[str, str]:
    pairs = [item.partition("=") for text in texts for item in split(text)]
    binding = {generator.strip(): operator.strip() for generator, _, operator in pairs}
    if len(binding) < len(pairs) or not all(binding.values()):
        raise InputError("--bind names each generator once, as in --bind s1=AB,s2=BC.")
    return binding
