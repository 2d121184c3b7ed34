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
        help="Files that hold the operators, one matrix or permutation for each command, "
        "or a model's weights: .safetensors, .pt, .ckpt, .npy, .npz, .json, .csv, "
        ".txt or .gap; or a checkpoint's folder."
    ),
]
Json = Annotated[
    str | None,
    Option(
        "--json",
        metavar="FILE",
        help="Write the result as JSON. With -, it is all that goes to standard output.",
    ),
]
Verbose = Annotated[
    bool, Option("--verbose", "-v", help="List every claim, with the routine ones that hold.")
]
Inverses = Annotated[
    bool, Option("--inverses", help="Allow each command to be undone too, as one step.")
]

MaxSeconds = Annotated[
    float, Option(help="Seconds allowed. What is not settled by then is unknown.")
]
MaxMegabytes = Annotated[int, Option(help="Megabytes of memory allowed for each search.")]

_READING: dict[str, Any] = {
    "kind": Annotated[
        Kind,
        Option(
            "--as",
            help="What the operators should be. permutation (the default) reorders the slots, "
            "which are the entries of the state x; signed also changes signs; function "
            "may merge slots; stochastic and doubly-stochastic mix them; matrix is any "
            "matrix in any basis; recurrent is a sequence model.",
        ),
    ],
    "orientation": Annotated[
        Orientation,
        Option(
            help="How your code applies a matrix. column (the default): y = M @ x. row: y = x @ M."
        ),
    ],
    "snap_tolerance": Annotated[
        float,
        Option(
            help="How far an operator may be from the nearest exact one: its leak, the largest "
            "row or column sum of abs(stored - exact), or with --as matrix the spectral "
            "norm of that difference."
        ),
    ],
    "controller": Annotated[
        Literal["mlp"] | None,
        Option(
            help="The file holds the weights of a Linear/ReLU stack that turns a one-hot "
            "command into an operator's logits."
        ),
    ],
    "model": Annotated[
        str | None,
        Option(
            metavar="FILE.py:NAME",
            help="Your own class, to load the weights into. It may be in a package and take "
            "literal arguments: package.module:NAME(4, width=8).",
        ),
    ],
    "constraint": Annotated[
        Constraint | None,
        Option(
            help="What turns logits into an operator, with --controller or --logits: a softmax "
            "over each column (the default) or row, Sinkhorn, or a hard maximum."
        ),
    ],
    "logits": Annotated[bool, Option("--logits", help="The file holds logits, not operators.")],
    "key": Annotated[
        str | None,
        Option(
            help="The item to read from a file that holds several, or a glob such as "
            "'*.mix_logits'."
        ),
    ],
    "axis": Annotated[
        int | None, Option(help="The axis of the array along which the operators are stacked.")
    ],
    "names": Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Name the operators, or a sequence model's tokens, in the file's order.",
        ),
    ],
    "max_seconds": MaxSeconds,
    "max_megabytes": MaxMegabytes,
}
_CLAIMS: dict[str, Any] = {
    "relations_only": Annotated[
        bool,
        Option(
            "--relations-only",
            help="Prove only the presentation's relations. A smaller group (a quotient) then "
            "passes, even operators that do nothing.",
        ),
    ],
    "bind": Annotated[
        list[str] | None,
        Option(
            metavar="GENERATOR=OPERATOR,...",
            help="Say which operator stands for each generator of the presentation. By default "
            "they match by name, or else by position.",
        ),
    ],
    "define": Annotated[
        list[str] | None,
        Option(
            metavar="'NAME = WORD'",
            help="Name a product of commands, for use in --claim, as in 'AC = AB*BC*AB'. May "
            "be repeated.",
        ),
    ],
    "claims": Annotated[
        list[str] | None,
        Option(
            "--claim",
            metavar="'WORD = WORD'",
            help="Prove that two products of commands act alike, or with != that they differ. "
            "a*b does a, then b, and 1 does nothing. May be repeated.",
        ),
    ],
    "intended": Annotated[
        list[str] | None,
        Option(
            metavar="'NAME = CYCLES'",
            help="Prove that a command is that permutation, as in 'op1 = (1,2)', which swaps "
            "slots 1 and 2. May be repeated.",
        ),
    ],
    "interval_system": Annotated[
        bool,
        Option(
            "--interval-system",
            help="Prove Lewin's axioms for an interval system: exactly one element of the "
            "group takes any slot to any other.",
        ),
    ],
    "mass_tolerance": Annotated[
        float,
        Option(help="By how much one command may change sum(x), as a fraction of sum(abs(x))."),
    ],
    "depth": Annotated[
        int | None,
        Option(
            help="Prove that every run of up to this many commands stays within --tolerance in "
            "floating point, or that a sequence model is right on every input of up to "
            "this many tokens."
        ),
    ],
    "tolerance": Annotated[
        float,
        Option(
            help="The error allowed after a run, as a fraction of the input's size: "
            "max(abs(x)), or its norm with --as matrix, or sum(abs(x)) for stochastic "
            "matrices."
        ),
    ],
    "dtype": Annotated[
        Dtype | None,
        Option(help="The floating-point format that runs use. By default it is the file's."),
    ],
    "command_noise": Annotated[
        float | None,
        Option(
            help="Prove that a controller picks the same operator when each entry of a one-hot "
            "command is off by up to this much."
        ),
    ],
    "embeddings": Annotated[
        bool,
        Option(
            "--embeddings",
            help="With --as matrix: the file is an embedding table, with a row for each "
            "element of the group. Fit matrices to it, and verify those.",
        ),
    ],
    "elements": Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="With --embeddings: the element that each row stands for, as a word or a "
            "permutation on each line.",
        ),
    ],
    "machine": Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="With --as recurrent: the finite state machine whose outputs the model should "
            "give, as JSON, DOT or a table.",
        ),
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
