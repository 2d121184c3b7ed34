"""The command that proves conservation on a user's own class."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from symverify.cli.proving import Reports, deliver, report_output
from symverify.cli.shared import Json, MaxMegabytes, MaxSeconds, Verbose, spare_model, split
from symverify.errors import InputError, blaming, reading
from symverify.settings import Dtype, Settings

Shapes = Annotated[
    list[str] | None,
    Option(
        "--input",
        metavar="1,2",
        help="The shape of an input. Repeat it for each, in order, unless --model gives "
        "example inputs.",
    ),
]


def conserve(
    checkpoint: Annotated[
        Path | None,
        Argument(
            help="A checkpoint. The proof covers all weights; these are tried first in the "
            "search for a failure."
        ),
    ] = None,
    *,
    model: Annotated[
        str,
        Option(
            metavar="FILE.py:NAME",
            help="Your class or function, with any literal arguments: net.py:Flow(width=8). It "
            "gives a module, or a module and example inputs.",
        ),
    ],
    key: Annotated[str | None, Option(help="The weights to read, if the file has several.")] = None,
    shapes: Shapes = None,
    weights: Annotated[
        str | None,
        Option(
            metavar="1,2",
            help="Prove that this weighted sum of the state's entries is kept, in place of the "
            "plain sum.",
        ),
    ] = None,
    balance: Annotated[
        str | None,
        Option(
            metavar="'x.sum(-1) = outputs.sum(-1)'",
            help="The equation to prove, in the forward's argument names and `outputs`, in "
            "place of the plain sum.",
        ),
    ] = None,
    non_negative: Annotated[
        bool,
        Option(
            "--non-negative",
            help="Also prove that no output is negative, given that the first input is not.",
        ),
    ] = False,
    non_negative_inputs: Annotated[
        list[int] | None,
        Option(
            "--non-negative-input",
            metavar="N",
            help="Also prove that no output is negative, given that input N, counted from 0, "
            "is not. May be repeated.",
        ),
    ] = None,
    rounding: Annotated[
        Dtype | None,
        Option(help="Also bound by how much rounding in this format can change the total."),
    ] = None,
    max_seconds: MaxSeconds = Settings.max_seconds,
    max_megabytes: MaxMegabytes = int(Settings.max_megabytes),
    report: Reports = None,
    json: Json = None,
    verbose: Verbose = False,
) -> None:
    """Prove that a module keeps the sum of its state, for all weights and inputs."""
    from symverify.subjects.modules import prove as construction
    from symverify.subjects.modules.settings import ConserveSettings

    with blaming("--weights"), reading("a list of numbers"):
        on_slots = None if weights is None else list(map(float, split(weights)))
    given = {
        "model": model,
        "key": key,
        "inputs": list(map(read_shape, shapes or [])),
        "weights": on_slots,
        "balance": balance,
        "non_negative": non_negative_inputs or non_negative,
        "rounding": rounding,
        "max_seconds": max_seconds,
        "max_megabytes": max_megabytes,
    }
    settings = ConserveSettings.of(given, "conserve")
    spare_model(model, json, report)
    output = report_output(json, list(filter(None, [checkpoint])), report or [])
    with output.working() as progress:
        result = construction.conserve(checkpoint, settings, progress)
    deliver(output, result, report or [], verbose)


def read_shape(text: str) -> list[int]:
    if not re.fullmatch(r"[(\[]?\s*[1-9][0-9]{0,8}([\s,x]+[1-9][0-9]{0,8}){0,7}[\s,]*[)\]]?", text):
        raise InputError(f"--input takes a shape such as 1,3, not {text!r}.")
    return list(map(int, re.findall("[0-9]+", text)))
