"""Moore machines, Mealy machines and DFAs in DOT, as AALpy writes them."""

import re
from functools import cache
from typing import Any

from lark import Lark, Token, UnexpectedInput

from symverify.errors import InputError, count, listing
from symverify.subjects.sequences.transitions import Transition

Attributes = dict[str, str]
Edge = tuple[str, str, Attributes]

_START = re.compile(r"__start\d*")
_ACCEPTING = "doublecircle"
# Any other attribute, such as `dir` or `peripheries`, may change what the drawing means.
_READ_OR_COSMETIC = re.compile(
    r"label|shape|style|(fill|font)?color|font(name|size)|width|height|fixedsize|margin|penwidth"
    r"|arrowsize|pos|lp|rects|tooltip"
)


def read_dot(text: str) -> tuple[str, list[str], list[Transition]]:
    """The start, the states and the transitions."""
    nodes, edges = _graph(text)
    starts = [target for source, target, _ in edges if _START.fullmatch(source)]
    if len(starts) != 1:
        raise InputError(
            f"it marks {count(len(starts), 'start')}. Mark one, with an edge such as __start0 -> s0."
        )
    states = {name: own for name, own in nodes.items() if not _START.fullmatch(name)}
    outputs, transitions = _outputs_by_state(states), []
    for source, target, attributes in edges:
        token, edge = attributes.get("label", "").strip(), f"the edge {source} -> {target}"
        if source not in states:
            if token:
                raise InputError(f"{edge} marks the start, so its label {token!r} is not read.")
            continue
        if outputs is not None:
            output = outputs.get(target)
        elif "/" in token:
            token, output = (part.strip() for part in token.rsplit("/", 1))
        else:
            raise InputError(
                f'{edge} has no output. Label states as "s0|1", or edges as "token/1", or give '
                f"accepting states shape={_ACCEPTING}."
            )
        if not token:
            raise InputError(f"{edge} has no token as its label.")
        transitions.append(Transition(source, token, target, output))
    return starts[0], list(states), transitions


def _outputs_by_state(states: dict[str, Attributes]) -> dict[str, str] | None:
    """Those of a Moore machine or a DFA. None if the states have none."""
    accepting = {name for name, own in states.items() if own.get("shape") == _ACCEPTING}
    labels = {name: own.get("label", "").strip("{ }") for name, own in states.items()}
    outputs = {name: text.split("|", 1)[1].strip() for name, text in labels.items() if "|" in text}
    if not outputs:
        return {name: str(name in accepting) for name in states} if accepting else None
    if accepting:
        raise InputError(f"its states have outputs, and {min(accepting)} is also accepting.")
    if bare := [name for name in states if name not in outputs]:
        raise InputError(f'no output is given for {listing(bare)}. Label each state as "s0|1".')
    return outputs


def _graph(text: str) -> tuple[dict[str, Attributes], list[Edge]]:
    """As in Graphviz, a node takes the defaults that are in force where it first appears."""
    try:
        statements: list[Any] = _parser().parse(text).children[1:]
    except UnexpectedInput as error:
        raise InputError(
            f"line {error.line}, column {error.column}: this is cut off, or not a digraph of plain "
            "nodes and edges."
        ) from None
    defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
    nodes: dict[str, Attributes] = {}
    edges: list[Edge] = []
    labelled: set[str] = set()
    for statement in statements:
        *words, listed = statement.children
        names = [_text(word) for word in words]
        if statement.data == "setting" or words[0].type == "GRAPH":
            continue
        attributes = _attributes(listed)
        if statement.data == "defaults":
            defaults[names[0].lower()] |= attributes
            continue
        for name in names:
            nodes.setdefault(name, dict(defaults["node"]))
        if statement.data == "edge":
            edges.append((names[0], names[1], defaults["edge"] | attributes))
            continue
        if "label" in attributes:
            if names[0] in labelled:
                raise InputError(f"line {words[0].line}: {names[0]} is labelled twice.")
            labelled.add(names[0])
        nodes[names[0]] |= attributes
    return nodes, edges


def _attributes(listed: Any) -> Attributes:
    found: Attributes = {}
    for key, value in (setting.children for setting in (listed.children if listed else ())):
        if (name := _text(key)) in found:
            raise InputError(f"line {key.line}: {name} is given twice.")
        if not _READ_OR_COSMETIC.fullmatch(name):
            raise InputError(f"line {key.line}: the attribute {name} is not read. Remove it.")
        found[name] = _text(value)
    return found


def _text(word: Token) -> str:
    return word[1:-1].replace('\\"', '"') if word.type == "STRING" else str(word)


@cache
def _parser() -> Lark:
    return Lark.open("dot.lark", rel_to=__file__, parser="lalr")
