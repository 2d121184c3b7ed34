"""The prompts, answers, title and labels around a presentation."""

import re
from collections.abc import Iterator

from symverify.algebra.notation.transcripts import blank, exchanges, without_imports

_TITLE = re.compile(
    r"\A\s*(?![\w.]+\(\w*\)[ \t]*[;\n])[^\s<⟨〈〈‹=≅|∣\\^*@\[&/#%][^\n<⟨〈〈‹=≅|∣\\^*@\[&/]*\n"
)
_LABEL = re.compile(
    r"^[^\n<⟨〈〈‹|∣;\"#%/=]{1,80}?(:=|[=≅:]|\\cong)[ \t]*(?=[<⟨〈〈‹]|\\langle|\\left)", re.M
)
_LONGEST_PHRASE = 200


def without_captions(text: str) -> tuple[str, list[str]]:
    """`text` with spaces in place of all that is not a statement, and its title and labels."""
    captions = []

    def noted(found: re.Match[str]) -> str:
        captions.append(found[0].strip())
        return blank(found)

    lines = (line for each in exchanges(text) for line in each.typed + [""] * len(each.printed))
    code = without_imports("\n".join(lines))
    return _LABEL.sub(noted, _TITLE.sub(noted, code)), captions


def phrases(caption: str) -> Iterator[str]:
    """The parts of a caption that could be relations: its clauses and its words."""
    for separator in (r"[,;:=≅]", r"[\s,;:=≅.]"):
        for phrase in dict.fromkeys(map(str.strip, re.split(separator, caption))):
            if len(phrase) > 1:
                yield phrase[:_LONGEST_PHRASE]
