"""The command that proves a module, or one matrix, equivariant."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.modules import Shapes, read_shape
from symverify.cli.proving import Reports, deliver, report_output
from symverify.cli.shared import Json, reads_operators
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
        Option(help="Sn, Zn, C4, D4, SO(3), O(3), SE(3), E(3), a library name or a file."),
    ] = None,
    acts: Annotated[
        str | None,
        Option(metavar="'fixed, point(1) -> point(1)'", help="How each input and output moves."),
    ] = None,
    stored_weights: Annotated[
        bool, Option("--stored-weights", help="Ask only about the present weights.")
    ] = False,
    shapes: Shapes = None,
    tolerance: Annotated[
        float | None, Option(help="For a matrix, the error allowed in each entry.  [default: 0.01]")
    ] = None,
    report: Reports = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Prove that a module, or a linear map, commutes with a whole group."""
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
        return deliver(output, result, report or [])
    from symverify.subjects.symmetries.prove import prove_named
    from symverify.subjects.symmetries.settings import NamedSymmetrySettings

    if files[1:]:
        raise InputError("with --group, give at most one checkpoint.")
    given |= {"group": group, "inputs": list(map(read_shape, shapes or []))}
    settings = NamedSymmetrySettings.of(given, "a module's symmetry")
    with output.working() as progress:
        result = prove_named(files[0] if files else None, settings, progress)
    return deliver(output, result, report or [])
