"""The commands about the generated group."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import symverify
from symverify.cli.output import Output
from symverify.cli.shared import Inverses, Json, Operators, reads_operators
from symverify.errors import InputError, count, listing, printable
from symverify.exact import brief, digits
from symverify.io.files import write_atomically

_SHOWN_CHARACTERS = 100_000


@reads_operators
def cayley(
    operators: Operators,
    inverses: Inverses = False,
    radius: Annotated[
        int | None, Option(help="Only the elements that take at most this many commands.")
    ] = None,
    schreier: Annotated[
        bool,
        Option("--schreier", help="Write the graph of where each command moves each slot instead."),
    ] = False,
    out: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="Write the graph as .graphml, .dot, .svg or .png. May be repeated.",
        ),
    ] = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Count what commands can reach, and in how many steps (the Cayley graph)."""
    from symverify.render.graph_files import graph_writer

    if schreier and radius is not None:
        raise InputError("--radius would have no effect on the graph on slots. Leave it out.")
    output = Output(json, operators, out or [])
    for path in out or []:
        graph_writer(path)
    with output.working() as progress:
        found = symverify.cayley(
            operators, inverses=inverses, radius=radius, progress=progress, **options
        )
        if schreier and not found.has_slots:
            raise InputError("--schreier draws slots, and matrices have none. Leave it out.")
        if out and not schreier:
            found.require_graph()
        result: dict[str, Any] = {"order": digits(found.order), "inverses": inverses}
        if not schreier:
            result |= {"growth": found.growth, "diameter": found.diameter}
        for path in out or []:  # last, since the graph keeps its memory
            found.save(path, schreier=schreier)
    output.say(
        "order", f"{brief(found.order)}, the number of different results that commands can have"
    )
    if not schreier:
        output.say("growth", f"{listing(found.growth, 200)} of them take 0, 1, 2, ... commands")
        most = f"more than {radius}" if found.diameter is None else found.diameter
        output.say("diameter", f"{most}, the most commands that any of them takes")
    for path in out or []:
        output.say("wrote", str(path))
    output.finish(result)


@reads_operators
def derive(
    operators: Operators,
    target: Annotated[
        str,
        Argument(
            help="The permutation to reach: cycles such as (1,4), a list of where each slot "
            "goes, counted from 0, such as [3,1,2,0], or how ABCD should end, such as "
            "DBCA. With --as matrix: a word, a matrix or its file."
        ),
    ],
    inverses: Inverses = False,
    json: Json = None,
    **options: Any,
) -> None:
    """Find a sequence of commands that gives a target permutation, and prove it."""
    from symverify.render.digest import shorten

    output = Output(json, operators)
    with output.working() as progress:
        found = symverify.derive(operators, target, inverses=inverses, progress=progress, **options)
    quality = "no word is shorter" if found.shortest else "a shorter word may exist"
    output.say(found.claim.verdict, shorten(found.claim.statement, _SHOWN_CHARACTERS))
    output.say("length", f"{count(found.length, 'command')}; {quality}")
    if found.output:
        before, after = (
            listing((f"{x:.7g}" for x in xs), 12) for xs in (found.input, found.output)
        )
        output.say("run", f"[{before}] becomes [{after}], an error of {found.error:.2g}")
    for note in found.notes:
        output.say("note", note)
    error = None if found.error is None else min(1e308, found.error)
    result = {"verdict": found.claim.verdict, "word": found.word, "length": found.length}
    output.finish(result | {"shortest": found.shortest, "error": error})


@reads_operators
def present(
    operators: Operators,
    out: Annotated[
        Path | None,
        Option("--output", "-o", help="Write it to this file, and not to the terminal."),
    ] = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Find relations that define the operators' group, for use with `verify -p`."""
    from rich.text import Text

    output = Output(json, operators, [out] if out else [])
    with output.working() as progress:
        found = symverify.present(operators, progress=progress, **options)
    if out:
        write_atomically(out, f"{found}\n")
        output.say("proved", f"{count(len(found.relations), 'relation')}, written to {out}")
    else:
        output.show(Text("\n".join(map(printable, str(found).split("\n")))))
    output.finish({"verdict": "proved", "presentation": str(found)})


def list_library(json: Json = None) -> None:
    """List the groups that `verify -p` and `train` know by name."""
    from rich.text import Text

    from symverify.algebra.presentations.families import FAMILIES
    from symverify.algebra.presentations.library import named_presentations

    rows = [(f"{letter}n", family.order, family.description) for letter, family in FAMILIES.items()]
    rows += [(entry.title, str(entry.order), entry.description) for entry in named_presentations()]
    output, columns = Output(json), ("name", "order", "description")
    output.show(Text("\n".join("{:<10}{:<22}{}".format(*row) for row in [columns, *rows])))
    output.finish({"presentations": [dict(zip(columns, row)) for row in rows]})
