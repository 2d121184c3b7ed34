"""What is asked of exact operators."""

from dataclasses import dataclass, field

from symverify.algebra.presentations.presentation import Presentation
from symverify.algebra.words.word import Relation, Word, spell
from symverify.operators.findings import Specification


@dataclass(frozen=True)
class Request:
    """`presentation` is `written` with the operators' names, which the rest also uses."""

    written: Presentation | None = None
    presentation: Presentation | None = None
    binding: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, Word] = field(default_factory=dict)
    claims: list[Relation] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def relations(self) -> tuple[Relation, ...]:
        return self.presentation.relations if self.presentation else ()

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
            left_out=self.left_out,
        )
