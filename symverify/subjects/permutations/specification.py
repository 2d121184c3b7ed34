"""Reading what the user asks to have proved, and tying it to the operators."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from symverify.algebra.notation.cycles import read_permutation
from symverify.algebra.presentations import library
from symverify.algebra.presentations.multiplication import table_presentation
from symverify.algebra.presentations.presentation import Presentation, bind
from symverify.algebra.words.word import Explicit, Relation
from symverify.budget import Meter
from symverify.errors import InputError, blaming, did_you_mean, listing
from symverify.io.files import as_text, read_bytes
from symverify.operators.operator_set import OperatorSet
from symverify.operators.read import require_used
from symverify.signatures import Presented
from symverify.spelling import option
from symverify.subjects.permutations.multiplication_tables import (
    EXTENSIONS,
    read_multiplication_table,
)
from symverify.subjects.permutations.request import Request
from symverify.subjects.permutations.settings import Specified


def read_presentation(
    given: Presented, operators: Sequence[str] = (), meter: Meter | None = None
) -> Presentation:
    """A presentation from a library name, a file, its own text, or a multiplication table.

    A table is presented on those of its elements that `operators` are named after, if they are.
    """
    if isinstance(given, Presentation):
        return given
    if not isinstance(given, str | os.PathLike):
        with blaming("the table"):
            return table_presentation(*read_multiplication_table(given), operators)
    text = os.fspath(given)
    if text.lower().endswith(EXTENSIONS):
        with blaming(text):
            return table_presentation(*read_multiplication_table(Path(text)), operators)
    is_file = os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112
    if isinstance(given, str) and len(text) < 40 and not re.search(r"[.\\<|]|/.*/", text):
        if (entry := library.find(text)) and is_file:
            raise InputError(
                f"{text} is both a library entry and a file. Write ./{text} for the file."
            )
        if entry:
            return entry
    from symverify.algebra.presentations.parser import parse_presentation

    if is_file or not isinstance(given, str):
        with blaming(text):
            return parse_presentation(as_text(read_bytes(Path(text))), meter)
    if not re.search(r"[<⟨〈〈|∣=^]|\\langle", text):
        hint = did_you_mean(text, [entry.title for entry in library.named_presentations()])
        raise InputError(
            f"{text!r} is not a library entry, a file or a presentation such as <a | a^3>.{hint} "
            "`symverify list` shows the library."
        )
    with blaming("the presentation"):
        return parse_presentation(text, meter)


def specify(
    operators: OperatorSet, given: Any, options: Specified, meter: Meter
) -> tuple[OperatorSet, Request]:
    """The operators that are bound, and what is asked of them."""
    request = _request(operators, given, options, meter)
    # Whatever else may hold an image list, which the orientation applies to.
    written_out = [*options.define, *options.claims, *options.intended.values()]
    require_used(options, [operators], written_out)
    bound = set(request.binding.values() or operators.names)
    request.left_out.extend(name for name in operators.names if name not in bound)
    return operators.only(list(bound)), request


def _request(operators: OperatorSet, given: Any, options: Specified, meter: Meter) -> Request:
    if given is None:
        if options.bind or options.relations_only:
            raise InputError(
                f"{option('bind')} and {option('relations_only')} need a presentation. Add {option('presentation')}."
            )
        return _with_claims(Request(), operators, options)
    written = read_presentation(given, operators.names, meter)
    if written.is_monoid and not options.may_merge:
        raise InputError(
            "this is a monoid, whose elements need not have inverses, and not a group. "
            f"Add {option('kind', 'function')}."
        )
    binding = bind(written, operators.names, options.bind, operators.title)
    presentation = written.renamed(binding)
    definitions = presentation.definitions(list(binding.values()))
    return _with_claims(Request(written, presentation, binding, definitions), operators, options)


def _with_claims(request: Request, operators: OperatorSet, options: Specified) -> Request:
    if not (options.define or options.claims or options.intended):
        return request
    from symverify.algebra.words.parser import WordParser

    own = [*(request.binding.values() or operators.names), *request.definitions]
    names = request.binding | {name: name for name in own}
    degree = options.points(operators.slots)
    gather = options.orientation == "row"
    for text in options.define:
        with blaming(f"{option('define')} {text!r}"):
            found = re.fullmatch(r"\s*([A-Za-z][A-Za-z0-9_]*)\s*:?=([^=]+)", text)
            if not found or found[1] in names:
                raise InputError("write a new name, then = and a word, as in AC = AB @ BC @ AB.")
            (relation,) = WordParser(names, degree, gather).claim(found[2])
            request.definitions[found[1]] = relation.left
            names[found[1]] = found[1]
    for name, target in options.intended.items():
        with blaming(f"the intended {name}"):
            if name not in names:
                raise InputError(
                    f"there is no such command ({listing(own)}).{did_you_mean(name, names)}"
                )
            images = read_permutation(target, degree, gather=gather)
            request.claims.append(Relation(names[name], Explicit(tuple(images.tolist()))))
    for text in options.claims:
        with blaming(f"{option('claims')} {text!r}"):
            request.claims.extend(WordParser(names, degree, gather).claim(text))
    return request
