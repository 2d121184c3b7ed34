"""Reading what the user asks to have proved, and tying it to the operators."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from symverify.algebra import library
from symverify.algebra.notation import read_permutation
from symverify.algebra.presentation import Presentation, bind
from symverify.algebra.words import Explicit, Relation, Word, spell
from symverify.errors import InputError, blaming, did_you_mean, listing
from symverify.files import PathLike, as_text, read_bytes
from symverify.operators.operator_set import OperatorSet
from symverify.options import Options
from symverify.reporting.report import Specification


@dataclass(frozen=True)
class Request:
    """`presentation` is `written` with the operators' names, which the rest also uses."""

    written: Presentation | None = None
    presentation: Presentation | None = None
    binding: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, Word] = field(default_factory=dict)
    claims: list[Relation] = field(default_factory=list)

    def record(self) -> Specification:
        given = self.presentation or Presentation((), ())
        defining = None if given.complete else given.standard
        return Specification(
            name=given.name,
            binding=self.binding,
            generators=list(given.generators),
            relations=list(map(str, given.relations)),
            standard=defining.images.tolist() if defining else None,
            definitions={name: spell(word) for name, word in self.definitions.items()},
            claims=list(map(str, self.claims)),
        )


def read_presentation(given: Presentation | PathLike) -> Presentation:
    """A presentation from a library name, a file, or its own text."""
    if isinstance(given, Presentation):
        return given
    text = os.fspath(given)
    is_file = os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112
    if isinstance(given, str) and len(text) < 40 and not re.search(r"[./\\<|]", text):
        if (entry := library.find(text)) and is_file:
            raise InputError(
                f"{text} is both a library entry and a file. Write ./{text} for the file."
            )
        if entry:
            return entry
    from symverify.algebra.presentation_parser import parse_presentation

    if is_file or not isinstance(given, str):
        with blaming(text):
            return parse_presentation(as_text(read_bytes(Path(text))))
    if not re.search(r"[<⟨〈〈|∣=^]|\\langle", text):
        hint = did_you_mean(text, [entry.title for entry in library.named_presentations()])
        raise InputError(
            f"{text!r} is not a library entry, a file or a presentation such as <a | a^3>.{hint} "
            "`symverify list` shows the library."
        )
    with blaming("the presentation"):
        return parse_presentation(text)


def read_request(
    operators: OperatorSet, given: Presentation | PathLike | None, options: Options
) -> Request:
    if given is None:
        if options.bind or options.relations_only:
            raise InputError("--bind and --relations-only need a presentation. Add -p.")
        return _with_claims(Request(), operators, options)
    written = read_presentation(given)
    binding = bind(written, operators.names, options.bind, operators.title)
    presentation = written.renamed(binding)
    definitions = presentation.definitions(list(binding.values()))
    return _with_claims(Request(written, presentation, binding, definitions), operators, options)


def _with_claims(request: Request, operators: OperatorSet, options: Options) -> Request:
    if not (options.define or options.claims or options.intended):
        return request
    from symverify.algebra.word_parser import WordParser

    own = [*(request.binding.values() or operators.names), *request.definitions]
    names = request.binding | {name: name for name in own}
    gather = options.orientation == "row"
    for text in options.define:
        with blaming(f"--define {text!r}"):
            found = re.fullmatch(r"\s*([A-Za-z][A-Za-z0-9_]*)\s*:?=([^=]+)", text)
            if not found or found[1] in names:
                raise InputError("write a new name, then = and a word, as in AC = AB @ BC @ AB.")
            (relation,) = WordParser(names, operators.slots, gather).claim(found[2])
            request.definitions[found[1]] = relation.left
            names[found[1]] = found[1]
    for name, target in options.intended.items():
        with blaming(f"the intended {name}"):
            if name not in names:
                raise InputError(
                    f"there is no such command ({listing(own)}).{did_you_mean(name, names)}"
                )
            images = read_permutation(target, operators.slots, gather=gather)
            request.claims.append(Relation(names[name], Explicit(tuple(images.tolist()))))
    for text in options.claims:
        with blaming(f"--claim {text!r}"):
            request.claims.extend(WordParser(names, operators.slots, gather).claim(text))
    return request
