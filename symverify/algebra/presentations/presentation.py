"""Presentations, and binding their generators to operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Atom, Interpretation, Relation, Word, atoms, rename, spell
from symverify.errors import InputError, count, did_you_mean, listing
from symverify.spelling import option


@dataclass(frozen=True)
class Presentation:
    """Generators and relations.

    A library entry also has a `standard` action and its `order`. Where `complete` is false the
    relations hold without defining the group, and the standard action defines it instead.
    `is_monoid` marks a monoid's: the quotient of a free monoid, or the table of one that is no group.
    """

    generators: tuple[str, ...]
    relations: tuple[Relation, ...]
    name: str | None = None
    description: str = ""
    standard: Action | None = None
    order: int | None = None
    complete: bool = True
    is_monoid: bool = False

    def __str__(self) -> str:
        names = ", ".join(map(spell, self.generators))
        if len(self.relations) <= 6:
            return f"<{names} | {', '.join(map(str, self.relations))}>"
        return f"<{names} |\n  " + ",\n  ".join(map(str, self.relations)) + "\n>"

    @property
    def title(self) -> str:
        return self.name or "the presentation"

    def renamed(self, names: Mapping[str, str]) -> "Presentation":
        generators = tuple(names.get(name, name) for name in self.generators)
        if generators == self.generators:
            return self
        relations = tuple(rename(relation, names) for relation in self.relations)
        standard = self.standard and Action(generators, self.standard.images)
        return replace(self, generators=generators, relations=relations, standard=standard)

    def implies_inverses(self) -> bool:
        """Whether every finite monoid that satisfies the relations is seen to be a group.

        There a product is invertible exactly when all of its factors are. A monoid's
        presentation is never taken for a group's: it may present an infinite monoid all the same.
        """
        if self.is_monoid:
            return False
        inverted: set[Atom] = set()

        def inverse(factors: set[Atom]) -> set[Atom]:
            inverted.update(factors)
            return factors

        factors = Interpretation[set[Atom]](
            lambda atom: {atom}, lambda sets: set().union(*sets), inverse
        )
        pairs = [(factors.of(r.left), factors.of(r.right)) for r in self.relations]
        known = -1
        while known < len(inverted):
            known = len(inverted)
            for left, right in pairs:
                if left <= inverted or right <= inverted:
                    inverted |= left | right
        return inverted >= set(self.generators)

    def definitions(self, given: Sequence[str]) -> dict[str, Word]:
        """The generators that relations `x = word` define, one after another, from `given`."""
        known, defined = set(given), {}
        for relation in self.relations:
            name = relation.left
            if isinstance(name, str) and name not in known and known >= set(atoms(relation.right)):
                known.add(name)
                defined[name] = relation.right
        return defined


def bind(
    presentation: Presentation, operators: Sequence[str], chosen: Mapping[str, str], source: str
) -> dict[str, str]:
    """The operator for each generator: as `chosen`, else by name, else by position.

    Generators beyond the operators need none if the operators bind by name and relations of the
    form `x = word` define the rest.
    """
    generators = presentation.generators
    for generator, operator in chosen.items():
        _require_known(generator, generators, f"a generator of {presentation.title}")
        _require_known(operator, operators, f"an operator in {source}")
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{option('bind')} gives one operator to two generators.")
    open_generators = [name for name in generators if name not in chosen]
    open_operators = [name for name in operators if name not in chosen.values()]
    if open_generators and len(open_generators) != len(open_operators):
        if not chosen and {*operators, *presentation.definitions(operators)} == set(generators):
            return {name: name for name in generators if name in operators}
        spare = len(operators) > len(generators)
        advice = f"Choose {len(generators)} with {option('bind')}, or give" if spare else "Give"
        raise InputError(
            f"{source} holds {count(len(operators), 'operator')} ({listing(operators)}), but "
            f"{presentation.title} has {count(len(generators), 'generator')} "
            f"({listing(generators)}).\n{advice} "
            f"a presentation with {count(len(operators), 'generator')}."
        )
    binding = {**dict(zip(open_generators, _aligned(open_generators, open_operators))), **chosen}
    return {name: binding[name] for name in generators}


def _aligned(generators: list[str], operators: list[str]) -> list[str]:
    for spelling in (str, str.lower):
        by_name = {spelling(name): name for name in operators}
        if sorted(by_name) == sorted(map(spelling, generators)):
            return [by_name[spelling(name)] for name in generators]
    return operators


def _require_known(name: str, known: Sequence[str], what: str) -> None:
    if name not in known:
        raise InputError(
            f"{option('bind')}: {name!r} is not {what} ({listing(known)}).{did_you_mean(name, known)}"
        )
