"""The commands about arithmetic in embedding space."""

from typing import Annotated

from typer import Argument

import symverify
from symverify.cli.output import Output
from symverify.cli.proving import Reports, deliver, report_output
from symverify.cli.shared import Json, Verbose


def calc(
    expression: Annotated[
        list[str], Argument(help="An arithmetic expression, such as 1847*392 or -sqrt(2)/3.")
    ],
    json: Json = None,
) -> None:
    """Compute an expression on vectors, and print the digits that its error bound supports."""
    from rich.text import Text

    output = Output(json)
    result = symverify.create_unified_model().compute(" ".join(expression))
    output.show(Text(str(result)))
    output.finish({"value": result.value, "error_bound": result.error_bound, "digits": str(result)})


def laws(report: Reports = None, json: Json = None, verbose: Verbose = False) -> None:
    """Prove the laws of the embeddings that `calc` uses."""
    output = report_output(json, [], report or [])
    with output.working():
        result = symverify.prove_embedding_laws()
    deliver(output, result, report or [], verbose)
