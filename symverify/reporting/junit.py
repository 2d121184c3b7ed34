"""Reports as JUnit XML: a refuted claim is a failure, and an unknown one is an error."""

import xml.etree.ElementTree as ET
from collections.abc import Iterable

from symverify.errors import printable
from symverify.reporting.report import Report

Case = tuple[str, str, str, str]  # group, name, verdict, message


def suite(title: str, cases: Iterable[Case]) -> str:
    root = ET.Element("testsuites")
    tests = ET.SubElement(root, "testsuite", name=printable(title))
    for group, name, verdict, message in cases:
        case = ET.SubElement(tests, "testcase", classname=group, name=printable(name))
        if verdict != "proved":
            tag = "failure" if verdict == "refuted" else "error"
            text = printable(message)
            ET.SubElement(case, tag, type=verdict, message=text).text = text
    for key, tag in {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}.items():
        tests.set(key, str(len(tests.findall(tag))))
    ET.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ET.tostring(root, encoding="unicode")}\n'


def render(report: Report) -> str:
    cases = ((f"symverify.{c.kind}", c.statement, c.verdict, c.detail) for c in report.claims)
    return suite(report.title, cases)
