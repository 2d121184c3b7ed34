"""Deciding with Z3 whether two words move every slot alike.

Each generator is an uninterpreted function with its table, and Z3 looks for a slot on which the
words differ. The question splits over the orbits of the generators that it mentions, and orbits
that are the same up to renumbering share one proof.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from symverify.algebra.permutations.images import Images, compose, identity, invert
from symverify.algebra.words.action import Action
from symverify.algebra.words.word import Atom, Interpretation, Relation, atoms, rename
from symverify.budget import Meter
from symverify.errors import Inconsistent
from symverify.solver.smt import Obligation, Prover, either

Tables = tuple[tuple[int, ...], ...]
Term = tuple[int, ...]  # functions, by number, in the order of application

_LONGEST_TERM = 12
_SLOTS_A_QUERY = 48
_ENTRY_CHARACTERS = 20  # about as many as state one entry of a table
_MOVE_BYTES = 120
_REVISITED_SLOTS = 4_096
_DOING = "proving relations"


class Equations:
    """Equations between words in the generators of `action`."""

    def __init__(self, action: Action, prover: Prover) -> None:
        self.action, self.prover = action, prover
        self._moved: dict[Atom, dict[int, int]] = {}
        self._remembered = 0
        self._decided: dict[Relation, dict[Tables, bool]] = {}

    def counterexample(self, relation: Relation) -> int | None:
        """A slot that the two sides move differently, replayed; None once Z3 finds there is none."""
        meter = self.prover.meter
        meter.tick(_DOING)
        mentioned = atoms(relation.left, relation.right)
        shape = rename(relation, {atom: str(index) for index, atom in enumerate(mentioned)})
        decided = self._decided.setdefault(shape, {})
        for tables in self.orbit_tables(mentioned):
            if tables not in decided:
                obligation = _Encoding(tables, self.prover).obligation(shape)
                decided[tables] = self.prover.countermodel(obligation) is None
            if not decided[tables]:
                if (slot := self.action.differs_at(relation, meter)) is None:
                    raise Inconsistent(
                        f"Z3's counterexample to {str(relation)[:200]} did not replay."
                    )
                return slot
        return None

    def orbit_tables(self, generators: Sequence[Atom]) -> Iterator[Tables]:
        """The generators on each closed set of slots that they move, numbered as first reached.

        Where slots merge, the sets overlap. Once they have done so too much, the rest make one set.
        """
        meter = self.prover.meter
        moves = self._moves(generators, meter)
        starts = dict.fromkeys(slot for move in moves for slot in move)
        covered: set[int] = set()
        spare = 2 * len(starts) + _REVISITED_SLOTS
        for start in starts:
            if start not in covered:
                slots = [start] if spare > 0 else [slot for slot in starts if slot not in covered]
                number = {slot: index for index, slot in enumerate(slots)}
                for slot in slots:
                    for move in moves:
                        if (image := move.get(slot, slot)) not in number:
                            number[image] = len(slots)
                            slots.append(image)
                    if len(moves) > _LONGEST_TERM:
                        meter.tick(_DOING)
                covered.update(slots)
                spare -= len(slots)
                if len(slots) * len(moves) > _REVISITED_SLOTS:
                    self.prover.make_room(_ENTRY_CHARACTERS * len(slots) * len(moves))
                yield tuple(tuple(number[move.get(s, s)] for s in slots) for move in moves)

    def _moves(self, generators: Sequence[Atom], meter: Meter) -> list[dict[int, int]]:
        """Where each generator takes the slots that it moves. Only so many are remembered."""
        if _MOVE_BYTES * self._remembered > meter.bytes // 8:
            self._moved, self._remembered = {}, 0
        for atom in generators:
            if atom not in self._moved:
                images = self.action[atom]
                slots = np.flatnonzero(images != identity(len(images)))
                self._remembered += len(slots)
                meter.tick(_DOING)
                meter.reserve(_MOVE_BYTES * self._remembered, _DOING)
                self._moved[atom] = dict(zip(slots.tolist(), images[slots].tolist()))
        return [self._moved[atom] for atom in generators]


class _Encoding:
    """Long products and inverses get a table of their own, which Z3 checks as a lemma."""

    def __init__(self, tables: Tables, prover: Prover) -> None:
        self._size, self._prover = len(tables[0]), prover
        self._tables: list[Images] = [np.array(table) for table in tables]
        self._lemmas: dict[tuple[Term, Term], None] = {}
        self._numbers = {table.tobytes(): index for index, table in enumerate(self._tables)}

    def obligation(self, relation: Relation) -> Obligation:
        terms = Interpretation[Term](lambda atom: (int(str(atom)),), self._product, self._inverse)
        terms = terms.metered(self._prover.meter, _DOING)
        goal = terms.of(relation.left), terms.of(relation.right)
        slots = range(self._size)
        lines = ["(declare-sort Slot 0)", "(declare-const x Slot)"]
        lines += [f"(declare-const s{slot} Slot)" for slot in slots]
        for number, table in enumerate(self._prover.meter.each(self._tables, _DOING)):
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
        size = len(differences) * sum(map(len, ranges)) + len(ranges) * sum(map(len, differences))
        self._prover.meter.reserve(2 * size, _DOING)
        queries = tuple(f"(and {within} {differ})" for differ in differences for within in ranges)
        return Obligation("\n".join(lines), queries, "QF_UF")

    def _function(self, table: Images) -> int:
        if table.tobytes() not in self._numbers:
            self._prover.make_room(_ENTRY_CHARACTERS * self._size * (len(self._tables) + 1))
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
