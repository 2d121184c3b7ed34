"""Every example in the manual is run, page by page and in order."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_commands(cli, text):
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
        program, *arguments = shlex.split(command, comments=True)
        if program == "python":
            done = subprocess.run(
                [sys.executable, "-S", *arguments], capture_output=True, text=True
            )
            status, output = done.returncode, done.stdout
        else:
            result = cli(*arguments)
            status, output = result.status, result.out + result.err
        assert status == int((re.findall(r"# status (\d)", command) or [0])[0]), output
        lines = iter(output.splitlines())
        for line in expected.splitlines():
            assert line == "..." or any(found.startswith(line) for found in lines), (line, output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, cli):
    text, names = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(block, names)
        elif language == "toml":
            Path("symverify.toml").write_text(block)
        elif language == "console":
            run_commands(cli, block)
    for target in re.findall(r"\]\(([\w./-]+)[#)]", text):
        assert (page.parent / target).exists(), target
