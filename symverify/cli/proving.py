"""The commands that prove claims about operators."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json, Operators, proves_claims
from symverify.errors import count, listing
from symverify.spelling import option

_JOINED = ("names",)  # lists that are given as one option

Reports = Annotated[
    list[Path] | None, Option("--report", help="Write a report; the extension picks the format.")
]


Presented = Annotated[
    str | None, Option("--presentation", "-p", metavar="NAME|FILE|TEXT", help="The group to prove.")
]


@proves_claims
def verify(
    operators: Operators,
    presentation: Presented = None,
    report: Reports = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Snap operators and prove claims about them."""
    output = report_output(json, [*operators, *filter(None, [presentation])], report or [])
    with output.working() as progress:
        result = symverify.verify(operators, presentation, progress=progress, **options)
    advice = _repair_command(operators, presentation, options) if result.is_mendable else None
    deliver(output, result, report or [], advice)


def _repair_command(
    operators: list[Path], presentation: str | None, options: dict[str, Any]
) -> str | None:
    from symverify.io.rewriting import FORMATS

    file, *others = operators
    if others or file.suffix.lower() not in FORMATS:
        return None
    words = ["symverify", "repair", str(file), *(["-p", presentation] if presentation else [])]
    for name, value in options.items():
        values = value if isinstance(value, list) else [value]
        if isinstance(value, dict):
            values = list(map("=".join, value.items()))
        elif name in _JOINED:
            values = [",".join(values)]
        for own in values if name != "max_seconds" else ():
            words += [option(name)] if own is True else [option(name), str(own)]
    return shlex.join([*words, "-o", str(file.with_stem(f"{file.stem}-repaired"))])


@proves_claims
def export(
    operators: Operators,
    out: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .safetensors, .pt2 or .onnx file; for matrices .npy, .npz or .safetensors.",
        ),
    ],
    presentation: Presented = None,
    feature_axes: Annotated[int, Option(help="Axes after the slots, in a .pt2 or .onnx.")] = 0,
    json: Json = None,
    **options: Any,
) -> None:
    """Verify operators, then write them as an exact executor, or a machine as an exact tagger."""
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
    output: Output, report: "symverify.Report", paths: list[Path], command: str | None = None
) -> None:
    """`command` is the repair that would mend it."""
    from symverify.render.terminal import summary

    for path in paths:
        report.save(path)
    output.show(summary(replace(report.page(), command=command)))
    output.finish(report.model_dump(), report.verdict)
