"""The commands that train models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Json
from symverify.cli.streams import emit
from symverify.errors import InputError, count, printable
from symverify.settings import Constraint


def demo(
    folder: Annotated[
        Path, Option("--output", "-o", help="The folder for the models and reports.")
    ] = Path("symverify-demo"),
) -> None:
    """Train small models, prove them, catch faulty ones, and repair a GRU."""
    from symverify.api.demo import tour

    output = Output(None)
    with output.working():
        for label, body in tour(folder):
            output.say(label, body)


def train(
    name: Annotated[
        str | None,
        Argument(help="The group to learn, such as S4 (see `symverify list`). Or give --data."),
    ] = None,
    *,
    data: Annotated[
        Path | None,
        Option(help="Your own examples of a state, a command and the next state, as .npz or CSV."),
    ] = None,
    out: Annotated[Path, Option("--output", "-o", help="The .safetensors file to write.")],
    seed: Annotated[int, Option(help="The seed of the random numbers.")] = 0,
    device: Annotated[str, Option(help="A Torch device, such as cuda.")] = "cpu",
    constraint: Annotated[
        Constraint,
        Option(
            help="What turns logits into an operator: a softmax over each column or row, "
            "Sinkhorn, or a hard maximum."
        ),
    ] = "column",
    max_steps: Annotated[int, Option(help="The most training steps to take.")] = 2_000,
    json: Json = None,
) -> None:
    """Learn operators from examples."""
    if out.suffix.lower() != ".safetensors":
        raise InputError(f"{out}: a model's name ends in .safetensors.")
    output = Output(json, [data] if data else [], [out])
    with output.working() as progress:
        found = symverify.train(
            name,
            data=data,
            seed=seed,
            device=device,
            constraint=constraint,
            max_steps=max_steps,
            progress=progress,
        )
    # A failed run never replaces a model that is already there.
    written = found.converged or not out.exists()
    if written:
        symverify.save_model(found.model, out)
    if found.converged:
        sizes = f"{count(len(found.model.names), 'command')} on {count(found.model.controller.slots, 'slot')}"
        output.say("trained", f"{sizes} in {count(found.steps, 'step')} and {found.seconds:.2f} s")
        output.say("leak", f"{found.leak:.1e} from exact permutations, converged")
    else:
        emit(sys.stderr, f"did not converge: {printable(str(found.problem))}.\n")
    output.say("wrote" if written else "kept", f"{out}" if written else f"{out} as it was")
    result = {"converged": found.converged, "problem": found.problem, "leak": found.leak}
    result |= {"steps": found.steps, "seconds": found.seconds, "written": written}
    output.finish(result, "proved" if found.converged else "unknown")
