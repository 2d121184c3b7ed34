"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from symverify.errors import InputError
from symverify.io.files import PathLike, require_writable
from symverify.models.references import python_file
from symverify.settings import SNAP_TOLERANCE, Conserving, Constraint, Dtype, Orientation, Tolerant
from symverify.subjects import Kind

Operators = Annotated[
    list[Path],
    Argument(
        help="Files of operators: .safetensors, .pt, .npy, .npz, .json, .csv, .txt or .gap; or a checkpoint's folder."
    ),
]
Json = Annotated[
    str | None, Option("--json", metavar="FILE", help="Write the result as JSON; - for stdout.")
]
Inverses = Annotated[bool, Option("--inverses", help="Allow the commands' inverses too.")]

_READING: dict[str, Any] = {
    "kind": Annotated[Kind, Option("--as", help="The kind of operator.")],
    "orientation": Annotated[Orientation, Option(help="column: y = M @ x. row: y = x @ M.")],
    "snap_tolerance": Annotated[
        float, Option(help="Largest leak, or spectral distance, that still snaps.")
    ],
    "controller": Annotated[
        Literal["mlp"] | None, Option(help="Read bare weights as a Linear/ReLU stack.")
    ],
    "model": Annotated[
        str | None,
        Option(
            metavar="FILE.py:NAME", help="Your own class; also package.module:NAME(4, width=8)."
        ),
    ],
    "constraint": Annotated[
        Constraint | None, Option(help="What follows --controller or --logits.")
    ],
    "logits": Annotated[bool, Option("--logits", help="The file holds logits, not operators.")],
    "key": Annotated[
        str | None, Option(help="The item to read from a file that holds several, or a glob.")
    ],
    "axis": Annotated[int | None, Option(help="The axis along which operators are stacked.")],
    "names": Annotated[str | None, Option(metavar="A,B", help="Name the operators, in order.")],
    "max_seconds": Annotated[float, Option(help="Time allowed for searches.")],
    "max_megabytes": Annotated[int, Option(help="Memory allowed for each search.")],
}
_CLAIMS: dict[str, Any] = {
    "relations_only": Annotated[
        bool, Option("--relations-only", help="Accept a quotient of the group.")
    ],
    "bind": Annotated[
        list[str] | None, Option(metavar="GENERATOR=OPERATOR,...", help="Bind them yourself.")
    ],
    "define": Annotated[
        list[str] | None, Option(metavar="'NAME = WORD'", help="Name a derived operator.")
    ],
    "claims": Annotated[
        list[str] | None,
        Option("--claim", metavar="'WORD = WORD'", help="Prove an equality, or != too."),
    ],
    "intended": Annotated[
        list[str] | None,
        Option(metavar="'NAME = CYCLES'", help="Prove that a command is that permutation."),
    ],
    "interval_system": Annotated[
        bool, Option("--interval-system", help="Prove Lewin's two axioms.")
    ],
    "mass_tolerance": Annotated[
        float, Option(help="How much of the total one command may change.")
    ],
    "depth": Annotated[int | None, Option(help="Prove that this many commands stay accurate.")],
    "tolerance": Annotated[float, Option(help="The error allowed, as a fraction of max(abs(x)).")],
    "dtype": Annotated[Dtype | None, Option(help="The executor's format; by default the file's.")],
    "command_noise": Annotated[
        float | None, Option(help="Prove that commands this far from one-hot work.")
    ],
    "embeddings": Annotated[
        bool, Option("--embeddings", help="Fit matrices to a vector for each group element.")
    ],
    "elements": Annotated[
        str | None, Option(metavar="FILE", help="Each row's element: a word or permutation a line.")
    ],
    "machine": Annotated[
        str | None,
        Option(metavar="FILE", help="What a sequence model should output: JSON, DOT or a table."),
    ],
}


_DEFAULTS = (
    vars(Conserving()) | vars(Tolerant()) | {"snap_tolerance": SNAP_TOLERANCE, "names": None}
)
_DEFAULTS |= {"relations_only": False, "interval_system": False, "embeddings": False}
_OUTPUTS = ("json", "report", "out")


def spare_model(model: str | None, *outputs: PathLike | list[Path] | None) -> None:
    """Refuse to write any of `outputs` over the Python file of `model`."""
    if file := model and python_file(model):
        _spare(file, *outputs)


def _spare(file: Path, *outputs: PathLike | list[Path] | None) -> None:
    for given in filter(None, outputs):
        for path in given if isinstance(given, list | tuple) else [given]:
            if not Path(path).is_dir():
                require_writable(path, (file,))


def _with_options(table: dict[str, Any], command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the options in `table`. It receives those that were given as `**options`."""

    @wraps(command)
    def wrapped(context: Context, **arguments: Any) -> None:
        for name in table:
            source = context.get_parameter_source(name)
            if source is None or source.name == "DEFAULT":
                del arguments[name]
        parsers: dict[str, Callable[[Any], Any]] = {
            "names": _names,
            "bind": _binding,
            "intended": _intended,
        }
        for name in parsers.keys() & arguments.keys():
            arguments[name] = parsers[name](arguments[name])
        spare_model(arguments.get("model"), *map(arguments.get, _OUTPUTS))
        for file in filter(None, map(arguments.get, ("machine", "elements"))):
            _spare(Path(file), *map(arguments.get, _OUTPUTS))
        command(**arguments)

    context = inspect.Parameter(
        "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context
    )
    own = [context, *list(inspect.signature(command).parameters.values())[:-1]]
    shared = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=kind
        )
        for name, kind in table.items()
    ]
    wrapped.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return wrapped


reads_operators = partial(_with_options, _READING)
proves_claims = partial(_with_options, _CLAIMS | _READING)


def split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _names(text: str) -> list[str]:
    if not split(text):
        raise InputError("--names lists the operators' names, as in --names AB,BC.")
    return split(text)


def _intended(texts: list[str]) -> dict[str, str]:
    found = {name.strip(): target.strip() for name, _, target in (x.partition("=") for x in texts)}
    if len(found) < len(texts) or not all(found.values()):
        raise InputError("--intended names each command once, as in --intended 'op1 = (1,2)'.")
    return found


def _binding(texts: list[str]) -> dict[str, str]:
    pairs = [item.partition("=") for text in texts for item in split(text)]
    binding = {generator.strip(): operator.strip() for generator, _, operator in pairs}
    if not 0 < len(binding) == len(pairs) or not all(binding.values()):
        raise InputError("--bind names each generator once, as in --bind s1=AB,s2=BC.")
    return binding
