"""The list of commands."""

from typing import Annotated

import typer

from symverify.cli import (
    arithmetic,
    auditing,
    checking,
    equivariance,
    groups,
    learning,
    modules,
    proving,
    repairing,
)
from symverify.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"symverify {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Prove what learned operators do.

    Exit status: 0 all proved, 1 something refuted, 2 bad input, 3 something unknown.
    """


app.command()(learning.demo)
app.command()(learning.train)
app.command()(proving.verify)
app.command()(modules.conserve)
app.command()(equivariance.equivariance)
app.command()(groups.cayley)
app.command()(groups.derive)
app.command()(groups.present)
app.command()(auditing.audit)
app.command()(checking.check)
app.command()(proving.export)
app.command()(repairing.repair)
_leading_minus = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
app.command(context_settings=_leading_minus)(arithmetic.calc)
app.command()(arithmetic.laws)
app.command("list")(groups.list_library)
