"""The command that proves a module, or one matrix, equivariant."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.modules import Shapes, read_shape
from symverify.cli.proving import Reports, deliver, report_output
from symverify.cli.shared import Json, Verbose, reads_operators
from symverify.errors import InputError


@reads_operators
def equivariance(
    files: Annotated[
        list[Path] | None,
        Argument(
            help="With --group, any checkpoint. Otherwise MAP SOURCE [TARGET]: a matrix, "
            "and the operators on its input and output."
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            help="The symmetry: Sn (any reordering of items), Zn (shifts), C4 or D4 (turns of "
            "a grid, and mirrors), SO(3) (rotations), O(3) (and mirrors), SE(3) or E(3) "
            "(and translations), a library name or a file."
        ),
    ] = None,
    acts: Annotated[
        str | None,
        Option(
            metavar="'fixed, point(1) -> point(1)'",
            help="How the symmetry moves each input, then after -> each output: fixed, "
            "items(axis), index, grid(axis,axis), vector(axis), point(axis) or "
            "irreps(axis, 4x0e+2x1o).",
        ),
    ] = None,
    stored_weights: Annotated[
        bool,
        Option(
            "--stored-weights",
            help="Prove it for the present weights only, and not for all weights.",
        ),
    ] = False,
    shapes: Shapes = None,
    tolerance: Annotated[
        float | None, Option(help="For a matrix, the error allowed in each entry.  [default: 0.01]")
    ] = None,
    report: Reports = None,
    json: Json = None,
    verbose: Verbose = False,
    **options: Any,
) -> None:
    """Prove that a module, or one matrix, respects a symmetry: f(g x) = g f(x)."""
    files = files or []
    given: dict[str, Any] = options | {
        "tolerance": tolerance,
        "stored_weights": stored_weights,
        "acts": acts,
    }
    output = report_output(json, [*files, *filter(None, [group])], report or [])
    if group is None and acts is None:
        if len(files) not in (2, 3) or shapes:
            raise InputError("give --model, --group and --acts, or else MAP SOURCE [TARGET].")
        with output.working() as progress:
            result = symverify.prove_equivariance(
                files[0], files[1], next(iter(files[2:]), None), progress=progress, **given
            )
        return deliver(output, result, report or [], verbose)
    from symverify.subjects.symmetries.prove import prove_named
    from symverify.subjects.symmetries.settings import NamedSymmetrySettings

    if files[1:]:
        raise InputError("with --group, give at most one checkpoint.")
    given |= {"group": group, "inputs": list(map(read_shape, shapes or []))}
    settings = NamedSymmetrySettings.of(given, "a module's symmetry")
    with output.working() as progress:
        result = prove_named(files[0] if files else None, settings, progress)
    return deliver(output, result, report or [], verbose)
