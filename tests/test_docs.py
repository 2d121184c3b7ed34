"""Every example in the manual is run, page by page and in order, and every link is followed.

| a fenced block | is |
| --- | --- |
| any whose first line is `# NAME.ext` | saved as that file |
| `python` | run, with any `test_` function that it defines |
| `text`, straight after Python that prints | what that prints |
| `console` | commands after `$ `, each with its output. `# status N` gives a status other than 0 |

Each line of an output that is shown must start a line of the real one, in order. `...` skips lines.
"""

import contextlib
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import symverify

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?=\n```text\n(.*?)^```|)", re.M | re.S)
# The proofs quote lines of code to reason about, which are not programs.
WITH_EXAMPLES = [page for page in PAGES if page.parent.name != "soundness"]


def name_of(page):
    return str(page.relative_to(ROOT))


def assert_shows(expected, output):
    lines = iter(output.splitlines())
    for line in expected.splitlines():
        assert line == "..." or any(found.startswith(line) for found in lines), f"{line}\n{output}"


def run_commands(cli, text):
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        program, *arguments = shlex.split(command, comments=True)
        if program == "python":
            done = subprocess.run(
                [sys.executable, "-S", *arguments], capture_output=True, text=True
            )
            status, output = done.returncode, done.stdout
        else:
            assert program == "symverify"
            result = cli(*arguments)
            status, output = result.status, result.out + result.err
        assert status == int((re.findall(r"# status (\d)", command) or [0])[0]), output
        assert_shows(expected, output)


def run_python(code, names):
    """What `code` prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    for name in re.findall(r"^def (test_\w+)", code, re.M):
        names[name]()
    return printed.getvalue()


@pytest.fixture
def importable_folder(tmp_path, monkeypatch):
    """A page may import the files that it saves, and the next page does not see them."""
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
@pytest.mark.usefixtures("importable_folder")
def test_examples_run_and_print_what_is_shown(page, cli):
    names = {}
    for language, block, shown in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file := re.match(r"# (\w+\.\w+)\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "python" and (printed := run_python(block, names)):
            assert_shows(shown, printed)
        elif language == "console":
            run_commands(cli, block)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each link into the project, as the file and the anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """The anchors that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_every_page_and_recipe_is_linked_from_another():
    linked = {file for page in PAGES for file, _ in links(page) if file != page}
    files = [*PAGES[1:], *(ROOT / "examples").glob("*.py")]
    assert not [file.name for file in files if not {file, file.parent} & linked]


def test_the_api_page_has_every_public_name():
    written = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text(encoding="utf-8")))
    assert not set(symverify.__all__) - written - {"__version__"}
