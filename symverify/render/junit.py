"""Reports as JUnit XML: a refuted claim is a failure, and an unknown one is an error."""

from collections import Counter
from collections.abc import Iterable
from xml.sax.saxutils import escape

from symverify.errors import printable
from symverify.render.digest import tally
from symverify.render.page import Page

Case = tuple[str, str, str, str]  # group, name, verdict, message


def _text(text: str) -> str:
    return escape(printable(text), {'"': "&quot;"})


def suite(title: str, headline: str, cases: Iterable[Case]) -> str:
    """Written line by line, since a tree of very many claims is slow and large."""
    lines = []
    verdicts: Counter[str] = Counter()
    for group, name, verdict, message in cases:
        verdicts[verdict] += 1
        start = f'    <testcase classname="{_text(group)}" name="{_text(name)}"'
        if verdict == "proved":
            lines.append(f"{start} />\n")
        else:
            tag, text = "failure" if verdict == "refuted" else "error", _text(message)
            lines.append(
                f'{start}>\n      <{tag} type="{_text(verdict)}" message="{text}">{text}</{tag}>\n'
                "    </testcase>\n"
            )
    errors = len(lines) - verdicts["proved"] - verdicts["refuted"]
    head = (
        '<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n'
        f'  <testsuite name="{_text(title)}" tests="{len(lines)}" '
        f'failures="{verdicts["refuted"]}" errors="{errors}">\n'
        f'    <properties><property name="headline" value="{_text(headline)}" /></properties>\n'
    )
    return "".join([head, *lines, "  </testsuite>\n</testsuites>\n"])


def render(page: Page) -> str:
    cases = ((f"symverify.{c.kind}", c.statement, c.verdict, c.detail) for c in page.claims)
    return suite(page.title, tally(page), cases)
