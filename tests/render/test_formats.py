import base64
import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import cvc5
import jsonschema
import pytest
import sample_modules
import torch
from markdown_it import MarkdownIt
from support import DATA, ROOT, S4, matrices

import symverify
from symverify import verify
from symverify.api.saved import report_schema

HOSTILE = [
    '</div><script>document.title="run"</script>',
    "a|b [x](http://x) `\x00\n# $",
    "]]>&\"'" + "w" * 80,
]
SCHEMA = json.loads((ROOT / "docs" / "report.schema.json").read_text())


@pytest.fixture(scope="module")
def hostile():
    return verify(dict(zip(HOSTILE, matrices([S4[0], S4[1], S4[0]], 1e-4))), "S4")


def text_of(report, path):
    report.save(path)
    return path.read_text(encoding="utf-8")


def test_json_is_repeatable_valid_and_loads_whole(tmp_path):
    first, second = (verify(DATA / "s3.pt", "S3", controller="mlp", depth=100) for _ in "ab")
    texts = [re.sub('.*"times".*', "", text_of(r, tmp_path / "r.json")) for r in (first, second)]
    assert texts[0] == texts[1]
    jsonschema.validate(json.loads((tmp_path / "r.json").read_text()), SCHEMA)
    assert symverify.load_report(tmp_path / "r.json").model_dump() == second.model_dump()
    assert report_schema() == SCHEMA


def test_markdown_keeps_names_as_text(hostile, tmp_path):
    html = MarkdownIt("commonmark").enable("table").render(text_of(hostile, tmp_path / "r.md"))
    assert not re.search("<script|<a |<code|<h1", html)
    assert html.count("<table>") == 2
    assert "a|b [x](http://x)" in html


def test_junit_and_in_toto(hostile, tmp_path):
    suite = ET.fromstring(text_of(hostile, tmp_path / "r.xml"))[0]
    assert suite.find("properties/property").get("value").endswith("against S4")
    assert (suite.get("tests"), suite.get("failures")) == (str(len(hostile.claims)), "1")
    report = verify(DATA / "j1.json")
    statement = json.loads(text_of(report, tmp_path / "r.intoto.json"))
    assert statement["subject"][0]["digest"] == {"sha256": report.inputs[0].sha256}
    assert statement["predicate"]["group"]["order"] == "175560"
    (line,) = text_of(report, tmp_path / "r.intoto.jsonl").splitlines()
    envelope = json.loads(line)
    assert (envelope["payloadType"], envelope["signatures"]) == ("application/vnd.in-toto+json", [])
    assert json.loads(base64.b64decode(envelope["payload"])) == statement


def test_cvc5_proves_the_obligations_again(hostile, tmp_path):
    m11 = matrices(symverify.read_presentation("M11").standard.images, 1e-5)
    flow = symverify.prove_conservation(
        sample_modules.Hydraulic(), (torch.ones(1, 2), torch.ones(1, 1))
    )
    for report in (verify(m11, "M11"), hostile, flow):
        blocks = text_of(report, tmp_path / "r.smt2").split("(reset)\n")
        for block in blocks:
            solver = cvc5.Solver(cvc5.TermManager())
            solver.setOption("incremental", "true")
            parser = cvc5.InputParser(solver)
            parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, block, "obligation")
            said = []
            while not (command := parser.nextCommand()).isNull():
                said += command.invoke(solver, parser.getSymbolManager()).split()
            assert said == ["sat"] + ["unsat"] * max(1, block.count("(push"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the path")
@pytest.mark.parametrize("many", [False, True])
def test_html_in_a_browser_at_a_phones_width(hostile, many, tmp_path):
    report = verify(matrices([S4[index % 3] for index in range(100)], 1e-4)) if many else hostile
    page = text_of(report, tmp_path / "r.html")
    assert not re.search(r'(src|href)="(?!data:)', page)
    (tmp_path / "probe.html").write_text(
        """<iframe src="r.html" width="360" onload="const d = this.contentDocument;
        document.body.textContent = JSON.stringify([d.title, d.scripts.length, d.querySelector('h1').innerText,
          d.documentElement.scrollWidth <= 360, [...d.images].filter(i => i.naturalWidth).length])"></iframe>"""
    )
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
    ]
    flags += [
        "disable-component-update",
        "disable-sync",
        "allow-file-access-from-files",
        "dump-dom",
    ]
    flags += [f"user-data-dir={tmp_path / 'profile'}"] + ["no-sandbox"] * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    line = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(line, capture_output=True, text=True, timeout=90).stdout
    title, scripts, heading, fits, pictures = json.loads(
        re.search(r"<body>(.*)", dom)[1].partition("</body>")[0]
    )
    assert title.lower().startswith(report.verdict)
    assert (scripts, fits, pictures) == (0, True, 27 if many else 12)
    assert report.verdict in heading.lower()


def test_notebooks_get_a_frame(hostile):
    assert hostile._repr_html_().count("<") == 2
