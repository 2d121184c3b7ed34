"""The command that proves conservation on a user's own class."""

import math
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import symverify
from symverify import limits
from symverify.cli.proving import Reports, deliver, report_output
from symverify.cli.shared import Json, spare_model, split
from symverify.errors import InputError, blaming, reading
from symverify.settings import Dtype, Settings


def conserve(
    checkpoint: Annotated[Path | None, Argument(help="Weights, to try first as a witness.")] = None,
    *,
    model: Annotated[str, Option(metavar="FILE.py:NAME", help="Your class.")],
    shapes: Annotated[
        list[str] | None,
        Option("--input", metavar="1,2", help="The shape of each input, in order."),
    ] = None,
    weights: Annotated[str | None, Option(metavar="1,2", help="Weights on the slots.")] = None,
    non_negative: Annotated[bool, Option("--non-negative", help="Also prove that.")] = False,
    rounding: Annotated[Dtype | None, Option(help="Bound the total's rounding error.")] = None,
    max_seconds: float = Settings.max_seconds,
    report: Reports = None,
    json: Json = None,
) -> None:
    """Prove that a module keeps the total for all weights and inputs."""
    import torch

    from symverify.operators.inputs import read_input
    from symverify.operators.models import build_model
    from symverify.operators.networks import commands_for

    spare_model(model, json, report)
    output = report_output(json, list(filter(None, [checkpoint])), report or [])
    with output.working() as progress:
        state = None
        if checkpoint:
            with blaming(checkpoint):
                state = read_input(checkpoint)[0]
        with blaming("--weights"), reading("a list of numbers"):
            on_slots = list(map(float, split(weights))) if weights else None
        module = build_model(model, state).module.eval()
        inputs = tuple(torch.ones(_shape(text)) for text in shapes or []) or commands_for(module)
        result = symverify.prove_conservation(
            module,
            inputs,
            weights=on_slots,
            non_negative=non_negative,
            rounding=rounding,
            max_seconds=max_seconds,
            progress=progress,
        )
    deliver(output, result, report or [])


def _shape(text: str) -> list[int]:
    if not re.fullmatch(r"[(\[]?\s*[1-9][0-9]{0,8}([\s,x]+[1-9][0-9]{0,8}){0,7}[\s,]*[)\]]?", text):
        raise InputError(f"--input takes a shape such as 1,3, not {text!r}.")
    shape = list(map(int, re.findall("[0-9]+", text)))
    limits.require(math.prod(shape), limits.OPERATORS, "entries in an input")
    return shape
