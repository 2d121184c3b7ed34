"""The command that proves conservation on a user's own class."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from symverify.cli.proving import Reports, deliver, report_output
from symverify.cli.shared import Json, spare_model, split
from symverify.errors import InputError, blaming, reading
from symverify.settings import Dtype, Settings

Shapes = Annotated[
    list[str] | None, Option("--input", metavar="1,2", help="The shape of each input, in order.")
]


def conserve(
    checkpoint: Annotated[Path | None, Argument(help="Weights, to try first as a witness.")] = None,
    *,
    model: Annotated[str, Option(metavar="FILE.py:NAME", help="Your class, with any arguments.")],
    key: Annotated[str | None, Option(help="The weights to read, if the file has several.")] = None,
    shapes: Shapes = None,
    weights: Annotated[str | None, Option(metavar="1,2", help="Weights on the slots.")] = None,
    balance: Annotated[
        str | None, Option(metavar="'x.sum(-1) = outputs.sum(-1)'", help="What should be kept.")
    ] = None,
    non_negative: Annotated[bool, Option("--non-negative", help="Also prove that.")] = False,
    non_negative_inputs: Annotated[
        list[int] | None,
        Option("--non-negative-input", metavar="N", help="The same, given that input N is."),
    ] = None,
    rounding: Annotated[Dtype | None, Option(help="Bound the total's rounding error.")] = None,
    max_seconds: float = Settings.max_seconds,
    max_megabytes: int = int(Settings.max_megabytes),
    report: Reports = None,
    json: Json = None,
) -> None:
    """Prove that a module keeps the total for all weights and inputs."""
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
    deliver(output, result, report or [])


def read_shape(text: str) -> list[int]:
    if not re.fullmatch(r"[(\[]?\s*[1-9][0-9]{0,8}([\s,x]+[1-9][0-9]{0,8}){0,7}[\s,]*[)\]]?", text):
        raise InputError(f"--input takes a shape such as 1,3, not {text!r}.")
    return list(map(int, re.findall("[0-9]+", text)))
