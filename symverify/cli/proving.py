"""The commands that prove claims about operators."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json, Operators, Verbose, proves_claims
from symverify.errors import count, listing
from symverify.io.files import write_atomically

Reports = Annotated[
    list[Path] | None,
    Option(
        "--report",
        help="Write a report. The extension picks the format: .html, .md, .txt, .json, "
        ".xml (JUnit), .smt2, .intoto.json or .intoto.jsonl. May be repeated.",
    ),
]


Presented = Annotated[
    str | None,
    Option(
        "--presentation",
        "-p",
        metavar="NAME|FILE|TEXT",
        help="The group that the operators should generate: a name such as S4 (see "
        "`symverify list`), a file, or generators and the relations that they obey, "
        "as in '<a, b | a^2, b^3, (a*b)^5>'.",
    ),
]


@proves_claims
def verify(
    operators: Operators,
    presentation: Presented = None,
    report: Reports = None,
    json: Json = None,
    verbose: Verbose = False,
    **options: Any,
) -> None:
    """Prove what learned operators, or a sequence model, do, and for how many steps."""
    from symverify.api.advice import repair_command

    output = report_output(json, [*operators, *filter(None, [presentation])], report or [])
    with output.working() as progress:
        result = symverify.verify(operators, presentation, progress=progress, **options)
        command = repair_command(result, operators, presentation, options)
    deliver(output, result, report or [], verbose, command)


@proves_claims
def export(
    operators: Operators,
    out: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="The file to write: .safetensors, .pt2 or .onnx; with --as matrix, .npy, .npz "
            "or .safetensors.",
        ),
    ],
    presentation: Presented = None,
    feature_axes: Annotated[
        int, Option(help="For .pt2 and .onnx: how many axes the state has after its axis of slots.")
    ] = 0,
    json: Json = None,
    **options: Any,
) -> None:
    """Verify a model, then write the exact operators or machine that it stands for."""
    from symverify.api.deployment import require_export_name
    from symverify.report import depth_limit

    output = Output(json, [*operators, *filter(None, [presentation])], [out])
    with output.working() as progress:
        require_export_name(out, is_matrix=options.get("kind") == "matrix")
        report = symverify.verify(operators, presentation, progress=progress, **options)
        executor = symverify.export(report, out, feature_axes=feature_axes)
    covered = report.conditions  # the export is exact, so the floats' depth does not limit it
    names = tuple(executor) if isinstance(executor, dict) else executor.names
    exported = listing(names)
    if isinstance(executor, dict):
        covered = ["rounded to the stored format, so verify the file for its safe depth", *covered]
    elif isinstance(executor, symverify.ExactTagger):
        exported = f"a tagger of {count(len(executor.outputs), 'state')}"
        limits = depth_limit(report.proved_depth, report.depth_unit) or ["at every length"]
        covered = [f"its labels are the model's {limits[0]}", *covered]
    output.say("proved", "; ".join([f"and exported {exported} to {out}", *covered]))
    if not report:
        output.say("note", "What it replaces was not proved to the depth that you asked for.")
    result = {"verdict": "proved", "scope": covered, "file": str(out), "names": names}
    output.finish(result)


def report_output(json: str | None, inputs: list[Any], reports: list[Path]) -> Output:
    """An `Output`, once the reports' names have been checked."""
    return Output(json, inputs, require_report_names(json, reports))


def require_report_names(json: str | None, reports: list[Path]) -> set[Path]:
    """The files that they add to the JSON's."""
    from symverify.render.formats import renderer_for

    for path in reports:
        renderer_for(path)
    same_as_json = Path(json) if json and json.endswith(".json") else None
    return set(reports) - {same_as_json}


def deliver(
    output: Output,
    report: "symverify.Report",
    paths: list[Path],
    verbose: bool,
    command: str | None = None,
) -> None:
    """`command` is the repair that would mend it."""
    from symverify.render.formats import renderer_for
    from symverify.render.terminal import summary

    page = replace(report.page(), command=command)
    for path in paths:
        write_atomically(path, renderer_for(path)(page))
    output.show(summary(page, verbose=verbose))
    output.finish(report.model_dump(), report.verdict)
