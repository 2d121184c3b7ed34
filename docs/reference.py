"""Write the commands, options and settings into cli.md, from the code: make reference"""

import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from typer import Context
from typer.main import get_command

from symverify import subjects
from symverify.api.policy import _ON_A_MODEL
from symverify.cli.app import app

PAGE = Path(__file__).with_name("cli.md")
MARK = "<!-- `make reference` writes all that follows, from the code. -->\n"
# Options that several commands share stand once: those that the named command shares with `verify`.
SHARED = {"Options for reading operators": "cayley", "Options for claims": "verify"}


def _line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _row(parameter: Any, context: Context) -> str:
    usage, meaning = parameter.get_help_record(context)[0], parameter.help or ""
    if parameter.param_type_name == "argument":
        name = parameter.name.upper() + "..." * (parameter.nargs == -1)
    else:
        value = "" if parameter.is_flag else parameter.metavar or "VALUE"
        name = f"{', '.join(sorted(parameter.opts, key=len))} {value}".strip()
    if choices := not parameter.metavar and re.search(r"[\w-]+(\|[\w-]+)+", usage):
        meaning += f" Choose from `{choices[0].replace('|', '`, `')}`."
    default = parameter.default
    shown = "" if default is None or default is False else f"`{default}`"
    return _line(f"`{name}`", "required" if parameter.required else shown, meaning.strip())


def _table(rows: list[str]) -> list[str]:
    return [_line("option", "default", "meaning"), _line(*["---"] * 3), *rows, ""] if rows else []


def _commands() -> Iterator[str]:
    commands = get_command(app).commands
    rows = {
        name: [_row(own, Context(command)) for own in command.params]
        for name, command in commands.items()
    }
    in_all = [row for row in rows["verify"] if all(row in rows[x] for x in ("export", "repair"))]
    in_all = [row for row in in_all if "`--json" not in row and "`OPERATORS" not in row]
    shared = {}
    for title, example in SHARED.items():
        shared[title] = [row for row in in_all if row in rows[example]]
        in_all = [row for row in in_all if row not in shared[title]]
    yield "## Commands\n"
    for name, command in commands.items():
        taken = {title: own for title, own in shared.items() if set(own) <= set(rows[name])}
        paragraphs = (" ".join(text.split()) for text in command.help.split("\n\n"))
        yield f"### {name}\n"
        yield "\n\n".join(paragraphs) + "\n"
        yield from _table([row for row in rows[name] if not any(row in x for x in taken.values())])
        if links := [f"[{x.lower()}](#{x.lower().replace(' ', '-')})" for x in taken]:
            yield f"It also takes the {' and the '.join(links)}.\n"
    for title, own in shared.items():
        yield f"## {title}\n"
        yield from _table(own)


def _settings() -> Iterator[str]:
    jobs = {
        kind: subjects.part(folder, "settings").BY_KIND[kind]
        for kind, folder in subjects.BY_KIND.items()
    }
    jobs |= _ON_A_MODEL
    takers: dict[str, list[str]] = {}
    for job, settings in jobs.items():
        for setting in fields(settings):
            takers.setdefault(setting.name, []).append(job)
    yield "## Which job takes which setting\n"
    yield "These are the names for Python and policies. A job is a `kind` of `verify`, or a command.\n"
    yield _line("settings", "jobs")
    yield _line("---", "---")
    for own in dict.fromkeys(map(tuple, takers.values())):
        names = (f"`{name}`" for name, found in takers.items() if tuple(found) == own)
        yield _line(", ".join(names), "all" if len(own) == len(jobs) else ", ".join(own))


def page() -> str:
    written_by_hand, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    return "\n".join([written_by_hand + MARK, *_commands(), *_settings(), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
