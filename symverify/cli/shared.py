"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from symverify.options import Constraint, Options, Orientation

Operators = Annotated[
    list[Path],
    Argument(help="Files of operators: .safetensors, .pt, .npy, .npz, .json, .csv, .txt or .gap."),
]
Json = Annotated[
    str | None, Option("--json", metavar="FILE", help="Write the result as JSON; - for stdout.")
]
Inverses = Annotated[bool, Option("--inverses", help="Allow the commands' inverses too.")]

_READING: dict[str, Any] = {
    "orientation": Annotated[Orientation, Option(help="column: y = M @ x. row: y = x @ M.")],
    "snap_tolerance": Annotated[float, Option(help="Largest leak that still snaps.")],
    "controller": Annotated[
        Literal["mlp"] | None, Option(help="Read bare weights as a Linear/ReLU stack.")
    ],
    "model": Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="Load the weights into your own class.")
    ],
    "constraint": Annotated[Constraint, Option(help="What follows --controller or --logits.")],
    "logits": Annotated[bool, Option("--logits", help="The file holds logits, not operators.")],
    "key": Annotated[str | None, Option(help="The item to read from a file that holds several.")],
    "axis": Annotated[int | None, Option(help="The axis along which operators are stacked.")],
    "names": Annotated[str | None, Option(metavar="A,B", help="Name the operators, in order.")],
    "max_seconds": Annotated[float, Option(help="Time allowed for searches.")],
    "max_megabytes": Annotated[int, Option(help="Memory allowed for each search.")],
}


def reads_operators(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the options for reading operators, which it receives as `**options`."""

    @wraps(command)
    def wrapped(**arguments: Any) -> None:
        arguments["names"] = split(arguments["names"] or "")
        command(**arguments)

    own = list(inspect.signature(command).parameters.values())[:-1]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if name == "names" else getattr(Options, name),
            annotation=annotation,
        )
        for name, annotation in _READING.items()
    ]
    wrapped.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return wrapped


def split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
