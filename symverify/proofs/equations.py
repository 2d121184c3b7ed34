"""Deciding with Z3 whether two words move every slot alike.

Each generator is an uninterpreted function with its table, and Z3 looks for a slot on which the
words differ. The question splits over the orbits of the generators that it mentions, and orbits
that are the same up to renumbering share one proof.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from symverify.algebra.action import Action
from symverify.algebra.permutations import Images, compose, identity, invert
from symverify.algebra.words import Atom, Interpretation, Relation, atoms, rename
from symverify.errors import OutOfBudget
from symverify.proofs.smt import Obligation, Prover, either

Tables = tuple[tuple[int, ...], ...]
Term = tuple[int, ...]  # functions, by number, in the order of application

_LONGEST_TERM = 12
_SLOTS_A_QUERY = 48


class Equations:
    """Equations between words in the generators of `action`."""

    def __init__(self, action: Action, prover: Prover) -> None:
        self.action, self.prover = action, prover
        self._moved: dict[Atom, dict[int, int]] = {}
        self._decided: dict[tuple[Relation, Tables], bool] = {}

    def counterexample(self, relation: Relation) -> int | None:
        """A slot that the two sides move differently, replayed; None once Z3 finds there is none."""
        mentioned = atoms(relation.left, relation.right)
        shape = rename(relation, {atom: str(index) for index, atom in enumerate(mentioned)})
        self.prover.meter.tick("proving relations")
        for tables in self.orbit_tables(mentioned):
            if (shape, tables) not in self._decided:
                obligation = _Encoding(tables).obligation(shape)
                self._decided[shape, tables] = self.prover.countermodel(obligation) is None
            if not self._decided[shape, tables]:
                if (slot := self.action.differs_at(relation)) is None:
                    raise OutOfBudget("Z3's counterexample did not replay.")
                return slot
        return None

    def orbit_tables(self, generators: Sequence[Atom]) -> Iterator[Tables]:
        """The generators on each closed set of slots that they move, numbered as first reached."""
        moves = [self._moves(atom) for atom in generators]
        covered: set[int] = set()
        for start in (slot for move in moves for slot in move):
            if start not in covered:
                slots, number = [start], {start: 0}
                for slot in slots:
                    for move in moves:
                        if (image := move.get(slot, slot)) not in number:
                            number[image] = len(slots)
                            slots.append(image)
                covered.update(slots)
                yield tuple(tuple(number[move.get(s, s)] for s in slots) for move in moves)

    def _moves(self, atom: Atom) -> dict[int, int]:
        if atom not in self._moved:
            images = self.action[atom]
            slots = np.flatnonzero(images != identity(len(images)))
            self._moved[atom] = dict(zip(slots.tolist(), images[slots].tolist()))
        return self._moved[atom]


class _Encoding:
    """Long products and inverses get a table of their own, which Z3 checks as a lemma."""

    def __init__(self, tables: Tables) -> None:
        self._size = len(tables[0])
        self._tables: list[Images] = [np.array(table) for table in tables]
        self._lemmas: dict[tuple[Term, Term], None] = {}
        self._numbers = {table.tobytes(): index for index, table in enumerate(self._tables)}

    def obligation(self, relation: Relation) -> Obligation:
        terms = Interpretation[Term](lambda atom: (int(str(atom)),), self._product, self._inverse)
        goal = terms.of(relation.left), terms.of(relation.right)
        slots = range(self._size)
        lines = ["(declare-sort Slot 0)", "(declare-const x Slot)"]
        lines += [f"(declare-const s{slot} Slot)" for slot in slots]
        for number, table in enumerate(self._tables):
            rows = (
                f"(= (f{number} s{slot}) s{image})" for slot, image in enumerate(table.tolist())
            )
            lines += [
                f"(declare-fun f{number} (Slot) Slot)",
                f"(assert (and true {' '.join(rows)}))",
            ]
        ranges = [
            either([f"(= x s{slot})" for slot in slots[start : start + _SLOTS_A_QUERY]])
            for start in slots[::_SLOTS_A_QUERY]
        ]
        differences = [f"(distinct {_at_x(a)} {_at_x(b)})" for a, b in [*self._lemmas, goal]]
        queries = tuple(f"(and {within} {differ})" for differ in differences for within in ranges)
        return Obligation("\n".join(lines), queries, "QF_UF")

    def _function(self, table: Images) -> int:
        if table.tobytes() not in self._numbers:
            self._numbers[table.tobytes()] = len(self._tables)
            self._tables.append(table)
        return self._numbers[table.tobytes()]

    def _product(self, factors: Sequence[Term]) -> Term:
        term: Term = ()
        for factor in factors:
            term += factor
            if len(term) > _LONGEST_TERM:
                named = (self._function(compose([self._tables[f] for f in term], self._size)),)
                self._lemmas[term, named] = None
                term = named
        return term

    def _inverse(self, term: Term) -> Term:
        inverses = [self._function(invert(self._tables[function])) for function in term]
        self._lemmas.update({(pair, ()): None for pair in zip(inverses, term)})
        return tuple(reversed(inverses))


def _at_x(term: Term) -> str:
    return "".join(f"(f{function} " for function in reversed(term)) + "x" + ")" * len(term)
