"""Writing what was measured into the page of results."""

import re
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def write(topic: str, measured: str) -> None:
    """Replace the topic's results, and keep the account of its method."""
    start, end = f"<!-- {topic} -->", "<!-- end -->"
    block = f"{start}\n\n{measured.strip()}\n\n{end}"
    text, places = re.subn(f"{start}.*?{end}", lambda _: block, PAGE.read_text("utf-8"), flags=re.S)
    if places != 1:
        raise LookupError(f"{PAGE.name} has {places} places for {topic}")
    (draft := PAGE.with_suffix(".draft")).write_text(text, "utf-8")
    draft.replace(PAGE)
